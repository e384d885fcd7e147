//! Tokens by id. Their text stays in the file that they were read from.

mod index;
mod joined;
mod prefetch;
mod text;

use std::ops::Range;

use bytes::Bytes;

pub(crate) use index::Index;
pub(crate) use text::TokenText;

use super::SPACE;
use crate::error::{Error, Result};
use crate::text::{counted, quoted};

pub(crate) type Id = u32;

/// A token's type, under its usual number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Normal = 1,
    Unknown = 2,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    Byte = 6,
}

impl Kind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Normal, Self::Unknown, Self::Control, Self::UserDefined, Self::Unused, Self::Byte];

    /// Any other number is taken as NORMAL, as both libraries take it.
    #[inline]
    pub(crate) fn from_number(number: i32) -> Self {
        match number {
            2 => Self::Unknown,
            3 => Self::Control,
            4 => Self::UserDefined,
            5 => Self::Unused,
            6 => Self::Byte,
            _ => Self::Normal,
        }
    }

    /// Whether SentencePiece finds such a piece in a text. Control, byte and unknown pieces are only names.
    #[inline]
    pub(crate) fn is_matched(self) -> bool {
        matches!(self, Self::Normal | Self::UserDefined | Self::Unused)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Unknown => "unknown",
            Self::Control => "control",
            Self::UserDefined => "user_defined",
            Self::Unused => "unused",
            Self::Byte => "byte",
        }
    }
}

/// A stretch of a file. The limit on a header's size keeps both numbers within a `u32`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, len: usize) -> Self {
        Self { start: start as u32, len: len as u32 }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// The tokens, as three lists that are indexed by id.
#[derive(Clone, Default)]
pub(crate) struct Vocab {
    file: Bytes,
    /// Text that is not in the file. Spans count on from the file's end.
    own: Vec<u8>,
    spans: Vec<Span>,
    scores: Vec<f32>,
    kinds: Vec<Kind>,
    /// The texts have been checked against the stricter rules for pieces; see [`flaws`](super::flaws).
    pub(crate) fits_pieces: bool,
}

impl Vocab {
    /// Tokens that lie in `file`.
    pub(crate) fn in_file(file: Bytes, spans: Vec<Span>, scores: Vec<f32>, kinds: Vec<Kind>) -> Self {
        assert!(spans.len() == scores.len() && spans.len() == kinds.len());
        Self { file, own: Vec::new(), spans, scores, kinds, fits_pieces: false }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// The text of a token, if there is one with this id.
    pub(crate) fn get(&self, id: Id) -> Option<&str> {
        self.ids().contains(&id).then(|| self.str(id))
    }

    pub(crate) fn ids(&self) -> Range<Id> {
        0..self.len() as Id
    }

    pub(crate) fn ids_of(&self, kind: Kind) -> impl Iterator<Item = Id> + Clone + '_ {
        ids_where(&self.kinds, move |other| other == kind)
    }

    /// The tokens that are not NORMAL.
    pub(crate) fn ids_of_other_kinds(&self) -> impl Iterator<Item = Id> + '_ {
        ids_where(&self.kinds, |kind| kind != Kind::Normal)
    }

    #[inline(always)]
    pub(crate) fn token_text(&self, id: Id) -> TokenText<'_> {
        self.text_in(self.spans[id as usize])
    }

    #[inline]
    pub(crate) fn text(&self, id: Id) -> &[u8] {
        self.token_text(id).bytes()
    }

    #[inline(always)]
    fn text_in(&self, span: Span) -> TokenText<'_> {
        let range = span.range();
        match range.start.checked_sub(self.file.len()) {
            None => TokenText::within(&self.file, range),
            Some(start) => {
                // Few of a GGUF's tokens lie outside its file. Marking this path as cold makes a pass over the texts a
                // fifth faster.
                std::hint::cold_path();
                TokenText::within(&self.own, start..start + range.len())
            }
        }
    }

    /// The length of a token's text.
    #[inline(always)]
    pub(crate) fn text_len(&self, id: Id) -> usize {
        self.spans[id as usize].len as usize
    }

    /// A token's text. Only a vocabulary that has not been repaired yet can hold other than UTF-8.
    pub(crate) fn str(&self, id: Id) -> &str {
        std::str::from_utf8(self.text(id)).unwrap_or("\u{fffd}")
    }

    #[inline]
    pub(crate) fn score(&self, id: Id) -> f32 {
        self.scores[id as usize]
    }

    pub(crate) fn scores(&self) -> &[f32] {
        &self.scores
    }

    /// The tokens with exactly this score, telling 0 from -0.
    pub(crate) fn ids_scoring(&self, score: f32) -> impl Iterator<Item = Id> + '_ {
        ids_where(&self.scores, move |other| other.to_bits() == score.to_bits())
    }

    /// What a USER_DEFINED piece scores in a unigram model of sentencepiece 0.2.3, whatever is stored.
    pub(crate) fn user_defined_score(&self, id: Id) -> f64 {
        0.1 * self.text(id).len().saturating_sub(1) as f64
    }

    #[inline]
    pub(crate) fn kind(&self, id: Id) -> Kind {
        self.kinds[id as usize]
    }

    pub(crate) fn set_score(&mut self, id: Id, score: f32) {
        self.scores[id as usize] = score;
    }

    pub(crate) fn set_kind(&mut self, id: Id, kind: Kind) {
        self.kinds[id as usize] = kind;
    }

    pub(crate) fn set_text(&mut self, id: Id, text: &[u8]) {
        self.spans[id as usize] = self.store(text);
    }

    pub(crate) fn push(&mut self, text: &[u8], score: f32, kind: Kind) -> Id {
        let span = self.store(text);
        self.spans.push(span);
        self.scores.push(score);
        self.kinds.push(kind);
        self.len() as Id - 1
    }

    /// Appends an id that has no token.
    pub(crate) fn push_unused(&mut self) {
        self.push(unused_name(self.len() as Id).as_bytes(), 0.0, Kind::Unused);
    }

    fn store(&mut self, text: &[u8]) -> Span {
        let span = Span::new(self.file.len() + self.own.len(), text.len());
        self.own.extend_from_slice(text);
        span
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.spans.truncate(len);
        self.scores.truncate(len);
        self.kinds.truncate(len);
    }

    /// Keeps the tokens `ids`, which become 0, 1, 2 and so on.
    pub(crate) fn select(&mut self, ids: &[Id]) {
        self.spans = ids.iter().map(|&id| self.spans[id as usize]).collect();
        self.scores = ids.iter().map(|&id| self.score(id)).collect();
        self.kinds = ids.iter().map(|&id| self.kind(id)).collect();
    }

    /// Looks at every token; for many searches, build an [`Index`].
    pub(crate) fn find(&self, text: &str) -> Option<Id> {
        self.ids().find(|&id| self.spans[id as usize].len as usize == text.len() && self.text(id) == text.as_bytes())
    }

    pub(crate) fn has_at(&self, id: Id, text: &str) -> bool {
        (id as usize) < self.len() && self.text(id) == text.as_bytes()
    }

    /// Whether a token is spelled as special tokens are: `<s>`, `[CLS]`, `>>TITLE<<`.
    pub(crate) fn looks_special(&self, id: Id) -> bool {
        let text = self.text(id);
        let bracketed = matches!(text, [b'<', .., b'>'] | [b'[', .., b']'] | [b'>', b'>', .., b'<', b'<']);
        bracketed && text.iter().any(u8::is_ascii_alphabetic) && byte_token_value(text).is_none()
    }

    /// Whether a token is one of the `[PAD123]` that fill a vocabulary up to its model's size.
    pub(crate) fn is_padding(&self, id: Id) -> bool {
        let number = self.text(id).strip_prefix(b"[PAD").and_then(|rest| rest.strip_suffix(b"]"));
        number.is_some_and(|digits| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
    }

    /// Whether a token has a `▁` after its start, so that cutting a text into words would lose it.
    pub(crate) fn spans_words(&self, id: Id) -> bool {
        self.text(id).windows(SPACE.len()).skip(1).any(|window| window == SPACE.as_bytes())
    }

    /// `3 tokens (first: 17 "abc")`, for messages. `ids` is not empty.
    pub(crate) fn describe(&self, ids: &[Id]) -> String {
        let first = if ids.len() > 1 { "first: " } else { "" };
        format!("{} ({first}{} {})", counted(ids.len(), "token"), ids[0], quoted(self.text(ids[0])))
    }
}

impl Vocab {
    /// The NORMAL token with the lowest score, which sets unigram's price for an unknown character.
    pub(crate) fn lowest_scoring(&self) -> Option<Id> {
        self.ids_of(Kind::Normal).min_by(|&a, &b| self.score(a).total_cmp(&self.score(b)))
    }

    /// The byte that a token such as `<0x41>` stands for.
    pub(crate) fn byte_value(&self, id: Id) -> Option<u8> {
        byte_token_value(self.text(id))
    }

    /// An id that a person wrote, or why it is none.
    pub(crate) fn parse_id(&self, entry: &str) -> Result<Id> {
        self.check_id(entry.parse().map_err(|_| self.no_id(format!("{} is not an id", quoted(entry))))?)
    }

    pub(crate) fn check_id(&self, number: i128) -> Result<Id> {
        let id = Id::try_from(number).ok().filter(|id| self.ids().contains(id));
        id.ok_or_else(|| self.no_id(format!("id {number} is out of range")))
    }

    fn no_id(&self, cause: String) -> Error {
        Error::invalid(cause, format!("this tokenizer's ids are the whole numbers from 0 to {}", self.len() - 1))
    }
}

/// The places of the items that pass `test`. The repairs look for rare tokens many times over, so
/// whole blocks are ruled out first, which the compiler does with vector instructions.
fn ids_where<T: Copy>(items: &[T], test: impl Fn(T) -> bool + Copy) -> impl Iterator<Item = Id> + Clone {
    const BLOCK: usize = 128;
    let blocks = items.chunks(BLOCK).zip((0..).step_by(BLOCK));
    let likely = blocks.filter(move |(block, _)| block.iter().fold(false, |any, &item| any | test(item)));
    likely.flat_map(move |(block, first)| {
        block.iter().zip(first..).filter(move |&(&item, _)| test(item)).map(|(_, id)| id)
    })
}

/// The name of an id that has no token. No text produces it, because every pipeline escapes, maps or splits at spaces
/// before it looks a token up.
pub(crate) fn unused_name(id: Id) -> String {
    format!("<unused {id}>")
}

/// `<0x41>` for 0x41.
pub(crate) fn byte_token_name(byte: u8) -> [u8; 6] {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
    [b'<', b'0', b'x', digit(byte >> 4), digit(byte & 15), b'>']
}

/// The byte that `<0xHH>` stands for, in either letter case.
pub(crate) fn byte_token_value(text: &[u8]) -> Option<u8> {
    let &[b'<', b'0', b'x' | b'X', high, low, b'>'] = text else { return None };
    Some((char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8)
}
