//! The files of transformers' slow classes: `vocab.json` with `merges.txt`, and `vocab.txt`.
//!
//! They hold tokens and merges only. They are read as a GGUF is, and the side files supply the labels.

mod read;
mod write;

pub(super) use write::{agrees, exact_files};

use super::Reader;

pub(super) const VOCAB_JSON: &str = "vocab.json";
pub(super) const MERGES_TXT: &str = "merges.txt";
pub(super) const VOCAB_TXT: &str = "vocab.txt";

pub(crate) static JSON_READER: Reader = Reader {
    name: "vocab.json",
    file_names: &[VOCAB_JSON],
    is_text: true,
    detect: read::starts_like_map,
    read: read::bpe,
    library: None,
    has_side_files: true,
};

pub(crate) static TEXT_READER: Reader = Reader {
    name: "vocab.txt",
    file_names: &[VOCAB_TXT],
    is_text: true,
    detect: read::starts_like_list,
    read: |source, _| Ok(read::wordpiece(source.into_text()?)?.into()),
    library: None,
    has_side_files: true,
};
