//! Text that Windows PowerShell's `>` wrote, which is UTF-16, gives what the same text in UTF-8 gives.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::checking::ending_in;
use crate::support::gguf::Gguf;
use crate::support::{Folder, Run, testdata};

fn in_utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

/// The command gets the text both in the file `text` and on standard input.
#[track_caller]
fn reads_alike(text: &str, arguments: &[&str]) {
    let run = |content: &[u8]| {
        let Run { stdout, stderr, .. } = Folder::new().write("text", content).pipe(arguments, content).ok();
        assert!(!stdout.is_empty());
        (stdout, stderr)
    };
    let expected = run(text.as_bytes());
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        assert!(run(&in_utf16(text, unit)) == expected, "{arguments:?}");
    }
}

#[test]
fn every_command_reads_it() {
    let (model, original) = (testdata("llama.gguf"), testdata("llama.model"));
    // It is longer than any buffer, and has a character of two units.
    let text = "the sea é 🌊\r\nthe harbour\r\n".repeat(1000);
    reads_alike(&text, &["encode", &model]);
    reads_alike(&text, &["count", &model, "text"]);
    reads_alike(&text, &["compare", &model, &original, "--text", "text"]);
    reads_alike(&text, &["prune", &model, "--corpus", "text", "-o", "-"]);
    reads_alike("{\"text\": \"the sea\"}\r\n", &["count", &model, "-", "--jsonl", "text"]);
    reads_alike("262 269 334\r\n", &["decode", &model]);
    reads_alike("262\r\n269\r\n", &["prune", &model, "--keep-ids", "text", "-o", "-"]);
    reads_alike("▁the\r\n", &["prune", &model, "--keep-tokens", "text", "-o", "-"]);
}

#[test]
fn a_chat_template_is_read_from_it() {
    let (folder, template) = (Folder::new(), ending_in("</s>é"));
    folder
        .write("m.gguf", Gguf::llama().bytes())
        .write("8", &template)
        .write("16", in_utf16(&template, u16::to_le_bytes));
    for name in ["8", "16"] {
        folder
            .run(&["fix", "m.gguf", "--chat-template", name, "-o", &format!("{name}.gguf")])
            .ok()
            .prints("chat_template");
    }
    assert!(folder.read("16.gguf") == folder.read("8.gguf"));
}

#[test]
fn looking_for_the_mark_does_not_hold_up_a_line() {
    let folder = Folder::new();
    let mut command = folder.command(&["encode", &testdata("llama.gguf")]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"ab\n").unwrap();
    let mut answer = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut answer).unwrap();
    assert_eq!(answer, folder.run(&["encode", &testdata("llama.gguf"), "ab"]).ok().text());
    assert!(child.wait().unwrap().success());
}
