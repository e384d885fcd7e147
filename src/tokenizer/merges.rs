//! The merge list of a BPE tokenizer.

use foldhash::HashMap;

use super::vocab::{Id, Index, TokenText, Vocab};
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::text::{counted, quoted};

/// Two neighbouring tokens and the token that they become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Merge {
    pub(crate) left: Id,
    pub(crate) right: Id,
    pub(crate) result: Id,
}

impl Merge {
    /// The rank and the result of each pair in `list`. Of two identical merges the later counts, as in tokenizers.
    pub(crate) fn by_pair(list: &[Self]) -> HashMap<(Id, Id), (u32, Id)> {
        list.iter().zip(0..).map(|(merge, rank)| ((merge.left, merge.right), (rank, merge.result))).collect()
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Merges {
    /// In rank order.
    pub(crate) list: Vec<Merge>,
    /// A word that is itself a token is emitted whole.
    pub(crate) ignore_merges: bool,
    /// What marks a token that continues a word, such as `##`.
    pub(crate) prefix: String,
    /// What marks a token that ends a word, such as CLIP's `</w>`.
    pub(crate) suffix: String,
    /// The share of merges that training skips at random, if it is above 0.
    pub(crate) dropout: Option<f64>,
}

impl Merges {
    pub(crate) fn has_affixes(&self) -> bool {
        !self.prefix.is_empty() || !self.suffix.is_empty()
    }

    /// Appends the merge of two texts, unless one of them or their concatenation is no token.
    pub(crate) fn push(&mut self, vocab: &Vocab, index: &Index, left: TokenText, right: TokenText) -> Option<()> {
        self.push_tokens(vocab, index, [(index.get(vocab, left)?, left), (index.get(vocab, right)?, right)])
    }

    /// Like [`push`](Self::push), for halves whose ids have been found.
    #[inline(always)]
    pub(crate) fn push_tokens(&mut self, vocab: &Vocab, index: &Index, halves: [(Id, TokenText); 2]) -> Option<()> {
        let [(left, head), (right, mut tail)] = halves;
        if !self.prefix.is_empty() {
            tail = tail.bytes().strip_prefix(self.prefix.as_bytes())?.into();
        }
        let result = match self.likely_results(vocab) {
            [next, _] if vocab.token_text(next).joins(head, tail) => next,
            [_, last] if vocab.token_text(last).joins(head, tail) => last,
            _ => index.get(vocab, &[head.bytes(), tail.bytes()].concat())?,
        };
        self.list.push(Merge { left, right, result });
        Some(())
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
        Finding::warning(Code::MergesDropped, message).with_evidence(Evidence::Proven)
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
