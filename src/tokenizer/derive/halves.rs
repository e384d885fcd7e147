//! Every way to cut a token into two tokens.
//!
//! Looking each half up would miss the cache millions of times. But in sorted order a token follows the
//! tokens that it starts with, so one pass links each to the longest of them. Read backwards, the same
//! goes for the tokens that it ends with. Both halves of a cut then lie on those two chains of links.

use std::hint::black_box;

use crate::parallel;
use crate::tokenizer::{Id, Merge, TokenText, Vocab};

/// How many bytes of a text fit a sort key, above its link.
const KEY_BYTES: usize = 12;

/// How many bits of a link hold the id. The others hold a length.
const ID_BITS: u32 = 23;
const _: () = assert!(crate::limits::TOKENS.max < 1 << ID_BITS);

/// A token's length above its id. A length of 0 ends a chain.
#[derive(Clone, Copy, Default)]
struct Link(u32);

impl Link {
    fn len(self) -> usize {
        (self.0 >> ID_BITS) as usize
    }

    fn id(self) -> Id {
        self.0 & ((1 << ID_BITS) - 1)
    }
}

/// By id, the longest other token that a token starts with, and the longest that it ends with.
pub(super) struct Halves {
    starts: Vec<Link>,
    ends: Vec<Link>,
    /// The bytes of the longest token that counts.
    pub(super) longest: usize,
}

impl Halves {
    /// Only `tokens` count, as wholes and as halves. Their texts are distinct.
    pub(super) fn new(vocab: &Vocab, tokens: impl Iterator<Item = Id> + Clone + Sync, longest: usize) -> Self {
        let short = || tokens.clone().filter(|&id| vocab.text_len(id) <= longest);
        let (starts, ends) =
            parallel::both(vocab.len(), || link::<false>(vocab, short()), || link::<true>(vocab, short()));
        Self { starts, ends, longest }
    }

    /// Appends a merge for each cut of each of `tokens`, longer left halves first.
    pub(super) fn push_merges(&self, vocab: &Vocab, tokens: &[Id], list: &mut Vec<Merge>) {
        // The first links lead all over. Following them together lets their cache misses overlap.
        for links in [&self.starts, &self.ends] {
            let next = |link: Link| links[link.id() as usize];
            black_box(tokens.iter().fold(0, |all, &id| all ^ next(next(links[id as usize])).0));
        }
        // For each length, the last token that was seen to have a right half of it, and that half.
        let mut rights = vec![(Id::MAX, 0); self.longest + 1];
        for &result in tokens {
            for right in chain(&self.ends, result) {
                rights[right.len()] = (result, right.id());
            }
            for left in chain(&self.starts, result) {
                let (whole, right) = rights[vocab.text_len(result) - left.len()];
                list.push(Merge { left: left.id(), right, result });
                // Pushing each merge and removing the wrong ones avoids a branch that the processor could not predict.
                list.truncate(list.len() - usize::from(whole != result));
            }
        }
    }
}

fn chain(links: &[Link], id: Id) -> impl Iterator<Item = Link> {
    let onward = std::iter::successors(Some(links[id as usize]), |link| Some(links[link.id() as usize]));
    onward.take_while(|link| link.len() > 0)
}

/// For each of `tokens`, the longest other that it starts with when both are read in the given direction.
fn link<const BACKWARDS: bool>(vocab: &Vocab, tokens: impl Iterator<Item = Id>) -> Vec<Link> {
    let text = |key: u128| vocab.text(Link(key as u32).id());
    let mut keys = Vec::with_capacity(vocab.len());
    keys.extend(tokens.map(|id| {
        let link = (vocab.text_len(id) as u32) << ID_BITS | id;
        sort_key::<BACKWARDS>(vocab.token_text(id)) | u128::from(link)
    }));
    keys.sort_unstable();
    for tied in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|tied| tied.len() > 1) {
        tied.sort_unstable_by(|&a, &b| match BACKWARDS {
            false => text(a).cmp(text(b)),
            true => text(a).iter().rev().cmp(text(b).iter().rev()),
        });
    }
    let begins = |part: u128, whole: u128| {
        let len = Link(part as u32).len();
        (part ^ whole).leading_zeros() as usize >= 8 * len.min(KEY_BYTES)
            && (len <= KEY_BYTES
                || if BACKWARDS { text(whole).ends_with(text(part)) } else { text(whole).starts_with(text(part)) })
    };
    // `open` is a stack: the last token, on top of the tokens that it starts with.
    let (mut links, mut open) = (vec![Link::default(); vocab.len()], Vec::new());
    for key in keys {
        while open.pop_if(|part| !begins(*part, key)).is_some() {}
        links[Link(key as u32).id() as usize] = open.last().map_or(Link::default(), |&part| Link(part as u32));
        open.push(key);
    }
    links
}

/// The first bytes of a text in the given direction, as the high bytes of a number.
#[inline(always)]
fn sort_key<const BACKWARDS: bool>(text: TokenText) -> u128 {
    let len = text.len().min(KEY_BYTES);
    if BACKWARDS {
        text.slice(text.len() - len..text.len()).packed().unwrap_or(0).unbounded_shl(128 - 8 * len as u32)
    } else {
        text.slice(0..len).packed().unwrap_or(0).swap_bytes()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tokenizer::{Index, Kind};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        /// The tokens are stretches of one text, so that long ones share their starts and ends.
        #[test]
        fn the_cuts_are_those_that_lookups_find(
            text in proptest::collection::vec(prop_oneof![6 => Just(0u8), 1 => Just(1), 1 => Just(0xff)], 60),
            stretches in proptest::collection::vec((0..30usize, 1..30usize), 1..400),
        ) {
            let (mut vocab, mut index) = (Vocab::default(), Index::default());
            for (start, len) in stretches {
                if index.get(&vocab, &text[start..start + len]).is_none() {
                    let id = vocab.push(&text[start..start + len], 0.0, Kind::Normal);
                    index.insert(&vocab, id);
                }
            }
            let (tokens, mut found, mut expected) = (Vec::from_iter(vocab.ids()), Vec::new(), Vec::new());
            Halves::new(&vocab, vocab.ids(), 128).push_merges(&vocab, &tokens, &mut found);
            for result in tokens {
                for (left, right) in (1..vocab.text_len(result)).rev().map(|cut| vocab.text(result).split_at(cut)) {
                    let halves = index.get(&vocab, left).zip(index.get(&vocab, right));
                    expected.extend(halves.map(|(left, right)| Merge { left, right, result }));
                }
            }
            prop_assert_eq!(found, expected);
        }
    }
}
