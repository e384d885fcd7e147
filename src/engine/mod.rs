//! The libraries that turn text into ids.

mod guard;
mod huggingface;

pub(crate) use guard::is_guarded;
pub(crate) use huggingface::check_stages;
