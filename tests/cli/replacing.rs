//! What an output may replace, and what it says when it does.

use std::fs::{self, File};

use crate::support::gguf::Gguf;
use crate::support::{Folder, testdata};

/// `gguf` with a count of one tensor, and some bytes after its keys.
fn with_tensor(gguf: &Gguf) -> Vec<u8> {
    let mut bytes = [gguf.bytes(), vec![7; 64]].concat();
    bytes[8] = 1;
    bytes
}

fn with_inputs() -> Folder {
    let folder = Folder::new();
    folder.write("a.gguf", Gguf::llama().bytes()).write("c.txt", "the sea\n");
    folder
}

#[test]
fn no_output_map_or_report_replaces_a_model() {
    let model = with_tensor(&Gguf::llama());
    let first_version = [&b"GGUF\x01\0\0\0\x02\0\0\0\0\0\0\0"[..], b"keys"].concat();
    let big_endian = [&b"GGUF\0\0\0\x03\0\0\0\0\0\0\0\x02"[..], b"keys"].concat();
    for (name, content) in [
        ("b.gguf", &model),
        ("blobs/sha256-ab", &model),
        ("old.bin", &first_version),
        ("big.json", &big_endian),
        ("b-00001-of-00002.gguf", &Gguf::llama().bytes()),
        ("b.gguf.part2of2", &b"tensors".to_vec()),
    ] {
        let folder = with_inputs();
        let before = folder.write(name, content).files();
        for arguments in [
            &["a.gguf", "-o", name][..],
            &["a.gguf", "-o", &format!("missing/../{name}")],
            &["prune", "a.gguf", "--corpus", "c.txt", "-o", name],
            &["prune", "a.gguf", "--corpus", "c.txt", "-o", "small.model", "--map", name],
            &["batch", "a.gguf", "-o", "out", "--report", name],
        ] {
            folder.run(arguments).exits(1).says("it is a model").says("remove it first");
            assert!(folder.read(name) == *content && folder.files() == before, "{arguments:?}");
        }
    }
}

#[test]
fn a_model_is_safe_under_the_name_of_a_file_in_a_folder() {
    let (folder, model) = (with_inputs(), with_tensor(&Gguf::gpt2()));
    let before = folder.write("out/a/tokenizer.model", &model).files();
    folder.run(&["a.gguf", "--to", "hf", "-o", "out/a"]).exits(1).says("it is a model");
    folder.run(&["batch", "a.gguf", "-o", "out"]).exits(1).says("it is a model");
    folder.run(&["batch", "a.gguf", "-o", "out", "--dry-run"]).exits(1).says("it is a model");
    assert!(folder.read("out/a/tokenizer.model") == model && folder.files() == before);
}

#[test]
fn weights_are_told_by_their_content_or_their_name() {
    let floats: Vec<u8> = (0..2000).flat_map(|number| (number as f32).sin().to_le_bytes()).collect();
    for (name, content) in [
        ("safetensors", &b"\x02\0\0\0\0\0\0\0{}"[..]),
        ("torch", b"PK\x03\x04\0\0archive/data.pkl"),
        ("pickle", b"\x80\x02\x8a\x0al\xfc\x9cF"),
        ("onnx", b"\x08\x07\x12\x07pytorch"),
        ("numpy", b"\x93NUMPY\x01\0"),
        ("hdf5", b"\x89HDF\r\n\x1a\n"),
        ("tflite", b"\x1c\0\0\0TFL3"),
        ("ggjt", b"tjgg\x03\0\0\0"),
        ("raw", &floats),
        ("stories.bin", &floats[..64]),
        ("flax.MSGPACK", b"\x81\xa1w\xc7\x01\x01"),
        ("oldest.pkl", b"(dp0\nVw\np1\nF0.5\ns."),
    ] {
        let folder = with_inputs();
        let before = folder.write(name, content).files();
        for arguments in [
            &["a.gguf", "-o", name][..],
            &["fix", "a.gguf", "--eos", "1", "-o", name],
            &["prune", "a.gguf", "--corpus", "c.txt", "-o", "small.model", "--map", name],
            &["batch", "a.gguf", "-o", "out", "--report", name],
        ] {
            folder.run(&[arguments, &["--force"]].concat()).exits(1).says("weights").says("remove it first");
            assert!(folder.read(name) == content && folder.files() == before, "{arguments:?}");
        }
    }
}

#[test]
fn a_tokenizer_or_a_text_is_not_taken_for_weights() {
    let folder = with_inputs();
    for name in ["out.bin", "out.pb"] {
        for format in ["spm", "json", "gguf", "spm"] {
            folder.run(&["a.gguf", "--to", format, "-o", name]).ok();
        }
    }
    let utf16: Vec<u8> = "\u{feff}{}".repeat(2000).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [&folder.read("out.bin")[..5000], &utf16, &b"caf\xe9\r\n".repeat(2000), b""] {
        folder.write("out.bin", content).run(&["a.gguf", "-o", "out.bin"]).ok();
    }
}

#[test]
fn no_output_reaches_a_shared_blob() {
    let (folder, digest) = (with_inputs(), format!("disk/sha256-{}", "ab".repeat(32)));
    let blobs = ["hub/models--o--r/blobs/01", "hub/blobs/cd/cdef", "ollama/blobs/sha256-ab", &digest];
    folder.write("ollama/manifests/host/library/m/latest", "{}").write("mine/blobs/01", "{}");
    for blob in blobs {
        folder.write(blob, "{}").run(&["a.gguf", "-o", blob, "--force"]).exits(1).says("into the blobs");
        fs::hard_link(folder.path(blob), folder.path("hard")).unwrap();
        folder.run(&["a.gguf", "-o", "hard"]).ok();
        fs::remove_file(folder.path("hard")).unwrap();
        #[cfg(unix)]
        {
            let (link, prune) = ("snapshot/tokenizer.json", ["prune", "a.gguf", "--corpus", "c.txt", "-o", "p.model"]);
            fs::create_dir(folder.path("snapshot")).unwrap();
            std::os::unix::fs::symlink(format!("../{blob}"), folder.path(link)).unwrap();
            for arguments in [
                &["a.gguf", "-o", link][..],
                &["a.gguf", "--to", "hf", "-o", "snapshot"],
                &[&prune[..], &["--map", link]].concat(),
                &["batch", "a.gguf", "-o", "out", "--report", link],
            ] {
                folder.run(&[arguments, &["--force"]].concat()).exits(1).says("into the blobs");
            }
            fs::remove_dir_all(folder.path("snapshot")).unwrap();
        }
        assert_eq!(folder.read(blob), b"{}");
    }
    folder.run(&["a.gguf", "-o", "mine/blobs/01"]).ok();
}

#[test]
fn a_gguf_without_tensors_may_be_replaced() {
    // In version 1, the count of keys is where later versions have the rest of the count of tensors.
    for content in [Gguf::gpt2().bytes(), b"GGUF\x01\0\0\0\0\0\0\0\x09\0\0\0".to_vec()] {
        with_inputs().write("vocab.bin", content).run(&["a.gguf", "-o", "vocab.bin"]).ok();
    }
}

#[test]
fn no_output_replaces_the_file_on_standard_input() {
    let folder = with_inputs();
    folder.write("ids", "300\n").write("list", "a.gguf\n");
    for (read, arguments) in [
        ("c.txt", &["prune", "a.gguf", "--corpus", "-", "-o", "c.txt"][..]),
        ("c.txt", &["prune", "a.gguf", "--corpus", "-", "-o", "small.model", "--map", "./c.txt"]),
        ("ids", &["prune", "a.gguf", "--keep-ids", "-", "-o", "ids"]),
        ("list", &["batch", "-", "-o", "out", "--report", "list"]),
        ("a.gguf", &["-", "-o", "a.gguf"]),
    ] {
        let before = folder.read(read);
        let output = folder.command(arguments).stdin(File::open(folder.path(read)).unwrap()).output().unwrap();
        assert_eq!((output.status.code(), folder.read(read)), (Some(1), before), "{arguments:?}");
        assert!(String::from_utf8(output.stderr).unwrap().contains("the same file as"));
    }
}

#[test]
fn the_summary_tells_of_a_file_that_had_other_content() {
    let (folder, original) = (with_inputs(), fs::read(testdata("t5.model")).unwrap());
    folder.run(&[&testdata("t5.gguf"), "-o", "m/tokenizer.json"]).ok().says("wrote m/tokenizer.json: ");
    folder
        .write("m/tokenizer.model", original)
        .run(&["m", "-o", "m/tokenizer.model"])
        .ok()
        .says("replaced m/tokenizer.model: ");
    folder.run(&["m", "-o", "m/tokenizer.model"]).ok().says("wrote m/tokenizer.model: ");

    let mut altered = folder.read("m/tokenizer.model");
    *altered.last_mut().unwrap() ^= 1;
    folder.write("m/tokenizer.model", altered).run(&["m", "-o", "m/tokenizer.model"]).ok().says("replaced ");

    folder.write("hf/tokenizer.json", "{}").write("map.json", "[]").write("report", "old");
    let replaced = std::path::Path::new("hf").join("tokenizer.json");
    folder
        .run(&["a.gguf", "--to", "hf", "-o", "hf", "--force"])
        .ok()
        .says(&format!("wrote hf (replaced {}): ", replaced.display()));
    let prune = ["prune", "a.gguf", "--corpus", "c.txt", "-o", "small.model", "--map", "map.json"];
    folder.run(&prune).ok().says("wrote small.model (replaced map.json): ");
    let batch = ["batch", "a.gguf", "-o", "out", "--report", "report"];
    folder.run(&[&batch[..], &["--force"]].concat()).ok().says("replaced report");
    assert_eq!(folder.run(&batch).ok().stderr, "");
}

#[cfg(target_os = "linux")]
#[test]
fn an_open_stream_is_written_to_and_not_replaced() {
    let folder = with_inputs();
    let expected = [&b"before\n"[..], &folder.run(&["a.gguf", "-o", "-"]).ok().stdout].concat();
    let appending = |name| File::options().append(true).open(folder.path(name)).unwrap();
    std::os::unix::fs::symlink("/dev/stdout", folder.path("link")).unwrap();
    for path in ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link", "/dev/stderr"] {
        let mut command = folder.write("log", "before\n").command(&["a.gguf", "-q", "-o", path]);
        assert!(command.stdout(appending("log")).stderr(appending("log")).status().unwrap().success());
        assert!(folder.read("log") == expected, "{path}");
    }
    let mut batch =
        folder.write("log", "before\n").command(&["batch", "a.gguf", "-o", "out", "--report", "/dev/stdout"]);
    assert!(batch.stdout(appending("log")).status().unwrap().success());
    assert!(folder.read("log").starts_with(b"before\n{\"input\":\"a.gguf\""));

    for path in ["-", "/dev/stdout"] {
        let mut command = folder.command(&["a.gguf", "-o", path]);
        assert_eq!(
            command.stdout(appending("a.gguf")).stderr(std::process::Stdio::null()).status().unwrap().code(),
            Some(1)
        );
        assert!(folder.read("a.gguf") == Gguf::llama().bytes());
    }
}

#[test]
fn a_file_whose_name_means_another_kind_stays_unless_forced() {
    for (name, content) in [
        ("chat.jinja", "{{ messages }}"),
        ("vocab.txt", "[PAD]\n[UNK]\n"),
        ("vocab.json", r#"{"a": 0}"#),
        ("tokenizer_config.json", r#"{"added_tokens_decoder": {}}"#),
        ("config.json", r#"{"model_type": "llama"}"#),
        ("data.jsonl", r#"{"text": "the sea"}"#),
    ] {
        let folder = with_inputs();
        folder.write(name, content).run(&["a.gguf", "-o", name]).exits(1).says("its name means").says("--force");
        assert_eq!(folder.read(name), content.as_bytes());
        folder.run(&["a.gguf", "-o", name, "--force"]).ok().says("despite its name");
        // It is in the output's format now, so a script can run again.
        folder.run(&["a.gguf", "-o", name, "--add-dummy-prefix", "false"]).ok().says("replaced");
    }
}

#[test]
fn a_refusal_names_the_way_to_what_the_path_asks_for() {
    let (folder, bert) = (Folder::new(), testdata("bert.gguf"));
    folder.run(&[&bert, "-o", "vocab.txt"]).exits(1).says("for a list of tokens, run");
    folder.run(&[&bert, "-o", "out/"]).exits(1).says("--to hf");
    folder.run(&["encode", &bert, "--engine", "sentencepiece", "the"]).exits(1).says("; leave out --engine");
}
