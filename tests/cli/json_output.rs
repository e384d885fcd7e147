//! tokenizer.json, the folder for transformers, and the approximate model.

use serde_json::json;
use tokenizers::Tokenizer;

use crate::support::gguf::{CONTROL, Gguf, NORMAL, Value};
use crate::support::judge::{Calls, Judge};
use crate::support::{Folder, Run, testdata};

fn run(gguf: &Gguf, flags: &[&str]) -> Run {
    Folder::new().write("in.gguf", gguf.bytes()).run(&[&["in.gguf", "--to", "json", "-o", "-"], flags].concat())
}

fn load(gguf: &Gguf) -> Tokenizer {
    tokenizers::from_bytes(run(gguf, &[]).ok().stdout).unwrap()
}

fn converted(name: &str) -> Tokenizer {
    tokenizers::from_bytes(Folder::new().run(&[&testdata(name), "--to", "json", "-o", "-"]).ok().stdout).unwrap()
}

#[test]
fn a_name_brings_its_normalizer_and_flags() {
    let [qwen, llama] = ["qwen2", "llama-bpe"]
        .map(|name| run(&Gguf::gpt2().set("pre", name).set("bos_token_id", 560), &[]).ok().json());
    assert_eq!(
        (&qwen["normalizer"], &qwen["model"]["ignore_merges"], &qwen["post_processor"]),
        (&json!({"type": "NFC"}), &json!(false), &json!(null))
    );
    assert_eq!((&llama["normalizer"], &llama["model"]["ignore_merges"]), (&json!(null), &json!(true)));
    assert_eq!(llama["post_processor"]["single"][0]["SpecialToken"]["id"], "<|endoftext|>");
}

#[test]
fn a_missing_pre_is_inferred_with_a_warning_or_refused() {
    let missing = Gguf::gpt2().without("pre");
    let by_architecture = run(&missing.clone().key("general.architecture", "gptneox"), &[])
        .ok()
        .says("mpt is inferred from its architecture");
    assert_eq!(by_architecture.codes("warning"), ["pre-inferred"]);
    run(&missing.clone().edit(|tokens| tokens[0].text = b">>TITLE<<".into()), &[])
        .ok()
        .says("falcon is inferred from its vocabulary");
    run(&missing, &[]).exits(1).says("--pre");
    run(&Gguf::gpt2().set("pre", "novel"), &[]).exits(1).says("\"novel\" is unknown").says("--pre");
    assert_eq!(run(&Gguf::gpt2().set("pre", "default"), &[]).ok().codes("warning"), ["pre-unverified"]);
    for gguf in [missing, Gguf::gpt2().set("pre", "novel")] {
        Judge::load(&run(&gguf, &["--pre", "gpt-2", "--strict"]).ok().stdout).agrees_with("gpt2");
    }
}

#[test]
fn a_tiktoken_vocabulary_needs_no_merges() {
    let kimi = Gguf::gpt2().set("pre", "kimi-k2");
    let text = "the harbour wakes before the town does";
    assert_eq!(load(&kimi.clone().without("merges")).ids(text), load(&kimi).ids(text));
}

#[test]
fn duplicates_and_broken_merges_shift_no_id() {
    let sound = run(&Gguf::gpt2(), &[]).ok().json();
    let merges = sound["model"]["merges"].as_array().unwrap().iter().map(|merge| merge.as_str().unwrap());
    let gguf = Gguf::gpt2().set("merges", Value::strings(["absent a", "nospace", "Z Z"].into_iter().chain(merges)));
    let run = run(&gguf.token("a", 0.0, NORMAL).token("<|last|>", 0.0, CONTROL), &[]).ok().says("3 merges dropped");
    assert_eq!(run.codes("warning"), ["token-retired", "merges-dropped"]);
    let judge = Judge::load(&run.stdout);
    judge.agrees_with("gpt2");
    assert_eq!(judge.encode("<|last|>"), [563]);
}

#[test]
fn texts_and_pairs_are_wrapped_as_the_file_says() {
    let wrapped = |tokenizer: Tokenizer| {
        let pair = tokenizer.encoding(("a", "a"), true).unwrap();
        let segments = pair.type_ids().unwrap_or_default().iter().chain(std::iter::repeat(&0));
        let shown = pair
            .ids()
            .iter()
            .zip(segments)
            .map(|(&id, segment)| format!("{}:{segment}", tokenizer.tokens_of(&[id]).trim_start_matches('▁')));
        shown.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(wrapped(converted("llama.gguf")), "<s>:0 a:0 <s>:1 a:1");
    assert_eq!(wrapped(converted("t5.gguf")), "a:0 </s>:0 a:0 </s>:0");
    assert_eq!(wrapped(converted("bert.gguf")), "[CLS]:0 a:0 [SEP]:0 a:1 [SEP]:1");
    assert_eq!(wrapped(converted("gpt2.gguf")), "a:0 a:1");
    let roberta = Gguf::gpt2()
        .set("pre", "roberta-bpe")
        .token("<s>", 0.0, CONTROL)
        .token("</s>", 0.0, CONTROL)
        .set("eos_token_id", 563);
    assert_eq!(
        wrapped(load(&roberta.set("add_bos_token", true).set("add_eos_token", true))),
        "<s>:0 a:0 </s>:0 </s>:0 a:0 </s>:0"
    );
}

#[test]
fn known_strip_flags_are_restored() {
    let roberta = load(&Gguf::gpt2().set("pre", "roberta-bpe").token("<mask>", 0.0, CONTROL));
    assert_eq!(roberta.ids("a <mask>").len(), 2);
    let phi3 = load(&Gguf::llama().key("general.architecture", "phi3").token("<|user|>", -1000.0, CONTROL));
    assert_eq!(phi3.ids("<|user|>\n"), [700]);
}

#[test]
fn mistrals_template_does_not_double_the_prefix() {
    let mistral = Gguf::llama().edit(|tokens| (tokens[3].text, tokens[3].kind) = (b"[INST]".into(), CONTROL));
    let tokens = |gguf: &Gguf| load(gguf).ids("[INST] the");
    assert_eq!(tokens(&mistral), [3, 262]);
    assert_eq!(tokens(&mistral.key("tokenizer.chat_template", "{{ '[INST] ' + text }}")), [3, 262]);
}

#[test]
fn an_unmerged_marker_is_special_only_in_a_file_that_types_nothing() {
    let typed = Gguf::gpt2().token("<|spare|>", 0.0, NORMAL);
    assert!(load(&typed).ids("<|spare|>").len() > 1);
    assert_eq!(load(&typed.without("token_type")).ids("<|spare|>"), [562]);
}

#[test]
fn a_piece_that_tokenizers_would_treat_otherwise_is_a_warning() {
    // No merge reaches the first. The second is reached through a character that is no piece.
    for text in ["zqzqz", "a☃"] {
        assert!(run(&Gguf::llama().token(text, -900.0, NORMAL), &[]).ok().codes("warning").contains(&"engines-differ"));
    }
}

#[test]
fn wordpiece_case_comes_from_the_key_or_the_vocabulary() {
    let special =
        ["[UNK]", "[CLS]", "[SEP]"].iter().fold(Gguf::new("bert"), |gguf, text| gguf.token(text, 0.0, CONTROL));
    let uncased = special.token("[unused0]", 0.0, NORMAL).token("▁e", 0.0, NORMAL).token("x", 0.0, NORMAL);
    let tokens = |gguf: &Gguf| load(gguf).tokens_of(&load(gguf).ids("Éx"));
    assert_eq!(tokens(&uncased), "e ##x");
    assert_eq!(load(&uncased).token_to_id("[unused0]"), Some(3));
    assert_eq!(tokens(&uncased.clone().token("▁é", 0.0, NORMAL)), "é ##x");
    let cased = uncased.token("▁É", 0.0, NORMAL).token("▁E", 0.0, NORMAL);
    assert_eq!(tokens(&cased), "É ##x");
    assert_eq!(tokens(&cased.set("normalizer.lowercase", false).set("normalizer.strip_accents", true)), "E ##x");
}

#[test]
fn an_embedded_tokenizer_json_is_what_comes_out() {
    let original = std::fs::read(testdata("bert.json")).unwrap();
    for gguf in [Gguf::llama(), Gguf::llama().set("model", "rwkv"), Gguf::empty()] {
        assert!(
            run(&gguf.key("tokenizer.huggingface.json", Value::String(original.clone())), &["--strict"]).ok().stdout
                == original
        );
    }
    let broken = run(&Gguf::llama().key("tokenizer.huggingface.json", "{"), &[]).ok();
    assert_eq!(broken.codes("warning"), ["embedded-json"]);
    Judge::load(&broken.stdout).agrees_with("llama");
}

#[test]
fn the_output_is_in_id_order_and_the_same_every_time() {
    let first = run(&Gguf::llama(), &[]).ok();
    assert!(first.json()["model"]["vocab"].as_object().unwrap().values().zip(0..).all(|(id, at)| id == at));
    assert!(first.stdout == run(&Gguf::llama(), &[]).stdout);
}

#[test]
fn a_folder_holds_the_files_and_leaves_others_alone() {
    let folder = Folder::new();
    let gguf = Gguf::llama().key("tokenizer.chat_template", "plain").key("tokenizer.chat_template.../../evil", "named");
    folder.write("in.gguf", gguf.key("llama.context_length", 4096).bytes()).write("out/weights.bin", "mine");
    folder.run(&["in.gguf", "--to", "hf", "-o", "out", "--strict"]).ok();
    assert_eq!(
        folder.files(),
        [
            "in.gguf",
            "out/generation_config.json",
            "out/tokenizer.json",
            "out/tokenizer.model",
            "out/tokenizer_config.json",
            "out/weights.bin"
        ]
    );
    let config = folder.json("out/tokenizer_config.json");
    assert_eq!((&config["bos_token"], &config["model_max_length"]), (&json!("<s>"), &json!(4096)));
    assert_eq!(
        config["chat_template"],
        json!([{"name": "default", "template": "plain"}, {"name": "______evil", "template": "named"}])
    );

    assert_eq!(folder.run(&[&testdata("gpt2.gguf"), "--to", "hf", "-o", "out"]).ok().codes("warning"), [""; 0]);
    assert_eq!((folder.path("out/tokenizer.model").exists(), folder.read("out/weights.bin")), (false, b"mine".into()));
}

#[test]
fn the_approximate_model_warns_and_can_be_read_back() {
    let (folder, input) = (Folder::new(), testdata("gpt2.gguf"));
    assert_eq!(folder.run(&[&input, "--approximate", "-q"]).ok().codes("warning"), ["approximate"]);
    folder.run(&[&input, "--approximate", "--strict", "-o", "-"]).exits(1);
    let text = "Le café ouvre à sept heures 🐉<sep>";
    let ids = folder.run(&["encode", "tokenizer.model", text]).ok();
    assert_eq!(ids.text(), folder.run(&["encode", &input, text]).text());
    // The other commands try the flag out on the model that it would write.
    assert_eq!(folder.run(&["encode", &input, text, "--approximate"]).ok().says("[approximate]").text(), ids.text());
    folder.run(&["compare", &input, &input, "--approximate"]).exits(1).prints("shortest");
    assert_eq!(folder.run(&["decode", "tokenizer.model", ids.text()]).ok().text().trim_end(), text);
}
