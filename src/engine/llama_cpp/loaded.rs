//! A cache of runtimes. A check asks for the same header again and again, and loading a large vocabulary takes tens
//! of milliseconds.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::Runtime;
use crate::error::Result;
use crate::format::gguf::Header;

/// Enough for the file's own keys, the best keys that a check has found, and those that it is trying.
const KEPT: usize = 3;

/// The runtimes that were last asked for, each with the bytes of its header. The latest is last.
#[derive(Default)]
pub(crate) struct Runtimes(Mutex<Vec<(Bytes, Arc<Runtime>)>>);

impl Runtimes {
    /// As [`Runtime::load`].
    pub(crate) fn load(&self, header: &Header) -> Result<Option<Arc<Runtime>>> {
        let (mut kept, bytes) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), header.bytes());
        let runtime = match kept.iter().position(|(known, _)| *known == bytes) {
            Some(at) => Some(kept.remove(at).1),
            None => Runtime::load(header)?.map(Arc::new),
        };
        kept.extend(runtime.clone().map(|runtime| (bytes, runtime)));
        if kept.len() > KEPT {
            kept.remove(0);
        }
        Ok(runtime)
    }
}
