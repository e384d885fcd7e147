//! The order in which SentencePiece merges.
//!
//! Merges that never meet inside one word can be reordered freely. So the tokens are put in classes, and a class
//! that claims a character at the edge of a word goes before the class that would take it wrongly. In `((x`,
//! the two brackets are joined before `(x` can be. Within a class, the merges keep their order.

use std::ops::RangeInclusive;

use super::Token;
use super::words::{PUNCTUATION_BLOCKS, Words};
use crate::tokenizer::Merges;

/// The patterns are not run on longer tokens, which are rules of dashes and the like.
const MOST_TESTED_BYTES: usize = 64;
const INDIC_AND_THAI: RangeInclusive<char> = '\u{900}'..='\u{e7f}';

/// The classes, in the order in which they are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Digits, if the pattern takes them in groups of three from the left.
    Digits,
    /// Runs of punctuation, with the space before them and the line breaks that the pattern gives them.
    Punctuation,
    /// Keeps the last mark of a run from the letters after it.
    PunctuationGuard,
    Other,
    /// Keeps the last character of a run of whitespace from the rest of the run.
    WhitespaceGuard,
    /// Runs of whitespace and tokens that end in a space, which get what the words have left.
    Whitespace,
    /// Tokens that the original never gives.
    Unreachable,
}

/// When a piece is merged: the lowest turn first, and of equal turns the leftmost pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub(super) class: Class,
    rank: u32,
}

impl Turn {
    pub(super) const LAST: Self = Self::first_of(Class::Unreachable);

    pub(super) const fn first_of(class: Class) -> Self {
        Self { class, rank: 0 }
    }

    /// The leftmost two digits are joined, and they take a third before the next two are.
    pub(super) fn of_digits(count: usize) -> Self {
        Self { class: Class::Digits, rank: u32::from(count < 3) }
    }

    /// Whether the piece is to be typed UNUSED, which makes sentencepiece take it apart again at the end.
    pub(super) fn is_undone(self) -> bool {
        matches!(self.class, Class::PunctuationGuard | Class::WhitespaceGuard | Class::Unreachable)
    }
}

/// The turn of each token.
pub(super) fn turns(tokens: &[Token], merges: &Merges, words: Option<&Words>) -> Vec<Turn> {
    let classifier = words.map(Classifier::new);
    let turn = |token: &Token| {
        let rank = match token.rank {
            Some(rank) => rank,
            // With `ignore_merges`, a word that is a token needs no merge.
            None if token.bytes.len() == 1 || merges.ignore_merges => u32::MAX,
            None => return Turn::LAST,
        };
        let class = match &classifier {
            Some(classifier) => classifier.class(token),
            // Nearly every pattern leaves the last space of a run to the next word.
            None if token.bytes.ends_with(b" ") => Class::Whitespace,
            None => Class::Other,
        };
        if class == Class::Digits { Turn::of_digits(token.bytes.len()) } else { Turn { class, rank } }
    };
    tokens.iter().map(turn).collect()
}

pub(super) fn groups_digits(words: &Words) -> bool {
    words.are_words(&["123", "456", "7"])
}

/// What the patterns do at the edges of words.
struct Classifier<'a> {
    words: &'a Words,
    groups_digits: bool,
    punctuation_takes_breaks: bool,
    leaves_last_space: bool,
}

impl<'a> Classifier<'a> {
    fn new(words: &'a Words) -> Self {
        Self {
            words,
            groups_digits: groups_digits(words),
            punctuation_takes_breaks: words.are_words(&[".\n"]),
            leaves_last_space: words.cuts_between("a  ", " b"),
        }
    }

    fn class(&self, token: &Token) -> Class {
        let Some(text) = token.text() else {
            // The first two bytes of a mark have to be joined before the mark can be.
            let before = PUNCTUATION_BLOCKS.iter().find_map(|block| token.bytes.strip_suffix(block));
            let before = before.and_then(|before| std::str::from_utf8(before).ok());
            let starts_mark = self.words.is_mark('…') && before.is_some_and(|before| self.is_punctuation(before));
            return if starts_mark { Class::Punctuation } else { Class::Other };
        };
        if text.chars().all(char::is_whitespace) {
            self.class_of_whitespace(text)
        } else if self.spans_words(text) {
            // GLM has tokens such as ` 1`, which can serve as guards.
            if text.starts_with(' ') { Class::WhitespaceGuard } else { Class::Unreachable }
        } else if self.leaves_last_space && text.ends_with(' ') {
            Class::Whitespace
        } else if self.groups_digits && text.bytes().all(|byte| byte.is_ascii_digit()) {
            Class::Digits
        } else if self.is_punctuation(text) || self.is_run_of_signs(text) {
            Class::Punctuation
        } else {
            Class::Other
        }
    }

    fn class_of_whitespace(&self, text: &str) -> Class {
        if self.punctuation_takes_breaks && text.chars().all(is_break) {
            Class::Punctuation
        } else if self.leaves_last_space && text.chars().nth(1).is_some() {
            Class::Whitespace
        } else {
            Class::Other
        }
    }

    /// Whether the patterns cut a token's own text, so that it is no word and hardly ever part of one.
    fn spans_words(&self, text: &str) -> bool {
        // Most tokens are plain letters, which spares running the patterns. An apostrophe can start a
        // contraction that the token does not finish, as in ` I'`.
        let is_plain = text.strip_prefix(' ').unwrap_or(text).bytes().all(|byte| byte.is_ascii_alphabetic());
        !is_plain && !text.contains('\'') && text.len() <= MOST_TESTED_BYTES && !self.words.are_words(&[text])
    }

    /// Llama 3's pattern takes two vowel signs or tone marks in a row for punctuation.
    fn is_run_of_signs(&self, text: &str) -> bool {
        let has_signs = text.chars().all(|c| INDIC_AND_THAI.contains(&c));
        has_signs && text.chars().nth(1).is_some() && self.words.is_run_of_marks(text)
    }

    fn is_punctuation(&self, text: &str) -> bool {
        let belongs = |c| self.words.is_mark(c) || self.punctuation_takes_breaks && is_break(c);
        text.strip_prefix(' ').unwrap_or(text).chars().all(belongs)
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\r' | '\n')
}
