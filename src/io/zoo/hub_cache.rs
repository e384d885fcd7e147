//! The Hub client's cache: `models--<org>--<repo>/snapshots/<commit>/<path>`.

use std::fs;
use std::path::{Path, PathBuf};

/// How much of a commit's hash goes into a name.
const COMMIT_CHARS: usize = 12;

pub(super) struct Cached {
    /// `<org>/<repo>/<path>`, with `@<commit>` after the repository if the snapshot is old.
    pub(super) name: PathBuf,
    /// The snapshot is one of several, and not that of the branch `main`.
    pub(super) is_old: bool,
}

fn is_snapshot(folder: &&Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with("snapshots"))
}

/// The folder of the repository that has the file at `path` in a snapshot.
pub(super) fn repository(path: &Path) -> Option<PathBuf> {
    let folder = super::resolved(&path.with_file_name("."));
    let repository = folder.ancestors().find(is_snapshot)?.parent()?.parent()?;
    repository.file_name()?.to_str()?.starts_with("models--").then(|| repository.to_owned())
}

/// The name of the file `relative` below `root`, if the way between them leads into a snapshot.
pub(super) fn rename(root: &Path, relative: &Path) -> Option<Cached> {
    let path = root.join(relative);
    let snapshot = path.ancestors().take(relative.iter().count()).skip(1).find(is_snapshot)?;
    let (snapshots, commit) = (snapshot.parent()?, snapshot.file_name()?.to_str()?);
    let folder = snapshots.parent()?;
    let mut repository = folder.file_name()?.to_str()?.strip_prefix("models--")?.replace("--", "/");
    let is_main = fs::read_to_string(folder.join("refs").join("main")).is_ok_and(|main| main.trim() == commit);
    let is_old = !is_main && snapshots.read_dir().ok()?.flatten().filter(|entry| entry.path().is_dir()).count() > 1;
    if is_old {
        repository.push('@');
        repository.extend(commit.chars().take(COMMIT_CHARS));
    }
    let cache = folder.parent()?.strip_prefix(root).unwrap_or(Path::new(""));
    Some(Cached { name: cache.join(repository).join(path.strip_prefix(snapshot).ok()?), is_old })
}
