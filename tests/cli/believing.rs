//! What a file states stands unless its tokens disprove it. Each repair is tried beside a sound file that looks alike.
//! tests/python/test_recognition.py does the same for recognised vocabularies.

use serde_json::{Value as Json, json};

use crate::support::gguf::{CONTROL, Gguf, NORMAL, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, Run, testdata};

fn convert(file: &[u8], to: &str, flags: &[&str]) -> Run {
    Folder::new().pipe(&[&["-", "-v", "--to", to, "-o", "-"], flags].concat(), file)
}

fn inspect(gguf: &Gguf, flags: &[&str]) -> Json {
    Folder::new().pipe(&[&["inspect", "-", "--json"], flags].concat(), &gguf.bytes()).ok().json()
}

fn finding<'a>(report: &'a Json, code: &str) -> &'a Json {
    report["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == code).expect(code)
}

#[test]
fn each_setting_and_each_repair_has_its_evidence() {
    let prefix = |gguf: Gguf, flags| inspect(&gguf, flags)["evidence"]["add_dummy_prefix"].clone();
    assert_eq!(prefix(Gguf::llama(), &[]), "guessed");
    assert_eq!(prefix(Gguf::llama().set("add_space_prefix", true), &[]), "stated");
    assert_eq!(prefix(Gguf::llama().set("add_space_prefix", true), &["--add-dummy-prefix", "false"]), "given");

    let report = inspect(&Gguf::llama().set("model", "gpt2").edit(|tokens| tokens[3].kind = NORMAL), &[]);
    assert_eq!(report["evidence"]["model_type"], "proven");
    let retyped = finding(&report, "user-defined-restored");
    let data = json!([retyped["evidence"], retyped["key"], retyped["ids"], retyped["id_count"]]);
    assert_eq!(data, json!(["proven", "tokenizer.ggml.token_type", [3], 1]));
}

#[test]
fn an_appended_word_at_score_0_is_merged_and_a_marker_is_cut_out() {
    // Cutting "he" out would leave "▁t" and "he". Merging goes on to "▁the".
    let extended = Gguf::llama().edit(|tokens| tokens.retain(|token| token.text != b"he")).token("he", 0.0, NORMAL);
    let run = convert(&extended.bytes(), "spm", &["--strict"]).ok();
    assert_eq!(Judge::load(&run.stdout).encode("the"), [261]);
    Folder::new().pipe(&["check", "-"], &extended.bytes()).ok();

    let (t5, _) = Gguf::parse(&convert(&std::fs::read(testdata("t5.model")).unwrap(), "gguf", &[]).stdout);
    for gguf in [Gguf::llama(), t5.with_tokens()] {
        let (marked, id) = (gguf.clone().token("<tool>", 0.0, NORMAL), gguf.tokens.len() as u32);
        assert_eq!(finding(&inspect(&marked, &[]), "user-defined-restored")["evidence"], "proven");
        let run = convert(&marked.bytes(), "spm", &["--strict"]).ok();
        assert!(Judge::load(&run.stdout).encode("the<tool>sea").contains(&id));
    }
}

#[test]
fn a_marker_among_appended_words_is_a_guess_that_check_does_not_hold_against_the_file() {
    let gguf = Gguf::llama().token("<pad>", 0.0, NORMAL).token("thesea", 0.0, NORMAL);
    assert_eq!(finding(&inspect(&gguf, &[]), "user-defined-restored")["evidence"], "guessed");
    Folder::new().pipe(&["check", "-"], &gguf.bytes()).ok().prints("not checked: tokenizer.ggml.token_type");
}

#[test]
fn a_user_defined_piece_keeps_its_id_in_text_when_it_is_the_eos() {
    let gguf = Gguf::llama().set("eos_token_id", 3).edit(|tokens| tokens[3].kind = NORMAL);
    Judge::load(&convert(&gguf.bytes(), "spm", &[]).ok().stdout).agrees_with("llama");
}

#[test]
fn most_merges_lost_are_derived_and_a_few_less_stand() {
    let keeping = |count| Gguf::gpt2().set("merges", Value::Array(8, Gguf::gpt2().items("merges")[..count].to_vec()));
    let run = convert(&keeping(20).bytes(), "json", &[]).ok();
    assert_eq!(run.codes("warning"), ["merges-derived"]);
    Judge::load(&run.stdout).agrees_with("gpt2");
    let run = convert(&keeping(250).bytes(), "json", &[]).ok();
    assert_eq!(run.codes("warning"), ["tokens-unreachable"]);
    assert_eq!(run.json()["model"]["merges"].as_array().unwrap().len(), 250);
    convert(&keeping(300).bytes(), "json", &["--strict"]).ok();
}

#[test]
fn a_bos_that_is_glued_to_each_special_token_is_removed() {
    let glued = Gguf::gpt2().token("<s><s>", 0.0, CONTROL).token("<s><|end|>", 0.0, CONTROL).set("bos_token_id", 562);
    assert_eq!(Judge::load(&convert(&glued.bytes(), "json", &[]).ok().stdout).encode("<s><|end|>"), [562, 563]);
    let meant = Gguf::gpt2().token("<s>", 0.0, CONTROL).token("<s><|end|>", 0.0, CONTROL).set("bos_token_id", 562);
    assert_eq!(Judge::load(&convert(&meant.bytes(), "json", &[]).ok().stdout).encode("<s><|end|>"), [563]);
}

#[test]
fn metaspace_on_byte_level_tokens_is_refused_or_replaced() {
    let mut file: Json = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    file["pre_tokenizer"] =
        json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": false});
    file["decoder"] = json!({"type": "Replace", "pattern": {"String": "▁"}, "content": " "});
    convert(file.to_string().as_bytes(), "json", &[]).exits(1).says("byte-level").says("--pre");
    let run = convert(file.to_string().as_bytes(), "json", &["--pre", "gpt-2"]).ok();
    assert_eq!(run.codes("warning"), ["json-repaired"]);
    Judge::load(&run.stdout).agrees_with("gpt2");
    assert_eq!(run.json()["decoder"]["type"], "ByteLevel");

    // A Metaspace that spells a space as the tokens do loses nothing.
    file["pre_tokenizer"]["replacement"] = "Ġ".into();
    assert_eq!(convert(file.to_string().as_bytes(), "json", &[]).ok().json()["pre_tokenizer"], file["pre_tokenizer"]);
    convert(&Gguf::gpt2().set("pre", "gemma4").bytes(), "json", &[]).exits(1).says("--pre");
}

#[test]
fn a_class_with_its_own_code_does_not_change_the_prefix_silently() {
    let folder = Folder::new();
    folder.write("tokenizer.model", std::fs::read(testdata("llama.model")).unwrap());
    folder.write("tokenizer_config.json", r#"{"tokenizer_class": "OwnTokenizer", "add_prefix_space": false}"#);
    let run = folder.run(&[".", "-o", "-"]).ok().says("--add-dummy-prefix");
    assert_eq!(run.codes("warning"), ["config-ignored"]);
    Judge::load(&run.stdout).agrees_with("llama");
}
