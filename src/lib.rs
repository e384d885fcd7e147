//! Gets a model's tokenizer back out of its GGUF file, as a SentencePiece `tokenizer.model`, a
//! Hugging Face `tokenizer.json`, a folder for transformers or another [`Format`].
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let output = folder.path().join("tokenizer.model");
//! let tokenizer = gguf2spm::Tokenizer::open("testdata/llama.gguf")?;
//! let findings = tokenizer.save(&output, gguf2spm::Format::SentencePiece)?;
//! findings.iter().for_each(|finding| eprintln!("{}: {finding}", finding.level()));
//! # assert!(output.is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A GGUF does not hold everything, so each conversion returns [`Finding`]s: what it assumed or
//! repaired. One at [`Level::Warning`] is a guess that can change ids, and [`Options`] overrides it.
//!
//! # Features
//!
//! All are on by default. A program that only converts local files needs none.
//!
//! | Feature | Adds |
//! |---|---|
//! | `remote` | `https://` and `hf://` inputs |
//! | `engines` | encoding, comparing, checking, fixing and pruning, and a check that the libraries load an input's settings |
//! | `batch` | converting many models at once, and both of the above |
//! | `cli` | the `gguf2spm` command, and all of the above |

// The way through, which docs/architecture.md describes:
//
//   io ──▶ format (read) ──▶ restore ──▶ ops ──▶ format (write) ──▶ io

#![warn(unreachable_pub)]
// Features leave whole modules out, so a build without the command has items that only those modules use.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, unreachable_pub))]

// The core, from the lowest layer up.
mod tokenizer;

mod known;

mod format;

mod engine;

mod restore;

mod ops;

// What every layer shares.
mod error;
mod evidence;
mod finding;
mod fingerprint;
mod limits;
mod options;
mod parallel;
mod report;
mod text;

mod io;

mod api;

#[cfg(feature = "cli")]
mod cli;

pub use api::*;
#[cfg(feature = "cli")]
pub use cli::run_command;
pub use error::{Error, ErrorKind};
pub use evidence::Evidence;
pub use finding::{Finding, Level};
pub use format::Format;
pub use options::{Library, ModelType, Options};
