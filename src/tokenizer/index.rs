//! Finding a token by its text.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::vocab::{Id, Kind, Vocab};

/// Text to id. It holds ids only, so each call takes the vocabulary that it was built from.
#[derive(Clone, Default)]
pub(crate) struct Index {
    table: HashTable<Id>,
    hasher: RandomState,
}

impl Index {
    /// Of tokens with equal text, the first is found.
    pub(crate) fn new(vocab: &Vocab) -> Self {
        Self::with_duplicates(vocab).0
    }

    /// Also returns the tokens whose text an earlier one has.
    pub(crate) fn with_duplicates(vocab: &Vocab) -> (Self, Vec<Id>) {
        let mut index = Self { table: HashTable::with_capacity(vocab.len()), hasher: RandomState::default() };
        let duplicates = vocab.ids().filter(|&id| !index.insert(vocab, id)).collect();
        (index, duplicates)
    }

    /// Adds a token, unless its text is taken.
    #[inline]
    pub(crate) fn insert(&mut self, vocab: &Vocab, id: Id) -> bool {
        let text = vocab.text(id);
        let hash_of = |&other: &Id| hash(&self.hasher, vocab.text(other));
        match self.table.entry(hash(&self.hasher, text), |&other| vocab.text(other) == text, hash_of) {
            Entry::Occupied(_) => false,
            Entry::Vacant(slot) => {
                slot.insert(id);
                true
            }
        }
    }

    #[inline]
    pub(crate) fn get(&self, vocab: &Vocab, text: &[u8]) -> Option<Id> {
        self.table.find(hash(&self.hasher, text), |&id| vocab.text(id) == text).copied()
    }

    /// Makes `id` the token that is found for its text.
    pub(crate) fn replace(&mut self, vocab: &Vocab, id: Id) {
        let text = vocab.text(id);
        if let Some(found) = self.table.find_mut(hash(&self.hasher, text), |&other| vocab.text(other) == text) {
            *found = id;
        }
    }

    /// Gives a token a new text, unless that is taken.
    pub(crate) fn rename(&mut self, vocab: &mut Vocab, id: Id, text: &[u8]) -> bool {
        if self.get(vocab, text).is_some() {
            return false;
        }
        if let Ok(entry) = self.table.find_entry(hash(&self.hasher, vocab.text(id)), |&other| other == id) {
            entry.remove();
        }
        vocab.set_text(id, text);
        self.insert(vocab, id)
    }

    /// Keeps a token's slot under a unique name that no text produces.
    ///
    /// The name holds a space, and every pipeline escapes, maps or splits at spaces before it
    /// looks a token up.
    pub(crate) fn retire(&mut self, vocab: &mut Vocab, id: Id) {
        let mut name = format!("<unused {id}>");
        while !self.rename(vocab, id, name.as_bytes()) {
            name.push('>');
        }
        vocab.set_kind(id, Kind::Unused);
    }
}

#[inline]
fn hash(state: &RandomState, text: &[u8]) -> u64 {
    let mut hasher = state.build_hasher();
    hasher.write(text);
    hasher.finish()
}
