//! The files that no output may replace, whichever command writes it, and even with `force`.

use std::fs::File;
use std::path::Path;

use super::{blobs, descriptor, receipt, weights};
use crate::error::{Error, Result};
use crate::io::OpenFile;
use crate::io::location::redacted;

const REMOVE_FIRST: &str = "choose another path, or remove it first";

/// Whether `path` starts like a URL. One letter before the colon is a drive on Windows.
pub(super) fn has_scheme(path: &Path) -> bool {
    let is_scheme = |name: &str| {
        name.len() > 1
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    path.to_string_lossy().split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// Fails for a URL, which would otherwise become a local folder called `s3:` or `hf:`.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    if !has_scheme(path) {
        return Ok(());
    }
    let remedy = "choose a local path; only `fix` of one Ollama model can write to ollama://NAME";
    Err(Error::invalid("an output cannot go to a URL", remedy).in_file(redacted(&path.to_string_lossy())))
}

pub(crate) fn check_replaceable(path: &Path) -> Result<()> {
    check_local(path)?;
    let is_stream = descriptor::named_by(path).is_some();
    let error = if let Some(cause) = weights::describe(path).filter(|_| !receipt::is_our_array(path)) {
        Error::io(cause, REMOVE_FIRST)
    } else if blobs::is_blob(path) {
        let cause = "it leads into the blobs of a Hub cache or an Ollama store, which models share";
        Error::io(cause, "choose a path outside the store")
    } else if !path.is_file() {
        return Ok(());
    } else if !is_stream && File::open(path).is_err() {
        Error::io("it cannot be read, so it could be a model", REMOVE_FIRST)
    } else if OpenFile::behind_stdin().is_some_and(|file| file.is_at(path)) {
        Error::io("the output is the same file as standard input", "choose another output path")
    } else {
        return Ok(());
    };
    Err(error.in_file(path.display()))
}
