//! Bad input and bad output: one clear error, and nothing lost.

use crate::support::gguf::{Gguf, NORMAL, Value};
use crate::support::{Folder, testdata};

/// The conversion fails with one line that names the file and `cause`, and changes nothing.
#[track_caller]
fn refused(file: impl AsRef<[u8]>, cause: &str) {
    let folder = Folder::new();
    folder.write("in.gguf", file).write("out.model", "old");
    let run = folder.run(&["in.gguf", "-o", "out.model"]).exits(1).says("error: in.gguf: ").says(cause).says("; ");
    assert_eq!(run.stderr.lines().count(), 1);
    assert_eq!((folder.files(), folder.read("out.model")), (vec!["in.gguf".into(), "out.model".into()], b"old".into()));
}

#[test]
fn files_that_are_no_gguf_are_named() {
    refused("", "empty");
    refused("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n", "Git LFS pointer");
    refused("\n<!DOCTYPE HTML><html></html>", "HTML page");
    refused(b"lmgg\0\0\0\0", "GGML");
    refused(b"tjgg\x03\0\0\0", "GGJT");
    refused(b"\x10\0\0\0\0\0\0\0{\"a\":1}", "safetensors");
    refused(b"\xff\xfe{\0", "UTF-16");
    refused("hello\x1b[2J", r"hello\u{1b}[2J");
    refused(b"GGUF\x09\0\0\0", "version 9");
    refused(r#"{"error": "Repository not found"}"#, "without model.vocab");
}

#[test]
fn packed_files_are_named_with_the_way_to_unpack_them() {
    refused(b"\x1f\x8b\x08\0\0\0\0\0", "compressed with gzip; unpack it with `gunzip FILE`");
    refused(b"\xfd7zXZ\0\0", "compressed with xz; unpack it with `xz -d FILE`");
    refused(b"\x28\xb5\x2f\xfd\0", "compressed with zstd; unpack it with `zstd -d FILE`");
    refused(b"BZh91AY&SY", "compressed with bzip2; unpack it with `bunzip2 FILE`");
    refused(b"PK\x03\x04\x14\0\0\0model.gguf", "a zip archive; unpack it with `unzip FILE`");
    refused(b"PK\x03\x04\0\0\x08\x08archive/data.pkl", "a PyTorch checkpoint");
    refused(
        b"MZqFpD='\n\0\0\x10\0",
        "a llamafile, which is a program with a zip archive in it; unpack it with `unzip FILE '*.gguf'`",
    );
    refused("1 '\\x00' 1\r\n2 '\\x01' 1\r\n", "RWKV's own list of tokens; pass a GGUF");
    // A tar archive starts with the name of its first file, which can be any text.
    for name in ["model.gguf", "GGUF/model.gguf", "{model}/"] {
        let mut tar = name.as_bytes().to_vec();
        tar.resize(257, 0);
        tar.extend(b"ustar\x0000");
        tar.resize(1024, 0);
        refused(tar, "a tar archive; unpack it with `tar xf FILE`");
    }
}

#[test]
fn a_cut_off_file_is_refused_wherever_it_ends() {
    let file = Gguf::llama().bytes();
    for len in (1..60).chain((60..file.len()).step_by(997)).chain([file.len() - 1]) {
        refused(&file[..len], "cut off");
    }
    Folder::new().pipe(&["-"], &file[..500]).exits(1).says("standard input: the file is cut off");
    let model = std::fs::read(testdata("llama.model")).unwrap();
    refused(&model[..model.len() / 2], "cut off");
}

#[test]
fn a_missing_or_unsupported_tokenizer_is_named() {
    refused(Gguf::empty().key("general.architecture", "clip").bytes(), "no tokenizer");
    refused(Gguf::new("no_vocab").bytes(), "no tokenizer");
    refused(Gguf::new("llama").bytes(), "no tokenizer");
    for family in ["plamo2", "hybriddna", "replit"] {
        refused(Gguf::llama().set("model", family).bytes(), family);
    }
    refused(Gguf::gpt2().bytes(), "use -o tokenizer.json (--to json), or accept some other ids with --approximate");
    refused(
        std::fs::read(testdata("bert.gguf")).unwrap(),
        "WordPiece, which SentencePiece cannot express; use -o tokenizer.json",
    );
}

#[test]
fn keys_that_disagree_are_refused() {
    refused(Gguf::llama().set("scores", Value::numbers(6, [0; 5])).bytes(), "only 5 scores");
    refused(Gguf::llama().set("token_type", Value::numbers(5, [1; 5])).bytes(), "only 5 token types");
    refused(Gguf::llama().set("tokens", 7).bytes(), "is a number, not an array of strings");
    refused(Gguf::llama().set("precompiled_charsmap", Value::numbers(0, [1; 50])).bytes(), "charsmap is malformed");
    refused(Gguf::llama().set("model", "t5").without("scores").bytes(), "cannot be rebuilt");
    refused(Gguf::gpt2().without("merges").edit(|tokens| tokens.reverse()).bytes(), "without merges");
    let mut twice = Gguf::llama();
    twice.keys.push(("tokenizer.ggml.model".into(), Some("gpt2".into())));
    refused(twice.bytes(), "twice");
}

#[test]
fn input_past_a_limit_is_refused_before_it_is_read() {
    let terabyte = (1u64 << 40).to_le_bytes();
    let patched = |value: Value, from_end: usize| {
        let mut file = Gguf::empty().key("k", value).bytes();
        let at = file.len() - from_end;
        file[at..at + 8].copy_from_slice(&terabyte);
        file
    };
    refused(patched("".into(), 8), "bytes of tokenizer data, past the limit of 201,326,592");
    refused(patched(Value::Array(8, vec![]), 8), "items in one array, past the limit");
    refused(patched(true.into(), 14), "bytes in a key's name, past the limit");
    refused(patched(true.into(), 22), "keys, past the limit");
    let deep = (0..16).fold(Value::Array(0, vec![]), |inner, _| Value::Array(9, vec![inner]));
    refused(Gguf::llama().key("deep", deep).bytes(), "nested arrays, past the limit of 16");
    refused(r#"{"model": {"vocab": {"a": 4000000}}}"#, "4,000,000 ids without a token, past the limit");
    refused(r#"{"model": {"vocab": {"a": 4000000000}}}"#, "tokens, past the limit");
    refused(
        format!(r#"{{"model": {{"vocab": {{"a": 0}}}}, "decoder": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
        "recursion limit",
    );
}

#[test]
fn a_vocabulary_built_for_quadratic_merges_gets_linear_ones() {
    let gguf = (1..=1200).fold(Gguf::new("llama"), |gguf, len| gguf.token("a".repeat(len), -(len as f32), NORMAL));
    let folder = Folder::new();
    let json = folder.write("in.gguf", gguf.bytes()).run(&["in.gguf", "--to", "json", "-o", "-"]).ok().json();
    assert!(json["model"]["merges"].as_array().unwrap().len() <= 128 * 128 / 2 + 1200);
}

#[test]
fn a_folder_or_a_missing_file_is_no_input() {
    let folder = Folder::new();
    folder.write("zoo/a.gguf", "").write("zoo/b.gguf", "");
    folder.run(&["zoo"]).exits(1).says("zoo: ").says("gguf2spm batch");
    folder.run(&["absent.gguf"]).exits(1).says("absent.gguf: no such file");
    assert_eq!(folder.files(), ["zoo/a.gguf", "zoo/b.gguf"]);
}

#[test]
fn the_input_is_never_the_output() {
    let (folder, file) = (Folder::new(), Gguf::llama().bytes());
    folder.write("in.gguf", &file).write("sub/file", "");
    std::fs::hard_link(folder.path("in.gguf"), folder.path("hard")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("in.gguf", folder.path("soft")).unwrap();
    for output in
        ["in.gguf", "./sub/../in.gguf", "absent/../in.gguf", "hard"].into_iter().chain(cfg!(unix).then_some("soft"))
    {
        folder.run(&["in.gguf", "-o", output]).exits(1).says("same file as the input");
    }
    let stdin = std::fs::File::open(folder.path("in.gguf")).unwrap();
    assert_eq!(folder.command(&["-", "-o", "in.gguf"]).stdin(stdin).output().unwrap().status.code(), Some(1));
    assert!(folder.read("in.gguf") == file);
}

#[test]
fn an_unwritable_output_is_named() {
    let folder = Folder::new();
    folder.write("file", "old").write("sub/file", "");
    folder.run(&[&testdata("llama.gguf"), "-o", "file/out.model"]).exits(1).says("file/out.model: cannot write it");
    folder.run(&[&testdata("llama.gguf"), "-o", "sub"]).exits(1).says("sub: it names a folder").says("--to hf");
    let mut permissions = folder.path("file").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(folder.path("file"), permissions).unwrap();
    folder.run(&[&testdata("llama.gguf"), "-o", "file"]).exits(1).says("read-only");
    assert_eq!((folder.files(), folder.read("file")), (vec!["file".into(), "sub/file".into()], b"old".into()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_or_is_killed_halfway_leaves_the_old_file() {
    let folder = Folder::new();
    folder.run(&[&testdata("llama.gguf"), "-o", "/dev/full"]).exits(1).says("free some space");
    folder.write("out/tokenizer.json", "old");
    // Past the size limit a write kills the process, or fails if that signal is ignored.
    for (setup, code) in [("trap '' XFSZ", Some(1)), ("ulimit -c 0", None)] {
        for arguments in ["-o out/tokenizer.json", "--to hf -o out --force", "--to hf -o new/out"] {
            let script = format!("{setup}; ulimit -f 4; exec \"$0\" \"$1\" {arguments}");
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &script, crate::support::BINARY, &testdata("llama.gguf")]).current_dir(folder.path(""));
            assert_eq!(shell.output().unwrap().status.code(), code);
            assert_eq!(
                (folder.files(), folder.read("out/tokenizer.json")),
                (vec!["out/tokenizer.json".into()], b"old".into())
            );
            assert!(!folder.path("new").exists());
        }
    }
}

#[test]
fn an_input_that_changes_while_it_is_open_gives_no_output() {
    let folder = Folder::new();
    folder.write("in.gguf", Gguf::llama().bytes());
    let tokenizer = gguf2spm::Tokenizer::open(folder.path("in.gguf")).unwrap();
    let mut file = std::fs::File::options().append(true).open(folder.path("in.gguf")).unwrap();
    std::io::Write::write_all(&mut file, b"more").unwrap();
    let error = tokenizer.save(folder.path("out.model"), gguf2spm::Format::SentencePiece).unwrap_err();
    assert!(error.to_string().contains("changed while it was being read"), "{error}");
    assert_eq!(folder.files(), ["in.gguf"]);
}
