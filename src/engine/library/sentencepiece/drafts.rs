//! A unigram model on a text that is encoded in windows.
//!
//! Rounding makes a segment's path depend on the sum of all scores before it, which a window does not know. So a
//! window gives a *draft*, which depends only on the text. One pass over all drafts then carries the sum, and works
//! out the few segments again whose path it could change.
//!
//! A draft is a list of numbers, so windows are joined on drafts as they are on ids. Each segment has the limit for
//! the sum before it, and then its path. One without a cached path has the limit 0, and then its characters.

use super::SentencePiece;
use super::unigram::Step;
use crate::engine::library::word_cache::{WordCache, append};
use crate::error::Result;
use crate::tokenizer::{Id, TokenText};

/// Starts a segment. The other bits are those of its limit, which is not negative.
const SEGMENT: u32 = 1 << 31;
/// Marks a token that was cut out of the text. The text after it has a sum of its own.
const ADDED: u32 = 1 << 30;
const CHARACTER: u32 = 1 << 29;

/// The item of a draft for a token that was cut out of the text.
pub(in crate::engine) fn added(id: Id) -> u32 {
    ADDED | id
}

impl SentencePiece {
    /// Appends the draft of a text. The model must be a unigram.
    pub(in crate::engine) fn draft(&self, text: &str, draft: &mut Vec<u32>) -> Result<()> {
        let normalized = self.normalize(text);
        let (text, unigram, mut steps) = (normalized.text()?, self.unigram(), Vec::new());
        draft.reserve(text.len() / 2);
        self.caches.with(WordCache::new, |cache| {
            self.each_segment(text, |place| {
                let segment = TokenText::within(text.as_bytes(), place.clone());
                match cache.get(segment, |entry| unigram.remember(&self.vocab, segment.bytes(), &mut steps, entry)) {
                    [limit, path @ ..] if f32::from_bits(*limit) > 0.0 => {
                        draft.push(SEGMENT | limit);
                        append(draft, path);
                    }
                    _ => draft.extend([SEGMENT].into_iter().chain(text[place].chars().map(|c| CHARACTER | c as u32))),
                }
            });
        });
        Ok(())
    }
}

/// Turns the drafts of one text after another into ids.
pub(crate) struct Settler<'a> {
    model: &'a SentencePiece,
    /// The last segment so far, which the next part of the draft can continue.
    pending: Vec<u32>,
    sum: f32,
    /// The last id stands for an unknown character, so a further one gets none.
    follows_unknown: bool,
    steps: Vec<Step>,
}

impl<'a> Settler<'a> {
    pub(in crate::engine) fn new(model: &'a SentencePiece) -> Self {
        Self { model, pending: Vec::new(), sum: 0.0, follows_unknown: false, steps: Vec::new() }
    }

    /// About how many characters wait for the end of their segment.
    pub(crate) fn pending_len(&self) -> usize {
        self.pending.len()
    }

    /// The ids that the next `part` of the draft makes certain. `is_last` says that it ends its text.
    pub(crate) fn settle(&mut self, part: &[u32], is_last: bool) -> Vec<Id> {
        let mut draft = std::mem::take(&mut self.pending);
        draft.extend_from_slice(part);
        let end = if is_last { draft.len() } else { draft.iter().rposition(|&item| item >= ADDED).unwrap_or(0) };
        let (unigram, mut ids) = (self.model.unigram(), Vec::with_capacity(end));
        for items in draft[..end].chunk_by(|_, &next| next < ADDED) {
            match *items {
                [token] if token < SEGMENT => {
                    ids.push(token & !ADDED);
                    (self.sum, self.follows_unknown) = (0.0, false);
                }
                [limit, ref path @ ..] if self.sum.abs() < f32::from_bits(limit & !SEGMENT) => {
                    append(&mut ids, path);
                    (self.sum, self.follows_unknown) = (unigram.sum_after(self.sum, path), false);
                }
                _ => self.work_out(&items[1..], &mut ids),
            }
        }
        if is_last {
            (self.sum, self.follows_unknown) = (0.0, false);
        }
        draft.drain(..end);
        self.pending = draft;
        ids
    }

    /// Finds the path through the segment that `items` spell.
    fn work_out(&mut self, items: &[u32], ids: &mut Vec<Id>) {
        let (model, mut text) = (self.model, String::new());
        for &item in items {
            match item.checked_sub(CHARACTER) {
                Some(code) => text.extend(char::from_u32(code)),
                None => text.push_str(model.vocab.str(item)),
            }
        }
        self.sum = model.unigram().work_out(&model.vocab, text.as_bytes(), self.sum, &mut self.steps, |id, piece| {
            let is_unknown = id.is_none() && model.byte_pieces.is_none();
            if !(std::mem::replace(&mut self.follows_unknown, is_unknown) && is_unknown) {
                model.push(ids, id, piece);
            }
        });
    }
}
