//! The names and keys that llama.cpp gained after its release b9222. tests/python/test_current.py tries their ids
//! in the real program.

use serde_json::{Value as Json, json};

use crate::support::gguf::{Gguf, NORMAL, Tensor, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, Run, testdata};

fn convert(gguf: &Gguf) -> Run {
    Folder::new().pipe(&["-", "--to", "json", "-o", "-"], &gguf.bytes())
}

fn check(file: &[u8]) -> Run {
    Folder::new().write("model.gguf", file).run(&["check", "model.gguf", "-v"])
}

/// A SentencePiece vocabulary as the converter stores it from a tokenizer.json: labelled `gpt2`, with merges.
fn by_merges(pre: &str) -> Gguf {
    let plain = Gguf::llama().edit(|tokens| tokens[3].kind = NORMAL);
    let file = convert(&plain).ok().json();
    let merges = file["model"]["merges"].as_array().unwrap().iter().map(|merge| merge.as_str().unwrap());
    plain
        .edit(|tokens| tokens[3].text = b"\n".into())
        .set("model", "gpt2")
        .set("pre", pre)
        .set("merges", Value::strings(merges))
        .without("scores")
}

#[test]
fn mmbert_prefixes_each_word_and_is_left_alone() {
    let file = convert(&by_merges("mmbert")).ok().json();
    let metaspace = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": true});
    assert_eq!(file["pre_tokenizer"], metaspace);
    check(&by_merges("mmbert").bytes()).ok().says("b9222 does not load the file");
    assert_eq!(convert(&by_merges("domyn-small")).ok().json()["pre_tokenizer"], Json::Null);
}

#[test]
fn a_tab_in_the_place_of_its_byte_token_keeps_byte_fallback() {
    let with = |text: &str| by_merges("mmbert").edit(|tokens| tokens[4 + 9].text = text.into());
    let run = convert(&with("\t")).ok();
    assert_eq!(Judge::load(&run.stdout).encode("\u{1}").last(), Some(&5));
    assert!(!run.codes("warning").contains(&"byte-fallback-off"));
    convert(&with("<other>")).ok().says("[byte-fallback-off]");
}

#[test]
fn the_prepend_scheme_is_followed_and_refused_as_llama_cpp_refuses_it() {
    for gguf in [by_merges("domyn-small"), by_merges("sarvam-moe"), Gguf::llama()] {
        let gguf = gguf.set("metaspace.prepend_scheme", "first");
        assert!(convert(&gguf).ok().json()["pre_tokenizer"].to_string().contains(r#""prepend_scheme":"first""#));
        check(&gguf.bytes()).ok();
    }
    // Such a model has a tokenizer.model of its own too, which the key says nothing about.
    let model = |gguf: Gguf| Folder::new().pipe(&["-", "-o", "-", "--strict"], &gguf.bytes()).ok().stdout;
    assert_eq!(model(Gguf::llama().set("metaspace.prepend_scheme", "first")), model(Gguf::llama()));
    for scheme in ["always", "sometimes"] {
        let gguf = by_merges("domyn-small").set("metaspace.prepend_scheme", scheme);
        check(&gguf.bytes()).exits(1).prints("prepend_scheme").prints("[load-fails]");
    }
    check(&Gguf::llama().set("metaspace.prepend_scheme", "always").bytes()).ok();
}

#[test]
fn nfc_the_scheme_and_clean_spaces_are_read_and_written() {
    assert_eq!(convert(&Gguf::gpt2().set("normalizer.nfc", true)).ok().json()["normalizer"]["type"], "NFC");
    assert_eq!(convert(&Gguf::gpt2()).ok().json()["normalizer"], Json::Null);

    let folder = Folder::new();
    folder.write("nfc.gguf", Gguf::gpt2().set("normalizer.nfc", true).set("clean_spaces", true).bytes());
    folder.run(&["nfc.gguf", "--to", "hf", "-o", "hf"]).ok();
    assert_eq!(folder.json("hf/tokenizer_config.json")["clean_up_tokenization_spaces"], true);
    folder.run(&["hf", "-o", "back.gguf"]).ok();
    let (back, _) = Gguf::parse(&folder.read("back.gguf"));
    assert_eq!([back.get("normalizer.nfc"), back.get("clean_spaces")], [Some(&Value::from(true)); 2]);
    assert_eq!(back.get("tokenizer.huggingface.json"), None);

    folder.run(&[&testdata("llama.model"), "--legacy", "false", "-o", "first.gguf"]).ok();
    assert_eq!(Gguf::parse(&folder.read("first.gguf")).0.get("metaspace.prepend_scheme"), Some(&"first".into()));
}

#[test]
fn what_is_not_known_is_named() {
    convert(&Gguf::gpt2().set("normalizer.nfkd", true))
        .ok()
        .says("tokenizer.ggml.normalizer.nfkd")
        .says("[key-unknown]");
    for gguf in [
        Gguf::llama().set("pre", "next-year"),
        by_merges("next-year"),
        crate::rwkv::rwkv(["ab"]).set("pre", "next-year"),
    ] {
        convert(&gguf).ok().says("\"next-year\" is not known");
    }
    let usual = Gguf::llama().set("pre", "chatglm-spm").set("add_mask_token", false).set("token_type_count", 2);
    assert_eq!(convert(&usual).ok().codes("warning"), [""; 0]);
    convert(&Gguf::gpt2().set("model", "plamo3")).exits(1).says("\"plamo3\" is not supported");
}

#[test]
fn a_recent_name_is_sound_with_a_note_about_older_builds() {
    for (pre, note) in [
        ("glm5", "does not load"),
        ("mellum2", "does not load"),
        ("glm4", "merges a word"),
        ("deepseek-v3", "does not take ~"),
    ] {
        check(&Gguf::gpt2().set("pre", pre).bytes()).ok().says(note).says("[older-llama-cpp]");
    }
    assert!(!check(&Gguf::gpt2().bytes()).ok().stderr.contains("older-llama-cpp"));
    Folder::new().run(&["--version"]).ok().prints("llama.cpp f5e6915");
}

#[test]
fn falcon_3_keeps_its_ids_without_digits_after_the_bytes() {
    // `Â½` spells ½, whose second byte looks like a numeral.
    let gguf = Gguf::gpt2().set("pre", "falcon3").token("Â½", 0.0, NORMAL);
    let mut merges = gguf.items("merges").to_vec();
    merges.push("Â ½".into());
    let mut original = convert(&gguf).ok().json();
    let written = convert(&gguf.set("merges", Value::Array(8, merges))).ok();
    assert_eq!(written.json()["pre_tokenizer"]["pretokenizers"][2]["pattern"]["Regex"], "[0-9]");
    original["model"]["merges"].as_array_mut().unwrap().push("Â ½".into());
    original["pre_tokenizer"]["pretokenizers"] = json!([
        {"type": "Punctuation", "behavior": "Contiguous"},
        {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true},
        {"type": "Digits", "individual_digits": true},
    ]);
    // tokenizers 1.0 refuses that order. tests/python/test_json_engine.py holds `encode` to 0.23, which runs it.
    let (ours, folder) = (Judge::load(&written.stdout), Folder::new());
    folder.write("original.json", original.to_string());
    for text in ["a ½ of 1234, in  12 days", "ü٣٤ ²³ the 中文 нет"] {
        let ids: Vec<String> = ours.encode(text).iter().map(u32::to_string).collect();
        assert_eq!(folder.run(&["encode", "original.json", text]).ok().text().trim_end(), ids.join(" "), "{text}");
    }
}

#[test]
fn rows_beyond_the_tokens_are_sound_only_by_design() {
    let tokens = Gguf::gpt2().tokens.len() as u32;
    let embedding = [Tensor::new("token_embd.weight", &[8, u64::from(tokens) + 5], Tensor::F32)];
    let inkling = |count: u32| {
        let gguf = Gguf::gpt2().key("general.architecture", "inkling2").key("inkling2.vocab_size_unpadded", count);
        gguf.with_tensors(&embedding)
    };
    check(&inkling(tokens)).ok();
    check(&inkling(tokens + 5)).exits(1).prints("inkling2.vocab_size_unpadded");
    check(&Gguf::gpt2().with_tensors(&embedding)).exits(1).prints("[token-count]");
}

#[test]
fn a_recent_tensor_type_gets_a_note_by_default() {
    let folder = Folder::new();
    for (code, shape) in [(42, 64), (43, 18), (Tensor::F32, 32)] {
        let mut tensor = Tensor::new("output_norm.weight", &[32], Tensor::F32);
        (tensor.type_code, tensor.shape) = (code, vec![shape]);
        folder.write("m.gguf", Gguf::gpt2().with_tensors(&[tensor]));
        let note = format!("({code}) [older-llama-cpp]");
        assert_eq!(folder.run(&["check", "m.gguf"]).ok().stderr.contains(&note), code != Tensor::F32);
        assert_eq!(folder.run(&["check", "m.gguf", "-q"]).ok().stderr, "");
    }
}

#[test]
fn an_unknown_tensor_type_is_not_checked() {
    for (type_code, is_known) in [(44, false), (142, false), (Tensor::F32, true)] {
        let tensor = Tensor { type_code, ..Tensor::new("output_norm.weight", &[32], Tensor::F32) };
        let run = check(&Gguf::gpt2().with_tensors(&[tensor])).ok();
        assert_eq!(run.text().contains(&format!("has the type {type_code}, which llama.cpp")), !is_known);
    }
}

#[test]
fn a_new_flag_of_another_type_does_not_load() {
    for key in ["dna_auto_tags", "clean_spaces", "normalizer.nfc"] {
        check(&Gguf::gpt2().set(key, 0).bytes()).exits(1).prints("must be bool");
        check(&Gguf::gpt2().set(key, false).bytes()).ok();
    }
}

#[test]
fn a_scheme_of_never_is_named_as_the_reason_for_no_prefix() {
    let never = Gguf::llama().set("metaspace.prepend_scheme", "never");
    check(&never.clone().without("add_space_prefix").bytes()).exits(1).says("prepend_scheme = never is taken for");
    assert!(!check(&never.set("add_space_prefix", false).bytes()).ok().stderr.contains("is taken for"));
}
