//! Which file the path of an output leads to, through links and through folders that do not exist yet.

use std::path::{Component, Path, PathBuf};

use super::{blobs, descriptor, guard};

/// `path` without the steps into and out of folders that do not exist. Making those folders would let
/// `missing/../input` name a file that it did not name when it was checked.
pub(crate) fn without_missing_folders(path: &Path) -> PathBuf {
    if !path.components().any(|part| part == Component::ParentDir) || guard::has_scheme(path) {
        return path.to_owned();
    }
    let mut direct = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && direct.file_name().is_some() && direct.symlink_metadata().is_err() {
            direct.pop();
        } else {
            direct.push(part);
        }
    }
    direct
}

/// The file that writing to `path` replaces. A link is followed and kept, as `cp` does. One that leads to a blob
/// is not followed, so that [`guard::check_replaceable`] sees the whole way and names the link.
pub(crate) fn target_of(path: &Path) -> PathBuf {
    let path = without_missing_folders(path);
    (path.is_symlink() && descriptor::named_by(&path).is_none() && !blobs::is_blob(&path))
        .then(|| path.canonicalize().ok())
        .flatten()
        .unwrap_or(path)
}

/// The absolute path, with links followed as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = |known: &Path| Some(known.canonicalize().ok()?.iter().chain(path.strip_prefix(known).ok()?).collect());
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}

/// Whether two paths name one file, or would once it is written.
pub(crate) fn is_same_place(a: &Path, b: &Path) -> bool {
    if a.is_file() && b.is_file() {
        return same_file::is_same_file(a, b).unwrap_or(false);
    }
    let (a, b) = (resolved(a), resolved(b));
    // The usual file systems of these two ignore letter case.
    let folded = |path: &Path| path.to_string_lossy().to_lowercase();
    a == b || (cfg!(any(windows, target_os = "macos")) && folded(&a) == folded(&b))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
