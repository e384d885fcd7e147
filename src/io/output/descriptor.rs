//! Paths such as `/dev/stdout` and `/dev/fd/3`, which name a stream that is open already.
//!
//! The file behind such a stream is not the output's to replace: after `>> log`, the output goes to its end.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

/// `path`, and then each path that its links lead to.
pub(super) fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |link: &PathBuf| Some(link.with_file_name(".").join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS)
}

/// The number of the descriptor that `path` names, directly or through links.
pub(crate) fn named_by(path: &Path) -> Option<u32> {
    link_chain(path).find_map(|path| {
        let number = path.file_name()?.to_str()?.parse().ok()?;
        let folder = path.with_file_name(".").canonicalize().ok()?;
        let is_own = |name: &&str| Path::new(name).canonicalize().is_ok_and(|own| own == folder);
        ["/dev/fd", "/proc/self/fd"].iter().any(is_own).then_some(number)
    })
}

/// Whether `path` is a device of Windows, such as `NUL`. No metadata tells that there.
pub(crate) fn is_windows_device(path: &Path) -> bool {
    let is_device = |first: Component| {
        let Component::Prefix(prefix) = first else { return false };
        matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
    };
    cfg!(windows) && std::path::absolute(path).is_ok_and(|path| path.components().next().is_some_and(is_device))
}

/// Opens the descriptor `number`, which `path` names, so that nothing in its file is overwritten.
pub(super) fn open(path: &Path, number: u32) -> io::Result<File> {
    #[cfg(unix)]
    use std::os::fd::AsFd;
    match number {
        // A duplicate shares its position with the shell, whose next command then writes after the output.
        #[cfg(unix)]
        1 => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        #[cfg(unix)]
        2 => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(path),
    }
}
