//! Finding the pieces that a text starts with.
//!
//! This is a double-array trie: the child for a byte lies at its parent's `base` XOR that byte, so a
//! step is one read. With a hash table of edges, T5's encoding took about 40% longer.

use crate::tokenizer::{Id, Vocab};

const NONE: u32 = u32::MAX;
/// A node's children all lie in one block of this many places.
const BLOCK: usize = 256;
/// Free places are looked for this far back from the end.
const SEARCHED: usize = 2 * BLOCK;

/// It holds ids only, so each call takes the vocabulary that it was built from.
pub(super) struct Trie {
    /// The root is the first.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    /// `NONE` in a free place.
    parent: u32,
    /// `NONE` where `piece` goes on without further nodes.
    base: u32,
    /// The piece that ends here, or `NONE`.
    piece: Id,
}

const FREE: Node = Node { parent: NONE, base: 0, piece: NONE };

impl Trie {
    /// The pieces `ids` have distinct texts, none of them empty.
    pub(super) fn new(vocab: &Vocab, ids: impl Iterator<Item = Id>) -> Self {
        let mut trie = Self { nodes: vec![FREE; BLOCK] };
        // The root's place is taken, but it is no node's child.
        trie.nodes[0].parent = NONE - 1;
        // Each piece, with its byte at the depth that it has reached.
        let mut pieces: Vec<(Option<u8>, Id)> = ids.map(|id| (None, id)).collect();
        let (mut pending, mut first_free, mut bytes) = (vec![(0, 0, &mut pieces[..])], 0, Vec::new());
        while let Some((at, depth, mut pieces)) = pending.pop() {
            // Where only one piece goes on, its other bytes get no nodes and are compared at once.
            // That nearly halves the trie.
            if let [(_, id)] = *pieces
                && depth > 0
                && vocab.text_len(id) > depth
            {
                (trie.nodes[at].base, trie.nodes[at].piece) = (NONE, id);
                continue;
            }
            pieces.iter_mut().for_each(|(byte, id)| *byte = vocab.text(*id).get(depth).copied());
            pieces.sort_unstable_by_key(|&(byte, _)| byte);
            if let [(None, id), longer @ ..] = pieces {
                (trie.nodes[at].piece, pieces) = (*id, longer);
            }
            bytes.clear();
            bytes.extend(pieces.chunk_by(|a, b| a.0 == b.0).filter_map(|group| group[0].0.map(usize::from)));
            let base = trie.find_base(&bytes, &mut first_free);
            trie.nodes[at].base = base as u32;
            for (group, byte) in pieces.chunk_by_mut(|a, b| a.0 == b.0).zip(&bytes) {
                trie.nodes[base ^ byte].parent = at as u32;
                pending.push((base ^ byte, depth + 1, group));
            }
        }
        trie
    }

    /// A base at which each of `bytes` leads to a free place, if need be in a new block.
    fn find_base(&mut self, bytes: &[usize], first_free: &mut usize) -> usize {
        let (Some(first), end) = (bytes.first(), self.nodes.len()) else { return 0 };
        let is_free = |at: usize| self.nodes[at].parent == NONE;
        *first_free = (end.saturating_sub(SEARCHED).max(*first_free)..end).find(|&at| is_free(at)).unwrap_or(end);
        let base = (*first_free..end).map(|at| at ^ first).find(|base| bytes.iter().all(|byte| is_free(base ^ byte)));
        base.unwrap_or_else(|| {
            self.nodes.resize(end + BLOCK, FREE);
            end
        })
    }

    /// Hands `found` the length and the id of each piece that `text` starts with, from the shortest on.
    #[inline(always)]
    pub(super) fn each_prefix(&self, vocab: &Vocab, text: &[u8], mut found: impl FnMut(usize, Id)) {
        let (mut at, mut base) = (0, self.nodes[0].base);
        for (len, &byte) in (1..).zip(text) {
            let node = self.nodes[(base ^ u32::from(byte)) as usize];
            if node.parent != at {
                return;
            }
            if node.base == NONE {
                let piece = vocab.text(node.piece);
                if text.starts_with(piece) {
                    found(piece.len(), node.piece);
                }
                return;
            }
            if node.piece != NONE {
                found(len, node.piece);
            }
            (at, base) = (base ^ u32::from(byte), node.base);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tokenizer::Kind;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_prefix_is_found_in_order(
            text in proptest::collection::vec(any::<u8>(), 0..50),
            // Each piece is a start of the text, and then some other bytes.
            pieces in proptest::collection::vec((0..50usize, proptest::collection::vec(any::<u8>(), 0..4)), 0..300),
            most in prop_oneof![Just(3), Just(300)],
        ) {
            let mut vocab = Vocab::default();
            let pieces = pieces.iter().take(most).map(|(len, rest)| [&text[..text.len().min(*len)], rest].concat());
            for piece in pieces.filter(|piece| !piece.is_empty()).collect::<std::collections::BTreeSet<_>>() {
                vocab.push(&piece, 0.0, Kind::Normal);
            }
            let trie = Trie::new(&vocab, vocab.ids());
            for text in vocab.ids().take(20).map(|id| vocab.text(id)).chain([&text[..]]) {
                let starting = vocab.ids().filter(|&id| text.starts_with(vocab.text(id)));
                let mut found = Vec::new();
                trie.each_prefix(&vocab, text, |len, id| found.push((len, id)));
                prop_assert_eq!(found, starting.map(|id| (vocab.text_len(id), id)).collect::<Vec<_>>());
            }
        }
    }
}
