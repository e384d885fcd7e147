//! Lists of paths and URLs, one on each line.

use std::ffi::OsString;

use super::{naming, unfinished};
use crate::error::{Error, Result};
use crate::format::gguf::MAGIC;
use crate::format::text::decoded_bytes;
use crate::format::{SAMPLE_BYTES, recognise};
use crate::io::input::tokenizer_file_names;
use crate::io::ollama::Manifest;
use crate::io::{Location, start_of, with_home};
use crate::text::without_bom;

/// How the text files begin that are a tokenizer, or what is left of a failed download.
const OTHER_TEXTS: [&[u8]; 3] = [b"{", b"<", b"version https://git-lfs"];

/// The vocabularies that are plain text, whether or not they can be read.
const VOCABULARIES: [&str; 2] = ["vocab.txt", "merges.txt"];
/// How many names of nothing a list may have even if they are most of it.
const MISSING_IN_A_LIST: usize = 20;

/// Whether a source is to be read as a list. A file that is named like a model or a tokenizer never is, whatever it holds.
pub(super) fn is_list(source: &Location) -> bool {
    let Location::Path(path) = source else { return *source == Location::Stdin };
    let is_tokenizer = tokenizer_file_names().chain(VOCABULARIES).any(|name| path.ends_with(name));
    if is_tokenizer || naming::is_gguf(path) || unfinished::is_download(path) || Manifest::at(path).is_some() {
        return false;
    }
    if !path.is_file() {
        // A pipe, as from `<(find …)`, can be read only once.
        return path.exists() && !path.is_dir();
    }
    let start = start_of(path, SAMPLE_BYTES);
    // A list can start with a folder called GGUF, or with a line break as a tokenizer.model does.
    let is_text_format = || !start.starts_with(MAGIC) && !start.starts_with(b"\n") && recognise(&start).is_some();
    is_plain_text(&start) && !is_text_format()
}

/// NUL is allowed, for `find -print0`. The binary formats have other control bytes at their start.
fn is_plain_text(start: &[u8]) -> bool {
    let Ok(text) = decoded_bytes(start) else { return false };
    text.iter().all(|byte| *byte >= b' ' || b"\0\t\n\r\x1a".contains(byte))
        && !text.starts_with(b"\0")
        && !OTHER_TEXTS.iter().any(|other| text.trim_ascii_start().starts_with(other))
}

pub(super) fn read(list: &Location) -> Result<Vec<Location>> {
    let no_list = || {
        Error::invalid("it is neither a model's file nor a list with a path or URL on each line", "check the source")
    };
    let (mut source, _) = list.open()?;
    source.extend_to(SAMPLE_BYTES)?;
    if !is_plain_text(&source.available()[..source.available().len().min(SAMPLE_BYTES)]) {
        return Err(no_list());
    }
    let entries: Vec<Location> =
        decoded_bytes(&source.into_whole()?)?.split(|byte| b"\0\n\r\x1a".contains(byte)).filter_map(entry).collect();
    if is_other_text(&entries) { Err(no_list()) } else { Ok(entries) }
}

/// Whether the lines are those of a README or a vocabulary that a wildcard took in. That is one failure and not
/// one for each line. Some of its lines can be paths by chance: BERT has the tokens `/`, `~`, `.` and `models`.
fn is_other_text(entries: &[Location]) -> bool {
    let paths = || entries.iter().filter_map(|entry| if let Location::Path(path) = entry { Some(path) } else { None });
    let missing = paths().filter(|path| !naming::is_gguf(path) && !path.exists()).count();
    let home = std::env::home_dir();
    let has_whole_disk = paths().any(|path| path.parent().is_none() || Some(path) == home.as_ref());
    let found = entries.len() - missing;
    missing > 0 && (found == 0 || has_whole_disk || missing > found.max(MISSING_IN_A_LIST))
}

fn entry(line: &[u8]) -> Option<Location> {
    // Lists that were joined with `cat` have a byte-order mark at the start of each.
    let name = match without_bom(line).trim_ascii() {
        [] | [b'#', ..] => return None,
        [b'"', name @ .., b'"'] | [b'\'', name @ .., b'\''] | name => os_string(name),
    };
    (!name.is_empty()).then(|| Location::new(with_home(name.into()).as_os_str()))
}

#[cfg(unix)]
fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

#[cfg(not(unix))]
fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}
