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
//   source ──▶ format (read) ──▶ restore ──▶ [prune] ──▶ format (write) ──▶ output
//
// `tokenizer` has the type that they pass along. `input` and `output` wire up the two halves.

#![warn(unreachable_pub)]

mod api;
#[cfg(feature = "engines")]
mod engine;
mod error;
mod evidence;
mod finding;
mod fingerprint;
mod format;
mod input;
mod known;
mod limits;
#[cfg(feature = "engines")]
mod llama_cpp;
mod ops;
mod options;
mod output;
mod parallel;
mod restore;
mod source;
mod template;
mod text;
mod tokenizer;

#[cfg(feature = "cli")]
mod cli;

pub use api::Tokenizer;
#[cfg(feature = "engines")]
pub use api::{check, fix};
#[cfg(feature = "cli")]
pub use cli::run_command;
pub use error::{Error, ErrorKind};
pub use evidence::Evidence;
pub use finding::{Finding, Level};
pub use format::Format;
#[cfg(feature = "engines")]
pub use ops::{
    cancel::Cancel,
    check::{CheckOptions, Checked, Fault},
    compare::{CompareOptions, Comparison, DecodedExample, Example},
    count::{CountOptions, Counts, FileCount},
    encode::Encoder,
    fix::{Change, FixOptions, Fixed},
    prune::{PruneOptions, Pruned},
};
pub use options::{Library, ModelType, Options};
#[cfg(feature = "batch")]
pub use {
    api::batch,
    ops::batch::{BatchOptions, BatchRow, BatchStatus},
};
