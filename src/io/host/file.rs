//! The local files of a host.

use std::io;
use std::path::Path;

use super::{Reader, current};
use crate::error::Result;
use crate::format::Source;

/// Nothing is written here, so no file has to be held or guarded.
pub(crate) struct OpenFile;

/// The host copies a model's tensors by itself.
pub(crate) struct File;

impl OpenFile {
    pub(crate) fn behind_stdin() -> Option<Self> {
        None
    }

    pub(crate) fn release(self) -> Result<Self> {
        Ok(self)
    }
}

/// `.` is the folder of the files whose paths name none.
fn relative(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

/// The host's spelling of the path, and the file's size.
pub(crate) fn find(path: &Path) -> io::Result<(String, u64)> {
    let host = current();
    let file = host.files().iter().find(|(own, _)| relative(own.as_ref()) == relative(path));
    file.cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
}

pub(crate) fn open(path: &Path, _in_memory: bool) -> io::Result<(Source, Option<OpenFile>)> {
    Ok((Source::stream(Reader::of(find(path)?.0)), Some(OpenFile)))
}

pub(crate) fn open_with_size(path: &Path) -> io::Result<(File, u64)> {
    Ok((File, find(path)?.1))
}

pub(crate) fn is_file(path: &Path) -> bool {
    find(path).is_ok()
}

pub(crate) fn is_folder(path: &Path) -> bool {
    !names_in(path).is_empty()
}

pub(crate) fn exists(path: &Path) -> bool {
    is_file(path) || is_folder(path)
}

pub(crate) fn start_of(path: &Path, len: usize) -> Vec<u8> {
    let mut start = find(path).ok().and_then(|(path, _)| current().read(&path, 0).ok()).unwrap_or_default();
    start.truncate(len);
    start
}

/// The names in a folder, sorted.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let name = |(path, _): &(String, u64)| {
        Some(relative(path.as_ref()).strip_prefix(relative(folder)).ok()?.iter().next()?.to_str()?.to_owned())
    };
    let mut names: Vec<String> = current().files().iter().filter_map(name).collect();
    names.sort_unstable();
    names.dedup();
    names
}
