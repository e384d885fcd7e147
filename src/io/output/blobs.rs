//! The blobs of a Hub cache or an Ollama store. Each is named by its content, and several models can share one.

use std::path::Path;

use super::descriptor::link_chain;
use super::paths::{folder_of, resolved};
use crate::io::names_in;

/// Whether `path` is a blob or would become one, directly or through links.
///
/// A hard link to a blob needs no check: an output takes the place of the link, and is never written into it.
pub(super) fn is_blob(path: &Path) -> bool {
    link_chain(path).any(|path| {
        // The folder of the blobs can itself be a link to another disk.
        let folders = [std::path::absolute(folder_of(&path)).unwrap_or_default(), resolved(folder_of(&path))];
        // A large store spreads its blobs over folders, such as `blobs/ab/`.
        let mut blob_folders = folders.iter().flat_map(|folder| folder.ancestors().take(2));
        is_ollama_name(&path) || blob_folders.any(is_blob_folder)
    })
}

fn is_ollama_name(path: &Path) -> bool {
    let hash = path.file_name().and_then(|name| name.to_str()?.strip_prefix("sha256-"));
    hash.is_some_and(|hash| hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_blob_folder(folder: &Path) -> bool {
    let Some(store) = folder.parent().filter(|_| folder.ends_with("blobs")) else { return false };
    let is_repository = |name: &str| ["models--", "datasets--", "spaces--"].iter().any(|kind| name.starts_with(kind));
    is_repository(&store.file_name().unwrap_or_default().to_string_lossy())
        || names_in(store)
            .iter()
            .any(|name| crate::io::ollama::TREES.contains(&name.as_str()) || name == "snapshots" || is_repository(name))
}
