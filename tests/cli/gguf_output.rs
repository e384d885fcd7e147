//! `--to gguf`. tests/python/test_llama_cpp.py loads these files in llama.cpp.

use serde_json::json;

use crate::support::gguf::{Gguf, Tensor, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, testdata};

fn gpt2_cut_by(pattern: &str) -> String {
    let mut file: serde_json::Value = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    file["pre_tokenizer"] = json!({"type": "Sequence", "pretokenizers": [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false},
        {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false},
    ]});
    file.to_string()
}

#[test]
fn each_family_comes_back_with_its_ids_and_is_sound() {
    let folder = Folder::new();
    for (input, label, back) in [
        ("llama.model", "llama", "spm"),
        ("t5.model", "t5", "spm"),
        ("gpt2.json", "gpt2", "json"),
        ("bert.json", "bert", "json"),
    ] {
        folder.run(&[&testdata(input), "-o", "out.GGUF"]).ok();
        assert_eq!(Gguf::parse(&folder.read("out.GGUF")).0.get("model"), Some(&label.into()));
        Judge::load(&folder.run(&["out.GGUF", "--to", back, "-o", "-"]).ok().stdout).agrees_with(label);
        folder.run(&["check", "out.GGUF", "--against", &testdata(input)]).ok();
    }
}

#[test]
fn the_pre_tokenizer_is_found_by_its_steps() {
    let qwen = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
    let folder = Folder::new();
    for pattern in [qwen.to_owned(), qwen.replace(r"\n", "\n")] {
        let mut file: serde_json::Value = gpt2_cut_by(&pattern).parse().unwrap();
        file["normalizer"] = json!({"type": "NFC"});
        let run = folder.write("in.json", file.to_string()).run(&["in.json", "-o", "out.gguf"]).ok().says("NFC");
        assert_eq!(run.codes("warning"), ["llama-cpp-differs"]);
        assert_eq!(Gguf::parse(&folder.read("out.gguf")).0.get("pre"), Some(&"qwen2".into()));
        folder.run(&["in.json", "-o", "strict.gguf", "--strict"]).exits(1);
    }
}

#[test]
fn steps_without_a_name_are_refused_unless_one_is_chosen() {
    let folder = Folder::new();
    folder.write("in.json", gpt2_cut_by(r"\w\w"));
    folder.run(&["in.json", "-o", "out.gguf"]).exits(1).says("llama.cpp has no pre-tokenizer").says("--pre");
    assert_eq!(folder.files(), ["in.json"]);
    let run = folder.run(&["in.json", "-o", "out.gguf", "--pre", "gpt-2"]).ok();
    assert_eq!(run.codes("warning"), ["llama-cpp-differs"]);
}

#[test]
fn a_model_gives_its_vocabulary_and_templates_without_its_tensors() {
    let model =
        Gguf::llama().key("tokenizer.chat_template", "{{ 1 }}").key("tokenizer.chat_template.tool_use", "{{ 2 }}");
    let file = model.with_tensors(&[Tensor::new("token_embd.weight", &[4, 700], Tensor::F32)]);
    let (written, tensors) =
        Gguf::parse(&Folder::new().pipe(&["-", "--to", "gguf", "-o", "-", "--strict"], &file).ok().stdout);
    assert_eq!((written.items("tokens").len(), tensors.len()), (700, 0));
    assert_eq!(written.get("tokenizer.chat_template.tool_use"), Some(&"{{ 2 }}".into()));
    assert_eq!(written.get("tokenizer.chat_templates"), Some(&Value::strings(["tool_use"])));
}

#[test]
fn wordpiece_settings_without_a_key_get_a_warning() {
    let (folder, bert) = (Folder::new(), std::fs::read(testdata("bert.json")).unwrap());
    let convert = |field: &str, value: serde_json::Value| {
        let mut file: serde_json::Value = serde_json::from_slice(&bert).unwrap();
        file["model"][field] = value;
        folder.write("in.json", file.to_string()).run(&["in.json", "--to", "gguf", "-o", "-"]).ok()
    };
    let usual = convert("continuing_subword_prefix", json!("##")).codes("warning").len();
    for (field, value) in [("continuing_subword_prefix", json!("@@")), ("max_input_chars_per_word", json!(5))] {
        assert_eq!(convert(field, value).says(field).codes("warning").len(), usual + 1);
    }
}
