//! The path of pieces with the highest sum of scores.
//!
//! Many paths tie but for rounding, so the sums are made as sentencepiece makes them: in `f32`,
//! from the start of the text, with the earlier of two equal paths kept.
//!
//! So a segment's path can depend on the sum before it. The cache therefore keeps, with the path, how large that sum
//! may be before rounding could favour another path. Past that, the segment is worked out again.

use std::hint::select_unpredictable;

use super::trie::Trie;
use super::{SentencePiece, character_len};
use crate::engine::library::word_cache::{LONGEST_WORD, WordCache, append};
use crate::tokenizer::{Id, Kind, TokenText, Vocab};

/// How much less than the lowest piece an unknown character scores.
const UNKNOWN_PENALTY: f32 = 10.0;
/// Where a sum grows past this, sentencepiece counts on from zero to keep its precision.
const LARGEST_SUM: f32 = 100_000.0;
const UNKNOWN: Id = Id::MAX;

pub(super) struct Unigram {
    pub(super) pieces: Trie,
    scores: Vec<f32>,
    unknown_score: f32,
    /// No score is further from zero.
    largest_score: f32,
}

/// The last step of the best path to a position. Until there is a path, its length is 0.
#[derive(Clone, Copy)]
pub(super) struct Step {
    id: Id,
    len: u32,
    sum: f32,
    /// The best sum of the paths with another last step.
    runner_up: f32,
}

const NO_PATH: Step = Step { id: UNKNOWN, len: 0, sum: f32::NEG_INFINITY, runner_up: f32::NEG_INFINITY };

/// Appends the ids of a normalized text.
pub(super) fn encode(model: &SentencePiece, text: &str, cache: &mut WordCache, ids: &mut Vec<Id>) {
    let (unigram, mut steps, mut sum) = (model.unigram(), Vec::new(), 0.0f32);
    model.each_segment(text, |place| {
        let segment = TokenText::within(text.as_bytes(), place);
        match cache.get(segment, |entry| unigram.remember(&model.vocab, segment.bytes(), &mut steps, entry)) {
            [limit, path @ ..] if sum.abs() < f32::from_bits(*limit) => {
                sum = unigram.sum_after(sum, path);
                append(ids, path);
            }
            _ => {
                sum = unigram
                    .work_out(&model.vocab, segment.bytes(), sum, &mut steps, |id, piece| model.push(ids, id, piece))
            }
        }
    });
}

impl Unigram {
    pub(super) fn new(vocab: &Vocab) -> Self {
        let mut scores = vocab.scores().to_vec();
        for id in vocab.ids_of(Kind::UserDefined) {
            scores[id as usize] = vocab.user_defined_score(id) as f32;
        }
        let used = vocab.ids().filter(|&id| matches!(vocab.kind(id), Kind::Normal | Kind::UserDefined));
        let lowest = vocab.lowest_scoring().map_or(f32::MAX, |id| vocab.score(id));
        let unknown_score = lowest - UNKNOWN_PENALTY;
        // In this order a NaN is the largest, and then no path is cached.
        let largest_score = scores.iter().chain([&unknown_score]).map(|score| score.abs()).max_by(f32::total_cmp);
        Self { pieces: Trie::new(vocab, used), scores, unknown_score, largest_score: largest_score.unwrap_or_default() }
    }

    /// The sum after a cached path.
    #[inline(always)]
    pub(super) fn sum_after(&self, before: f32, path: &[Id]) -> f32 {
        path.iter().fold(before, |sum, &id| self.scores[id as usize] + sum)
    }

    /// Hands `take` each piece of the best path through `text`, with `None` for an unknown character's id.
    /// `sum` is the sum before the text, and the one after it is returned.
    pub(super) fn work_out(
        &self,
        vocab: &Vocab,
        mut text: &[u8],
        mut sum: f32,
        steps: &mut Vec<Step>,
        mut take: impl FnMut(Option<Id>, &[u8]),
    ) -> f32 {
        for step in self.best_path(vocab, text, sum, steps) {
            let piece;
            (piece, text) = text.split_at(step.len as usize);
            take((step.id != UNKNOWN).then_some(step.id), piece);
            sum = step.sum;
        }
        sum
    }

    /// Appends a segment's entry for the cache: the bits of the limit for the sum before it, and then its path.
    /// A segment with an unknown character gets an empty one.
    pub(super) fn remember(&self, vocab: &Vocab, segment: &[u8], steps: &mut Vec<Step>, entry: &mut Vec<Id>) {
        // No path has more steps than the segment has bytes, so this is the most that it can move a sum.
        let reach = self.largest_score * segment.len() as f32;
        if segment.len() > LONGEST_WORD || !(0.0..LARGEST_SUM).contains(&reach) {
            return;
        }
        let path = self.best_path(vocab, segment, 0.0, steps);
        if path.iter().all(|step| step.id != UNKNOWN) {
            // An addition is off by at most half of `EPSILON` times its result. That can happen at each step of
            // two rival paths, in this run and in the later one.
            let lead = path.iter().map(|step| step.sum - step.runner_up).fold(f32::INFINITY, f32::min);
            let safe_sum = lead / (2.0 * f32::EPSILON * (segment.len() + 1) as f32);
            entry.push((safe_sum.min(LARGEST_SUM - 1.0) - reach).to_bits());
            entry.extend(path.iter().map(|step| step.id));
        }
    }

    /// The steps through `text`, after a text whose sum is `before`. They are kept in `best`.
    fn best_path<'a>(&self, vocab: &Vocab, text: &[u8], before: f32, best: &'a mut Vec<Step>) -> &'a [Step] {
        best.clear();
        best.resize(text.len() + 1, NO_PATH);
        best[0].sum = before;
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
                let runner_up = select_unpredictable(is_better, step.sum, step.runner_up.max(sum));
                *step = select_unpredictable(
                    is_better,
                    Step { id, len: len as u32, sum, runner_up },
                    Step { runner_up, ..*step },
                );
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
        &best[first..]
    }
}
