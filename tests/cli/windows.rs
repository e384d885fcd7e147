//! What is particular to Windows: its shells, its paths, its names and its open files.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;

use gguf2spm::{Format, Tokenizer};

use crate::checking::without_scores;
use crate::support::gguf::Gguf;
use crate::support::{Folder, Run, testdata};

fn with_models(names: &[&str]) -> Folder {
    let folder = Folder::new();
    for name in names {
        folder.write(name, Gguf::llama().bytes());
    }
    folder
}

/// The folders below `out` that got a tokenizer.
fn converted(folder: &Folder) -> Vec<String> {
    let name = |file: &String| Some(file.strip_prefix("out/")?.strip_suffix("/tokenizer.model")?.to_owned());
    folder.files().iter().filter_map(name).collect()
}

#[test]
fn wildcards_in_paths_are_expanded() {
    let folder = with_models(&["[old] models/a.gguf", "[old] models/b.GGUF", "[old] models/below/c.gguf", "-d.gguf"]);
    folder.write("[old] models/._a.gguf", "what macOS leaves on a drive");
    folder.run(&["batch", r"[old] models\*.gguf", "*/below/?.gguf", "??.gguf", "-o", "out"]).ok();
    assert_eq!(converted(&folder), ["-d", "a", "b", "c"]);
    folder.run(&["inspect", r"*\a.*"]).ok().prints(r"[old] models\a.gguf");
    folder.run(&["inspect", "none*.gguf"]).exits(1).says("none*.gguf: no such file");
    let checked = folder.run(&["check", r"*\?.gguf"]).ok();
    assert_eq!(checked.text(), folder.run(&["check", r"[old] models\a.gguf", r"[old] models\b.GGUF"]).ok().text());

    let model = testdata("llama.gguf");
    folder.write("1.txt", "the sea").write("2.txt", "the harbour wakes");
    for command in [&["count", &model][..], &["prune", &model, "-o", "-", "--corpus"]] {
        let stdout = |files: &[&str]| folder.run(&[command, files].concat()).ok().stdout;
        assert_eq!(stdout(&["*.txt"]), stdout(&["1.txt", "2.txt"]));
    }
}

#[test]
fn a_text_is_no_pattern() {
    let (folder, model) = (with_models(&["a.gguf", "b"]), testdata("llama.gguf"));
    for text in ["*", "?", "~"] {
        let from_stdin = folder.pipe(&["encode", &model], text.as_bytes()).ok();
        assert_eq!(folder.run(&["encode", &model, text]).ok().text(), from_stdin.text());
    }
}

#[test]
fn a_tilde_and_the_stores_are_in_the_profile() {
    let folder = with_models(&["me/models/a.gguf", "me/.ollama/models/blobs/sha256-ab"]);
    let manifest = r#"{"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab"}]}"#;
    folder.write("me/.ollama/models/manifests/registry.ollama.ai/library/llama/7b", manifest);
    // Where it may make no links, the Hub's client keeps the files themselves in a snapshot.
    folder.write("me/.cache/huggingface/hub/models--org--repo/snapshots/0/b.gguf", Gguf::llama().bytes());
    let run = |arguments: &[&str]| {
        Run::of(folder.command(arguments).env("USERPROFILE", folder.path("me")).env_remove("OLLAMA_MODELS"), b"").ok()
    };
    run(&["batch", "~/.ollama/models", r"~\.cache\huggingface\hub", r"~\models\*.gguf", "-o", "out"]);
    assert_eq!(converted(&folder), ["a", "llama/7b", "org/repo/b"]);
    run(&["ollama://llama:7b", "-o", r"~\tokenizer.model"]);
    assert!(folder.read("me/tokenizer.model") == folder.read("out/a/tokenizer.model"));
}

#[test]
fn a_drive_letter_is_no_scheme() {
    let folder = with_models(&["a.gguf"]);
    let (expected, root) = (folder.run(&["a.gguf", "-o", "-"]).ok().stdout, folder.path("").display().to_string());
    let (drive, rest) = root.split_at(2);
    let forward = format!("{drive}/{}", rest.replace('\\', "/"));
    for root in [&root, &forward, drive, &format!(r"\\?\{root}"), &format!(r"\\.\{root}")] {
        for name in ["a.gguf", "*.gguf"] {
            folder.run(&[&format!("{root}{name}"), "-o", &format!("{root}a.model")]).ok();
            assert!(folder.read("a.model") == expected, "{root}{name}");
            fs::remove_file(folder.path("a.model")).unwrap();
        }
        folder.run(&["a.gguf", "-o", &format!("{root}A.GGUF")]).exits(1).says("the same file as the input");
        folder.run(&["batch", &format!("{root}a.gguf"), "a.gguf", "-o", &format!("{root}out")]).ok();
        assert_eq!(converted(&folder), ["a"]);
    }
}

#[test]
#[cfg_attr(not(wine), ignore = "needs the share that .ci/windows makes")]
fn a_share_serves_as_a_drive_does() {
    let folder = with_models(&["a.gguf"]);
    let expected = folder.run(&["a.gguf", "-o", "-"]).ok().stdout;
    for share in [r"\\server\models", "//server/models", r"\\?\UNC\server\models"] {
        let place = tempfile::tempdir_in(r"\\server\models").unwrap();
        fs::copy(folder.path("a.gguf"), place.path().join("a.gguf")).unwrap();
        let at = |name: &str| format!(r"{share}\{}\{name}", place.path().file_name().unwrap().display());
        folder.run(&[&at("a.gguf"), "-o", &at("a.model")]).ok();
        folder.run(&["batch", &at("*.gguf"), &at(""), "-o", &at("out")]).ok();
        for output in ["a.model", r"out\a\tokenizer.model"] {
            assert!(fs::read(place.path().join(output)).unwrap() == expected, "{}", at(output));
        }
        fs::copy(testdata("llama.gguf"), place.path().join("faulty.gguf")).unwrap();
        folder.run(&["fix", &at("faulty.gguf"), "-o", &at("fixed.gguf")]).ok();
        folder.run(&["check", &at("fixed.gguf")]).ok();
        folder.run(&[&at("a.gguf"), "-o", &at("A.gguf")]).exits(1).says("the same file as the input");
    }
}

#[test]
fn the_command_that_check_suggests_suits_both_shells() {
    let folder = Folder::new();
    folder.write("my original/tokenizer.model", fs::read(testdata("llama.model")).unwrap());
    let suggested = |model: &str, flags: &[&str]| {
        let run = folder.write(model, without_scores().bytes()).run(&[&["check", model, "--json"], flags].concat());
        run.exits(1).json()["faults"][0]["fix"].as_str().unwrap().to_owned()
    };
    assert_eq!(suggested(r"zoo\a.gguf", &[]), r"gguf2spm fix zoo\a.gguf -o a-fixed.gguf --from ORIGINAL");
    assert_eq!(suggested("%a%.gguf", &[]), "gguf2spm fix MODEL -o FIXED --from ORIGINAL");
    let command = suggested("Jo's a&b.gguf", &["--against", r"my original\"]);
    assert_eq!(command, r#"gguf2spm fix "Jo's a&b.gguf" -o "Jo's a&b-fixed.gguf" --from "my original\.""#);
    let arguments = command.strip_prefix("gguf2spm ").unwrap();
    Run::of(folder.command(&[]).raw_arg(arguments), b"").ok();
    folder.run(&["check", "Jo's a&b-fixed.gguf"]).ok();
}

#[test]
fn a_path_can_be_longer_than_260_characters() {
    let deep = "a long name/".repeat(30);
    let folder = with_models(&[&format!("zoo/{deep}a.gguf")]);
    folder.run(&["batch", "zoo", "-o", "out"]).ok();
    assert_eq!(converted(&folder), [format!("{deep}a")]);
}

#[test]
fn batch_makes_no_folder_with_a_reserved_name() {
    let folder = with_models(&["zoo/v1..gguf", "zoo/v2 .gguf", "zoo/models--aux--com1/snapshots/0/a.gguf"]);
    folder.run(&["batch", "zoo", "-o", "out"]).ok();
    assert_eq!(converted(&folder), ["_aux/_com1/a", "v1._", "v2 _"]);
}

#[test]
fn nul_takes_an_output() {
    let folder = with_models(&["a.gguf"]);
    folder.run(&["a.gguf", "-o", "NUL"]).ok();
    folder.run(&["batch", "a.gguf", "-o", "out", "--report", "nul"]).ok();
    folder.run(&["fix", &testdata("llama.gguf"), "-o", "NUL"]).ok().says("1 key changed");
    assert_eq!(folder.files(), ["a.gguf", "out/a/.gguf2spm.json", "out/a/tokenizer.model"]);
}

#[test]
fn two_outputs_that_differ_in_letter_case_are_one_file() {
    let folder = with_models(&["a.gguf"]);
    let prune = ["prune", "a.gguf", "--corpus", &testdata("text.txt"), "-o", "small.json", "--map", "Small.JSON"];
    assert_ne!(folder.run(&prune).says("same").code, Some(0));
    assert_eq!(folder.files(), ["a.gguf"]);
}

#[test]
fn an_output_that_another_program_holds_is_kept() {
    let folder = with_models(&["a.gguf"]);
    // Others may read it and nothing more, which is how llama.cpp and Python hold a file.
    let held = File::options().read(true).share_mode(1).open(folder.write("a.model", "old").path("a.model")).unwrap();
    folder.run(&["a.gguf", "-o", "a.model"]).exits(1).says("close any program that has it open");
    assert_eq!(folder.files(), ["a.gguf", "a.model"]);
    assert_eq!(folder.read("a.model"), b"old");
    drop(held);
    folder.run(&["a.gguf", "-o", "a.model"]).ok().says("replaced a.model");
}

#[test]
fn a_mapped_file_is_replaced_whole_or_kept() {
    let (folder, old) = (with_models(&["a.gguf"]), fs::read(testdata("t5.model")).unwrap());
    let new = folder.write("a.model", &old).run(&["a.gguf", "-o", "-"]).ok().stdout;
    let mapped = Tokenizer::open(folder.path("a.model")).unwrap();
    let content = |tokenizer: &Tokenizer| {
        let mut bytes = Vec::new();
        tokenizer.write(&mut bytes, Format::SentencePiece).unwrap();
        bytes
    };
    let before = content(&mapped);
    // Whether the name of a mapped file can be taken over depends on the file system and the version of Windows.
    let run = folder.run(&["a.gguf", "-o", "a.model"]);
    let expected = if run.code == Some(0) { &new } else { &old };
    assert!(run.code == Some(0) || run.stderr.contains("close any program that has it open"), "{}", run.stderr);
    assert!(folder.read("a.model") == *expected && content(&mapped) == before);
    assert_eq!(folder.files(), ["a.gguf", "a.model"]);
    drop(mapped);
    folder.run(&["a.gguf", "-o", "a.model"]).ok();
    assert!(folder.read("a.model") == new);
}

#[test]
fn the_input_is_not_appended_to() {
    let folder = with_models(&["a.gguf"]);
    let input = File::options().append(true).open(folder.path("a.gguf")).unwrap();
    let output = folder.command(&["a.gguf", "-o", "-"]).stdout(input).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the same file as the input"));
    assert!(folder.read("a.gguf") == Gguf::llama().bytes());
}

#[test]
fn a_folder_is_not_called_forbidden() {
    let folder = with_models(&["a.gguf", "texts/b.gguf"]);
    folder.run(&["prune", "a.gguf", "--corpus", "texts", "-o", "-"]).exits(1).says("is a directory");
}
