//! Cutting the added tokens out of a text, by the rules of `AddedVocabulary::find_matches` in tokenizers 0.23.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex_syntax::is_word_character;

use crate::error::{Error, Result};
use crate::tokenizer::{AddedToken, Id};

pub(super) enum Part {
    Token(Id),
    /// The place of some text between added tokens. It is never empty.
    Text(Range<usize>),
}

pub(super) struct AddedTokens {
    /// A token's place here is its pattern's number in `finder`.
    tokens: Vec<AddedToken>,
    finder: AhoCorasick,
    /// Only the added tokens that are not special are cut out.
    pub(super) spells_out: bool,
}

impl AddedTokens {
    /// Each token comes with the text to look for.
    pub(super) fn new<'a>(tokens: impl Iterator<Item = (AddedToken, &'a str)>) -> Result<Self> {
        let (tokens, texts): (Vec<_>, Vec<_>) = tokens.filter(|(_, text)| !text.is_empty()).unzip();
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // A DFA is slow to build for long tokens, and takes far more memory than they do.
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(texts)
            .map_err(|error| {
                let cause = format!("its special tokens are too many to search for ({error})");
                Error::unsupported(cause, "pass --engine sentencepiece, which spells them out")
            })?;
        Ok(Self { tokens, finder, spells_out: false })
    }

    /// Hands `take` the parts of `text` in order.
    pub(super) fn split(&self, text: &str, mut take: impl FnMut(Part) -> Result<()>) -> Result<()> {
        let mut done = 0;
        // The end of the whitespace that a token last took in. A token can be whitespace itself, and each in a long
        // run of them would otherwise read the rest of that run.
        let mut stripped_to = 0;
        // A finder without patterns would still read the whole text.
        for found in self.finder.find_iter(if self.tokens.is_empty() { "" } else { text }) {
            let token = &self.tokens[found.pattern().as_usize()];
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let is_in_word = || before.ends_with(is_word_character) || after.starts_with(is_word_character);
            if self.spells_out && token.special || token.single_word && is_in_word() {
                continue;
            }
            // A token can start in the whitespace that the one before it took in.
            let between = &before[done.min(before.len())..];
            let kept = if token.lstrip { between.trim_end() } else { between };
            if !kept.is_empty() {
                take(Part::Text(done..done + kept.len()))?;
            }
            take(Part::Token(token.id))?;
            done = found.end();
            if token.rstrip {
                stripped_to = text.len() - text[done.max(stripped_to)..].trim_start().len();
                done = stripped_to;
            }
        }
        if done < text.len() { take(Part::Text(done..text.len())) } else { Ok(()) }
    }
}
