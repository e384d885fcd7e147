//! Encoding on all cores.

use std::error::Error as _;
use std::sync::OnceLock;

use rayon::ThreadPoolBuilder;

use crate::error::{Error, Result};
use crate::parallel::MORE_RESOURCES;

/// Runs a job that uses rayon, which by itself panics if its threads cannot start.
///
/// A forked process, such as a worker of Python's multiprocessing, inherits rayon's global pool without its
/// threads and would wait for them forever, so it gets a pool for each job.
pub(crate) fn on_all_cores<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    static HAS_GLOBAL_POOL: OnceLock<bool> = OnceLock::new();
    // WebAssembly has no threads, and there rayon works on the caller's.
    if cfg!(target_family = "wasm") {
        return job();
    }
    // An error without a source only says that the pool was started before.
    let start = || ThreadPoolBuilder::new().build_global().err().is_none_or(|error| error.source().is_none());
    let is_first = *FIRST_PROCESS.get_or_init(std::process::id) == std::process::id();
    if is_first && (rayon::current_thread_index().is_some() || *HAS_GLOBAL_POOL.get_or_init(start)) {
        return job();
    }
    let failure = |error| Error::io(format!("cannot start threads: {error}"), MORE_RESOURCES);
    ThreadPoolBuilder::new().build().map_err(failure)?.install(job)
}
