//! A GGUF that we wrote reads back as the same tokenizer.

use serde_json::{Value as Json, json};

use crate::support::gguf::{Gguf, Tensor};
use crate::support::judge::{Judge, expected_ids};
use crate::support::{Folder, testdata};

const EMBEDDED: &str = "tokenizer.huggingface.json";

fn json_of(name: &str) -> Json {
    Folder::new().run(&[&testdata(name), "--to", "json", "-o", "-"]).ok().json()
}

#[test]
fn keys_that_say_it_all_get_no_embedded_file() {
    for input in ["llama.model", "t5.model", "gpt2.json", "bert.json", "llama.gguf", "t5.gguf", "gpt2.gguf"] {
        let run = Folder::new().run(&[&testdata(input), "--to", "gguf", "-o", "-"]).ok();
        assert!(Gguf::parse(&run.stdout).0.get(EMBEDDED).is_none(), "{input}");
    }
}

#[test]
fn what_no_key_says_comes_back_from_the_embedded_file() {
    let metaspace = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    let changes = [
        ("gpt2.json", "/normalizer", json!({"type": "Lowercase"})),
        ("gpt2.json", "/pre_tokenizer/add_prefix_space", json!(true)),
        ("gpt2.json", "/added_tokens/1/lstrip", json!(true)),
        ("bert.json", "/model/max_input_chars_per_word", json!(4)),
        ("t5.model", "/pre_tokenizer", metaspace),
    ];
    for (name, place, value) in changes {
        let (folder, mut file) = (Folder::new(), json_of(name));
        *file.pointer_mut(place).unwrap() = value;
        folder.write("in.json", file.to_string()).run(&["in.json", "-o", "out.gguf"]).ok();
        let back = Judge::load(&folder.run(&["out.gguf", "--to", "json", "-o", "-"]).ok().stdout);
        let original = Judge::load(file.to_string().as_bytes());
        for text in expected_ids("gpt2").into_iter().map(|row| row.0).chain([" The  Harbour <sep> ".to_owned()]) {
            assert_eq!(back.encode(&text), original.encode(&text), "{name} {place} {text:?}");
        }
    }
}

#[test]
fn a_setting_that_llama_cpp_ignores_comes_back_from_its_key() {
    for (name, value) in [("llama.model", "true"), ("t5.model", "false")] {
        let (folder, input) = (Folder::new(), [&testdata(name), "--remove-extra-whitespaces", value]);
        folder.run(&[&input[..], &["-o", "out.gguf"]].concat()).ok();
        let [direct, back] = [&input[..], &["out.gguf"]]
            .map(|input| Judge::load(&folder.run(&[input, &["-o", "-"]].concat()).ok().stdout).encode(" the  sea "));
        assert_eq!(back, direct, "{name}");
    }
}

#[test]
fn a_pruned_model_keeps_what_its_embedded_file_said() {
    let (folder, mut file) = (Folder::new(), json_of("gpt2.json"));
    file["normalizer"] = json!({"type": "NFC"});
    let model = Gguf::gpt2().key(EMBEDDED, &*file.to_string());
    folder.write("m.gguf", model.with_tensors(&[Tensor::new("token_embd.weight", &[2, 562], Tensor::F32)]));
    folder.write("corpus.txt", "the café").run(&["prune", "m.gguf", "--corpus", "corpus.txt", "-o", "small.gguf"]).ok();
    let small = Judge::load(&folder.run(&["small.gguf", "--to", "json", "-o", "-"]).ok().stdout);
    assert!(small.len() < 300);
    assert_eq!(small.encode("the cafe\u{301}"), small.encode("the café"));
}
