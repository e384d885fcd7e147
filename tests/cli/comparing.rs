//! `compare`.

use serde_json::{Value, json};

mod mutations;

use crate::support::gguf::{CONTROL, Gguf};
use crate::support::{Folder, Run, testdata};

/// Llama 3's pattern.
const PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

fn gpt2_json() -> Value {
    serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap()
}

/// The byte-level test tokenizer, with Llama 3's way to cut a text.
fn with_pattern(pattern: &str) -> Value {
    let mut json = gpt2_json();
    json["pre_tokenizer"] = json!({"type": "Sequence", "pretokenizers": [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false},
        {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false},
    ]});
    json
}

fn compared(a: &Value, b: &Value, flags: &[&str]) -> Run {
    let folder = Folder::new();
    folder
        .write("a.json", a.to_string())
        .write("b.json", b.to_string())
        .run(&[&["compare", "a.json", "b.json"], flags].concat())
}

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
    let mut json = gpt2_json();
    // No text is made from a pattern that fits both its look-ahead and the rest.
    json["normalizer"] = json!({"type": "Replace", "pattern": {"Regex": "(?=ze)..bu"}, "content": "ox"});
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

#[test]
fn a_branch_that_is_missing_from_a_pattern_is_shown_and_aimed_at() {
    let run = compared(&with_pattern(PATTERN), &with_pattern(&PATTERN.replace("|'re", "")), &[]).exits(1);
    run.prints("setting: pre_tokenizer[0].pattern is …").prints("'t|'re|'ve").prints("'t|'ve").prints("shortest: \"'");
    let respelled = PATTERN.replace("'s|'t", "'t|'s");
    compared(&with_pattern(PATTERN), &with_pattern(&respelled), &[]).ok().prints("no text that was tried shows it");
}

#[test]
fn a_wrong_or_missing_decoder_counts_and_is_warned_of() {
    let folder = Folder::new();
    assert_eq!(folder.run(&[&testdata("gpt2.json"), "-o", "out.json"]).ok().codes("warning"), [""; 0]);
    for decoder in [Value::Null, json!({"type": "Fuse"})] {
        let mut bad = gpt2_json();
        bad["decoder"] = decoder;
        let report = compared(&gpt2_json(), &bad, &["--json"]).exits(1).json();
        assert_eq!(report["texts"]["different"], 0);
        assert_eq!(
            report["decoded"]["shortest"],
            json!({"text": " ", "ids": [gpt2_json()["model"]["vocab"]["Ġ"]], "a": " ", "b": "Ġ"})
        );
        folder.write("bad.json", bad.to_string());
        folder.run(&["compare", &testdata("gpt2.gguf"), "bad.json"]).exits(1).prints("come back differently");
        assert_eq!(folder.run(&["bad.json", "-o", "out.json"]).ok().codes("warning"), ["decoder-wrong"]);
    }
}

#[test]
fn decoded_spaces_count_where_both_sides_state_a_decoder() {
    let folder = Folder::new();
    let good = folder.run(&[&testdata("llama.gguf"), "--to", "json", "-o", "-"]).ok().json();
    let (mut unstripped, mut none) = (good.clone(), good.clone());
    assert_eq!(unstripped["decoder"]["decoders"].as_array_mut().unwrap().pop().unwrap()["type"], "Strip");
    none["decoder"].take();
    compared(&good, &unstripped, &[]).exits(1);
    folder.write("unstripped.json", unstripped.to_string()).write("none.json", none.to_string());
    folder.run(&["compare", &testdata("llama.gguf"), "unstripped.json"]).ok().prints("decode alike but for spaces");
    folder.run(&["compare", &testdata("llama.gguf"), "unstripped.json", "--strict"]).exits(1);
    folder.run(&["compare", &testdata("llama.model"), "none.json"]).exits(1).prints("B: \"▁");
}

#[test]
fn padding_counts_if_it_changes_the_ids_of_a_single_text() {
    let padded = |strategy: Value, multiple: Value| {
        let mut json = gpt2_json();
        json["padding"] = json!({
            "strategy": strategy, "direction": "Right", "pad_to_multiple_of": multiple,
            "pad_id": json["added_tokens"][0]["id"], "pad_type_id": 0, "pad_token": json["added_tokens"][0]["content"],
        });
        json
    };
    let (fixed, longest) = (padded(json!({"Fixed": 128}), Value::Null), padded("BatchLongest".into(), Value::Null));
    compared(&gpt2_json(), &fixed, &[]).exits(1).prints("padding is unset in A");
    compared(&longest, &padded("BatchLongest".into(), 8.into()), &[]).exits(1);
    compared(&gpt2_json(), &longest, &[]).ok().prints("padding is unset in A");
    Folder::new().write("b.json", fixed.to_string()).run(&["compare", &testdata("gpt2.gguf"), "b.json"]).exits(1);
}

#[test]
fn chat_templates_are_shown_and_not_counted() {
    let (folder, start) = (Folder::new(), "{% for message in messages %}".repeat(9));
    for (name, end) in [("a.gguf", "[INST]"), ("b.gguf", "<|user|>")] {
        folder.write(name, Gguf::llama().key("tokenizer.chat_template", format!("{start}{end}").as_str()).bytes());
    }
    let shown = "chat template: default is …ssage in messages %}[INST]\" in A and …ssage in messages %}<|user|>\" in B (not counted";
    folder.run(&["compare", "a.gguf", "b.gguf"]).ok().prints(shown);
    let templates =
        |other: &str| folder.run(&["compare", "a.gguf", other, "--json"]).ok().json()["chat_templates"].take();
    folder.write("none.gguf", Gguf::llama().bytes());
    assert_eq!(
        templates("none.gguf"),
        json!([{"name": "default", "a": start + "[INST]", "b": null, "counted": false}])
    );
    assert_eq!(templates(&testdata("llama.model")), json!([]));
}

#[test]
fn a_repair_that_changes_ids_points_to_check() {
    let (folder, original) = (Folder::new(), testdata("llama.model"));
    folder.write("a.gguf", Gguf::llama().without("scores").bytes());
    folder.run(&["compare", "a.gguf", &original]).prints("(scores-rebuilt); `gguf2spm check a.gguf`");
    // The report names its files. Copies keep the project's own path, which can hold any word, out of it.
    for name in ["gpt2.gguf", "gpt2.json"] {
        folder.write(name, std::fs::read(testdata(name)).unwrap());
    }
    let sound = folder.run(&["compare", "gpt2.gguf", "gpt2.json"]).ok();
    assert!(!sound.text().contains("check"), "{}", sound.text());
}

#[test]
fn wordpieces_longest_word_counts() {
    let original: Value = serde_json::from_slice(&std::fs::read(testdata("bert.json")).unwrap()).unwrap();
    for limit in [99, 101, 1_000_000] {
        let mut changed = original.clone();
        changed["model"]["max_input_chars_per_word"] = json!(limit);
        compared(&original, &changed, &[]).exits(1).prints("max_input_chars_per_word is 100 in A");
    }
}

#[test]
fn the_texts_of_a_file_are_told_from_the_built_in_ones() {
    let (folder, model) = (Folder::new(), testdata("gpt2.gguf"));
    folder.write("own.txt", "the sea\nthe harbour\n");
    folder.run(&["compare", &model, &model, "--text", "own.txt"]).ok().prints(" built in, 2 from --text)");
}
