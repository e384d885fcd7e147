//! Files in format 2.0. tests/python/test_current.py tries those that tokenizers 1.0 itself saves.

use serde_json::{Value as Json, json};

use crate::support::gguf::Gguf;
use crate::support::judge::Judge;
use crate::support::{Folder, Run, testdata};

fn gpt2() -> Json {
    let mut file: Json = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    let pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    file["version"] = "2.0".into();
    file["model"]["byte_level"] = true.into();
    file["pre_tokenizer"] =
        json!({"type": "Split", "pattern": {"Regex": {"pattern": pattern, "syntax": "fancy_regex"}}});
    file["post_processor"] = json!({"type": "TemplateProcessing", "single": [{"ids": [7]}, {"seq": "A"}]});
    file
}

fn convert(file: &[u8]) -> Run {
    Folder::new().pipe(&["-", "--to", "json", "-o", "-"], file)
}

#[test]
fn it_is_written_in_format_1_also_where_a_gguf_embeds_it() {
    let text = gpt2().to_string();
    for file in [text.clone().into_bytes(), Gguf::gpt2().key("tokenizer.huggingface.json", &*text).bytes()] {
        let run = convert(&file).ok();
        Judge::load(&run.stdout).agrees_with("gpt2");
        assert_eq!((&run.json()["version"], &run.json()["model"]["byte_level"]), (&"1.0".into(), &Json::Null));
        assert_eq!(run.json()["post_processor"]["special_tokens"]["("]["ids"], json!([7]));
    }
}

#[test]
fn what_is_not_known_is_refused_by_name() {
    let changes: [(&[&str], Json, &str); 8] = [
        (&["version"], "3.0".into(), "\"3.0\""),
        (&["version"], "1.0".into(), "byte_level"),
        (&["word_cutter"], json!({}), "word_cutter"),
        (&["model", "longest_first"], true.into(), "longest_first"),
        (&["pre_tokenizer", "limit"], 3.into(), "limit"),
        (&["piece_normalizer"], json!({"type": "Suffix"}), "Suffix"),
        (&["pre_tokenizer", "pattern", "Regex", "pattern"], r"\s+$".into(), "another syntax"),
        (&["post_processor", "single"], json!([{"ids": [9999]}]), "no token"),
    ];
    for (path, value, said) in changes {
        let mut file = gpt2();
        *path.iter().fold(&mut file, |part, name| &mut part[name]) = value;
        convert(file.to_string().as_bytes()).exits(1).says(said);
    }
    let mut file = gpt2();
    file["model"]["longest_first"] = false.into();
    convert(file.to_string().as_bytes()).ok();
}
