//! The one error type of the library.

use std::fmt::{self, Display};
use std::io;

use crate::text::printable;

const MORE_MEMORY: &str = "free some memory, or raise the limit on it";

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tokenizer could not be read or written.
///
/// Its text names the file, the cause and the way out, and is safe to print on a terminal.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    kind: ErrorKind,
    file: Option<String>,
    cause: String,
    /// What the user can do about it. Empty if there is nothing to do.
    remedy: String,
    /// Names the cause without its figures, so that a report can count such errors together.
    topic: Option<&'static str>,
    /// The GGUF key whose content is lost for good, which `check` counts as a fault of the file.
    lost_key: Option<&'static str>,
    /// What the system said, if writing an output failed.
    write_failure: Option<io::ErrorKind>,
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
    /// The caller stopped the work.
    Cancelled,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Display, remedy: impl Display) -> Self {
        let (cause, remedy) = (printable(&cause.to_string()), printable(&remedy.to_string()));
        Self(Box::new(Parts { kind, file: None, cause, remedy, topic: None, lost_key: None, write_failure: None }))
    }

    pub(crate) fn invalid(cause: impl Display, remedy: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, cause, remedy)
    }

    /// A file that is in a known format but breaks its rules.
    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::invalid(cause, "the file is damaged, so download or convert it again")
    }

    pub(crate) fn unsupported(cause: impl Display, remedy: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, cause, remedy)
    }

    pub(crate) fn io(cause: impl Display, remedy: impl Display) -> Self {
        Self::new(ErrorKind::Io, cause, remedy)
    }

    pub(crate) fn reading(error: io::Error) -> Self {
        // Windows calls a name invalid that has a `*`, such as a pattern that matched nothing.
        let is_missing =
            |kind| kind == io::ErrorKind::NotFound || (cfg!(windows) && kind == io::ErrorKind::InvalidFilename);
        // A reader of ours, such as a download, has already worded its failure.
        match error.downcast::<Self>() {
            Ok(error) => error,
            Err(error) if is_missing(error.kind()) => Self::new(ErrorKind::NotFound, "no such file", "check the path"),
            Err(error) => {
                let remedy = match error.kind() {
                    io::ErrorKind::OutOfMemory => MORE_MEMORY,
                    _ => "check the path and its permissions",
                };
                Self::io(format!("cannot read it: {error}"), remedy)
            }
        }
    }

    pub(crate) fn writing(error: io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space or choose another output path"
            }
            io::ErrorKind::OutOfMemory => MORE_MEMORY,
            // "Access is denied" and "sharing violation" are what Windows says of a file that is in use.
            _ if cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32)) => {
                "close any program that has it open, or choose another output path"
            }
            _ => "choose another output path",
        };
        let mut failure = Self::io(format!("cannot write it: {error}"), remedy);
        failure.0.write_failure = Some(error.kind());
        failure
    }

    pub(crate) fn is_write_failure(&self) -> bool {
        self.0.write_failure.is_some()
    }

    /// Whether the reader of an output went away, as `head` does.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        self.0.write_failure == Some(io::ErrorKind::BrokenPipe)
    }

    /// Names the file that the error is about, unless a more specific one is named already.
    pub(crate) fn in_file(mut self, file: impl Display) -> Self {
        self.0.file.get_or_insert_with(|| printable(&file.to_string()));
        self
    }

    /// Names `file` in place of the one that is named already.
    pub(crate) fn renamed(mut self, file: impl Display) -> Self {
        self.0.file = None;
        self.in_file(file)
    }

    /// Puts `context` before the cause.
    pub(crate) fn within(mut self, context: impl Display) -> Self {
        self.0.cause = format!("{context}: {}", self.0.cause);
        self
    }

    /// Puts another way out in the place of its own.
    #[cfg_attr(not(feature = "engines"), allow(dead_code))]
    pub(crate) fn instead(mut self, remedy: &str) -> Self {
        remedy.clone_into(&mut self.0.remedy);
        self
    }

    /// Adds another way out.
    pub(crate) fn or(mut self, remedy: &str) -> Self {
        self.0.remedy += &format!(", or {remedy}");
        self
    }

    /// For a cause that quotes figures: `topic` is what all errors of its kind have in common.
    pub(crate) fn about(mut self, topic: &'static str) -> Self {
        self.0.topic = Some(topic);
        self
    }

    pub(crate) fn with_lost_key(mut self, key: &'static str) -> Self {
        self.0.lost_key = Some(key);
        self
    }

    pub(crate) fn lost_key(&self) -> Option<&'static str> {
        self.0.lost_key
    }

    /// The cause and the remedy, without the file.
    pub(crate) fn message(&self) -> String {
        let Parts { cause, remedy, .. } = &*self.0;
        if remedy.is_empty() { cause.clone() } else { format!("{cause}; {remedy}") }
    }

    /// The text for a row that names `input` already. It names a file only if that is another one.
    pub(crate) fn message_about(&self, input: &str) -> String {
        if self.file() == Some(&printable(input)) { self.message() } else { self.to_string() }
    }

    pub(crate) fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    pub(crate) fn cause(&self) -> &str {
        &self.0.cause
    }

    #[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
    pub(crate) fn remedy(&self) -> &str {
        &self.0.remedy
    }

    /// Equal for errors that a report counts together.
    pub(crate) fn topic(&self) -> &str {
        self.0.topic.unwrap_or(&self.0.cause)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.0.file {
            write!(f, "{file}: ")?;
        }
        f.write_str(&self.message())
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_memory_is_not_blamed_on_the_path() {
        for describe in [Error::reading, Error::writing] {
            let message = describe(io::ErrorKind::OutOfMemory.into()).to_string();
            assert!(message.ends_with("free some memory, or raise the limit on it"), "{message}");
        }
    }
}
