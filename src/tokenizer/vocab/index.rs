//! Finding a token by its text.
//!
//! Building this table is the largest cost of a conversion. A slot is one `u32` that holds an id
//! and a few bits of the hash, so an insertion touches one cache line; a general hash table took
//! three times as long.
//!
//! A large table does not fit the processor's cache. One read that misses it takes over 100 ns, but
//! many can be under way at once. So work on many texts goes in batches, and each pass over a batch
//! asks for the memory that the next pass reads.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;

use super::prefetch::prefetch;
use super::{Id, Kind, TokenText, Vocab, unused_name};
use crate::limits;

/// The low bits of a slot hold an id plus one; zero is a free slot.
const ID_BITS: u32 = limits::TOKENS.max.ilog2() + 2;
const ID_MASK: u32 = (1 << ID_BITS) - 1;

/// How many texts have their cache misses together.
const BATCH: usize = 256;
/// While the table is filled, so many texts are hashed at a time, and each slot is asked for `AHEAD` turns early.
const HASHED: usize = 1024;
const AHEAD: usize = 16;

/// Text to id. It holds ids only, so each call takes the vocabulary that it was built from.
///
/// A renamed token's old slot stays behind. It is harmless, because a lookup compares the text.
#[derive(Clone)]
pub(crate) struct Index {
    slots: Vec<u32>,
    used: usize,
    /// Random, so that no file can be made to collide.
    hasher: RandomState,
    seeds: [u64; 2],
}

impl Default for Index {
    fn default() -> Self {
        Self::with_room(0)
    }
}

impl Index {
    /// Of tokens with equal text, the first is found.
    pub(crate) fn new(vocab: &Vocab) -> Self {
        Self::with_duplicates(vocab).0
    }

    fn with_room(tokens: usize) -> Self {
        let hasher = RandomState::default();
        Self { slots: vec![0; tokens * 2 + 16], used: 0, seeds: [hasher.hash_one(1), hasher.hash_one(2)], hasher }
    }

    /// Also returns the tokens whose text an earlier one has.
    pub(crate) fn with_duplicates(vocab: &Vocab) -> (Self, Vec<Id>) {
        let (mut index, mut duplicates, mut hashes) = (Self::with_room(vocab.len()), Vec::new(), [0; HASHED]);
        // Memory that is read before it is written is faulted in twice.
        index.slots.iter_mut().step_by(1024).for_each(|slot| *black_box(slot) = 0);
        for first in vocab.ids().step_by(HASHED) {
            let ids = first..vocab.len() as Id;
            hashes.iter_mut().zip(ids.clone()).for_each(|(hash, id)| *hash = index.hash(vocab.token_text(id)));
            let slots = &mut index.slots[..];
            for (&hash, id) in hashes.iter().zip(ids) {
                prefetch(&slots[home(hashes[(id as usize + AHEAD) % HASHED], slots.len())]);
                let is_same = |other| vocab.token_text(other).equals(vocab.token_text(id));
                match free_nearby(slots, hash).or_else(|| probe(slots, hash, is_same).err()) {
                    Some(free) => slots[free] = slot(hash, id),
                    None => duplicates.push(id),
                }
            }
        }
        index.used = vocab.len() - duplicates.len();
        (index, duplicates)
    }

    #[inline(always)]
    fn hash(&self, text: TokenText) -> u32 {
        match text.packed() {
            Some(packed) => self.hash_packed(packed, text.len()),
            None => self.hasher.hash_one(text.bytes()) as u32,
        }
    }

    #[inline(always)]
    fn hash_packed(&self, packed: u128, len: usize) -> u32 {
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        // Linear probing needs a second round to spread texts that count up.
        fold(
            fold(packed as u64 ^ self.seeds[0], (packed >> 64) as u64 ^ self.seeds[1]) ^ len as u64,
            0x9e37_79b9_7f4a_7c15,
        ) as u32
    }

    #[inline(always)]
    pub(crate) fn get<'a>(&self, vocab: &Vocab, text: impl Into<TokenText<'a>>) -> Option<Id> {
        let text: TokenText = text.into();
        match text.packed() {
            Some(packed) => self.get_packed(vocab, packed, text.len()),
            None => probe(&self.slots, self.hash(text), |id| vocab.text(id) == text.bytes())
                .ok()
                .map(|at| id_in(self.slots[at])),
        }
    }

    /// What [`get`](Self::get) gives for each text, several times faster.
    pub(crate) fn get_all(&self, vocab: &Vocab, texts: &[TokenText]) -> Vec<Option<Id>> {
        let mut found = Vec::with_capacity(texts.len());
        let (mut hashes, mut likely) = ([0; BATCH], [TokenText::from(""); BATCH]);
        for texts in texts.chunks(BATCH) {
            for (hash, &text) in hashes.iter_mut().zip(texts) {
                *hash = self.hash(text);
                prefetch(&self.slots[home(*hash, self.slots.len())]);
            }
            let first = found.len();
            found.extend(hashes[..texts.len()].iter().map(|&hash| {
                // The bits of the hash in a slot nearly always single out the right token.
                let id = id_in(self.slots[probe(&self.slots, hash, |_| true).ok()?]);
                prefetch(&vocab.spans[id as usize]);
                Some(id)
            }));
            for (text, id) in likely.iter_mut().zip(&found[first..]) {
                *text = id.map_or("".into(), |id| vocab.token_text(id));
                text.prefetch();
            }
            for ((id, &text), likely) in found[first..].iter_mut().zip(texts).zip(&likely) {
                if id.is_some() && !likely.equals(text) {
                    *id = self.get(vocab, text);
                }
            }
        }
        found
    }

    /// Like [`get`](Self::get), for a short text that is packed already.
    #[inline(always)]
    fn get_packed(&self, vocab: &Vocab, packed: u128, len: usize) -> Option<Id> {
        let at = probe(
            &self.slots,
            self.hash_packed(packed, len),
            #[inline(always)]
            |id| vocab.token_text(id).is(packed, len),
        )
        .ok()?;
        Some(id_in(self.slots[at]))
    }

    /// Makes `id` the token that is found for its text.
    pub(crate) fn insert(&mut self, vocab: &Vocab, id: Id) {
        if self.used * 4 >= self.slots.len() * 3 {
            let old = std::mem::replace(self, Self::with_room(self.used + 1));
            let held = old.slots.iter().filter(|&&held| held != 0).map(|&held| id_in(held));
            held.filter(|&id| old.get(vocab, vocab.token_text(id)) == Some(id)).for_each(|id| self.insert(vocab, id));
        }
        let (text, hash) = (vocab.token_text(id), self.hash(vocab.token_text(id)));
        let found = probe(&self.slots, hash, |other| vocab.token_text(other).equals(text));
        self.used += usize::from(found.is_err());
        self.slots[found.unwrap_or_else(|free| free)] = slot(hash, id);
    }

    /// Gives a token a new text, unless that is taken.
    pub(crate) fn rename(&mut self, vocab: &mut Vocab, id: Id, text: &[u8]) -> bool {
        let is_free = self.get(vocab, text).is_none();
        if is_free {
            vocab.set_text(id, text);
            self.insert(vocab, id);
        }
        is_free
    }

    /// Keeps a token's slot under a unique name that no text produces.
    pub(crate) fn retire(&mut self, vocab: &mut Vocab, id: Id) {
        let mut name = unused_name(id);
        while !self.rename(vocab, id, name.as_bytes()) {
            name.push('>');
        }
        vocab.set_kind(id, Kind::Unused);
    }
}

/// The free slot that [`probe`] would find, if a look at four slots settles it, as it nearly always does.
/// That needs no branch for each slot, which could not be predicted, and saves 4 to 8% of the table's time.
#[inline(always)]
fn free_nearby(slots: &[u32], hash: u32) -> Option<usize> {
    let home = home(hash, slots.len());
    let (mut free, mut may_be_held) = (0u32, false);
    for (at, &held) in slots[home..].first_chunk::<4>()?.iter().enumerate() {
        free |= u32::from(held == 0) << at;
        may_be_held |= fits(held, hash);
    }
    ((free != 0) & !may_be_held).then(|| home + free.trailing_zeros() as usize)
}

/// The slot whose token `matches`, or else the first free one.
#[inline(always)]
fn probe(slots: &[u32], hash: u32, matches: impl Fn(Id) -> bool) -> Result<usize, usize> {
    let mut at = home(hash, slots.len());
    loop {
        match slots[at] {
            0 => return Err(at),
            held if fits(held, hash) && matches(id_in(held)) => return Ok(at),
            _ => at = if at + 1 == slots.len() { 0 } else { at + 1 },
        }
    }
}

/// Where the search for a text starts, in a table of `size` slots.
/// A hash's high bits decide, and a slot keeps its low ones.
#[inline(always)]
fn home(hash: u32, size: usize) -> usize {
    ((u64::from(hash) * size as u64) >> 32) as usize
}

#[inline(always)]
fn slot(hash: u32, id: Id) -> u32 {
    hash << ID_BITS | (id + 1)
}

/// Whether a slot may hold a text with this hash.
#[inline(always)]
fn fits(slot: u32, hash: u32) -> bool {
    slot & !ID_MASK == hash << ID_BITS
}

#[inline(always)]
fn id_in(slot: u32) -> Id {
    (slot & ID_MASK) - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_found_through_growth_and_renaming() {
        let (mut vocab, mut index) = (Vocab::default(), Index::default());
        let text = |n: Id| "x".repeat(n as usize % 40) + &n.to_string();
        for n in 0..5000 {
            let id = vocab.push(text(n).as_bytes(), 0.0, Kind::Normal);
            index.insert(&vocab, id);
            if n % 3 == 0 {
                index.retire(&mut vocab, id);
            }
        }
        for n in 0..5000 {
            assert_eq!(index.get(&vocab, &text(n)), (n % 3 != 0).then_some(n));
            assert_eq!(index.get(&vocab, vocab.token_text(n)), Some(n));
        }
        let texts: Vec<String> = (0..20_000).map(text).collect();
        let one_by_one: Vec<_> = texts.iter().map(|text| index.get(&vocab, text)).collect();
        assert_eq!(index.get_all(&vocab, &texts.iter().map(TokenText::from).collect::<Vec<_>>()), one_by_one);
        vocab.push(text(7).as_bytes(), 0.0, Kind::Normal);
        assert_eq!(Index::with_duplicates(&vocab).1, [5000]);
    }

    #[test]
    fn the_first_of_equal_tokens_is_found() {
        let (mut vocab, distinct) = (Vocab::default(), 3000);
        for n in 0..distinct + 1000 {
            vocab.push((n % distinct).to_string().as_bytes(), 0.0, Kind::Normal);
        }
        // Each table has its own hash, and in some a search runs over the table's end.
        for _ in 0..100 {
            let (index, duplicates) = Index::with_duplicates(&vocab);
            assert!(duplicates.into_iter().eq(distinct..distinct + 1000));
            assert!(vocab.ids().all(|id| index.get(&vocab, vocab.token_text(id)) == Some(id % distinct)));
        }
    }
}
