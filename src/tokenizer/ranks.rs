//! Byte-level BPE as tiktoken runs it: a token's id is also its place in the order of merging.
//!
//! tiktoken has no list of merges. It joins the neighbours whose concatenation has the lowest id,
//! and emits a word that is itself a token whole.

use std::mem::replace;

use super::bpe::Tracer;
use super::derive::score_by_id;
use super::{Id, Index, Kind, Merge, Merges, Pipeline, Vocab, byte_alphabet};

/// For each id, whether a rank file lists it. The others are special or unused, or no text produces them.
pub(crate) fn listed(pipeline: &Pipeline, merges: &Merges) -> Vec<bool> {
    let vocab = &pipeline.vocab;
    let mut listed: Vec<bool> = vocab.ids().map(|id| vocab.kind(id) == Kind::Normal).collect();
    for added in &pipeline.added {
        listed[added.id as usize] = false;
    }
    // An added token can also be a byte, or a step on the way to another token.
    for merge in &merges.list {
        listed[merge.result as usize] = true;
    }
    for (id, is_listed) in vocab.ids().zip(&mut listed) {
        let length = byte_alphabet::count_bytes(vocab.text(id));
        *is_listed = length.is_some_and(|length| length == 1 || *is_listed && length > 0);
    }
    listed
}

/// Where merging by id and merging by the list part ways.
pub(crate) enum Disagreement {
    /// The list makes the second token after the first, although its id is lower.
    Order(Id, Id),
    /// Merging by id makes this token from two halves that the list does not join.
    Unlisted(Id),
}

/// Proves that merging by id gives the ids that `merges` gives, on every word that is not itself a token.
/// Returns the tokens that merging never reaches, which tiktoken emits for a word that is just that token.
///
/// Two neighbours can only be joined in the way that their concatenation is joined when it stands
/// alone. So it is enough that the list has that one merge for each token, in the order of the ids.
pub(crate) fn check_order(vocab: &Vocab, merges: &[Merge], listed: &[bool]) -> Result<Vec<Id>, Disagreement> {
    if let Some([earlier, later]) = merges.array_windows().find(|[earlier, later]| later.result < earlier.result) {
        return Err(Disagreement::Order(earlier.result, later.result));
    }
    let mut vocab = vocab.clone();
    score_by_id(&mut vocab);
    for (id, &is_listed) in vocab.ids().zip(listed) {
        vocab.set_kind(id, if is_listed { Kind::Normal } else { Kind::Control });
    }
    let index = Index::new(&vocab);
    let (mut tracer, mut shortcut) = (Tracer::new(&vocab, &index, None), Shortcut::new(&vocab, &index));
    let (mut rest, mut unreached) = (merges, Vec::new());
    for id in vocab.ids() {
        let own;
        (own, rest) = rest.split_at(rest.iter().take_while(|merge| merge.result == id).count());
        if !listed[id as usize] {
            continue;
        }
        if let Some(merge) = own.iter().find(|merge| shortcut.proves(merge)) {
            debug_assert_eq!(tracer.trace(id).halves, Some((merge.left, merge.right)));
            continue;
        }
        let trace = tracer.trace(id);
        if !trace.reached {
            unreached.push(id);
        } else if let Some((left, right)) = trace.halves {
            own.contains(&Merge { left, right, result: id }).then_some(()).ok_or(Disagreement::Unlisted(id))?;
        } else {
            shortcut.made_of[id as usize] = MadeOf::Byte;
        }
    }
    Ok(unreached)
}

/// How merging by id makes a token, if all its parts have lower ids than itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MadeOf {
    Unknown,
    Byte,
    Halves(Id, Id),
}

/// Tells which merge makes a token without running BPE, which takes four times as long.
/// It is asked in the order of the ids, and has an answer for nearly every trained token.
struct Shortcut<'a> {
    vocab: &'a Vocab,
    index: &'a Index,
    made_of: Vec<MadeOf>,
}

impl<'a> Shortcut<'a> {
    fn new(vocab: &'a Vocab, index: &'a Index) -> Self {
        Self { vocab, index, made_of: vec![MadeOf::Unknown; vocab.len()] }
    }

    /// Whether both halves are sure to form side by side. They do unless, at some moment, the two
    /// tokens that meet at the cut join first. So the merges at the cut are undone, the last one first.
    fn proves(&mut self, merge: &Merge) -> bool {
        let (vocab, text) = (self.vocab, self.vocab.token_text(merge.result));
        let (mut left, mut right, cut) = (merge.left, merge.right, vocab.token_text(merge.left).len());
        loop {
            // The leftmost of two equal merges comes first.
            let wins_below = match (self.made_of[left as usize], self.made_of[right as usize]) {
                (MadeOf::Unknown, _) | (_, MadeOf::Unknown) => return false,
                (MadeOf::Byte, MadeOf::Byte) => break,
                (MadeOf::Halves(_, second), MadeOf::Byte) => replace(&mut left, second),
                (MadeOf::Halves(_, second), _) if left > right => replace(&mut left, second),
                (_, MadeOf::Halves(first, _)) => replace(&mut right, first) + 1,
            };
            let across = text.slice(cut - vocab.token_text(left).len()..cut + vocab.token_text(right).len());
            if self.index.get(vocab, across).is_some_and(|id| id < wins_below) {
                return false;
            }
        }
        self.made_of[merge.result as usize] = MadeOf::Halves(merge.left, merge.right);
        true
    }
}
