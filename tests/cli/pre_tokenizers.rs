//! Every pre-tokenizer name cuts text as its original does.
//!
//! `pre_tokenizers/cuts.json` has the cuts that Python's tokenizers makes. To add or correct a name, run
//! `python tests/cli/pre_tokenizers/record.py ITS_TOKENIZER_JSON NAME`.

mod recent;

use std::collections::HashSet;

use serde::Deserialize;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer, Tokenizer};

use crate::support::Folder;
use crate::support::gguf::Gguf;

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

fn pieces<'a>(tokenizer: &Tokenizer, text: &'a str) -> Vec<&'a str> {
    let mut split = PreTokenizedString::from(text);
    if let Some(steps) = tokenizer.get_pre_tokenizer() {
        steps.pre_tokenize(&mut split).unwrap();
    }
    let found = split.get_splits(OffsetReferential::Original, OffsetType::Byte);
    // A step after ByteLevel can cut inside a character. Both parts then span all of it, and count as one piece.
    let joined = found.chunk_by(|(_, (_, end), _), (_, (start, _), _)| start < end);
    joined.map(|parts| &text[parts[0].1.0..parts[parts.len() - 1].1.1]).collect()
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
            let tokenizer = Tokenizer::from_bytes(&run.stdout).unwrap();
            // Falcon 3 also cuts at some bytes beyond ASCII. Its output does that by its merges, which `recent` tries.
            for line in cuts.iter().filter(|line| name != "falcon3" || line.replace(CUT, "").is_ascii()) {
                let text = line.replace(CUT, "").replace(DROPPED, "");
                let expected: Vec<&str> = line.split(CUT).filter(|piece| !piece.starts_with(DROPPED)).collect();
                assert_eq!(pieces(&tokenizer, &text), expected, "{name}");
            }
            if json["decoder"]["type"] == "ByteLevel" {
                let text = "it's 1234567 servers…\r\n\n  中文 한국어 é!";
                let encoding = tokenizer.encode(text, false).unwrap();
                assert_eq!(tokenizer.decode(encoding.get_ids(), false).unwrap(), text, "{name}");
            }
        }
    }
}
