//! Flags, default names, streams, exit codes and `inspect`.

use std::process::Stdio;

use serde_json::json;

use crate::support::gguf::{CONTROL, Gguf};
use crate::support::{Folder, testdata};

#[test]
fn without_a_path_the_conventional_name_is_used_once() {
    let (folder, input) = (Folder::new(), testdata("llama.gguf"));
    folder.run(&[&input]).ok().says("wrote tokenizer.model: sentencepiece-bpe, 700 tokens");
    folder.run(&[&input]).exits(1).says("pass -o tokenizer.model to replace it");
    folder.run(&[&input, "--to", "json"]).ok();
    folder.run(&[&input, "-o", "new/deep/UPPER.JSON"]).ok();
    assert_eq!(folder.files(), ["new/deep/UPPER.JSON", "tokenizer.json", "tokenizer.model"]);
    assert!(folder.read("new/deep/UPPER.JSON") == folder.read("tokenizer.json"));
    folder.run(&[&input, "--to", "spm", "-o", "tokenizer.json"]).ok();
    assert!(folder.read("tokenizer.json") == folder.read("tokenizer.model"));
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_its_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    folder.write("usual", "").write("target", "old");
    std::fs::set_permissions(folder.path("target"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("target", folder.path("link")).unwrap();
    for output in ["link", "new"] {
        folder.run(&[&testdata("llama.gguf"), "-o", output]).ok();
    }
    assert!(folder.path("link").is_symlink() && folder.read("target") == folder.read("new"));
    assert_eq!((mode("target"), mode("new")), (0o640, mode("usual")));
}

#[test]
fn warnings_always_show_notes_on_request_and_strict_refuses() {
    let folder = Folder::new();
    folder.write("in.gguf", Gguf::llama().without("scores").bytes());
    let quiet = folder.run(&["in.gguf", "-o", "-", "-q"]).ok();
    assert_eq!((quiet.codes("warning"), quiet.stderr.lines().count()), (vec!["scores-rebuilt"], 1));
    assert!(folder.run(&["in.gguf", "-o", "-", "-v"]).ok().codes("note").contains(&"dummy-prefix-assumed"));
    folder.run(&["in.gguf", "--strict"]).exits(1).says("[scores-rebuilt]");
    assert_eq!(folder.files(), ["in.gguf"]);
}

#[test]
fn wrong_usage_exits_2() {
    let (folder, input) = (Folder::new(), testdata("gpt2.gguf"));
    for arguments in [
        &[][..],
        &["--bogus"],
        &[&input, "--to", "yaml"],
        &[&input, "--to", "hf", "-o", "-"],
        &["encode", "-"],
        &["prune", &input, "-o", "x"],
    ] {
        folder.run(arguments).exits(2);
    }
    folder.run(&["inpsect", &input]).exits(2).says("a command as the first word");
    folder.run(&[&input, "--pre", "help"]).exits(2).says("llama-bpe");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    for arguments in [&[&testdata("llama.gguf"), "-o", "-"][..], &["inspect", &testdata("llama.gguf")]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
    }
}

#[test]
fn every_help_has_an_example_and_every_shell_completes() {
    let folder = Folder::new();
    folder.run(&["--help"]).ok().prints("Examples:\n  gguf2spm model.gguf -o");
    for command in ["inspect", "encode", "decode", "count", "compare", "check", "fix", "batch", "prune", "completions"]
    {
        folder.run(&[command, "--help"]).ok().prints("Example").prints(&format!("\n  gguf2spm {command} "));
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        folder.run(&["completions", shell]).ok().prints("keep-padding");
    }
}

#[test]
fn inspect_reports_the_tokenizer() {
    let folder = Folder::new();
    let report = folder.run(&["inspect", &testdata("llama.gguf"), "--json"]).ok().json();
    assert_eq!(
        (&report["format"], &report["family"], &report["tokens"]),
        (&json!("gguf"), &json!("sentencepiece-bpe"), &json!(700))
    );
    assert_eq!(
        report["token_types"],
        json!({"normal": 440, "unknown": 1, "control": 2, "user_defined": 1, "unused": 0, "byte": 256})
    );
    assert_eq!(report["special_tokens"]["eos"], json!({"id": 2, "text": "</s>"}));
    assert_eq!((&report["text_handling"]["byte_fallback"], &report["max_length"]), (&json!(true), &json!(512)));
    assert!(report["chat_templates"]["default"].as_str().unwrap().starts_with("{% for"));
    let message = "4 [PAD…] tokens dropped from the end";
    assert_eq!(
        report["findings"][0],
        json!({"code": "padding-dropped", "level": "note", "message": message, "flag": "--keep-padding",
            "evidence": "proven", "key": "tokenizer.ggml.tokens", "ids": [700, 701, 702, 703], "id_count": 4})
    );

    let outputs = &folder.run(&["inspect", &testdata("bert.gguf"), "--json"]).ok().json()["outputs"];
    assert_eq!(["spm", "json", "hf"].map(|to| outputs[to]["possible"] == true), [false, true, true]);
    folder
        .run(&["inspect", &testdata("gpt2.gguf")])
        .ok()
        .prints("family          byte-level-bpe")
        .prints("spm  no: it is byte-level BPE");
    folder
        .write("rwkv.gguf", Gguf::llama().set("model", "rwkv").bytes())
        .run(&["inspect", "rwkv.gguf"])
        .ok()
        .prints("json no: ");
}

#[test]
fn text_from_a_file_cannot_steer_a_terminal() {
    let evil = "\x1b]0;title\x07\u{9b}2J\u{202e}";
    let gguf = Gguf::llama().token(evil, 0.0, CONTROL).token(evil, 0.0, CONTROL).set("eos_token_id", 700);
    let folder = Folder::new();
    folder
        .write("a.gguf", gguf.clone().key(&format!("tokenizer.chat_template.{evil}"), evil).bytes())
        .write("b.gguf", gguf.set("model", evil).bytes());
    for arguments in [
        &["inspect", "a.gguf"][..],
        &["inspect", "b.gguf"],
        &["b.gguf"],
        &["encode", "a.gguf", "", "--eos", "--pieces"],
        &["compare", "a.gguf", &testdata("llama.gguf")],
    ] {
        let run = folder.run(arguments);
        let shown = format!("{}{}", run.text(), run.stderr);
        assert!(shown.contains("title") && !shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{shown}");
    }
}

#[test]
fn force_is_listed_only_where_it_has_an_effect() {
    let lists = |command: &[&str]| Folder::new().run(&[command, &["--help"]].concat()).ok().text().contains("--force");
    assert!(lists(&[]) && ["batch", "prune", "encode", "count"].iter().all(|command| lists(&[command])));
    assert!(!["inspect", "decode", "fix", "check", "compare"].iter().any(|command| lists(&[command])));
    Folder::new().run(&["decode", &crate::support::testdata("gpt2.gguf"), "1", "--force"]).ok();
}
