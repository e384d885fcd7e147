//! Joins `io` to `ops`. This is all that the command and the Python package call.
//!
//! What is `pub` here is the library's public face. What is `pub(crate)` serves the command, which also reads standard
//! input and shows progress.

#[cfg(feature = "batch")]
mod batch;
#[cfg(feature = "engines")]
mod engines;
#[cfg(feature = "cli")]
pub(crate) mod support;
mod tokenizer;

#[cfg(feature = "batch")]
pub use batch::*;
#[cfg(feature = "engines")]
pub use engines::*;
pub use tokenizer::Tokenizer;
