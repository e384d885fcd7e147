//! Lets one run at a time write into a folder. The system lifts the lock when its process ends.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// A run holds the lock for milliseconds, so after this long the holder is stopped or is another program.
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(2);

/// Holds a folder until it is dropped.
pub(super) struct FolderLock(File);

impl Drop for FolderLock {
    /// Closing the file is not enough where the process has forked meanwhile, as Python's do.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl FolderLock {
    /// Waits for the folder. `None` if it does not exist, or if its file system has no locks.
    pub(super) fn acquire(folder: &Path) -> Result<Option<Self>> {
        let start = Instant::now();
        while folder.is_dir() {
            match try_lock(folder) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => break,
                Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
                Err(_) => {
                    let error = Error::io("another program keeps the folder locked", "try again when it has ended");
                    return Err(error.in_file(folder.display()));
                }
                Ok(file) => return Ok(Some(Self(file))),
            }
        }
        Ok(None)
    }
}

#[cfg(not(windows))]
fn try_lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.try_lock()?;
    Ok(file)
}

/// Windows cannot lock a folder. It can open a file for one process alone, and delete it when that closes it.
#[cfg(windows)]
fn try_lock(folder: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let open = || options.open(folder.join(".gguf2spm.lock"));
    let opened = open().or_else(|error| {
        // While the last holder's file is being deleted, access to it is denied.
        if error.kind() != io::ErrorKind::PermissionDenied {
            return Err(error);
        }
        std::thread::sleep(10 * PAUSE);
        open()
    });
    opened.map_err(|error| match error.raw_os_error() {
        Some(ERROR_SHARING_VIOLATION) => io::ErrorKind::WouldBlock.into(),
        _ => error,
    })
}
