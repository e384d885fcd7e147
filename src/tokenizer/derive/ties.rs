//! Tokens with equal scores, as a list of merges.
//!
//! sentencepiece breaks a tie to the left, and a list has one order for every text. The two can differ only where
//! merges compete for a token: `l`+`m` against `m`+`r`. So the text `lmr` is tried both ways for each such pair.
//! Some ties have no order that serves, such as that of `ab` and `ba`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::tokenizer::bpe::{Tracer, priority};
use crate::tokenizer::{Id, Index, Merge, Vocab};

/// How many texts are tried. With more rivals than this, the order counts as not exact.
const MOST_TRIED: usize = 200_000;

/// The tokens of `order`, which is sorted by score, that share their score with another.
pub(super) fn tied(vocab: &Vocab, order: &[Id]) -> Vec<Id> {
    let groups = order.chunk_by(|&a, &b| vocab.score(a).to_bits() == vocab.score(b).to_bits());
    let is_merged = |&id: &Id| vocab.str(id).chars().nth(1).is_some();
    groups.filter(|group| group.len() > 1).flatten().copied().filter(is_merged).collect()
}

/// The merges whose turn a tie decides, each with the priority of that tie.
pub(super) struct Rivals(Vec<(u32, Merge)>);

impl Rivals {
    /// A token waits for its parts. So one that is built on a tied token and outscores it takes part in that tie too.
    pub(super) fn new(vocab: &Vocab, index: &Index, tied: &[Id], merges: &[Merge]) -> Self {
        let priority_of = |id| priority(vocab.score(id));
        let (mut tracer, mut rivals) = (Tracer::new(vocab, index, None), Vec::new());
        let (mut is_rival, mut pending) = (vec![false; vocab.len()], tied.to_vec());
        let mut is_tied = vec![false; vocab.len()];
        tied.iter().for_each(|&id| is_tied[id as usize] = true);
        let mut is_seen = is_tied.clone();
        while !pending.is_empty() {
            for result in pending.drain(..) {
                let trace = tracer.trace(result);
                let Some((left, right)) = trace.halves.filter(|_| trace.reached) else { continue };
                let tied_parts = trace.parts.iter().filter(|&&part| is_tied[part as usize]);
                let mut ties: Vec<u32> = tied_parts.map(|&part| priority_of(part)).collect();
                ties.retain(|&tie| tie >= priority_of(result));
                ties.sort_unstable();
                ties.dedup();
                is_rival[result as usize] = !ties.is_empty();
                rivals.extend(ties.into_iter().map(|tie| (tie, Merge { left, right, result })));
            }
            let built_on_rivals = merges.iter().filter(|it| is_rival[it.left as usize] || is_rival[it.right as usize]);
            let results = built_on_rivals.map(|merge| merge.result);
            pending.extend(results.filter(|&id| !std::mem::replace(&mut is_seen[id as usize], true)));
        }
        Self(rivals)
    }

    /// The merges, grouped by their tie and their left half.
    fn by_left_half(&self) -> HashMap<(u32, Id), Vec<Merge>> {
        let mut found: HashMap<_, Vec<Merge>> = HashMap::default();
        self.0.iter().for_each(|&(tie, merge)| found.entry((tie, merge.left)).or_default().push(merge));
        found
    }

    /// A text that merging in `order` takes through other tokens than sentencepiece does, if there is one.
    /// Even if both end alike, a neighbour can join one of those tokens first.
    pub(super) fn misread_text(&self, vocab: &Vocab, index: &Index, order: &[Id]) -> Option<String> {
        let mut places = vec![u32::MAX - 1; vocab.len()];
        order.iter().zip(0..).for_each(|(&id, place)| places[id as usize] = place);
        let (mut by_score, mut by_list) = (Tracer::new(vocab, index, None), Tracer::in_order(vocab, index, &places));
        let mut results = self.0.iter().map(|(_, merge)| merge.result);
        if let Some(id) = results.find(|&id| by_score.trace(id).halves != by_list.trace(id).halves) {
            return Some(vocab.str(id).to_owned());
        }
        let by_left_half = self.by_left_half();
        let texts = self.0.iter().flat_map(|(tie, first)| {
            let seconds = by_left_half.get(&(*tie, first.right)).into_iter().flatten();
            seconds.map(|second| [vocab.str(first.result), vocab.str(second.right)].concat())
        });
        let mut numbered = texts.enumerate();
        numbered.find(|(at, text)| *at == MOST_TRIED || by_score.course(text) != by_list.course(text)).map(|it| it.1)
    }

    /// Reorders each tie so that of two rivals the left one comes first, as far as they do not form a circle.
    pub(super) fn put_left_first(&self, vocab: &Vocab, order: &mut [Id]) {
        let halves: HashMap<Id, (Id, Id)> = self.0.iter().map(|(_, it)| (it.result, (it.left, it.right))).collect();
        let by_left_half = self.by_left_half();
        for tie in order.chunk_by_mut(|&a, &b| vocab.score(a).to_bits() == vocab.score(b).to_bits()) {
            if tie.len() > 1 {
                let rivals = |middle| by_left_half.get(&(priority(vocab.score(tie[0])), middle)).into_iter().flatten();
                let sorted = left_first(tie, &halves, |middle| rivals(middle).map(|merge| merge.result).collect());
                sorted.into_iter().for_each(|sorted| tie.copy_from_slice(&sorted));
            }
        }
    }
}

/// A topological sort, which otherwise keeps the order of `tie`. `None` if the rivals form a circle.
fn left_first(tie: &[Id], halves: &HashMap<Id, (Id, Id)>, starting_with: impl Fn(Id) -> Vec<Id>) -> Option<Vec<Id>> {
    let places: HashMap<Id, usize> = tie.iter().copied().zip(0..).collect();
    // For each token, how many merges that end with it are still to come. A merge of two equal halves waits for none.
    let mut ending_with: HashMap<Id, usize> = HashMap::default();
    let right_half = |id: &Id| halves.get(id).filter(|(left, right)| left != right).map(|&(_, right)| right);
    tie.iter().filter_map(right_half).for_each(|right| *ending_with.entry(right).or_default() += 1);
    let is_free = |id: &&Id| halves.get(id).is_none_or(|(left, _)| !ending_with.contains_key(left));
    let mut free: BinaryHeap<_> = tie.iter().filter(is_free).map(|id| Reverse(places[id])).collect();
    let mut sorted = Vec::with_capacity(tie.len());
    while let Some(Reverse(place)) = free.pop() {
        sorted.push(tie[place]);
        let Some(right) = right_half(&tie[place]) else { continue };
        let left_to_come = ending_with.get_mut(&right)?;
        *left_to_come -= 1;
        if *left_to_come == 0 {
            free.extend(starting_with(right).iter().filter_map(|id| Some(Reverse(*places.get(id)?))));
        }
    }
    (sorted.len() == tie.len()).then_some(sorted)
}
