//! A cache of runtimes. A check asks for the same keys again and again, and loading a large vocabulary takes tens of
//! milliseconds.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foldhash::quality::RandomState;

use super::Runtime;
use crate::error::Result;
use crate::format::gguf::{Header, names};

/// Enough for the file's own keys, the best keys that a check has found, and those that it is trying.
const KEPT: usize = 3;

/// The runtimes that were last asked for, each with the hash of its keys. The latest is last.
#[derive(Default)]
pub(crate) struct Runtimes(Mutex<Vec<(u64, Arc<Runtime>)>>);

impl Runtimes {
    /// As [`Runtime::load`].
    pub(crate) fn load(&self, header: &Header) -> Result<Option<Arc<Runtime>>> {
        let hash = hash_keys(header, |_| true, [names::NAME, names::ARCHITECTURE].map(|key| header.value_bytes(key)));
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let runtime = match kept.iter().position(|(known, _)| *known == hash) {
            Some(at) => Some(kept.remove(at).1),
            None => Runtime::load(header)?.map(Arc::new),
        };
        kept.extend(runtime.clone().map(|runtime| (hash, runtime)));
        if kept.len() > KEPT {
            kept.remove(0);
        }
        Ok(runtime)
    }
}

/// A hash of `further` and of those of the tokenizer's keys that `counts`. Chat templates never count, because a
/// runtime does not read them.
pub(super) fn hash_keys(header: &Header, counts: impl Fn(&str) -> bool, further: impl std::hash::Hash) -> u64 {
    // Random, so that no file can be made to collide.
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let is_read = |key: &str| key.starts_with(names::TOKENIZER) && names::template_in(key).is_none();
    let mut keys: Vec<&str> = header.names().filter(|key| is_read(key) && counts(key)).collect();
    keys.sort_unstable();
    let values: Vec<_> = keys.iter().map(|key| header.value_bytes(key)).collect();
    HASHER.hash_one((keys, values, header.is_big_endian(), header.version(), further))
}
