//! Hugging Face's `tokenizer.json`.

mod compose;
mod dialect;
mod format_2;
mod gaps;
mod longest_match;
mod model;
mod portable;
mod read;
mod stages;
mod steps;
mod stored;
mod tokens;
mod untyped;
mod user_defined;
mod write;

pub(super) use model::is_berts_wordpiece;
pub(crate) use steps::write_normalizer;
pub(crate) use stored::StoredJson;
pub(crate) use tokens::{AddedEntry, read_vocab};
pub(crate) use write::Document;

use super::{Plan, Reader, Writer};
use crate::options::Library;

const FILE_NAME: &str = "tokenizer.json";

pub(crate) static READER: Reader = Reader {
    name: "json",
    file_names: &[FILE_NAME],
    is_text: true,
    detect: |start| start.trim_ascii_start().starts_with(b"{"),
    read: |source, _| Ok(read::read(&source.into_text()?)?.into()),
    library: Some(Library::Tokenizers),
    has_side_files: true,
};

pub(super) static WRITER: Writer = Writer {
    name: "json",
    file_name: FILE_NAME,
    ending: Some(".json"),
    is_folder: false,
    is_binary: false,
    libraries: &[Library::Tokenizers],
    plan: |reading, options, findings| {
        Ok(Plan::one_file(FILE_NAME, reading.pipeline.vocab.len(), Document::for_output(reading, options, findings)?))
    },
};
