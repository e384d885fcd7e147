//! `count`.

use serde_json::json;

use crate::support::judge::{Judge, expected_ids};
use crate::support::{Folder, testdata};

const NAMES: [&str; 4] = ["llama", "t5", "gpt2", "bert"];

fn model(name: &str) -> String {
    testdata(&format!("{name}.gguf"))
}

#[test]
fn each_file_and_each_record_has_the_python_libraries_count() {
    for name in NAMES {
        let (folder, rows) = (Folder::new(), expected_ids(name));
        let files: Vec<String> = (0..rows.len()).map(|at| format!("{at}.txt")).collect();
        files.iter().zip(&rows).for_each(|(file, (text, _))| _ = folder.write(file, text));
        let (model, total) = (model(name), rows.iter().map(|(_, ids)| ids.len()).sum::<usize>());
        let arguments: Vec<&str> =
            ["count", &model, "--json"].into_iter().chain(files.iter().map(String::as_str)).collect();
        let each = files.iter().zip(&rows).map(|(file, (text, ids))| {
            let n = ids.len();
            json!({"file": file, "tokens": n, "texts": 1, "bytes": text.len(), "median": n, "p90": n, "p99": n, "longest": n})
        });
        let report = folder.run(&arguments).ok().json();
        assert_eq!((&report["files"], &report["total"]), (&each.collect(), &json!(total)), "{name}");

        let records: String =
            rows.iter().map(|(text, _)| format!("{}\r\n \r\n", json!({"id": [1], "text": text}))).collect();
        let run =
            folder.pipe(&["count", &model, "-", "--jsonl", "text", "--json"], format!("\u{feff}{records}").as_bytes());
        let report = run.ok().json();
        assert_eq!((&report["total"], &report["files"][0]["texts"]), (&json!(total), &json!(rows.len())), "{name}");
    }
}

#[test]
fn it_prints_as_wc_does() {
    let (folder, llama) = (Folder::new(), model("llama"));
    folder.write("a.txt", "\u{feff}the").write("empty", "").write("b.txt", ["the"; 11].join(" "));
    assert_eq!(
        folder.run(&["count", &llama, "a.txt", "empty", "b.txt"]).ok().text(),
        " 1 a.txt\n 0 empty\n11 b.txt\n12 total\n"
    );
    assert_eq!(folder.run(&["count", &llama, "a.txt"]).ok().text(), "1 a.txt\n");
    assert_eq!(folder.pipe(&["count", &llama, "-", "--engine", "tokenizers"], b"</s>").ok().text(), "1 -\n");
}

#[test]
fn a_long_text_has_the_count_that_it_has_in_one_piece() {
    let prose = std::fs::read_to_string(testdata("text.txt")).unwrap();
    // A window ends every 65,536 bytes: here inside a character, in a run of spaces and in a run of one letter.
    let mut text = String::new();
    for (end, stretch) in
        [(65_535, "🐉".to_owned()), (129_001, " ".repeat(3000)), (195_001, "l".repeat(3000)), (200_000, "\n".into())]
    {
        text.extend(prose.chars().cycle().scan(text.len(), |len, c| {
            *len += c.len_utf8();
            (*len <= end).then_some(c)
        }));
        text += &".".repeat(end - text.len());
        text += &stretch;
    }
    let folder = Folder::new();
    folder.write("long.txt", &text).write("long.jsonl", json!({"text": text}).to_string());
    for name in NAMES {
        let model = model(name);
        let expected = Judge::load(&folder.run(&[&model, "--to", "json", "-o", "-"]).ok().stdout).encode(&text).len();
        for input in [&["long.txt"][..], &["long.jsonl", "--jsonl", "text"]] {
            let report =
                folder.run(&[&["count", &model, "--json", "--engine", "tokenizers"], input].concat()).ok().json();
            assert_eq!(
                (&report["total"], &report["files"][0]["bytes"]),
                (&json!(expected), &json!(text.len())),
                "{name}"
            );
        }
    }
}

#[test]
fn a_bad_record_is_named_by_its_line() {
    let folder = Folder::new();
    for (record, message) in [
        (&b"{\"text\": \"cut"[..], "the record is no JSON object"),
        (b"[\"text\"]", "the record is no JSON object; --jsonl takes one whole object on each line; `jq -c"),
        (b"{\"Text\": \"a\", \"id\": 1}", "the record has no field \"text\"; it has \"Text\", \"id\""),
        (b"{\"text\": null}", "the field \"text\" is null"),
        (b"{\"text\": [\"a\"]}", "the field \"text\" is no string"),
        (b"{\"text\": \"\\ud83d\"}", "the field \"text\" has half of a surrogate pair"),
        (b"{\"text\": \"\xff\"}", "it is not UTF-8"),
    ] {
        folder.write("data.jsonl", [b"{\"text\": \"a\\nb\"}\n\n", record, b"\n{}"].concat());
        let run = folder.run(&["count", &model("llama"), "data.jsonl", "--jsonl", "text"]).exits(1);
        assert_eq!(run.says(&format!("data.jsonl, line 3: {message}")).text(), "");
    }
}

#[test]
fn a_bad_file_gives_an_error_and_no_total() {
    let (folder, bert) = (Folder::new(), model("bert"));
    folder.write("a.txt", "a").write("sub/b", "").write("cut.txt", b"one\n\xc3");
    folder.write("late.txt", ["a line of text\n".repeat(5000).as_bytes(), b"\xff"].concat());
    for (file, message) in [
        ("absent", "absent: no such file"),
        ("sub", "sub: it is a folder"),
        ("cut.txt", "cut.txt, line 2: it is not UTF-8"),
        ("late.txt", "late.txt, line 5001: it is not UTF-8"),
    ] {
        assert_eq!(folder.run(&["count", &bert, "a.txt", file]).exits(1).says(message).text(), "");
    }
    folder.run(&["count", "-", "-"]).exits(2);
    folder.run(&["count", &bert]).exits(2);
}

#[cfg(target_os = "linux")]
#[test]
fn progress_is_for_terminals() {
    let (folder, llama, text) = (Folder::new(), model("llama"), testdata("text.txt"));
    assert!(crate::support::terminal::shown(folder.command(&["count", &llama, &text])).contains("counting"));
    assert_eq!(folder.run(&["count", &llama, &text]).ok().stderr, "");
}

#[test]
fn a_users_message_without_content_is_refused() {
    let count = |message: &str| {
        let folder = Folder::new();
        folder.write("t.jinja", "{% for m in messages %}{{ m.content }}{% endfor %}");
        folder.write("d.jsonl", format!("{{\"m\": [{message}]}}\n"));
        folder.run(&["count", &testdata("llama.gguf"), "d.jsonl", "--jsonl", "m", "--chat-template", "t.jinja"])
    };
    count(r#"{"role": "user", "text": "the sea"}"#).exits(1).says("line 1").says("has no \"content\"");
    count(r#"{"role": "user", "content": ""}, {"role": "assistant", "tool_calls": []}"#).ok();
}

const RECORDS: &str = "{\"text\": \"the sea\"}\n{\"text\": \"the harbour\"}\n";

#[test]
fn json_lines_without_a_field_get_a_warning() {
    let (folder, model) = (Folder::new(), model("gpt2"));
    folder.write("train.jsonl", RECORDS).write("config.json", "{\"text\": \"the sea\"}\n");
    folder.run(&["count", &model, "train.jsonl"]).ok().says("--jsonl FIELD").says("[json-lines-as-text]");
    folder.run(&["count", &model, "train.jsonl", "--strict"]).exits(1);
    assert_eq!(folder.run(&["count", &model, "config.json"]).ok().stderr, "");
}

#[test]
fn ids_and_lengths_replace_only_their_own_kind() {
    let (folder, model) = (Folder::new(), model("gpt2"));
    let labelled = "{\"input_ids\":[1],\"label\":0}\n";
    folder.write("train.jsonl", RECORDS).write("test.jsonl", RECORDS).write("labelled.jsonl", labelled);
    let encode = ["encode", &model, "--file", "train.jsonl", "--jsonl", "text", "-o"];
    let count = ["count", &model, "train.jsonl", "--jsonl", "text", "--lengths"];
    for (command, own) in [(&encode[..], "ids.jsonl"), (&count, "lengths.txt")] {
        let run = |rest: &[&str]| folder.run(&[command, rest].concat());
        run(&["train.jsonl", "--force"]).exits(1).says("the same file as an input");
        run(&["test.jsonl"]).exits(1).says("--force");
        run(&["labelled.jsonl"]).exits(1).says("--force");
        assert_eq!([folder.read("train.jsonl"), folder.read("test.jsonl")], [RECORDS.as_bytes(); 2]);
        run(&[own]).ok();
        run(&[own]).ok();
        folder.write("old.jsonl", RECORDS);
        run(&["old.jsonl", "--force"]).ok();
        assert_eq!(folder.read("old.jsonl"), folder.read(own));
    }
    #[cfg(unix)]
    {
        let appended = std::fs::File::options().append(true).open(folder.path("train.jsonl")).unwrap();
        assert!(!folder.command(&encode[..6]).stdout(appended).output().unwrap().status.success());
        assert_eq!(folder.read("train.jsonl"), RECORDS.as_bytes());
    }
}

#[test]
fn a_chat_can_be_json_in_a_string() {
    let (folder, llama) = (Folder::new(), model("llama"));
    let chat = json!([{"role": "user", "content": "the sea"}]);
    let count = |field: &str, value: serde_json::Value| {
        let record = json!({field: value}).to_string();
        folder.pipe(&["count", &llama, "-", "--jsonl", field, "--json"], record.as_bytes()).ok().json()["total"].take()
    };
    assert_eq!(count("messages", chat.to_string().into()), count("messages", chat.clone()));
    // Under another name it is a text that happens to be JSON.
    assert_ne!(count("text", chat.to_string().into()), count("text", chat));
    assert_eq!(count("messages", "[{sic}]".into()), count("text", "[{sic}]".into()));
}

#[test]
fn a_number_that_only_python_writes_is_named() {
    for number in ["NaN", "Infinity", "-Infinity"] {
        let record = format!(r#"{{"text": "é", "score": {number}}}"#);
        let run = Folder::new().pipe(&["count", &model("llama"), "-", "--jsonl", "text"], record.as_bytes());
        run.exits(1).says("JSON has no NaN or Infinity");
    }
}
