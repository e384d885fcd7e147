//! `encode` and `decode`.

use crate::support::gguf::{CONTROL, Gguf};
use crate::support::judge::Calls;
use crate::support::judge::expected_ids;
use crate::support::{Folder, testdata};

fn spaced(ids: &[u32]) -> String {
    ids.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_input_gives_the_python_libraries_ids() {
    let folder = Folder::new();
    for file in [
        "llama.gguf",
        "llama.model",
        "t5.gguf",
        "t5.model",
        "char.model",
        "gpt2.gguf",
        "gpt2.json",
        "bert.gguf",
        "bert.json",
    ] {
        let mut rows = expected_ids(file.split('.').next().unwrap());
        rows.retain(|(text, _)| !text.contains('\n'));
        let lines: String = rows.iter().map(|(text, _)| format!("{text}\r\n")).collect();
        let run = folder.pipe(&["encode", &testdata(file)], format!("\u{feff}{lines}\n").as_bytes()).ok();
        assert_eq!(run.text(), rows.iter().map(|(_, ids)| spaced(ids) + "\n").collect::<String>() + "\n", "{file}");
    }
}

#[test]
fn bos_eos_pieces_and_the_engine_are_asked_for() {
    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    let the = folder.run(&["encode", &llama, "the"]).ok().text().trim().to_owned();
    assert_eq!(
        folder.run(&["encode", &llama, "the", "--bos", "--eos", "--pieces"]).text(),
        format!("1=\"<s>\" {the}=\"▁the\" 2=\"</s>\"\n")
    );
    assert_eq!(folder.run(&["encode", &llama, "</s>"]).ok().text(), "2\n");
    let spelled_out = folder.run(&["encode", &testdata("llama.model"), "</s>"]).ok();
    assert_ne!(spelled_out.text(), "2\n");
    assert_eq!(folder.run(&["encode", &llama, "</s>", "--engine", "sentencepiece"]).text(), spelled_out.text());
    assert_eq!(folder.run(&["encode", &llama, "</s>", "--engine", "tokenizers"]).text(), "2\n");
    folder.run(&["encode", &testdata("t5.gguf"), "a", "--bos"]).exits(1).says("no bos token");
    folder.pipe(&["encode", &llama], b"fine\n\xff\n").exits(1).says("standard input, line 2: it is not UTF-8");
}

#[test]
fn decode_is_the_reverse_and_takes_python_lists() {
    let folder = Folder::new();
    for name in ["llama", "gpt2"] {
        let input = testdata(&format!("{name}.gguf"));
        let (text, ids) = expected_ids(name).into_iter().find(|(text, _)| text.contains('🐉')).unwrap();
        let (list, words) = (format!("{ids:?}"), spaced(&ids));
        for arguments in [vec![list.as_str()], list.split(' ').collect(), words.split(' ').collect()] {
            assert_eq!(folder.run(&[&["decode", &input], &arguments[..]].concat()).ok().text(), format!("{text}\n"));
        }
        assert_eq!(
            folder.pipe(&["decode", &input], format!("{list}\n[]\n{words}").as_bytes()).text(),
            format!("{text}\n\n{text}\n")
        );
    }
}

#[test]
fn an_id_out_of_range_is_an_error() {
    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    for id in ["700", "-1", "99999999999999999999"] {
        folder
            .run(&["decode", &llama, "5", id])
            .exits(1)
            .says(&format!("id {id} is out of range"))
            .says("from 0 to 699");
    }
    folder.pipe(&["decode", &llama], b"1\nabc\n").exits(1).says("line 2: \"abc\" is not an id");
}

#[test]
fn a_long_line_is_encoded_and_an_endless_one_refused() {
    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    let run = folder.pipe(&["encode", &llama], "the ".repeat(50_000).trim_end().as_bytes()).ok();
    assert_eq!(run.text().split(' ').count(), 50_000);
    folder.pipe(&["encode", &llama], &vec![b'x'; 2 << 20]).exits(1).says("past the limit");
    let spaces = " ".repeat(200_000);
    let ids = folder.pipe(&["encode", &llama], spaces.as_bytes()).ok();
    assert_eq!(folder.pipe(&["decode", &llama], ids.text().as_bytes()).ok().text(), spaces + "\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_hints_at_two_common_mistakes() {
    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    folder.write("notes.txt", "text");
    let shown = |rest: &[&str]| crate::support::terminal::shown(folder.command(&[&["encode", &llama], rest].concat()));
    assert!(shown(&["notes.txt"]).contains("`gguf2spm count` reads the file"));
    assert!(
        shown(&["the end</s>", "--engine", "sentencepiece"])
            .contains("spells the special token \"</s>\" out; --engine tokenizers")
    );
    for silent in [&["other.txt"][..], &["notes.txt", "-q"], &["</s>"], &["</s>", "--engine", "tokenizers"]] {
        assert_eq!(shown(silent), "");
    }
    for text in ["notes.txt", "</s>"] {
        assert_eq!(folder.run(&["encode", &llama, text]).ok().stderr, "");
    }
}

#[test]
fn a_pipe_is_answered_before_the_next_line_is_whole() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    let mut child = folder.command(&["encode", &llama]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (sent, line) in [("the sea\nand", "the sea"), (" the sky\n", "and the sky"), ("\n", "")] {
        input.write_all(sent.as_bytes()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), folder.run(&["encode", &llama, line]).ok().text().trim_end());
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn many_lines_keep_their_order_up_to_the_first_bad_one() {
    let (folder, llama) = (Folder::new(), testdata("llama.gguf"));
    let lines: String = (0..60_000).map(|number| format!("line {number}\n")).collect();
    let run = |command: &str, input: &[u8]| {
        let file = std::fs::File::open(folder.write("lines", input).path("lines")).unwrap();
        let output = folder.command(&[command, &llama]).stdin(file).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("line 60001: "));
        output.stdout
    };
    let ids = run("encode", &[lines.as_bytes(), b"\xff\nmore\n"].concat());
    assert!(run("decode", &[&ids[..], b"x\n5\ny\n"].concat()) == lines.as_bytes());
}

/// The llama model as a Phi-3, whose special tokens take in the whitespace after them.
fn stripping_model() -> Vec<u8> {
    let model = Gguf::llama().key("general.architecture", "phi3").key("general.name", "Phi3");
    ["<|user|>", "<|end|>", "<|end|>!"].iter().fold(model, |model, text| model.token(text, -1000.0, CONTROL)).bytes()
}

#[test]
fn special_tokens_get_the_ids_that_tokenizers_gives() {
    let parts = ["<s>", "</s>", "<unk>", "<pad>", "<|user|>", "<|end|>", "!", "<", " ", "  ", "\t", "the", "sea", "é"];
    // Every sequence of three parts.
    let lines: Vec<String> =
        parts.iter().flat_map(|a| parts.iter().flat_map(move |b| parts.map(|c| format!("{a}{b}{c}")))).collect();
    let folder = Folder::new();
    folder.write("phi3.gguf", stripping_model());
    for model in [&testdata("llama.gguf"), &testdata("t5.gguf"), "phi3.gguf"] {
        let library = tokenizers::from_bytes(folder.run(&[model, "--to", "json", "-o", "-"]).ok().stdout);
        let library = library.unwrap();
        let expected = |text: &str| library.ids(text);
        let run = folder.pipe(&["encode", model], lines.join("\n").as_bytes()).ok();
        assert_eq!(run.text().lines().count(), lines.len());
        for (line, ids) in lines.iter().zip(run.text().lines()) {
            assert_eq!(ids, spaced(&expected(line)), "{model}: {line:?}");
        }
        // `count` cuts this into windows. The first ends inside a special token, and the second in the spaces after one.
        let text = format!(
            "{:.65533}<|end|>{:.64000}<|user|>{}the",
            lines.join("").replace('é', "e").repeat(2),
            "the sea ".repeat(8000),
            " ".repeat(3000)
        );
        let count = folder.write("long.txt", &text).run(&["count", model, "long.txt"]).ok();
        assert_eq!(count.text(), format!("{} long.txt\n", expected(&text).len()), "{model}");
    }
    assert_eq!(folder.run(&["encode", "phi3.gguf", "<|user|>\nthe<|end|>\n"]).text(), "700 262 701\n");
}

#[test]
fn special_tokens_are_decoded_except_those_around_the_text() {
    let folder = Folder::new();
    folder.write("m.gguf", stripping_model());
    let decode = |rest: &[&str]| folder.run(&[&["decode", "m.gguf"], rest].concat()).ok().text().to_owned();
    assert_eq!(decode(&["700 262 2 701"]), "<|user|> the</s><|end|>\n");
    assert_eq!(decode(&["700 262 2 701", "--engine", "tokenizers"]), "<|user|> the</s><|end|>\n");
    assert_eq!(decode(&["700 262 2 701", "--engine", "sentencepiece"]), "the\n");
    assert_eq!(decode(&["1 262 2"]), "the\n");
}
