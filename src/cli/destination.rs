//! The path after `-o`, which can be standard output.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::Usage;
use crate::Format;
use crate::api::support::{Destination, STDOUT, check_local, target_of};

pub(super) fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn describe(path: &Path) -> String {
    if is_stdout(path) { STDOUT.into() } else { path.display().to_string() }
}

/// How a summary starts: `wrote PATH`, or `replaced PATH` if that had other content.
pub(super) fn written(path: &Path, replaced: &[PathBuf]) -> String {
    let (own, others): (Vec<_>, Vec<_>) = replaced.iter().partition(|&file| *file == target_of(path));
    let start = format!("{} {}", if own.is_empty() { "wrote" } else { "replaced" }, describe(path));
    let others: Vec<_> = others.iter().map(|file| file.to_string_lossy()).collect();
    if others.is_empty() { start } else { format!("{start} (replaced {})", others.join(", ")) }
}

pub(super) fn check_destination(path: &Path, format: Format) -> anyhow::Result<()> {
    check_local(path)?;
    let writer = format.writer();
    if is_stdout(path) && writer.is_folder {
        return Err(Usage("a folder cannot go to standard output; pass -o FOLDER").into());
    }
    if is_stdout(path) && writer.is_binary && io::stdout().is_terminal() {
        bail!("a {} is binary and is not written to a terminal; pass -o FILE or redirect the output", writer.file_name);
    }
    Ok(())
}

pub(super) fn destination<'a>(path: &'a Path, stdout: &'a mut io::Stdout) -> Destination<'a> {
    if is_stdout(path) { Destination::Stream { out: stdout, name: Some(STDOUT) } } else { Destination::Path(path) }
}
