//! tokenizer.json, tokenizer.model and folders as inputs.

mod format_2;
mod ollama_lists;

use serde_json::{Value, json};

use crate::support::judge::{Calls, Judge};
use crate::support::{Folder, Run, testdata};

fn original(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(testdata(name)).unwrap()).unwrap()
}

fn json_of(name: &str) -> Value {
    Folder::new().run(&[&testdata(name), "--to", "json", "-o", "-"]).ok().json()
}

fn convert(json: &Value, to: &str) -> Run {
    Folder::new().pipe(&["-", "--to", to, "-o", "-"], json.to_string().as_bytes())
}

/// The model with one more field in its trainer spec.
fn with_trainer_field(name: &str, field: &[u8]) -> Vec<u8> {
    [&std::fs::read(testdata(name)).unwrap()[..], &[0x12, field.len() as u8], field].concat()
}

#[test]
fn models_become_json_and_come_back() {
    for name in ["llama", "t5", "char"] {
        let json = json_of(&format!("{name}.model"));
        Judge::load(json.to_string().as_bytes()).agrees_with(name);
        let back = convert(&json, "spm").ok();
        assert_eq!(back.codes("warning"), [""; 0]);
        Judge::load(&back.stdout).agrees_with(name);
    }
}

#[test]
fn model_to_model_keeps_every_byte() {
    // Field 200 is an extension that the schema does not know.
    let extended = [&std::fs::read(testdata("t5.model")).unwrap()[..], b"\xc2\x0c\x02hi"].concat();
    for model in
        [std::fs::read(testdata("llama.model")).unwrap(), std::fs::read(testdata("char.model")).unwrap(), extended]
    {
        assert!(Folder::new().pipe(&["-", "-o", "-"], &model).ok().stdout == model);
    }
}

#[test]
fn word_models_and_suffix_spaces_are_refused_by_name() {
    for (field, name) in [(&b"\x18\x03"[..], "word model"), (b"\xc0\x01\x01", "treat_whitespace_as_suffix")] {
        let model = with_trainer_field("t5.model", field);
        Folder::new().pipe(&["-", "--to", "json"], &model).exits(1).says(name);
        Folder::new().pipe(&["encode", "-", "the sea"], &model).ok();
    }
}

#[test]
fn every_spelling_of_a_tokenizer_json_gives_the_same_ids() {
    let mut strings = original("gpt2.json");
    for merge in strings["model"]["merges"].as_array_mut().unwrap() {
        *merge = format!("{} {}", merge[0].as_str().unwrap(), merge[1].as_str().unwrap()).into();
    }
    for (name, mut json) in [
        ("gpt2", original("gpt2.json")),
        ("gpt2", strings),
        ("bert", original("bert.json")),
        ("t5", json_of("t5.gguf")),
    ] {
        let expected = convert(&json, "json").ok().stdout;
        Judge::load(&expected).agrees_with(name);
        json["model"].as_object_mut().unwrap().shift_remove("type");
        let saved_on_windows = format!("\u{feff}\r\n{json:#}\n").replace('\n', "\r\n");
        assert!(
            Folder::new().pipe(&["-", "--to", "json", "-o", "-"], saved_on_windows.as_bytes()).ok().stdout == expected,
            "{name}"
        );
    }
}

#[test]
fn old_and_new_metaspace_fields_are_read() {
    let mut json = json_of("t5.gguf");
    json["pre_tokenizer"]["pretokenizers"][1] =
        json!({"type": "Metaspace", "replacement": "▁", "str_rep": "▁", "add_prefix_space": true});
    Judge::load(&convert(&json, "spm").ok().stdout).agrees_with("t5");

    json["pre_tokenizer"] = json!({"type": "Metaspace", "replacement": "▁", "add_prefix_space": false});
    let [spm, json] = ["spm", "json"].map(|to| Judge::load(&convert(&json, to).ok().stdout).encode("the sea"));
    assert_eq!(spm, json);
}

#[test]
fn a_stage_without_an_equivalent_is_named_and_kept() {
    let mut json = json_of("llama.gguf");
    json["normalizer"]["normalizers"].as_array_mut().unwrap().push(json!({"type": "Lowercase"}));
    json["truncation"] = json!({"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0});
    convert(&json, "spm").exits(1).says("the normalizer \"Lowercase\"").says("-o tokenizer.json");
    let kept = convert(&json, "json").ok().json();
    for stage in ["normalizer", "truncation", "pre_tokenizer", "post_processor", "decoder", "added_tokens"] {
        assert_eq!(kept[stage], json[stage]);
    }
}

#[test]
fn metaspace_in_place_of_a_prefix_is_a_warning() {
    let mut json = json_of("llama.gguf");
    (json["normalizer"], json["model"]["ignore_merges"]) = (Value::Null, false.into());
    json["pre_tokenizer"] = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    assert_eq!(convert(&json, "spm").ok().codes("warning"), ["leading-space"]);
}

#[test]
fn a_character_model_gets_speecht5s_form() {
    let tokenizer = tokenizers::from_bytes(json_of("char.model").to_string()).unwrap();
    assert_eq!(tokenizer.tokens_of(&tokenizer.wrapped_ids(("a b", "c"))), "▁ a ▁ b </s> ▁ c </s>");
    assert!(["<s>", "<pad>", "</s>", "<unk>"].iter().all(|&text| {
        tokenizer
            .get_added_vocabulary()
            .get_added_tokens_decoder()
            .any(|(_, token)| token.special && token.content == text)
    }));
}

#[test]
fn the_character_model_of_transformers_js_is_mended() {
    let mut json = json_of("char.model");
    json["model"] = json!({"unk_id": 2, "vocab": json["model"]["vocab"]});
    json["normalizer"] = json!({"type": "Precompiled", "precompiled_charsmap": null});
    json["pre_tokenizer"] = json!({"type": "Sequence", "pretokenizers": [
        {"type": "WhitespaceSplit"},
        {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true},
        {"type": "Split", "pattern": {"Regex": ""}, "behavior": "Isolated", "invert": false},
    ]});
    let text = " the\tsea 🐉🐉\n";
    let expected = Judge::load(&std::fs::read(testdata("char.model")).unwrap()).encode(text);
    assert_eq!(expected.last(), Some(&3));
    for to in ["spm", "json"] {
        assert_eq!(Judge::load(&convert(&json, to).ok().stdout).encode(text), expected);
    }
}

#[test]
fn special_tokens_come_from_the_config_the_post_processor_or_their_names() {
    let folder = Folder::new();
    let special = |input: &str| folder.run(&["inspect", input, "--json"]).ok().json();
    assert_eq!(special(&testdata("bert.json"))["special_tokens"]["bos"]["text"], "[CLS]");
    let mut learned = original("gpt2.json");
    let vocab = learned["model"]["vocab"].as_object_mut().unwrap();
    let id = vocab.shift_remove("~").unwrap();
    vocab.insert("</s>".into(), id);
    folder.write("learned.json", learned.to_string());
    let by_name = special("learned.json");
    assert_eq!(
        (&by_name["special_tokens"]["eos"]["id"], &by_name["findings"][0]["code"]),
        (&json!(560), &json!("special-inferred"))
    );

    let config = json!({"eos_token": {"content": "<sep>"}, "bos_token": null, "chat_template": "hi", "model_max_length": 1e30, "padding_side": "left",
        "tokenizer_class": "GPT2Tokenizer", "added_tokens_decoder": {"562": {"content": "<new>", "special": true}}});
    folder
        .write("in/tokenizer.json", original("gpt2.json").to_string())
        .write("in/tokenizer_config.json", format!("\u{feff}{config}"));
    for input in ["in", "in/tokenizer.json"] {
        let report = special(input);
        assert_eq!(report["special_tokens"], json!({"eos": {"id": 561, "text": "<sep>"}}));
        assert_eq!(
            (&report["chat_templates"], &report["max_length"], &report["tokens"]),
            (&json!({"default": "hi"}), &json!(null), &json!(563))
        );
    }
    folder.write("in/chat_template.jinja", "a\r\nb").write("in/additional_chat_templates/tools.jinja", "c");
    assert_eq!(special("in")["chat_templates"], json!({"default": "a\nb", "tools": "c"}));
    folder.run(&["in", "--to", "hf", "-o", "out"]).ok();
    let written = folder.json("out/tokenizer_config.json");
    assert_eq!(
        (&written["padding_side"], &written["tokenizer_class"]),
        (&json!("left"), &json!("PreTrainedTokenizerFast"))
    );
    folder.run(&["in", "--to", "hf", "-o", "in"]).exits(1).says("same file as the input");
    folder.write("in/tokenizer_config.json", "{").run(&["in"]).exits(1).says("tokenizer_config.json: it is malformed");
}

#[test]
fn a_config_that_contradicts_its_tokenizer_is_a_warning() {
    for (file, config, named) in [
        ("gpt2.json", json!({"add_prefix_space": true}), "add_prefix_space = true"),
        ("gpt2.json", json!({"add_eos_token": true}), "add_eos_token = true"),
        ("gpt2.json", json!({"image_token": "<new>"}), "\"image_token\" names no added token"),
        ("bert.json", json!({"do_lower_case": false}), "do_lower_case = false"),
        ("llama.model", json!({"tokenizer_class": "LlamaTokenizer", "model_max_length": 2048.0}), "see --legacy"),
    ] {
        let folder = Folder::new();
        folder.write(file, std::fs::read(testdata(file)).unwrap()).write("tokenizer_config.json", config.to_string());
        let run = folder.run(&[file, "--to", "hf", "-o", "out"]).ok().says(named);
        assert_eq!(run.codes("warning"), ["config-ignored"]);
        let written = folder.json("out/tokenizer_config.json");
        assert!(!written["added_tokens_decoder"].to_string().contains("<new>"));
        assert_eq!(written["model_max_length"].as_f64(), config["model_max_length"].as_f64());
    }
}

#[test]
fn strip_is_a_warning_where_it_takes_more_than_spaces() {
    let mut json = json_of("t5.gguf");
    let collapse = json!({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"});
    let mut steps =
        vec![json["normalizer"].take(), json!({"type": "Strip", "strip_left": false, "strip_right": true}), collapse];
    json["pre_tokenizer"] = json["pre_tokenizer"]["pretokenizers"][1].take();
    for expected in [&[][..], &["engines-differ"]] {
        json["normalizer"] = json!({"type": "Sequence", "normalizers": steps});
        assert_eq!(convert(&json, "spm").ok().codes("warning"), expected);
        steps.remove(0);
    }
}

#[test]
fn a_model_whose_specs_would_not_load_is_refused() {
    // `unk_piece`, in bytes that are not UTF-8.
    let model = with_trainer_field("t5.model", b"\xea\x02\x01\xff");
    Folder::new().pipe(&["-", "-o", "-"], &model).exits(1).says("not valid UTF-8");
}

#[test]
fn what_would_panic_an_engine_is_refused_or_mended() {
    let edited = |name: &str, pointer: &str, value: Value| {
        let mut json = json_of(name);
        *json.pointer_mut(pointer).unwrap() = value;
        Folder::new().pipe(&["encode", "-", "the sea"], json.to_string().as_bytes())
    };
    edited("t5.gguf", "/normalizer/precompiled_charsmap", json!("AAAA")).exits(1).says("charsmap is malformed");
    edited("t5.gguf", "/normalizer/precompiled_charsmap", json!("?")).exits(1).says("not base64");
    edited("t5.gguf", "/normalizer", json!({"type": "Novel"})).exits(1).says("cannot load its normalizer \"Novel\"");
    edited("t5.gguf", "/post_processor/special_tokens", json!({})).exits(1).says("without defining it");
    edited("t5.gguf", "/model/unk_id", json!(9999)).ok().says("json-repaired");
    edited("gpt2.gguf", "/model/merges/0", json!("ĠĠĠ ĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠĠ")).ok().says("merges-dropped");
    edited("gpt2.gguf", "/model/continuing_subword_prefix", json!("###")).ok().says("merges-dropped");
    edited("gpt2.gguf", "/model/vocab/a", json!(0)).exits(1).says("both have id 0");
    edited("gpt2.gguf", "/model/vocab", json!({})).exits(1).says("model.vocab is empty");
}

#[test]
fn added_tokens_get_the_ids_that_the_library_gives_them() {
    let mut json = original("gpt2.json");
    json["added_tokens"][1]["id"] = 9000.into();
    let run = convert(&json, "json").ok().says("added-id-ignored");
    assert_eq!(Judge::load(&run.stdout).encode("<sep>"), Judge::load(json.to_string().as_bytes()).encode("<sep>"));
}
