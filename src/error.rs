//! The one error type of the library.

use std::fmt::Display;
use std::io;

use crate::text::printable;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tokenizer could not be read or written.
///
/// Its text names the file, the cause and the way out, and is safe to print on a terminal.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", file.as_ref().map_or(String::new(), |file| format!("{file}: ")))]
pub struct Error {
    kind: ErrorKind,
    file: Option<String>,
    message: String,
}

/// The kinds of [`Error`] that a program can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input does not exist.
    NotFound,
    /// Reading, downloading or writing failed.
    Io,
    /// The input is damaged, or is in no format that holds a tokenizer.
    Invalid,
    /// The input is sound but holds no tokenizer, like a projector or an adapter.
    NoTokenizer,
    /// The tokenizer has no faithful form in the format that was asked for.
    Unsupported,
    /// The input is past one of the documented limits.
    TooLarge,
    /// There was a warning, and [`Options::strict`](crate::Options::strict) is set.
    Strict,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, file: None, message: printable(&message.to_string()) }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// A file that is in a known format but breaks its rules.
    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::invalid(format!("{cause}; the file is damaged, so download or convert it again"))
    }

    pub(crate) fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn reading(error: io::Error) -> Self {
        // A reader of ours, such as a download, has already worded its failure.
        match error.downcast::<Self>() {
            Ok(error) => error,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Self::new(ErrorKind::NotFound, "no such file; check the path")
            }
            Err(error) => {
                Self::new(ErrorKind::Io, format!("cannot read it: {error}; check the path and its permissions"))
            }
        }
    }

    pub(crate) fn writing(error: io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space or choose",
            _ => "choose",
        };
        Self::new(ErrorKind::Io, format!("cannot write it: {error}; {remedy} another output path"))
    }

    /// Names the file that the error is about, unless a more specific one is named already.
    pub(crate) fn in_file(mut self, file: impl Display) -> Self {
        self.file.get_or_insert_with(|| printable(&file.to_string()));
        self
    }

    /// The cause and the way out, without the file.
    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}
