//! The ids of the words that a thread has encoded before. Most words of a text are repeats, and looking one up
//! takes a fraction of the time of encoding it.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::tokenizer::{Id, TokenText};

/// A longer word seldom comes twice.
pub(super) const LONGEST_WORD: usize = 256;

/// What the caches of all threads may take together, and the range for one of them.
const ALL_BYTES: usize = 48 << 20;
const LEAST_BYTES: usize = 1 << 20;
const MOST_BYTES: usize = 16 << 20;

/// What an entry takes beside its ids, with the free room of its table.
const ENTRY_BYTES: usize = 64;

/// A word's ids. A few lie beside the word itself, which spares a second read that misses the processor's cache.
#[derive(Clone, Copy)]
struct Entry {
    count: u32,
    /// If there are more, the first says where they start in `WordCache::ids`.
    few: [Id; 3],
}

/// Keys are whole words and not their hashes, so a word never gets the ids of another.
pub(super) struct WordCache {
    /// Words of up to 15 bytes, each as a number with its length in the last byte.
    short: HashMap<(u64, u64), Entry>,
    long: HashMap<Box<[u8]>, Entry>,
    ids: Vec<Id>,
    /// The ids of the word that was last found with a few, and of the one that was last encoded.
    few: [Id; 3],
    latest: Vec<Id>,
    used_bytes: usize,
    most_bytes: usize,
}

impl WordCache {
    pub(super) fn new() -> Self {
        // Outside a pool, asking rayon for its threads would start them.
        let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
        Self {
            short: HashMap::default(),
            long: HashMap::default(),
            ids: Vec::new(),
            few: [0; 3],
            latest: Vec::new(),
            used_bytes: 0,
            most_bytes: (ALL_BYTES / threads).clamp(LEAST_BYTES, MOST_BYTES),
        }
    }

    /// The ids of `word`. If they are not known, `encode` appends them to the list that it is given.
    #[inline(always)]
    pub(super) fn get(&mut self, word: TokenText, encode: impl FnOnce(&mut Vec<Id>)) -> &[Id] {
        let key = word.packed().filter(|_| word.len() < 16);
        let key = key.map(|packed| (packed as u64, (packed >> 64) as u64 | (word.len() as u64) << 56));
        let known = match key {
            Some(key) => self.short.get(&key),
            None => self.long.get(word.bytes()),
        };
        match known.copied() {
            Some(Entry { count: count @ ..=3, few }) => {
                self.few = few;
                &self.few[..count as usize]
            }
            Some(Entry { count, few: [start, ..] }) => &self.ids[start as usize..][..count as usize],
            None => self.insert(word.bytes(), key, encode),
        }
    }

    #[inline(never)]
    fn insert(&mut self, word: &[u8], key: Option<(u64, u64)>, encode: impl FnOnce(&mut Vec<Id>)) -> &[Id] {
        self.latest.clear();
        self.latest.shrink_to(LONGEST_WORD);
        encode(&mut self.latest);
        if word.len() > LONGEST_WORD {
            return &self.latest;
        }
        // A full cache starts again. The common words are soon back in it.
        if self.used_bytes > self.most_bytes {
            self.short.clear();
            self.long.clear();
            self.ids.clear();
            self.used_bytes = 0;
        }
        let mut entry = Entry { count: self.latest.len() as u32, few: [self.ids.len() as Id; 3] };
        match entry.few.get_mut(..self.latest.len()) {
            Some(few) => few.copy_from_slice(&self.latest),
            None => self.ids.extend(&self.latest),
        }
        match key {
            Some(key) => self.short.insert(key, entry),
            None => self.long.insert(word.into(), entry),
        };
        self.used_bytes += ENTRY_BYTES + word.len() + size_of_val(&self.latest[..]);
        &self.latest
    }
}

/// Appends a word's ids. Most words have one or two, and copying a slice is a call.
#[inline(always)]
pub(super) fn append(ids: &mut Vec<Id>, word: &[Id]) {
    for &id in word {
        ids.push(id);
    }
}

/// Keeps a value, such as a cache, for each thread that encodes at the same time.
///
/// No thread ever waits for another, so a process that was forked while one was at work goes on too.
pub(super) struct PerThread<T> {
    slots: Box<[Slot<T>]>,
}

/// Each has a cache line of its own, so that taking one does not slow its neighbours' threads.
#[repr(align(128))]
struct Slot<T>(Mutex<Option<Box<T>>>);

impl<T> Default for PerThread<T> {
    fn default() -> Self {
        Self { slots: (0..256).map(|_| Slot(Mutex::new(None))).collect() }
    }
}

impl<T> PerThread<T> {
    /// Runs `work` with a value that no other thread is using. `make` gives a new one.
    pub(super) fn with<R>(&self, make: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let own = rayon::current_thread_index().unwrap_or(0) % self.slots.len();
        match self.slots[own..].iter().find_map(|slot| slot.0.try_lock().ok()) {
            Some(mut slot) => work(slot.get_or_insert_with(|| Box::new(make()))),
            None => work(&mut make()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_keeps_its_own_ids_while_the_cache_fills_and_starts_again() {
        let mut cache = WordCache { most_bytes: 4_000, ..WordCache::new() };
        let ids_of = |word: &[u8]| word.iter().map(|&byte| Id::from(byte) + 1).collect::<Vec<_>>();
        let mut encoded = 0;
        // Words that differ only in their length, since zeros also pad a short key.
        let words = (1..300).flat_map(|len| [vec![0; len], [vec![7], vec![0; len]].concat()]);
        for word in words.flat_map(|word| [word.clone(), word]) {
            let ids = cache.get(word.as_slice().into(), |ids| {
                ids.extend(ids_of(&word));
                encoded += usize::from(word.len() <= LONGEST_WORD);
            });
            assert_eq!(ids, ids_of(&word));
            assert!(cache.used_bytes < 6_000);
        }
        assert_eq!(encoded, 2 * LONGEST_WORD - 1);
    }
}
