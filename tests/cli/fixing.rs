//! `fix`: what it keeps and what it refuses. `checking` tries it on each kind of fault.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use crate::checking::{ending_in, without_scores};
use crate::support::gguf::{CONTROL, Gguf, Tensor, UNUSED, Value};
use crate::support::server::{Reply, Server};
use crate::support::{Folder, Run, testdata};

fn tensors() -> Vec<Tensor> {
    vec![
        Tensor::new("token_embd.weight", &[32, 700], Tensor::Q8_0),
        Tensor::new("output_norm.weight", &[3], Tensor::F32),
    ]
}

fn fix(folder: &Folder, flags: &[&str]) -> Run {
    folder.run(&[&["fix", "m.gguf", "-o", "out.gguf"], flags].concat())
}

/// Only the original mends lost scores of a vocabulary that is not recognised.
fn from_original() -> [&'static str; 2] {
    ["--from", testdata("llama.model").leak()]
}

/// Checks that the output is `old` with other scores.
#[track_caller]
fn has_only_new_scores(folder: &Folder, old: Gguf, tensors: &[Tensor]) {
    let (new, new_tensors) = Gguf::parse(&folder.read("out.gguf"));
    let others = |gguf: Gguf| {
        gguf.keys.into_iter().map(|(key, value)| (value.filter(|_| !key.ends_with(".scores")), key)).collect::<Vec<_>>()
    };
    assert_ne!(new.get("scores"), old.clone().with_arrays().get("scores"));
    assert_eq!(others(new), others(old.with_arrays()));
    assert_eq!(new_tensors, tensors);
}

#[test]
fn every_other_key_and_every_tensor_stays_as_it_is() {
    let number = (prop::sample::select(vec![0, 1, 2, 3, 4, 5, 6, 10, 11, 12]), 0..100u8);
    let value = prop_oneof![
        number.clone().prop_map(|(code, number)| Value::Number(code, number.into())),
        (number, 0..4usize).prop_map(|((code, number), len)| Value::numbers(code, vec![number; len])),
        prop::collection::vec(any::<u8>(), 0..9).prop_map(Value::String),
    ];
    let files = (prop::collection::vec((value, 0..7usize), 0..9), 0..9u32, 1..4u32);
    let config = Config { cases: 8, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)).run(
        &files,
        |(keys, power, version)| {
            let mut gguf = Gguf { version, ..without_scores().with_arrays().key("general.alignment", 1u32 << power) };
            for (number, (value, at)) in keys.into_iter().enumerate() {
                gguf.keys.insert(at, (format!("other.{number}"), Some(value)));
            }
            let folder = Folder::new();
            let run =
                fix(folder.write("m.gguf", gguf.with_tensors(&tensors())), &from_original()).ok().says("1 key changed");
            assert!(run.text().starts_with("tokenizer.ggml.scores: 700 values of f32 -> "));
            has_only_new_scores(&folder, gguf, &tensors());
            Ok(())
        },
    );
    outcome.unwrap();
}

#[test]
fn a_key_that_llama_cpp_refuses_is_kept_in_a_partial_fix() {
    let nested = Value::Array(9, vec![Value::strings(["a", ""]), Value::numbers(3, [-2])]);
    let (folder, gguf) = (Folder::new(), without_scores().with_arrays().key("other", nested));
    fix(folder.write("m.gguf", gguf.with_tensors(&tensors())), &[&from_original()[..], &["--partial"]].concat())
        .exits(1);
    has_only_new_scores(&folder, gguf, &tensors());
}

#[test]
fn a_sound_model_gets_no_copy() {
    let (folder, file) = (Folder::new(), Gguf::llama().with_tensors(&tensors()));
    let report = fix(folder.write("m.gguf", &file), &["--json"]).ok().says("nothing to change").json();
    assert_eq!([&report["changes"], &report["written"], &report["sound"]], [&json!([]), &json!(false), &json!(true)]);
    assert_eq!(folder.files(), ["m.gguf"]);
}

#[test]
fn a_download_and_a_pipe_serve_as_a_file_does() {
    let large = [Tensor::new("blk.0.ffn_up.weight", &[1024, 700], Tensor::F32)];
    let file = without_scores().with_tensors(&large);
    let (served, folder) = (file.clone(), Folder::new());
    let server = Server::start(move |request| Reply::range(request, &served, served.len() as u64));
    server.run(&folder, &["check", &server.url("/m.gguf")], &[]).exits(1);
    assert_eq!(server.requests().len(), 1);
    server.run(&folder, &[&["fix", &server.url("/m.gguf"), "-o", "out.gguf"][..], &from_original()].concat(), &[]).ok();
    has_only_new_scores(&folder, without_scores(), &large);
    folder.pipe(&[&["fix", "-", "-o", "piped.gguf"][..], &from_original()].concat(), &file).ok();
    assert!(folder.read("piped.gguf") == folder.read("out.gguf"));
}

#[test]
fn tensors_that_are_cut_short_are_refused() {
    let (folder, file) = (Folder::new(), without_scores().with_tensors(&tensors()));
    let cut = &file[..file.len() - 100];
    fix(folder.write("m.gguf", cut), &[]).exits(1).says("cut off (truncated) in the tensor \"token_embd.weight\"");
    folder.pipe(&[&["fix", "-", "-o", "out.gguf"][..], &from_original()].concat(), cut).exits(1).says("cut off");
    assert_eq!(folder.files(), ["m.gguf"]);
}

#[test]
fn the_space_is_checked_before_anything_is_written() {
    let (folder, mut huge) = (Folder::new(), Tensor::new("blk.0.ffn_up.weight", &[32], Tensor::F32));
    huge.shape = vec![1 << 58];
    let file = Gguf::llama().set("eos_token_id", 400).with_tensors(&[huge]);
    folder.pipe(&["fix", "-", "-o", "out.gguf"], &file).exits(1).says("bytes of space");
    assert!(folder.files().is_empty());
}

#[test]
fn no_input_is_ever_written_over() {
    let (folder, file) = (Folder::new(), without_scores().bytes());
    folder
        .write("m.gguf", &file)
        .write("t.jinja", "{{ 1 }}")
        .write("o.model", std::fs::read(testdata("llama.model")).unwrap());
    std::fs::hard_link(folder.path("m.gguf"), folder.path("link.gguf")).unwrap();
    for output in ["m.gguf", "link.gguf", "missing/../m.gguf", "t.jinja", "o.model"] {
        folder
            .run(&["fix", "m.gguf", "-o", output, "--from", "o.model", "--chat-template", "t.jinja"])
            .exits(1)
            .says("never writes in place");
    }
    folder.run(&["fix", "m.gguf", "-o", "-"]).exits(2);
    assert_eq!(folder.read("m.gguf"), file);
}

#[test]
fn another_models_original_is_refused() {
    let folder = Folder::new();
    for gguf in [
        Gguf::llama().edit(|tokens| tokens.swap(400, 401)),
        Gguf::llama().edit(|tokens| tokens.truncate(650)),
        Gguf::gpt2(),
    ] {
        fix(folder.write("m.gguf", gguf.bytes()), &["--from", &testdata("llama.model")])
            .exits(1)
            .says("another model's tokenizer")
            .says(&format!("error: {}: ", testdata("llama.model")));
    }
    assert_eq!(folder.files(), ["m.gguf"]);
}

#[test]
fn the_token_count_stays_the_models() {
    let (folder, from) = (Folder::new(), ["--from", &testdata("gpt2.json")]);
    let padded =
        Gguf::gpt2().edit(|tokens| tokens.truncate(561)).token("[PAD561]", 0.0, UNUSED).token("[PAD562]", 0.0, UNUSED);
    fix(folder.write("m.gguf", padded.bytes()), &from).ok();
    assert_eq!(Gguf::parse(&folder.read("out.gguf")).0.items("tokens")[561..], ["<sep>".into(), "[PAD562]".into()]);
    let short = Gguf::gpt2().edit(|tokens| tokens.truncate(561)).set("pre", "default");
    let run = fix(folder.write("m.gguf", short.bytes()), &from).ok();
    assert_eq!(run.codes("warning"), ["tokens-left-out"]);
    assert_eq!(Gguf::parse(&folder.read("out.gguf")).0.items("tokens").len(), 561);
}

#[test]
fn a_template_and_an_eos_are_put_in() {
    let (folder, template) = (Folder::new(), ending_in("<|done|>\n"));
    folder.write("m.gguf", Gguf::llama().token("<|done|>", -1000.0, CONTROL).bytes());
    for (saved, eos) in [(template.clone(), "<|done|>"), (format!("\u{feff}{}", template.replace('\n', "\r\n")), "700")]
    {
        fix(folder.write("t.jinja", saved), &["--chat-template", "t.jinja", "--eos", eos])
            .ok()
            .prints("eos_token_id: 2 -> 700")
            .says("2 keys");
        assert_eq!(
            Gguf::parse(&folder.read("out.gguf")).0.get("tokenizer.chat_template"),
            Some(&template.as_str().into())
        );
    }
    fix(&folder, &["--eos", "400"]).exits(1).says("is an ordinary token");
    fix(folder.write("t.jinja", "{% for"), &["--chat-template", "t.jinja"]).exits(1).says("so mend its file");
    fix(&folder, &["--eos", "<|none|>"]).exits(1).says("is not a token");
    fix(&folder, &["--eos", "701"]).exits(1).says("out of range");
    for (text, cause) in
        [("{% if %}", "not valid Jinja"), (r#"{"chat_template": "{{ 1 }}"}"#, "it is JSON"), ("", "no Jinja tag")]
    {
        fix(folder.write("t.jinja", text), &["--chat-template", "t.jinja"]).exits(1).says(cause);
    }
}

#[test]
fn a_fault_that_remains_is_an_error_and_only_partial_writes_the_rest() {
    let (folder, template) = (Folder::new(), ending_in("<|eot_id|></s>"));
    folder.write("m.gguf", Gguf::llama().set("eos_token_id", 400).key("tokenizer.chat_template", &*template).bytes());
    fix(&folder, &[]).exits(1).says("pass --chat-template FILE, or pass --partial");
    assert_eq!(folder.files(), ["m.gguf"]);
    assert_eq!(fix(&folder, &["--partial"]).exits(1).codes("warning"), ["fault-remains"]);
    assert_eq!(Gguf::parse(&folder.read("out.gguf")).0.get("eos_token_id"), Some(&2.into()));
    folder.run(&["fix", "out.gguf", "-o", "again.gguf", "--partial"]).exits(1).says("pass --chat-template FILE");
    assert_eq!(folder.files(), ["m.gguf", "out.gguf"]);
    fix(folder.write("m.gguf", Gguf::gpt2().without("pre").bytes()), &[]).exits(1).says("--from ORIGINAL");
    fix(&folder, &["--pre", "gpt-2"]).ok().prints("tokenizer.ggml.pre: missing -> \"gpt-2\"");
}

#[test]
fn of_a_split_model_only_the_first_shard_changes() {
    let shard = |gguf: Gguf, number: u8| {
        gguf.key("split.no", Value::Number(2, number.into())).key("split.count", Value::Number(2, 2.0))
    };
    let (folder, names) = (Folder::new(), ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]);
    folder.write(names[0], shard(Gguf::llama().edit(|tokens| tokens.truncate(699)), 0).bytes());
    folder.write(names[1], shard(Gguf::empty(), 1).with_tensors(&tensors()));
    folder.run(&["fix", names[1], "-o", "new/n-00001-of-00002.gguf"]).ok().says("beside it, as n-00002-of-00002.gguf");
    assert_eq!(Gguf::parse(&folder.read("new/n-00001-of-00002.gguf")).0.items("tokens").len(), 700);
    folder.run(&["fix", names[0], "-o", "out.gguf"]).ok().says("in the place of the old first shard");
    folder.run(&["fix", names[0], "-o", names[1]]).exits(1);

    folder.run(&["check", "new/n-00001-of-00002.gguf"]).ok().prints("llama.cpp needs all shards");
    let second = folder.read(names[1]);
    folder.write("new/n-00002-of-00002.gguf", &second[..second.len() - 100]);
    folder.run(&["check", "new/n-00001-of-00002.gguf"]).exits(1).prints("00002.gguf: the file is cut off");
}

#[test]
fn a_pad_token_that_ends_a_turn_gets_a_warning() {
    let folder = Folder::new();
    folder.write("m.gguf", Gguf::gpt2().bytes());
    fix(&folder, &["--token", "pad=<|endoftext|>"]).ok().says("[pad-is-stop]");
    assert!(!fix(&folder, &["--token", "pad=<sep>"]).ok().stderr.contains("warning"));
}

#[test]
fn the_changes_name_a_renamed_token_and_a_dry_run_fixes_nothing() {
    let (folder, id) = (Folder::new(), Gguf::gpt2().tokens.len());
    folder.write("m.gguf", Gguf::gpt2().token("<|reserved_0|>", 0.0, CONTROL).bytes());
    let run = folder.run(&["fix", "m.gguf", "-o", "out/", "--dry-run", "--rename", "<|reserved_0|>=<think>"]).ok();
    let run = run.prints(&format!("{id} \"<|reserved_0|>\" is now \"<think>\"")).says("1 fixable,");
    assert!(run.text().starts_with("fixable m.gguf"));
}
