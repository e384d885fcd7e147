//! Downloads that are still going on, or were given up.

use std::path::Path;

use super::{naming, skip};
use crate::error::Error;
use crate::format::gguf::shard::ShardName;

/// What downloaders add to a name: the Hub client, Ollama, llama.cpp, LM Studio and browsers.
const SUFFIXES: [&str; 7] =
    [".incomplete", "-partial", ".downloadInProgress", ".part", ".partial", ".crdownload", ".download"];
/// aria2 writes under the final name, and keeps this file beside it until it is done.
const CONTROL_FILE: &str = ".aria2";

pub(crate) fn reason() -> Error {
    skip("it is an unfinished download")
}

/// Whether `path` is a GGUF, or a blob of a store, under a downloader's working name.
pub(super) fn is_download(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let final_name = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    final_name.is_some_and(|name| {
        naming::is_gguf(Path::new(name)) || path.parent().is_some_and(|folder| folder.ends_with("blobs"))
    })
}

/// Whether a download stands beside `path`, its link's target or its first shard, which explains why it is unreadable.
pub(crate) fn is_awaited(path: &Path) -> bool {
    let target = path.read_link().ok().map(|target| path.with_file_name(".").join(target));
    let shard = path.file_name().and_then(|name| ShardName::parse(name.to_str()?));
    let first = shard.map(|shard| path.with_file_name(shard.first()));
    let has_beside = |path: &Path, suffix: &str| {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        Path::new(&name).exists()
    };
    let mut paths = [Some(path.to_owned()), target, first].into_iter().flatten();
    paths.any(|path| SUFFIXES.iter().chain([&CONTROL_FILE]).any(|suffix| has_beside(&path, suffix)))
}
