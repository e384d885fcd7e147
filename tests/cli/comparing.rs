//! `compare`.

use serde_json::{Value, json};

use crate::support::gguf::{CONTROL, Gguf};
use crate::support::{Folder, Run, testdata};

fn against_llama(gguf: &Gguf) -> Run {
    Folder::new().write("a.gguf", gguf.bytes()).run(&["compare", "a.gguf", &testdata("llama.gguf"), "--json"])
}

#[test]
fn a_gguf_and_its_original_are_the_same() {
    let folder = Folder::new();
    for (a, b) in
        [("llama.gguf", "llama.model"), ("t5.gguf", "t5.model"), ("gpt2.gguf", "gpt2.json"), ("bert.gguf", "bert.json")]
    {
        folder.run(&["compare", &testdata(a), &testdata(b), "--keep-padding"]).ok().prints("same: ");
    }
    for model in ["llama.model", "t5.model", "char.model"] {
        folder.run(&[&testdata(model), "-o", "out.json"]).ok();
        folder
            .run(&["compare", "out.json", &testdata(model)])
            .ok()
            .prints("run by sentencepiece")
            .prints("run by tokenizers");
    }
}

#[test]
fn a_lost_whitespace_rule_shows_in_the_shortest_text() {
    let report = against_llama(&Gguf::llama().set("remove_extra_whitespaces", true)).exits(1).json();
    assert_eq!(
        (&report["same"], &report["texts"]["shortest"]["text"], &report["texts"]["shortest"]["a"]),
        (&json!(false), &json!(" "), &json!([]))
    );
    assert_eq!(
        report["settings"],
        json!([{"name": "remove_extra_whitespaces", "a": true, "b": false, "counted": false}])
    );
}

#[test]
fn tokens_special_ids_and_wrapping_count() {
    let extra = against_llama(&Gguf::llama().token("<|new|>", 0.0, CONTROL)).exits(1).json();
    assert_eq!(
        extra["tokens"],
        json!({"different": 1, "first": [{"id": 700, "a": "<|new|>", "b": null, "scores": null}]})
    );
    let eos = against_llama(&Gguf::llama().set("eos_token_id", 1)).exits(1).json();
    assert_eq!(eos["special_ids"], json!([{"name": "eos", "a": 1, "b": 2, "counted": true}]));
    against_llama(&Gguf::llama().set("add_bos_token", false)).exits(1);
}

#[test]
fn two_swapped_merges_are_found() {
    let tokenizer = |merges: [&str; 2]| {
        let vocab = json!({"α": 0, "β": 1, "γ": 2, "αβ": 3, "βγ": 4, "x": 5});
        json!({"model": {"type": "BPE", "vocab": vocab, "merges": merges}}).to_string()
    };
    let folder = Folder::new();
    folder.write("a.json", tokenizer(["α β", "β γ"])).write("b.json", tokenizer(["β γ", "α β"]));
    folder.run(&["compare", "a.json", "b.json"]).exits(1).prints("shortest: \"αβγ\"").prints("A: 3=\"αβ\" 2=\"γ\"");
}

#[test]
fn each_part_of_a_tokenizer_json_that_changes_ids_counts() {
    let folder = Folder::new();
    let original = folder.run(&[&testdata("llama.gguf"), "--to", "json", "-o", "-"]).ok().json();
    let (template, normalizers) = (&original["post_processor"]["single"], &original["normalizer"]["normalizers"]);
    let replace = json!({"type": "Replace", "pattern": {"String": "New York"}, "content": "NYC"});
    for (pointer, value, shown) in [
        (
            "/post_processor/single",
            json!([template[0], template[0], template[1]]),
            "wrapping is [1] in A and [1,1] in B",
        ),
        ("/post_processor/pair/2", template[1].clone(), "pair_wrapping"),
        (
            "/truncation",
            json!({"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}),
            "truncation",
        ),
        ("/model/dropout", json!(0.5), "dropout is unset in A and 0.5 in B"),
        ("/normalizer/normalizers", json!([replace, normalizers[0], normalizers[1]]), "shortest: \"New York\""),
        ("/added_tokens/1/lstrip", json!(true), "shortest: \" <s>\""),
    ] {
        let mut changed = original.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        folder.write("a.json", original.to_string()).write("b.json", changed.to_string());
        folder.run(&["compare", "a.json", "b.json"]).exits(1).prints(shown);
    }
}

#[test]
fn a_text_file_finds_what_the_sample_cannot() {
    let folder = Folder::new();
    let mut json: Value = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    json["normalizer"] = json!({"type": "Replace", "pattern": {"Regex": "z[e]bu"}, "content": "ox"});
    folder
        .write("b.json", json.to_string())
        .write("mine.txt", "\u{feff}first\r\n\r\nan old zebu came by\r\n")
        .write("bad.txt", b"\xff");
    let original = testdata("gpt2.json");
    folder.run(&["compare", &original, "b.json"]).ok().prints("normalizer is [] in A and [\"Replace\"] in B");
    folder.run(&["compare", &original, "b.json", "--text", "mine.txt"]).exits(1).prints("shortest: \"zebu\"");
    folder.run(&["compare", &original, "b.json", "--text", "bad.txt"]).exits(2).says("bad.txt, line 1");
    folder.run(&["compare", &original, "absent"]).exits(2).says("no such file");
}

#[test]
fn metaspaces_missing_prefix_is_reported_and_counts_under_strict() {
    let folder = Folder::new();
    folder.write("a.gguf", Gguf::llama().edit(|tokens| tokens[3].kind = CONTROL).bytes());
    let mut json = folder.run(&["a.gguf", "--to", "json", "-o", "-"]).ok().json();
    json["normalizer"] = Value::Null;
    json["pre_tokenizer"] = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    folder.write("b.json", json.to_string());
    folder.run(&["compare", "a.gguf", "b.json"]).ok().prints("not counted: one side uses Metaspace");
    folder.run(&["compare", "a.gguf", "b.json", "--strict"]).exits(1).prints("shortest: \" \"");
}
