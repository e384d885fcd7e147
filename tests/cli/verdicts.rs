//! `check` tells the truth and `fix` does no harm. Each fault is tried beside a sound file that looks alike.

use serde_json::json;

use crate::checking::{ending_in, listed, mends, report_on, without_scores};
use crate::support::gguf::{BYTE, CONTROL, Gguf, NORMAL, Tensor, USER_DEFINED, Value};
use crate::support::{Folder, Run, testdata};

fn fix(gguf: &Gguf, flags: &[&str]) -> (Run, Option<Gguf>) {
    let folder = Folder::new();
    let run = folder.write("m.gguf", gguf.bytes()).run(&[&["fix", "m.gguf", "-o", "out.gguf"], flags].concat());
    (run, folder.path("out.gguf").exists().then(|| Gguf::parse(&folder.read("out.gguf")).0))
}

/// `testdata/gpt2.json` with one more added token. Returns its path.
fn original_with(folder: &Folder, text: &str, special: bool) -> String {
    let mut file: serde_json::Value = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    let token = json!({"id": 562, "content": text, "special": special, "normalized": false});
    file["added_tokens"].as_array_mut().unwrap().push(token);
    folder.write("o.json", file.to_string()).path("o.json").to_str().unwrap().to_owned()
}

#[test]
fn a_crash_is_a_fault() {
    let without_bytes = Gguf::llama().edit(|tokens| tokens.retain(|token| token.kind != BYTE));
    let report = report_on(without_bytes.clone(), 1);
    assert_eq!(listed(&report, "faults"), ["crash"]);
    assert_eq!(report["faults"][0]["example"]["llama_cpp"], json!([]));
    assert!(fix(&without_bytes, &[]).1.is_none());
}

#[test]
fn other_ids_for_ordinary_text_are_a_fault_although_no_key_mends_them() {
    let report = report_on(Gguf::llama().set("remove_extra_whitespaces", true), 1);
    assert_eq!((listed(&report, "faults"), &report["faults"][0]["fix"]), (vec!["ids-differ".into()], &json!(null)));
    report_on(Gguf::llama().set("remove_extra_whitespaces", false), 0);
}

/// llama.cpp's unigram has no byte fallback, so with the right label a line break would become unknown.
#[test]
fn no_key_is_changed_that_would_make_a_text_worse() {
    let unigram = Gguf::llama().edit(|tokens| {
        let trained = tokens.iter_mut().enumerate().filter(|(_, token)| token.kind == NORMAL);
        trained.for_each(|(id, token)| token.score = -2.0 - (id as f32 * 7.3).sqrt() % 1.0 * 9.0);
    });
    let (run, fixed) = fix(&unigram, &["--model-type", "unigram", "--partial"]);
    run.exits(1).says("no key mends that without harm").says("no byte fallback");
    assert!(fixed.is_none());
}

#[test]
fn a_guess_is_never_written_unless_it_is_given() {
    let few = Value::Array(8, Gguf::gpt2().items("merges")[..20].to_vec());
    let unnamed = Gguf::gpt2().without("pre").key("general.architecture", "qwen2");
    for (gguf, fault) in [
        (without_scores(), "ids-differ scores"),
        (Gguf::gpt2().set("merges", few), "ids-differ merges"),
        (Gguf::gpt2().without("merges"), "load-fails merges"),
        (unnamed, "pre-unknown pre"),
    ] {
        let report = report_on(gguf.clone(), 1);
        assert_eq!(listed(&report, "faults"), [fault]);
        assert!(report["faults"][0]["fix"].as_str().unwrap().ends_with("--from ORIGINAL"));
        let (run, fixed) = fix(&gguf, &[]);
        run.exits(1).says("--from ORIGINAL");
        assert!(fixed.is_none());
        assert!(fix(&gguf, &["--from", "m.gguf"]).1.is_some(), "{fault}");
    }
    // Only the architecture suggests that this model has no prefix.
    let gemma = Gguf::llama().key("general.architecture", "gemma9");
    assert_eq!(listed(&report_on(gemma.clone(), 0), "not_counted")[0], "unchecked add_space_prefix");
    assert!(fix(&gemma, &[]).1.is_none());
}

#[test]
fn a_name_that_is_not_known_is_kept_and_not_checked() {
    let later = Gguf::gpt2().set("pre", "a-later-name");
    Folder::new().pipe(&["check", "-"], &later.bytes()).ok().prints("1 part not checked").prints("--pre");
    for flags in [&[][..], &["--from", &testdata("gpt2.json")]] {
        let fixed = fix(&later.clone().set("eos_token_id", 400), flags).1.unwrap();
        assert_eq!([fixed.get("pre"), fixed.get("eos_token_id")], [Some(&"a-later-name".into()), Some(&560.into())]);
    }
    assert_eq!(fix(&later, &["--pre", "gpt-2"]).1.unwrap().get("pre"), Some(&"gpt-2".into()));
    let folder = Folder::new();
    folder.write("m.gguf", later.with_tensors(&[Tensor::new("token_embd.weight", &[2, 562], Tensor::F32)]));
    folder.write("c.txt", "sea").run(&["prune", "m.gguf", "--corpus", "c.txt", "-o", "s.gguf"]).exits(1).says("--pre");
    folder.pipe(&["check", "-"], &Gguf::llama().set("model", "a-later-name").bytes()).exits(2).says("not modelled");
}

#[test]
fn an_eos_after_each_prompt_is_a_fault_of_a_chat_model_only() {
    let appending = Gguf::llama().set("add_eos_token", true);
    let chat = appending.clone().key("tokenizer.chat_template", &*ending_in("</s>"));
    mends(chat.bytes(), &[], &["wrapping add_eos_token"]);
    for sound in [appending, chat.clone().key("llama.pooling_type", 3), chat.key("llama.attention.causal", false)] {
        report_on(sound, 0);
    }
}

#[test]
fn an_ordinary_word_must_not_be_typed_control() {
    let (folder, with) = (Folder::new(), |text| Gguf::gpt2().token(text, 0.0, CONTROL).bytes());
    mends(with("high tide"), &["--against", &original_with(&folder, "high tide", false)], &["words-hidden token_type"]);
    for (text, special) in [("high tide", true), ("<|fim_prefix|>", false)] {
        folder.pipe(&["check", "-", "--against", &original_with(&folder, text, special)], &with(text)).ok();
    }
}

#[test]
fn a_damaged_text_is_mended_and_a_renamed_token_is_left_alone() {
    let folder = Folder::new();
    let original = original_with(&folder, "<｜tool▁call｜>", false);
    let with = |text| Gguf::gpt2().token(text, 0.0, USER_DEFINED);
    for damaged in ["<s><｜tool▁call｜>", " <｜tool▁call｜>", "<?tool call?>", "<|TOOL_CALL|>"] {
        mends(with(damaged).bytes(), &["--against", &original], &["marker-split tokens"]);
    }
    let (run, fixed) = fix(&with("<think>"), &["--from", &original]);
    run.exits(1).says("another model's");
    assert!(fixed.is_none());
}

#[test]
fn an_error_about_the_original_names_the_original() {
    let folder = Folder::new();
    let words = json!({"model": {"type": "WordLevel", "vocab": {"a": 0, "<unk>": 1}, "unk_token": "<unk>"}});
    folder.write("m.gguf", Gguf::gpt2().bytes()).write("o.json", words.to_string());
    folder.run(&["check", "m.gguf", "--against", "o.json"]).exits(2).says("error: o.json: ");
    folder.run(&["fix", "m.gguf", "--from", "o.json", "-o", "out.gguf"]).exits(1).says("error: o.json: ");
}

#[test]
fn a_prompt_that_only_the_models_name_gets_right_is_shown() {
    let phi3 = |name: &str| {
        let model = Gguf::llama().key("general.architecture", "phi3").key("general.name", name);
        let model = model.token("<|endoftext|>", -1000.0, CONTROL).token("<|user|>", -1000.0, CONTROL);
        Folder::new().write("m.gguf", model.bytes()).run(&["check", "m.gguf"]).text().to_owned()
    };
    let cause = "only if general.name has \"Phi-3\" in it";
    assert!(phi3("Phi 3 Mini").contains(cause), "{}", phi3("Phi 3 Mini"));
    assert!(!phi3("Phi-3 Mini").contains(cause));
}
