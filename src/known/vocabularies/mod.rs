//! The vocabularies of real models, each with what its original has and a GGUF loses.
//!
//! A row is a JSON file in this folder. `tools/add_vocabulary.py` measures it on the original.

mod order;
mod recognise;

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

pub(crate) use recognise::{Likeness, recognise};

use super::pre_tokenizers::PreTokenizer;
use crate::tokenizer::Id;

/// Each row, after the id and the text of its last trained token. Only a row whose token is there is parsed.
const INDEX: &[(Id, &str, &str)] = include!("index.rs");

/// One model's original. A setting is `None` where the original does not say, or where it changes no id.
#[derive(Deserialize)]
pub(crate) struct Vocabulary {
    pub(crate) name: &'static str,
    pub(crate) family: Algorithm,
    /// The number of tokens, added ones included.
    pub(crate) size: Id,
    /// The ids of the trained tokens, as ranges that exclude their end.
    trained: Vec<(Id, Id)>,
    /// The trained tokens are USER_DEFINED pieces, so the longest match wins and nothing is merged.
    #[serde(default)]
    pub(crate) trained_are_user_defined: bool,
    /// Of the trained tokens' texts, each followed by the byte 0xFF.
    crc32: u32,
    /// Of their scores, and of their ids in the order in which merges first make them, as little-endian numbers.
    scores_crc32: Option<u32>,
    merges_crc32: Option<u32>,
    pre: Option<&'static str>,
    pub(crate) normalizer: Option<UnicodeForm>,
    pub(crate) ignore_merges: Option<bool>,
    /// `None` if lost scores or merges cannot be rebuilt.
    pub(crate) merge_order: Option<MergeOrder>,
    /// Its makers publish it as a rank file.
    #[serde(default)]
    has_rank_file: bool,
    /// A model with the same rank file and other special tokens, so that the file alone does not tell them.
    pub(crate) same_ranks_as: Option<&'static str>,
    pub(crate) add_dummy_prefix: Option<bool>,
    pub(crate) remove_extra_whitespaces: Option<bool>,
    #[serde(default)]
    pub(crate) has_charsmap: bool,
    pub(crate) lowercase: Option<bool>,
    pub(crate) strip_accents: Option<bool>,
    pub(crate) bos: Option<Id>,
    pub(crate) eos: Option<Id>,
    pub(crate) add_bos: Option<bool>,
    pub(crate) add_eos: Option<bool>,
    /// The keys that a converter writes with a wrong value, whatever the original has, and that converter.
    #[serde(default)]
    written_regardless: BTreeMap<String, Converter>,
    /// The added tokens and the pieces that are not trained, in id order.
    tokens: Vec<AddedRow>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Algorithm {
    ByteLevelBpe,
    SentencepieceBpe,
    Unigram,
    Char,
    Wordpiece,
}

/// A program that writes GGUF files.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
pub(crate) enum Converter {
    /// llama.cpp's converter, or any program that cannot be told from it.
    #[default]
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    Ollama,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum UnicodeForm {
    Nfc,
    Nfkc,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MergeOrder {
    Ids,
    /// As the ids, but runs of spaces merge last.
    IdsThenSpaces,
}

/// What the original says of a token that is not trained.
#[derive(Deserialize)]
pub(crate) struct AddedRow {
    id: Id,
    text: String,
    /// It stands for this many tokens, whose ids and whose last numbers count up: `<unused0>`, `<unused1>`.
    count: Option<Id>,
    /// Its type in the original tokenizer.model, if it is in one.
    pub(crate) piece: Option<PieceType>,
    /// `None` unless it is an added token of the original tokenizer.json.
    pub(crate) special: Option<bool>,
    pub(crate) normalized: Option<bool>,
    #[serde(default)]
    pub(crate) lstrip: bool,
    #[serde(default)]
    pub(crate) rstrip: bool,
    #[serde(default)]
    pub(crate) single_word: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PieceType {
    Normal,
    Unknown,
    Control,
    UserDefined,
}

impl Vocabulary {
    fn parse(json: &'static str) -> Self {
        serde_json::from_str(json).expect("a test parses every row")
    }

    pub(crate) fn pre(&self) -> Option<PreTokenizer> {
        PreTokenizer::named(self.pre?)
    }

    /// Whether `key` says nothing about this vocabulary in a file from `converter`.
    pub(crate) fn is_written_regardless(&self, key: &str, converter: Converter) -> bool {
        self.written_regardless.get(key) == Some(&converter)
    }

    pub(crate) fn is_trained(&self, id: Id) -> bool {
        self.trained.iter().any(|&(start, end)| (start..end).contains(&id))
    }

    /// Visits each token that is not trained, with its id and text, in id order.
    pub(crate) fn each_added(&self, mut visit: impl FnMut(Id, &str, &AddedRow)) {
        let mut text = String::new();
        for added in &self.tokens {
            visit(added.id, &added.text, added);
            let Some(count) = added.count else { continue };
            let numbered = added.text.trim_end_matches(|c: char| !c.is_ascii_digit());
            let start = numbered.trim_end_matches(|c: char| c.is_ascii_digit());
            let (digits, end) = (&numbered[start.len()..], &added.text[numbered.len()..]);
            let (first, width) = (digits.parse::<Id>().unwrap_or_default(), digits.len());
            for step in 1..count {
                text.clear();
                let _ = write!(text, "{start}{:0width$}{end}", first + step);
                visit(added.id + step, &text, added);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_whole_and_in_the_manual() {
        let manual = std::fs::read_to_string("docs/vocabularies.md").unwrap();
        let table = manual.split_once("## The table").unwrap().1;
        let listed: Vec<&str> = table.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next()).collect();
        let rows: Vec<Vocabulary> = INDEX.iter().map(|row| Vocabulary::parse(row.2)).collect();
        assert_eq!(listed[1..], rows.iter().map(|row| row.name).collect::<Vec<_>>());
        let files = std::fs::read_dir("src/known/vocabularies").unwrap();
        assert_eq!(
            files.filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "json").count(),
            rows.len()
        );
        for (row, &(last, ..)) in rows.iter().zip(INDEX) {
            assert_eq!(row.trained.last().unwrap().1, last + 1, "{}", row.name);
            let has_steps = row.pre().is_some_and(|pre| !pre.steps().is_empty());
            assert_eq!(has_steps, row.family == Algorithm::ByteLevelBpe, "{}", row.name);
            let mut next = 0;
            row.each_added(|id, _, _| {
                assert!(id >= next && id < row.size && !row.is_trained(id), "{} {id}", row.name);
                next = id + 1;
            });
        }
    }

    #[test]
    fn a_run_counts_its_last_number_up() {
        let row = r#"{"name": "", "family": "char", "size": 9, "trained": [], "crc32": 0,
            "tokens": [{"id": 4, "text": "<v2_loc098>", "count": 3}]}"#;
        let mut found = Vec::new();
        Vocabulary::parse(row).each_added(|id, text, _| found.push(format!("{id} {text}")));
        assert_eq!(found, ["4 <v2_loc098>", "5 <v2_loc099>", "6 <v2_loc100>"]);
    }
}
