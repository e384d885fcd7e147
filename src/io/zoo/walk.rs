//! The files below a folder, links included.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::resolved;
use crate::error::Error;

/// Calls `visit` for each file, and with an error for each folder that cannot be read.
///
/// The walker's own following of links would catch loops, but not the same folder behind many links,
/// which can multiply without bound. So each linked folder gets one walk of its own.
pub(super) fn files(root: &Path, mut visit: impl FnMut(&Path, Option<Error>)) {
    let (real_root, mut walked) = (resolved(root), HashSet::<PathBuf>::default());
    let mut pending = VecDeque::from([root.to_owned()]);
    while let Some(folder) = pending.pop_front() {
        let real = resolved(&folder);
        // A link to a folder above is a loop too, and would draw in all that lies beside the source.
        let leads_up = folder != root
            && (real_root.starts_with(&real) || resolved(&folder.with_file_name(".")).starts_with(&real));
        if leads_up || real.ancestors().any(|above| walked.contains(above)) {
            continue;
        }
        walked.insert(real);
        for entry in WalkDir::new(&folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry))
        {
            match entry {
                Ok(entry) if entry.depth() == 0 || entry.file_type().is_dir() => {}
                Ok(entry) if entry.path_is_symlink() && entry.path().is_dir() => pending.push_back(entry.into_path()),
                Ok(entry) => visit(entry.path(), None),
                Err(error) => {
                    let path = error.path().unwrap_or(&folder);
                    let kind = error.io_error().map_or(io::ErrorKind::Other, io::Error::kind);
                    visit(path, Some(Error::reading(kind.into())));
                }
            }
        }
    }
}

/// Names that can end in `.gguf` and are never models: what Git keeps, the Hub cache's empty
/// placeholders for files that do not exist, and the `._` companions that macOS writes.
fn is_clutter(entry: &DirEntry) -> bool {
    matches!(entry.file_name().as_encoded_bytes(), b".git" | b".no_exist" | [b'.', b'_', ..])
}
