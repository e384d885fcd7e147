//! Tokens for people to read, and searching a vocabulary for them.

use std::fmt::Write;

use serde::Serialize;

use crate::tokenizer::{Alphabet, Id, Kind, SPACE, Vocab, byte_alphabet};

#[derive(Serialize)]
pub(crate) struct Token {
    id: Id,
    /// As the vocabulary spells it, such as `Ġthe`.
    spelling: String,
    /// The text that it stands for, such as ` the`. A byte that is only a part of a character is written `\xE4`.
    text: String,
    kind: &'static str,
}

/// Some of the tokens that fit a search.
#[derive(Serialize)]
pub(crate) struct Found {
    /// How many fit.
    total: usize,
    tokens: Vec<Token>,
}

/// A vocabulary, and how it spells its texts.
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a>(pub(crate) &'a Vocab, pub(crate) Alphabet);

impl Tokens<'_> {
    pub(crate) fn of(self, ids: &[Id]) -> Vec<Token> {
        let vocab = self.0;
        let token = |&id: &Id| match vocab.ids().contains(&id) {
            true => Token { id, spelling: escaped(vocab.text(id)), text: self.text(id), kind: vocab.kind(id).name() },
            false => Token { id, spelling: String::new(), text: String::new(), kind: Kind::Unused.name() },
        };
        ids.iter().map(token).collect()
    }

    fn text(self, id: Id) -> String {
        let spelling = self.0.text(id);
        match (self.1, self.0.kind(id)) {
            (Alphabet::Bytes, Kind::Normal) if byte_alphabet::count_bytes(spelling).is_some() => {
                escaped(&byte_alphabet::bytes(spelling).collect::<Vec<u8>>())
            }
            (Alphabet::Pieces, Kind::Normal) => escaped(spelling).replace(SPACE, " "),
            _ => escaped(spelling),
        }
    }

    /// The first `most` tokens that fit: the one with this id, those with this very text, and then those that
    /// contain it in any letter case.
    pub(crate) fn search(self, query: &str, most: usize) -> Found {
        let (number, lowercase) = (query.trim().parse::<Id>().ok(), query.to_lowercase());
        let rank = |id: Id| {
            let (text, spelling) = (self.text(id), self.0.text(id));
            let is_inside =
                || text.to_lowercase().contains(&lowercase) || String::from_utf8_lossy(spelling).contains(query);
            let is_equal = text == query || text.trim_start() == query || spelling == query.as_bytes();
            match () {
                () if number == Some(id) => Some((0, id)),
                () if is_equal && !query.is_empty() => Some((1, id)),
                () => is_inside().then_some((2, id)),
            }
        };
        let mut found: Vec<(u8, Id)> = self.0.ids().filter_map(rank).collect();
        found.sort_unstable();
        let first: Vec<Id> = found.iter().take(most).map(|&(_, id)| id).collect();
        Found { total: found.len(), tokens: self.of(&first) }
    }
}

fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text
}
