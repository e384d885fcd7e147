//! The date that a chat template asks for.

use std::fmt::Write;
use std::sync::Arc;

use crate::engine::template::chat::Clock;

/// The clock is read once, so that all records of a run have the same date.
pub(crate) fn now() -> Clock {
    let now = chrono::Local::now();
    Arc::new(move |format: &str| {
        let mut text = String::new();
        write!(text, "{}", now.format(format)).ok().map(|()| text)
    })
}
