//! tiktoken's rank file: a line for each token, with its bytes in base64 and its rank.

mod read;
mod write;

pub(crate) use write::encoding_arguments;

use super::{Reader, Writer};
use crate::options::Library;

const FILE_NAME: &str = "tokenizer.tiktoken";

pub(crate) static READER: Reader = Reader {
    name: "tiktoken",
    // Meta calls its rank files tokenizer.model, which a folder is searched for already.
    file_names: &[FILE_NAME, "tiktoken.model", "qwen.tiktoken"],
    is_text: true,
    detect: read::starts_like_ranks,
    read: |source, _| Ok(read::read(&source.into_text()?)?.into()),
    library: None,
    has_side_files: true,
};

pub(super) static WRITER: Writer = Writer {
    name: "tiktoken",
    file_name: FILE_NAME,
    ending: Some(".tiktoken"),
    is_folder: false,
    is_binary: false,
    libraries: &[Library::Tokenizers],
    plan: write::plan,
};

/// How Whisper's file spells a token without bytes. It is no base64, but Python decodes it.
const EMPTY_TOKEN: &[u8] = b"=";
