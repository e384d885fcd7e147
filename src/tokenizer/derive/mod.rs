//! BPE's order is stored as scores, as a list of merges or as the ids themselves. This derives one form from another.

mod halves;
mod ties;

use std::cmp::Reverse;

use self::halves::Halves;
use self::ties::Rivals;
use super::bpe::{Tracer, priority};
use super::{Id, Index, Kind, Merge, Merges, Vocab};
use crate::error::Result;
use crate::{limits, parallel};

/// Up to this many bytes a token gets a merge for each of its splits, as in published files.
/// A longer one gets only the merge that can fire, which keeps the list linear in the vocabulary.
const ALL_SPLITS_OF_PIECES: usize = 128;
/// The same for byte-level BPE, whose longest published token is 128 spaces, spelled in two bytes each.
const ALL_SPLITS_OF_BYTES: usize = 256;

/// A merge list that was made from scores.
pub(crate) struct DerivedMerges {
    pub(crate) list: Vec<Merge>,
    /// Where scores tie in a way that no list can follow: a text that gets other ids, with `▁` for its spaces.
    pub(crate) misread_text: Option<String>,
}

/// The merge list that joins tokens in the order of their scores.
pub(crate) fn merges_from_scores(vocab: &Vocab, index: &Index) -> Result<DerivedMerges> {
    let halves = Halves::new(vocab, vocab.ids_of(Kind::Normal), ALL_SPLITS_OF_PIECES);
    // sentencepiece breaks a tie to the left, so it extends the run that it has begun before it
    // begins another. Longer tokens first, and longer left halves first, have the same effect.
    let key = |id| (priority(vocab.score(id)), Reverse(vocab.text_len(id) as u32), id);
    let mut order: Vec<_> = vocab.ids_of(Kind::Normal).map(key).collect();
    order.sort();
    let mut order: Vec<Id> = order.into_iter().map(|(_, _, id)| id).collect();
    let list = merges_in_order(vocab, index, &halves, &order)?;

    let tied = ties::tied(vocab, &order);
    if tied.is_empty() {
        return Ok(DerivedMerges { list, misread_text: None });
    }
    let rivals = Rivals::new(vocab, index, &tied, &list);
    let misread_text = rivals.misread_text(vocab, index, &order);
    if misread_text.is_some() {
        rivals.put_left_first(vocab, &mut order);
        if rivals.misread_text(vocab, index, &order).is_none() {
            return Ok(DerivedMerges { list: merges_in_order(vocab, index, &halves, &order)?, misread_text: None });
        }
    }
    Ok(DerivedMerges { list, misread_text })
}

/// The merges with which `tokenizers` does what tiktoken does, as published files list them: by result, and then by
/// left half.
pub(crate) fn merges_from_ids(vocab: &mut Vocab, index: &Index) -> Result<Vec<Merge>> {
    score_by_id(vocab);
    let order: Vec<Id> = vocab.ids_of(Kind::Normal).collect();
    let halves = Halves::new(vocab, order.iter().copied(), ALL_SPLITS_OF_BYTES);
    let mut list = merges_in_order(vocab, index, &halves, &order)?;
    list.chunk_by_mut(|a, b| a.result == b.result).for_each(|merges| merges.sort_unstable_by_key(|merge| merge.left));
    Ok(list)
}

/// Makes a lower id merge first.
pub(super) fn score_by_id(vocab: &mut Vocab) {
    for id in vocab.ids() {
        vocab.set_score(id, -(id as f32));
    }
}

/// The merges that yield each token of `order`, one token after another.
fn merges_in_order(vocab: &Vocab, index: &Index, halves: &Halves, order: &[Id]) -> Result<Vec<Merge>> {
    // Mistral has 1.8 merges for each token, and Gemma 2.3.
    let mut list = Vec::with_capacity(order.len() * 5 / 2);
    let take = |merges: Vec<Merge>| {
        list.extend(merges);
        limits::MERGES.check_so_far(list.len())
    };
    parallel::in_blocks(order.len(), |block| merges_of(vocab, index, halves, &order[block]), take)?;
    Ok(list)
}

/// The merges that yield `tokens`, in their order.
fn merges_of(vocab: &Vocab, index: &Index, halves: &Halves, tokens: &[Id]) -> Vec<Merge> {
    let (mut tracer, mut list) = (Tracer::new(vocab, index, None), Vec::with_capacity(tokens.len() * 3));
    let is_long = |id| vocab.text_len(id) > halves.longest;
    for run in tokens.chunk_by(|&a, &b| !is_long(a) && !is_long(b)) {
        match *run {
            [result] if is_long(result) => {
                let trace = tracer.trace(result);
                list.extend(trace.halves.filter(|_| trace.reached).map(|(left, right)| Merge { left, right, result }));
            }
            _ => halves.push_merges(vocab, run, &mut list),
        }
    }
    list
}

/// Scores the tokens so that sentencepiece joins them as `merges` does.
///
/// sentencepiece joins any two halves of a piece, listed or not. A token that the list cannot
/// reach is therefore typed UNUSED and put last, which makes sentencepiece take it apart again.
/// Returns those tokens.
pub(crate) fn scores_from_merges(vocab: &mut Vocab, index: &Index, merges: &Merges) -> Vec<Id> {
    let mut tracer = Tracer::new(vocab, index, Some(merges));
    let mut score_of = |id| {
        let trace = tracer.trace(id);
        trace.reached.then(|| trace.halves.map_or(merges.list.len() as f32, |_| trace.rank as f32))
    };
    let ranks: Vec<(Id, Option<f32>)> = vocab.ids_of(Kind::Normal).map(|id| (id, score_of(id))).collect();

    let last = -(merges.list.len() as f32);
    let mut unreachable = Vec::new();
    for id in vocab.ids() {
        vocab.set_score(id, if vocab.kind(id) == Kind::Unused { last } else { 0.0 });
    }
    for (id, rank) in ranks {
        vocab.set_score(id, rank.map_or(last, |rank| -rank));
        if rank.is_none() {
            vocab.set_kind(id, Kind::Unused);
            unreachable.push(id);
        }
    }
    unreachable
}
