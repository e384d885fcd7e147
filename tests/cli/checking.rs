//! `check`. tests/python/test_llama_cpp.py holds its ids to the real llama.cpp.

use serde_json::{Value as Json, json};

use crate::support::gguf::{BYTE, CONTROL, Gguf, NORMAL, Tensor, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, native, testdata};

const TEMPLATE: &str = "tokenizer.chat_template";

/// A template that ends each message with `end`.
pub fn ending_in(end: &str) -> String {
    format!("{{% for m in messages %}}{{{{ m.role + ': ' + m.content.strip() }}}}{end}{{% endfor %}}")
}

pub fn without_scores() -> Gguf {
    Gguf::llama().edit(|tokens| tokens.iter_mut().for_each(|token| token.score = -1000.0))
}

/// `code key`, for each entry of a list in a report.
pub fn listed(report: &Json, list: &str) -> Vec<String> {
    let short = |fault: &Json| fault["key"].as_str().unwrap_or_default().replace("tokenizer.ggml.", "");
    let each = report[list].as_array().unwrap().iter();
    each.map(|fault| format!("{} {}", fault["code"].as_str().unwrap(), short(fault)).trim().to_owned()).collect()
}

/// Checks that `file` has just these faults, and that the command which the first one gives mends them all.
#[track_caller]
pub fn mends(file: Vec<u8>, flags: &[&str], faults: &[&str]) -> Json {
    let folder = Folder::new();
    let report = folder.write("m.gguf", file).run(&[&["check", "m.gguf", "--json"], flags].concat()).exits(1).json();
    assert_eq!(listed(&report, "faults"), faults, "{report:#}");
    folder.shell(report["faults"][0]["fix"].as_str().unwrap()).ok();
    folder.run(&[&["check", "m-fixed.gguf"], flags].concat()).ok();
    report
}

pub fn report_on(gguf: Gguf, code: i32) -> Json {
    Folder::new().pipe(&["check", "-", "--json"], &gguf.bytes()).exits(code).json()
}

#[test]
fn sound_files_pass_with_and_without_their_originals() {
    let (bert, _) = Gguf::parse(&std::fs::read(testdata("bert.gguf")).unwrap());
    for (model, original) in
        [(Gguf::gpt2(), "gpt2.json"), (Gguf::llama(), "llama.model"), (bert.set("unknown_token_id", 1), "bert.json")]
    {
        Folder::new().pipe(&["check", "-"], &model.bytes()).ok().prints("sound: ");
        Folder::new().pipe(&["check", "-", "--against", &testdata(original)], &model.bytes()).ok();
    }
}

#[test]
fn lost_scores_are_shown_with_both_sequences() {
    let report = mends(without_scores().bytes(), &["--against", &testdata("llama.model")], &["ids-differ scores"]);
    let example = &report["faults"][0]["example"];
    let original = Judge::load(&std::fs::read(testdata("llama.model")).unwrap());
    assert_eq!(example["expected"], json!(original.encode(example["text"].as_str().unwrap())));
    assert_ne!(example["expected"], example["llama_cpp"]);
    let run = Folder::new().pipe(&["check", "-"], &without_scores().bytes()).exits(1);
    run.prints("fault: tokenizer.ggml.scores: the scores are lost")
        .prints("  llama.cpp: [")
        .prints("  fix:       gguf2spm fix");
}

#[test]
fn the_original_names_the_right_pre() {
    let against = ["--against", &testdata("gpt2.json")];
    for wrong in [Gguf::gpt2().without("pre"), Gguf::gpt2().set("pre", "deepseek-coder")] {
        let report = mends(wrong.bytes(), &against, &["ids-differ pre"]);
        assert!(report["faults"][0]["message"].as_str().unwrap().contains("should be \"gpt-2\""), "{report}");
    }
    mends(Gguf::gpt2().set("pre", "GPT-2").bytes(), &against, &["load-fails pre"]);
    let report = report_on(Gguf::gpt2().set("pre", "default"), 1);
    assert_eq!(listed(&report, "faults"), ["pre-unknown pre"]);
    assert_eq!(report["faults"][0]["fix"], "gguf2spm fix MODEL -o model-fixed.gguf --from ORIGINAL");
}

#[test]
fn merges_prefix_and_wrapping_are_held_to_the_original() {
    let (gpt2, llama) = (["--against", &testdata("gpt2.json")], ["--against", &testdata("llama.model")]);
    mends(Gguf::gpt2().without("merges").bytes(), &gpt2, &["load-fails merges"]);
    let few = Value::Array(8, Gguf::gpt2().items("merges")[..100].to_vec());
    mends(Gguf::gpt2().set("merges", few).bytes(), &gpt2, &["ids-differ merges"]);
    mends(Gguf::gpt2().set("add_eos_token", true).bytes(), &gpt2, &["wrapping add_eos_token"]);
    mends(Gguf::llama().set("add_space_prefix", false).bytes(), &llama, &["ids-differ add_space_prefix"]);
    mends(Gguf::llama().set("bos_token_id", 2).bytes(), &llama, &["special-id bos_token_id"]);
}

#[test]
fn an_eos_that_cannot_be_one_is_found_without_an_original() {
    for wrong in [
        Gguf::llama().set("eos_token_id", 400),
        Gguf::llama().set("eos_token_id", 1),
        Gguf::gpt2().without("eos_token_id"),
    ] {
        mends(wrong.bytes(), &[], &["special-id eos_token_id"]);
    }
}

#[test]
fn wrong_types_of_tokens_are_found() {
    let split = Gguf::gpt2().edit(|tokens| tokens[561].kind = NORMAL);
    let report = mends(split.bytes(), &["--against", &testdata("gpt2.json")], &["marker-split token_type"]);
    assert_eq!(
        (&report["faults"][0]["example"]["text"], &report["faults"][0]["example"]["expected"]),
        (&json!("<sep>"), &json!([561]))
    );
    let untyped =
        Gguf::llama().edit(|tokens| tokens.iter_mut().filter(|it| it.kind == BYTE).for_each(|it| it.kind = NORMAL));
    mends(untyped.bytes(), &[], &["bytes-untyped token_type"]);
}

#[test]
fn what_stops_llama_cpp_from_loading_is_named() {
    let llama = Gguf::llama;
    for (gguf, fault) in [
        (llama().token("▁the", 0.0, NORMAL), "load-fails tokens"),
        (llama().set("bos_token_id", Value::Number(5, 1.0)), "load-fails bos_token_id"),
        (llama().set("add_bos_token", "true"), "load-fails add_bos_token"),
        (
            llama().set("token_type", Value::numbers(0, llama().tokens.iter().map(|token| token.kind))),
            "load-fails token_type",
        ),
        (
            llama().set("scores", Value::numbers(6, llama().tokens[..699].iter().map(|token| token.score))),
            "load-fails scores",
        ),
        (llama().key("general.name", "Delphi3B"), "load-fails general.name"),
        (Gguf { version: 1, ..llama() }, "load-fails"),
        (Gguf { big_endian: true, ..llama() }, "byte-order"),
    ] {
        mends(gguf.bytes(), &[], &[fault]);
    }
    let nested = report_on(llama().key("other", Value::Array(9, vec![Value::strings(["a"])])), 1);
    assert_eq!(
        (listed(&nested, "faults"), &nested["faults"][0]["fix"]),
        (vec!["load-fails other".to_owned()], &Json::Null)
    );
}

#[test]
fn the_tokens_are_counted_against_the_embedding() {
    let with_rows = |gguf: Gguf, rows| gguf.with_tensors(&[Tensor::new("token_embd.weight", &[2, rows], Tensor::F32)]);
    mends(with_rows(Gguf::llama(), 704), &[], &["token-count tokens"]);
    mends(with_rows(Gguf::llama().token("<image>", 0.0, CONTROL), 700), &[], &["token-count tokens"]);
    let (folder, whole) = (Folder::new(), with_rows(Gguf::llama(), 700));
    folder
        .write("few.gguf", with_rows(Gguf::llama(), 600))
        .run(&["check", "few.gguf"])
        .exits(1)
        .prints("no key mends it");
    folder.write("cut.gguf", &whole[..whole.len() - 1]).run(&["check", "cut.gguf"]).exits(1).prints("[cut-off]");
}

#[test]
fn a_duplicate_beyond_the_original_is_mended_too() {
    let file = Gguf::llama().token("▁the", 0.0, crate::support::gguf::UNUSED).bytes();
    mends(file, &["--against", &testdata("llama.model")], &["load-fails tokens"]);
}

#[test]
fn another_models_original_is_a_fault_that_no_key_mends() {
    let run = Folder::new().run(&["check", &testdata("gpt2.gguf"), "--against", &testdata("llama.model"), "--json"]);
    assert_eq!(listed(&run.exits(1).json(), "faults"), ["other-tokens tokens"]);
}

#[test]
fn what_no_key_mends_is_shown_and_not_counted() {
    let mut file: Json = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    file["normalizer"] = json!({"type": "NFC"});
    let folder = Folder::new();
    let run =
        folder.write("nfc.json", file.to_string()).run(&["check", &testdata("gpt2.gguf"), "--against", "nfc.json"]);
    run.ok().prints("NFC").prints("[unmendable]").prints("e\u{301}");
}

#[test]
fn templates_are_checked() {
    let with = |template: &str| {
        Gguf::llama().token("<|done|>", -1000.0, CONTROL).token("<|im_end|>", -1000.0, CONTROL).key(TEMPLATE, template)
    };
    for (template, faults, not_counted) in [
        (ending_in("{{ eos_token }}"), &[][..], &[][..]),
        ("chatml".into(), &[], &[]),
        (ending_in("[INST]<think></s>"), &[], &[]),
        (ending_in("{% if"), &["template-syntax"], &[]),
        (ending_in("<|eot_id|></s>"), &["template-marker"], &[]),
        (ending_in("</s><|user|>"), &[], &["template-marker"]),
        (ending_in("\n"), &["template-stop"], &[]),
        (ending_in("<|im_end|>"), &[], &["template-stop"]),
        ("{% for m in messages %}</s>{{ m.content }}{% endfor %}".into(), &[], &[]),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}".into(), &[], &["unchecked"]),
    ] {
        let report = report_on(with(&template), i32::from(!faults.is_empty()));
        let codes = |list| {
            listed(&report, list)
                .iter()
                .filter_map(|it| Some(it.strip_suffix(TEMPLATE)?.trim().to_owned()))
                .collect::<Vec<_>>()
        };
        assert_eq!(codes("faults"), faults, "{template}");
        assert_eq!(codes("not_counted"), not_counted, "{template}");
    }
    mends(with(&ending_in("<|done|>")).bytes(), &[], &["template-stop eot_token_id"]);
    let untyped = Gguf::gpt2().token("<|turn|>", 0.0, NORMAL).key(TEMPLATE, &*ending_in("<|turn|>{{ eos_token }}"));
    mends(untyped.bytes(), &[], &["marker-split token_type"]);
}

#[test]
fn a_template_is_held_to_the_originals() {
    let (original, template) = (Folder::new(), ending_in("\n{{ eos_token }}"));
    original.write("tokenizer.json", std::fs::read(testdata("gpt2.json")).unwrap());
    original.write("chat_template.jinja", template.replace('\n', "\r\n"));
    let path = original.path("");
    let against = ["--against", path.to_str().unwrap()];
    for gguf in [Gguf::gpt2(), Gguf::gpt2().key(TEMPLATE, &*ending_in("{{ eos_token }}"))] {
        mends(gguf.bytes(), &against, &["template-differs tokenizer.chat_template"]);
    }
    original.pipe(&[&["check", "-"], &against[..]].concat(), &Gguf::gpt2().key(TEMPLATE, &*template).bytes()).ok();
}

#[test]
fn the_originals_further_stop_tokens_get_keys() {
    let original = Folder::new();
    original.write("tokenizer.json", std::fs::read(testdata("gpt2.json")).unwrap());
    original.write("generation_config.json", r#"{"eos_token_id": [560, 561]}"#);
    mends(Gguf::gpt2().bytes(), &["--against", original.path("").to_str().unwrap()], &["special-id eot_token_id"]);
    original.run(&[".", "-o", "out.gguf"]).ok();
    assert_eq!(Gguf::parse(&original.read("out.gguf")).0.get("eot_token_id"), Some(&561.into()));
}

#[test]
fn a_zoo_gets_one_row_for_each_model() {
    let folder = Folder::new();
    folder.write("zoo/a.gguf", Gguf::llama().bytes()).write("zoo/mmproj.gguf", Gguf::empty().bytes());
    folder.run(&["check", "zoo"]).ok().says("1 sound, 0 faulty, 0 failed, 1 skipped");
    folder.write("zoo/b.gguf", without_scores().bytes());
    folder.run(&["check", "zoo"]).exits(1).prints(&native("faulty  zoo/b.gguf: tokenizer.ggml.scores [ids-differ]\n"));
    let run = folder.write("zoo/c.gguf", "GGUF").run(&["check", "zoo", "--json"]).exits(2);
    let rows: Vec<Json> = run.text().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["sound", "faulty", "failed", "skipped"]);
}

#[test]
fn trouble_exits_2() {
    let folder = Folder::new();
    folder.run(&["check", "missing.gguf"]).exits(2).says("no such file");
    folder.run(&["check", &testdata("gpt2.json")]).exits(2).says("it is no GGUF");
    folder.pipe(&["check", "-"], &Gguf::llama().set("model", "plamo2").bytes()).exits(2).says("not modelled");
}

#[test]
fn a_name_stays_one_word_in_the_command() {
    let folder = Folder::new();
    let run = folder.write("it's $(a).gguf", without_scores().bytes()).run(&["check", "it's $(a).gguf"]);
    run.exits(1).prints(if cfg!(windows) {
        "gguf2spm fix MODEL -o FIXED"
    } else {
        r"gguf2spm fix 'it'\''s $(a).gguf' -o 'it'\''s $(a)-fixed.gguf'"
    });
}

#[test]
fn a_model_file_has_no_say_on_the_added_tokens_that_it_lacks() {
    let model = Gguf::llama().token("<|end|>", -1000.0, CONTROL).bytes();
    let run = Folder::new().pipe(&["check", "-", "--against", &testdata("llama.model")], &model).ok();
    assert!(!run.text().contains("<|end|>"), "{}", run.text());
}

#[test]
fn a_tekken_file_serves_where_the_model_names_a_special_token_otherwise() {
    let (folder, tekken) = (Folder::new(), testdata("small-tekken.json"));
    let (gguf, _) = Gguf::parse(&folder.run(&[&tekken, "--to", "gguf", "-o", "-"]).ok().stdout);
    let mut tokens = gguf.items("tokens").to_vec();
    tokens[10] = "<renamed>".into();
    folder.pipe(&["check", "-", "--against", &tekken], &gguf.set("tokens", Value::Array(8, tokens)).bytes()).ok();
}
