//! The manual's commands work and print what it shows, its links lead somewhere, and its tables are true.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Folder, testdata};

const README: &str = include_str!("../../README.md");

/// Every page with its text.
fn pages() -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let paths = docs.chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A folder that has `testdata/`, as a checkout does.
fn checkout() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(testdata("")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        folder.write(&format!("testdata/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
    }
    folder
}

/// Splits at spaces outside double quotes.
fn words(line: &str) -> Vec<&str> {
    let parts = line.split('"').enumerate();
    parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }).collect()
}

#[test]
fn the_first_command_converts_a_file() {
    let line = README.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let folder = checkout();
    folder.run(&words(line.split('#').next().unwrap())).ok();
    crate::support::judge::Judge::load(&folder.read("tokenizer.model")).agrees_with("llama");
}

#[test]
fn the_transcripts_are_real() {
    let mut commands = 0;
    for (page, text) in pages() {
        let folder = checkout();
        for block in text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            for entry in block.split("\n$ gguf2spm ").skip(1) {
                let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
                let run = folder.run(&words(command));
                // The two streams are captured apart, so either can come first.
                let printed = [format!("{}{}", run.stderr, run.text()), format!("{}{}", run.text(), run.stderr)];
                let is_shown = printed.iter().any(|printed| printed.trim() == shown.trim());
                assert!(is_shown, "{}: gguf2spm {command} prints\n{}", page.display(), printed[0]);
                commands += 1;
            }
        }
    }
    assert!(commands >= 15);
}

#[test]
fn each_page_opens_with_an_example_and_its_commands_work() {
    let mut commands = 0;
    for (page, text) in pages().into_iter().filter(|(page, _)| !page.ends_with("CHANGELOG.md")) {
        let (before, _) = text.split_once("```").unwrap();
        assert!(before.lines().count() <= 4, "{} opens with no command", page.display());
        let blocks = text.split("```sh").skip(1).map(|rest| rest.split("```").next().unwrap());
        let lines = blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("gguf2spm "));
        // The tests use no network, and the test model lacks the tokens that stand in single quotes.
        for line in lines.filter(|line| !line.contains("://") && !line.contains('\'')) {
            let folder = checkout();
            let copies =
                [("model.gguf", "llama.gguf"), ("original/tokenizer.model", "llama.model"), ("train.txt", "text.txt")];
            for (name, source) in copies {
                folder.write(name, fs::read(testdata(source)).unwrap());
            }
            let arguments = words(line.split(['#', '>']).next().unwrap());
            // That is a verdict: llama.cpp splits a marker of the test model.
            folder.run(&arguments).exits(i32::from(arguments[0] == "check"));
            commands += 1;
        }
    }
    assert!(commands >= 15);
}

#[test]
fn every_link_leads_to_a_file_or_heading() {
    let anchor = |heading: &str| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        let pictures = text.split("<img src=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
        for link in links.chain(pictures).filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let target = fs::read(target).unwrap_or_else(|_| panic!("{}: {link}", page.display()));
            let target = String::from_utf8_lossy(&target);
            let mut headings = target.lines().filter(|line| line.starts_with('#'));
            let is_there = heading.is_empty() || headings.any(|line| anchor(line.trim_start_matches('#')) == heading);
            assert!(is_there, "{}: {link}", page.display());
        }
    }
}

/// The table is made again from `inspect` on a file of each family in each format, and on all that they convert to.
#[test]
fn the_table_of_inputs_and_outputs_is_true() {
    let folder = checkout();
    folder.write("rwkv.gguf", crate::rwkv::rwkv(["ab"]).bytes());
    for (model, files) in [("gpt2", ["vocab.json", "merges.txt"].as_slice()), ("bert", &["vocab.txt"])] {
        folder.run(&[&format!("testdata/{model}.gguf"), "--to", "hf", "-o", "folder"]).ok();
        files
            .iter()
            .for_each(|file| _ = folder.write(&format!("{model}/{file}"), folder.read(&format!("folder/{file}"))));
    }
    // Two tokens that trade ids leave the ids no ranks.
    let mut shuffled = folder.json("testdata/gpt2.json");
    let vocab = shuffled["model"]["vocab"].as_object_mut().unwrap();
    let (first, last) = (vocab["Ġt"].clone(), vocab["Ġthe"].clone());
    vocab.extend([("Ġt".to_owned(), last), ("Ġthe".to_owned(), first)]);
    folder.write("shuffled.json", shuffled.to_string());

    let samples = ["llama.gguf", "t5.gguf", "char.model", "gpt2.gguf", "bert.gguf", "small-tekken.json"];
    let others = ["rwkv.gguf", "gpt2", "bert", "shuffled.json"].map(str::to_owned);
    // For each family, the formats that it was read from and the answers for each output.
    let mut seen = BTreeMap::<String, (BTreeSet<String>, Vec<BTreeSet<bool>>)>::new();
    let mut header = String::new();
    for input in samples.map(|name| format!("testdata/{name}")).into_iter().chain(others) {
        let report = folder.run(&["inspect", &input, "--json"]).ok().json();
        let outputs = report["outputs"].as_object().unwrap();
        let (formats, answers) = seen.entry(report["family"].as_str().unwrap().to_owned()).or_default();
        formats.insert(format!("`{}`", report["format"].as_str().unwrap()));
        answers.resize(outputs.len(), BTreeSet::new());
        for ((to, output), answers) in outputs.iter().zip(answers) {
            answers.insert(output["possible"] == true);
            let run = folder.run(&[&input, "--to", to, "-o", to]).exits(i32::from(output["possible"] != true));
            if run.code == Some(0) && to != "hf" {
                let unstated: &[&str] = match (&**to, &*input) {
                    ("tiktoken", _) => &["--pre", "gpt-2"],
                    ("gguf", "testdata/char.model") => &["--model-type", "char"],
                    _ => &[],
                };
                let back = folder.run(&[&["inspect", to, "--json"], unstated].concat()).ok().json();
                assert_eq!(back["family"], report["family"], "{input} as {to}");
                formats.insert(format!("`{}`", back["format"].as_str().unwrap()));
            }
        }
        header = outputs.keys().fold("| Family | Read from |".to_owned(), |row, to| format!("{row} `{to}` |"));
    }
    let row = |(family, (formats, answers)): (String, (BTreeSet<String>, Vec<BTreeSet<bool>>))| {
        let word = |answers: &BTreeSet<bool>| match (answers.contains(&true), answers.contains(&false)) {
            (true, true) => "some",
            (true, false) => "yes",
            _ => "no",
        };
        let cells: Vec<&str> = answers.iter().map(word).collect();
        format!("| `{family}` | {} | {} |", Vec::from_iter(formats).join(", "), cells.join(" | "))
    };
    let page = include_str!("../../docs/formats.md");
    let rows = page.lines().skip_while(|line| *line != header).skip(2).take_while(|line| !line.is_empty());
    assert_eq!(rows.map(str::to_owned).collect::<BTreeSet<_>>(), seen.into_iter().map(row).collect());
}
