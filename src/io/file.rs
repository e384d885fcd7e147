//! Local files, mapped or copied into memory.

pub(super) use std::fs::File;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use memmap2::MmapOptions;
use same_file::Handle;

use crate::error::{Error, Result};
use crate::format::Source;
use crate::limits;

/// A file that a tokenizer was read from. It is held so that no output replaces it, and so that
/// a change to it is noticed before an output is published.
#[derive(Clone)]
pub(crate) struct OpenFile {
    /// `None` once all that is needed has been copied.
    held: Option<Held>,
    /// Absolute, so that it holds when the current folder changes. Standard input has none.
    path: Option<PathBuf>,
}

#[derive(Clone)]
struct Held {
    handle: Arc<Handle>,
    stamp: (u64, Option<SystemTime>),
}

fn stamp(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

/// The metadata of a regular file. A pipe or a device has none.
pub(crate) fn if_regular(file: &File) -> io::Result<Option<Metadata>> {
    // On Windows, the metadata of a pipe calls it a file, and a device has none to ask for.
    #[cfg(windows)]
    if !winapi_util::file::typ(file)?.is_disk() {
        return Ok(None);
    }
    Ok(Some(file.metadata()?).filter(Metadata::is_file))
}

/// Windows refuses to open a folder with "access is denied", which hides the cause.
pub(super) fn open_for_reading(path: &Path) -> io::Result<File> {
    File::open(path)
        .map_err(|error| if cfg!(windows) && path.is_dir() { io::ErrorKind::IsADirectory.into() } else { error })
}

/// Opens a file. A pipe or device becomes a stream and has no [`OpenFile`].
pub(super) fn open(path: &Path, in_memory: bool) -> io::Result<(Source, Option<OpenFile>)> {
    let file = open_for_reading(path)?;
    let Some(metadata) = if_regular(&file)? else { return Ok((Source::stream(file), None)) };
    let open = |file| {
        let held = Held { handle: Arc::new(Handle::from_file(file)?), stamp: stamp(&metadata) };
        io::Result::Ok(Some(OpenFile { held: Some(held), path: std::path::absolute(path).ok() }))
    };
    if in_memory {
        return Ok((Source::stream(file.try_clone()?), open(file)?));
    }
    // One byte more than the limit is enough to tell that a file is past it.
    let len = metadata.len().min(limits::HEADER_BYTES.max as u64 + 1) as usize;
    // SAFETY: the map is read-only and its bytes are only read through checked slices, never
    // trusted as `str`. Another process can still change the file. A rewrite is caught by
    // `OpenFile::check_unchanged`; a truncation can end this process with SIGBUS. Neither
    // publishes an output. docs/limits.md says so.
    #[allow(unsafe_code)]
    let map = unsafe { MmapOptions::new().len(len).map(&file) }?;
    Ok((Source::Whole(Bytes::from_owner(map)), open(file)?))
}

/// Opens a regular file once more, to copy from it, and tells its size.
pub(super) fn open_with_size(path: &Path) -> io::Result<(File, u64)> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    Ok((file, size))
}

pub(super) fn is_file(path: &Path) -> bool {
    path.is_file()
}

pub(super) fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub(super) fn exists(path: &Path) -> bool {
    path.exists()
}

/// The first `len` bytes of a regular file. Anything else has none, so that a pipe is neither waited on nor used up.
pub(crate) fn start_of(path: &Path, len: usize) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(len as u64).read_to_end(&mut start));
    }
    start
}

/// The names in a folder that are UTF-8, sorted. A folder that cannot be read has none.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

impl OpenFile {
    /// The file that standard input is redirected from, if any.
    pub(crate) fn behind_stdin() -> Option<Self> {
        let handle = Handle::stdin().ok()?;
        let metadata = if_regular(handle.as_file()).ok()??;
        Some(Self { held: Some(Held { handle: Arc::new(handle), stamp: stamp(&metadata) }), path: None })
    }

    /// Whether `path` leads to this file, by any link.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        // Opening a named pipe would block.
        path.is_file() && Handle::from_path(path).is_ok_and(|other| self.is(&other))
    }

    /// Whether standard output is redirected to this file.
    pub(crate) fn is_behind_stdout(&self) -> bool {
        Handle::stdout().is_ok_and(|stdout| matches!(if_regular(stdout.as_file()), Ok(Some(_))) && self.is(&stdout))
    }

    fn is(&self, other: &Handle) -> bool {
        match (&self.held, &self.path) {
            (Some(held), _) => *held.handle == *other,
            (None, Some(own)) => own.is_file() && Handle::from_path(own).is_ok_and(|own| own == *other),
            (None, None) => false,
        }
    }

    /// Closes a file that has been copied, after a last check. From then on it may change.
    pub(crate) fn release(self) -> Result<Self> {
        self.check_unchanged()?;
        Ok(Self { held: None, ..self })
    }

    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let Some(held) = &self.held else { return Ok(()) };
        if stamp(&held.handle.as_file().metadata().map_err(Error::reading)?) == held.stamp {
            return Ok(());
        }
        Err(Error::io("it changed while it was being read", "try again when nothing writes to it"))
    }
}
