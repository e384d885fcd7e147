//! A second thread for the long passes over a large vocabulary.

use std::{panic, thread};

/// Below this many items, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 60_000;

/// Runs both jobs, side by side if `items` are many and a thread is to be had.
pub(crate) fn both<A: Send, B>(items: usize, first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper =
            (items >= WORTH_A_THREAD).then(|| thread::Builder::new().spawn_scoped(scope, &first).ok()).flatten();
        let second = second();
        (helper.map_or_else(&first, |helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))), second)
    })
}
