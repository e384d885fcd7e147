//! Tells an array of ids that we wrote from an array of weights, which looks the same.
//!
//! A hidden file beside the array holds its size and a checksum of its start.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::Staged;
use crate::io::start_of;

/// An array can have many gigabytes. Weights that were copied over it differ from their first bytes on.
const SUMMED_BYTES: usize = 1 << 20;

fn receipt_of(array: &Path) -> Option<(PathBuf, String)> {
    let bytes = array.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let text = format!("{bytes} {:08x}\n", crc32fast::hash(&start_of(array, SUMMED_BYTES)));
    Some((array.with_file_name(format!(".{}.gguf2spm", array.file_name()?.display())), text))
}

/// Whether the file is an array of ours that has not changed since.
pub(super) fn is_our_array(path: &Path) -> bool {
    receipt_of(path).is_some_and(|(receipt, text)| start_of(&receipt, text.len() + 1) == text.as_bytes())
}

/// Marks the file that has just been written as ours. If that fails, the next run only refuses to replace it.
pub(crate) fn mark_array(path: &Path) {
    if let Some((receipt, text)) = receipt_of(path) {
        let _ = Staged::write(&receipt, |out| out.write_all(text.as_bytes())).and_then(|it| Staged::publish_all([it]));
    }
}
