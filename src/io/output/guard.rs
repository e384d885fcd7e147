//! The files that no output may replace, whichever command writes it, and even with `force`.

use std::fs::File;
use std::path::Path;

use super::{blobs, descriptor, weights};
use crate::error::{Error, Result};
use crate::io::OpenFile;

const REMOVE_FIRST: &str = "choose another path, or remove it first";

pub(crate) fn check_replaceable(path: &Path) -> Result<()> {
    let is_stream = descriptor::named_by(path).is_some();
    let error = if let Some(cause) = weights::describe(path) {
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
