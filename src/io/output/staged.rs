//! Files that appear whole or not at all.
//!
//! Nothing is synced to disk: that would cost more than the conversion, and only a power cut needs it.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::paths::folder_of;
use super::{check_replaceable, descriptor, same};
use crate::error::{Error, Result};

/// A file that is written in full but not yet in its place. Dropping it leaves nothing behind.
pub(crate) struct Staged {
    path: PathBuf,
    place: Place,
}

enum Place {
    /// A file without a name, which even a kill cannot leave behind.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    /// A hidden file in the nearest folder that exists.
    Beside(TempPath),
    /// A device, a pipe or an open stream, which has been written to directly.
    Delivered,
}

impl Staged {
    /// Stages what `content` writes. Missing parent folders are made only when it is published.
    pub(crate) fn write(path: &Path, content: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Self> {
        check_replaceable(path)?;
        Self::write_blob(path, content)
    }

    /// Stages a file without asking what it replaces. That is safe for a blob that is named by the hash of `content`.
    pub(crate) fn write_blob(path: &Path, content: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Self> {
        let existing = fs::metadata(path).ok();
        let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        let place = if names_folder || existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            Err(Error::io("it names a folder", "name a file in it, or pass --to hf to write a folder"))
        } else {
            fill(path, existing, content).map_err(Error::writing)
        };
        Ok(Self { path: path.to_owned(), place: place.map_err(|error| error.in_file(path.display()))? })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Its path, if a file with other content is there.
    pub(crate) fn replaces(&self) -> Option<&Path> {
        let old_len = fs::metadata(&self.path).ok()?.len();
        let new = match &self.place {
            #[cfg(target_os = "linux")]
            Place::Unnamed(file) => file.try_clone(),
            Place::Beside(temporary) => File::open(temporary),
            Place::Delivered => return None,
        };
        let is_same = new.is_ok_and(|mut new| {
            new.metadata().is_ok_and(|metadata| metadata.len() == old_len)
                && same::holds(&self.path, |out| new.rewind().and_then(|()| io::copy(&mut new, out)).map(drop))
        });
        (!is_same).then_some(&self.path)
    }

    /// Makes the missing folders of all the files, and then puts each in its place, replacing what was there.
    pub(crate) fn publish_all(staged: impl IntoIterator<Item = Self>) -> Result<()> {
        let staged = Vec::from_iter(staged.into_iter().filter(|file| !matches!(file.place, Place::Delivered)));
        let mut new_folders = NewFolders::default();
        staged.iter().try_for_each(|file| new_folders.add(folder_of(&file.path)))?;
        staged.into_iter().try_for_each(Self::publish)?;
        new_folders.keep();
        Ok(())
    }

    fn publish(self) -> Result<()> {
        let outcome = match self.place {
            #[cfg(target_os = "linux")]
            Place::Unnamed(file) => unnamed::publish(&file, &self.path),
            Place::Beside(mut temporary) => {
                // On Windows, `persist` takes no path of more than 260 characters and replaces no file that is open.
                fs::rename(&temporary, &self.path).map(|()| temporary.disable_cleanup(true))
            }
            Place::Delivered => Ok(()),
        };
        outcome.map_err(|error| Error::writing(error).in_file(self.path.display()))
    }
}

fn fill(
    path: &Path,
    existing: Option<fs::Metadata>,
    content: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<Place> {
    if let Some(number) = descriptor::named_by(path) {
        return content(&mut descriptor::open(path, number)?).map(|()| Place::Delivered);
    }
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) || descriptor::is_windows_device(path) {
        return content(&mut File::options().write(true).open(path)?).map(|()| Place::Delivered);
    }
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let folder = nearest_folder(folder_of(path))?;
    let complete = |file: &mut File| {
        existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
        content(file)
    };
    #[cfg(target_os = "linux")]
    if let Some(mut file) = unnamed::create(folder) {
        return complete(&mut file).map(|()| Place::Unnamed(file));
    }
    let mut temporary = hidden().make_in(folder, |name| File::create_new(name))?;
    complete(temporary.as_file_mut())?;
    Ok(Place::Beside(temporary.into_temp_path()))
}

/// The folders that a run has made. Dropping this removes those that are empty.
#[derive(Default)]
pub(super) struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    pub(super) fn make(folder: &Path) -> Result<Self> {
        let mut made = Self::default();
        made.add(folder).map(|()| made)
    }

    fn add(&mut self, folder: &Path) -> Result<()> {
        let missing = folder.ancestors().take_while(|path| path.symlink_metadata().is_err());
        self.0.splice(..0, missing.map(Path::to_owned));
        fs::create_dir_all(folder).map_err(|error| Error::writing(error).in_file(folder.display()))
    }

    pub(super) fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Fails if `folder` is missing and cannot be made. It leaves nothing behind.
pub(crate) fn check_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() { Ok(()) } else { tempfile::tempfile_in(nearest_folder(folder)?).map(drop) }
}

/// `folder`, or the nearest one above it that exists. That is on the same file system, so a file can move from there.
fn nearest_folder(folder: &Path) -> io::Result<&Path> {
    match folder.symlink_metadata() {
        Ok(_) if folder.is_dir() => Ok(folder),
        Ok(_) => Err(io::Error::new(io::ErrorKind::NotADirectory, "a file is in its folder's place")),
        Err(error) => {
            let is_missing = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
            if is_missing && folder.file_name().is_some() { nearest_folder(folder_of(folder)) } else { Err(error) }
        }
    }
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".gguf2spm-").suffix(".tmp");
    builder
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    const DESCRIPTORS: &str = "/proc/self/fd";

    /// `None` where the file system or a missing `/proc` rules it out.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let descriptor = Path::new(DESCRIPTORS).exists().then(|| rustix::fs::open(folder, flags, Mode::from(0o666)))?;
        descriptor.ok().map(File::from)
    }

    pub(super) fn publish(file: &File, path: &Path) -> io::Result<()> {
        let source = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
        let link =
            |name: &Path| rustix::fs::linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW).map_err(io::Error::from);
        match link(path) {
            // A link cannot replace a file; a rename can.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(super::hidden().make_in(super::folder_of(path), link)?.persist(path)?)
            }
            outcome => outcome,
        }
    }
}
