//! The last defence around the engines. Inputs are validated first; a panic that still happens
//! inside one becomes an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread will be reported as an error, so that a panic hook can keep quiet.
pub(crate) fn is_guarded() -> bool {
    IS_GUARDED.get()
}

/// Runs a call into an engine, and returns the text of its error or panic.
pub(crate) fn guarded<T, E: Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outer = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(outer);
    outcome.map_err(|_| "an internal check of the library failed".to_owned())?.map_err(|error| error.to_string())
}
