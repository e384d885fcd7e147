//! Mistral's `tekken.json`: a pattern, special tokens that take the first ids, and then a rank file's tokens.

mod read;
mod special;
mod version;
mod write;

pub(crate) use version::version_named;

use serde_json::value::RawValue;

use super::{Origin, Reader, Reading, Writer};
use crate::options::Library;

const FILE_NAME: &str = "tekken.json";

pub(super) static READER: Reader = Reader {
    name: "tekken",
    file_names: &[FILE_NAME],
    is_text: true,
    detect: read::starts_like_tekken,
    read: |source, _| Ok(read::read(&source.into_text()?)?.into()),
    library: None,
    has_side_files: true,
};

pub(super) static WRITER: Writer = Writer {
    name: "tekken",
    file_name: FILE_NAME,
    ending: Some("/tekken.json"),
    is_folder: false,
    is_binary: false,
    libraries: &[Library::Tokenizers],
    plan: write::plan,
};

/// What only a tekken.json has. None of it holds an id.
pub(crate) struct StoredSections {
    version: Option<String>,
    /// The sections on images, audio and model settings, by name.
    sections: Vec<(&'static str, Box<RawValue>)>,
}

impl StoredSections {
    fn of(reading: &Reading) -> Option<&Self> {
        if let Origin::Tekken(stored) = &reading.origin { Some(stored) } else { None }
    }
}
