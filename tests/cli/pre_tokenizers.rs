//! Every pre-tokenizer name cuts text as its original does.
//!
//! `pre_tokenizers/cuts.json` has the cuts that Python's tokenizers makes. To add or correct a name, run
//! `python tests/cli/pre_tokenizers/record.py ITS_TOKENIZER_JSON NAME`.

mod recent;

use std::collections::HashSet;

use serde::Deserialize;
use tokenizers::Tokenizer;
use tokenizers::pipeline::{PreTokenize, PreTokenizerScratch, Span};

use crate::support::Folder;
use crate::support::gguf::Gguf;
use crate::support::judge::Calls;

/// In `cuts.json`, the mark between two pieces, and those around text that is dropped.
const CUT: char = '¦';
const DROPPED: [char; 2] = ['⟦', '⟧'];

/// Names that cut text alike.
#[derive(Deserialize)]
struct Group {
    names: Vec<String>,
    cuts: Vec<String>,
}

fn groups() -> Vec<Group> {
    serde_json::from_str(include_str!("pre_tokenizers/cuts.json")).unwrap()
}

/// tokenizers 1.0 spells the spaces as `▁` in a step of its own, before it cuts.
fn pieces(tokenizer: &Tokenizer, text: &str) -> Vec<String> {
    let has_metaspace = tokenizer.get_piece_normalizer().is_some();
    let (spelled, mut places) = (if has_metaspace { text.replace(' ', "▁") } else { text.to_owned() }, Vec::new());
    tokenizer.get_pre_tokenizer().pre_tokenize(&spelled, &mut PreTokenizerScratch::default(), &mut places).unwrap();
    let piece = |place: &Span| {
        let skipped = spelled[..place.start as usize].chars().count();
        text.chars().skip(skipped).take(spelled[place.range()].chars().count()).collect()
    };
    places.iter().map(piece).collect()
}

#[test]
fn every_name_is_in_one_group() {
    let listing = Folder::new().pipe(&["-", "--pre", "help"], &Gguf::gpt2().bytes()).exits(2).stderr;
    let mut known: Vec<&str> =
        listing.lines().next().unwrap().rsplit("names are ").next().unwrap().split(", ").collect();
    let mut grouped: Vec<String> = groups().into_iter().flat_map(|group| group.names).collect();
    known.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(known, grouped, "run tests/cli/pre_tokenizers/record.py for a new name");
}

#[test]
fn every_name_cuts_text_as_its_group_does() {
    let (folder, gguf) = (Folder::new(), Gguf::gpt2());
    for Group { names, cuts } in groups() {
        let mut tried = HashSet::new();
        for name in names {
            let run = folder.pipe(&["-", "--to", "json", "-o", "-", "--pre", &name], &gguf.bytes()).ok();
            let json = run.json();
            if !tried.insert(format!("{} {}", json["pre_tokenizer"], json["decoder"])) {
                continue;
            }
            let tokenizer = tokenizers::from_bytes(&run.stdout).unwrap();
            // Falcon 3 also cuts at some bytes beyond ASCII. Its output does that by its merges, which `recent` tries.
            for line in cuts.iter().filter(|line| name != "falcon3" || line.replace(CUT, "").is_ascii()) {
                let text = line.replace(CUT, "").replace(DROPPED, "");
                let expected: Vec<&str> = line.split(CUT).filter(|piece| !piece.starts_with(DROPPED)).collect();
                assert_eq!(pieces(&tokenizer, &text), expected, "{name}");
            }
            if json["decoder"]["type"] == "ByteLevel" {
                let text = "it's 1234567 servers…\r\n\n  中文 한국어 é!";
                assert_eq!(tokenizer.text_of(&tokenizer.ids(text)).unwrap(), text, "{name}");
            }
        }
    }
}
