//! Joins `io` to `ops`. This is all that the command, the Python package and the page call.
//!
//! What is `pub` here is the library's public face. What is `pub(crate)` serves the command, which also reads standard
//! input and shows progress.

#[cfg(feature = "batch")]
mod batch;
#[cfg(all(feature = "engines", not(target_family = "wasm")))]
mod engines;
#[cfg(all(feature = "engines", target_family = "wasm"))]
#[doc(hidden)]
pub mod hosted;
#[cfg(feature = "cli")]
pub(crate) mod support;
#[cfg(not(target_family = "wasm"))]
mod tokenizer;

#[cfg(feature = "batch")]
pub use batch::*;
#[cfg(all(feature = "engines", not(target_family = "wasm")))]
pub use engines::*;
#[cfg(not(target_family = "wasm"))]
pub use tokenizer::Tokenizer;
