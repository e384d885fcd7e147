//! The path after `-o`, which can be standard output.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::bail;

use super::Usage;
use super::console::STDOUT_FAILED;
use crate::options::Format;
use crate::output::Output;

pub(super) fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn describe(path: &Path) -> String {
    if is_stdout(path) { "standard output".into() } else { path.display().to_string() }
}

pub(super) fn check_destination(path: &Path, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Folder if is_stdout(path) => Err(Usage("a folder cannot go to standard output; pass -o FOLDER").into()),
        Format::SentencePiece if is_stdout(path) && io::stdout().is_terminal() => {
            bail!("a tokenizer.model is binary and is not written to a terminal; pass -o FILE or redirect the output")
        }
        _ => Ok(()),
    }
}

pub(super) fn write_to_stdout(output: &Output) -> anyhow::Result<()> {
    output.write(&mut io::stdout().lock(), |error| anyhow::Error::new(error).context(STDOUT_FAILED))
}
