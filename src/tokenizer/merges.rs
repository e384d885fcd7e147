//! The merge list of a BPE tokenizer.

use super::index::Index;
use super::vocab::{Id, Vocab};
use super::word::{PACKED, Word};
use crate::finding::{Code, Finding};
use crate::text::{counted, quoted};

/// Two neighbouring tokens and the token that they become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Merge {
    pub(crate) left: Id,
    pub(crate) right: Id,
    pub(crate) result: Id,
}

#[derive(Clone, Default)]
pub(crate) struct Merges {
    /// In rank order.
    pub(crate) list: Vec<Merge>,
    /// A word that is itself a token is emitted whole.
    pub(crate) ignore_merges: bool,
    /// What marks a token that continues a word, such as `##`.
    pub(crate) prefix: String,
    /// What marks a token that ends a word, such as CLIP's `</w>`.
    pub(crate) suffix: String,
}

impl Merges {
    /// Appends the merge of two texts, unless one of them or their concatenation is no token.
    #[inline(always)]
    pub(crate) fn push(&mut self, vocab: &Vocab, index: &Index, left: Word, right: Word) -> Option<()> {
        let len = left.len() + right.len();
        let merge = match (left.packed(), right.packed()) {
            (Some(head), Some(tail)) if len <= PACKED && right.len() > 0 && self.prefix.is_empty() => {
                let joined = head | tail << (8 * left.len());
                let result = match self.likely_results(vocab) {
                    [next, _] if vocab.word(next).is(joined, len) => next,
                    _ => index.get_packed(vocab, joined, len)?,
                };
                Merge {
                    left: index.get_packed(vocab, head, left.len())?,
                    right: index.get_packed(vocab, tail, right.len())?,
                    result,
                }
            }
            _ => self.resolve_long(vocab, index, left, right)?,
        };
        self.list.push(merge);
        Some(())
    }

    #[inline(never)]
    fn resolve_long(&self, vocab: &Vocab, index: &Index, left: Word, right: Word) -> Option<Merge> {
        let (head, tail) = (left.bytes(), right.bytes().strip_prefix(self.prefix.as_bytes())?);
        let is_result = |&id: &Id| vocab.text(id).strip_prefix(head) == Some(tail);
        let result = self
            .likely_results(vocab)
            .into_iter()
            .find(is_result)
            .or_else(|| index.get(vocab, &[head, tail].concat()))?;
        Some(Merge { left: index.get(vocab, left)?, right: index.get(vocab, right)?, result })
    }

    /// A trained vocabulary is in merge order, so a result is nearly always the token after the
    /// last result, or that one again. Looking there first spares a lookup that misses the cache.
    #[inline(always)]
    fn likely_results(&self, vocab: &Vocab) -> [Id; 2] {
        let last = self.list.last().map_or(0, |merge| merge.result);
        [(last + 1).min(vocab.len() as Id - 1), last]
    }

    /// The finding for merges that [`push`](Self::push) refused.
    pub(crate) fn dropped(count: usize, first: &[u8]) -> Finding {
        let message = format!(
            "{} dropped, because a part or the result is no token (first: {})",
            counted(count, "merge"),
            quoted(first)
        );
        Finding::warning(Code::MergesDropped, message)
    }

    /// For each token, the rank of the first merge that yields it.
    pub(crate) fn first_ranks(&self, tokens: usize) -> Vec<Option<u32>> {
        let mut ranks = vec![None; tokens];
        for (rank, merge) in self.list.iter().enumerate().rev() {
            ranks[merge.result as usize] = Some(rank as u32);
        }
        ranks
    }
}
