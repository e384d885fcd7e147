//! The merge list of a BPE tokenizer.

use super::index::Index;
use super::vocab::{Id, Vocab};
use super::word::Word;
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
    #[inline]
    pub(crate) fn push(&mut self, vocab: &Vocab, index: &Index, left: Word, right: Word) -> Option<()> {
        let marked = self.prefix.len();
        let tail = (marked == 0 || right.bytes().starts_with(self.prefix.as_bytes()))
            .then(|| right.slice(marked..right.len()))?;
        // A trained vocabulary is in merge order, so the result is nearly always the last one or
        // the token after it. Looking there first spares the lookup that misses the cache.
        let is_result = |&id: &Id| {
            let Some(word) = ((id as usize) < vocab.len()).then(|| vocab.word(id)) else { return false };
            word.len() == left.len() + tail.len()
                && word.slice(0..left.len()).equals(left)
                && word.slice(left.len()..word.len()).equals(tail)
        };
        let last = self.list.last().map_or(0, |merge| merge.result);
        let result = [last + 1, last]
            .into_iter()
            .find(is_result)
            .or_else(|| index.get(vocab, &[left.bytes(), tail.bytes()].concat()))?;
        self.list.push(Merge { left: index.get(vocab, left)?, right: index.get(vocab, right)?, result });
        Some(())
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
