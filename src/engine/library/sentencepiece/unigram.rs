//! The path of pieces with the highest sum of scores.
//!
//! Many paths tie but for rounding, so the sums are made as sentencepiece makes them: in `f32`,
//! from the start of the text, with the earlier of two equal paths kept.

use std::hint::select_unpredictable;

use super::character_len;
use super::trie::Trie;
use crate::tokenizer::{Id, Kind, Vocab};

/// How much less than the lowest piece an unknown character scores.
const UNKNOWN_PENALTY: f32 = 10.0;
/// Where a sum grows past this, sentencepiece counts on from zero to keep its precision.
const LARGEST_SUM: f32 = 100_000.0;
const UNKNOWN: Id = Id::MAX;

pub(super) struct Unigram {
    pub(super) pieces: Trie,
    scores: Vec<f32>,
    unknown_score: f32,
}

/// The last step of the best path to a position. Until there is a path, its length is 0.
#[derive(Clone, Copy, Default)]
struct Step {
    id: Id,
    len: u32,
    sum: f32,
}

impl Unigram {
    pub(super) fn new(vocab: &Vocab) -> Self {
        let mut scores = vocab.scores().to_vec();
        for id in vocab.ids_of(Kind::UserDefined) {
            scores[id as usize] = vocab.user_defined_score(id) as f32;
        }
        let used = vocab.ids().filter(|&id| matches!(vocab.kind(id), Kind::Normal | Kind::UserDefined));
        let lowest = vocab.lowest_scoring().map_or(f32::MAX, |id| vocab.score(id));
        Self { pieces: Trie::new(vocab, used), scores, unknown_score: lowest - UNKNOWN_PENALTY }
    }

    /// Hands `emit` each piece with its text, or `None` with an unknown character.
    pub(super) fn encode(&self, vocab: &Vocab, text: &str, mut emit: impl FnMut(Option<Id>, &[u8])) {
        let text = text.as_bytes();
        let mut best = vec![Step::default(); text.len() + 1];
        let (mut start, mut furthest) = (0, 0);
        while start < text.len() {
            let so_far = best[start].sum;
            if so_far.abs() > LARGEST_SUM {
                best[start..=furthest].iter_mut().for_each(|step| step.sum -= so_far);
                best[start].sum = 0.0;
            }
            let (so_far, character) = (best[start].sum, character_len(text[start]));
            let mut offer = |len: usize, id: Id, score: f32| {
                let (step, sum) = (&mut best[start + len], score + so_far);
                let is_better = (step.len == 0) | (sum > step.sum);
                *step = select_unpredictable(is_better, Step { id, len: len as u32, sum }, *step);
                furthest = furthest.max(start + len);
            };
            let mut is_known = false;
            self.pieces.each_prefix(vocab, &text[start..], |len, id| {
                offer(len, id, self.scores[id as usize]);
                is_known |= len == character;
            });
            if !is_known {
                offer(character, UNKNOWN, self.unknown_score);
            }
            start += character;
        }
        // The path is found from its end, and gathered in the places that it has passed.
        let (mut end, mut first) = (text.len(), best.len());
        while end > 0 {
            first -= 1;
            best[first] = best[end];
            end -= best[first].len as usize;
        }
        let mut rest = text;
        for &Step { id, len, .. } in &best[first..] {
            let piece;
            (piece, rest) = rest.split_at(len as usize);
            emit((id != UNKNOWN).then_some(id), piece);
        }
    }
}
