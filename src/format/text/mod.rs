//! Text that a user saved: UTF-8, or UTF-16 with a byte-order mark, which is what Windows PowerShell's `>` writes.

mod chat;
mod lines;
mod records;

use std::io::Read;

pub(crate) use chat::chat_in;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub(crate) use lines::{Chunk, Lines};
pub(crate) use records::{Record, unless_records};

use crate::error::{Error, Result};

/// The text as UTF-8, without its byte-order mark. Bytes that are not UTF-8 pass, to be refused where their line is known.
pub(crate) fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// A text file that is open for reading.
pub(crate) struct TextFile {
    pub(crate) reader: Box<dyn Read + Send>,
    /// What messages call it.
    pub(crate) name: String,
}

impl TextFile {
    pub(crate) fn new(reader: impl Read + Send + 'static, name: String) -> Self {
        Self { reader: Box::new(decoded(reader)), name }
    }
}

/// The content of a text file, decoded.
pub(crate) fn decoded_bytes(content: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoded(content).read_to_end(&mut bytes).map_err(Error::reading)?;
    Ok(bytes)
}

/// The text of a file with this content.
pub(crate) fn text_of(content: &[u8]) -> Result<String> {
    String::from_utf8(decoded_bytes(content)?).map_err(|_| not_utf8())
}

pub(crate) fn not_utf8() -> Error {
    Error::invalid("it is not UTF-8 text", "save the file as UTF-8, or unpack it if it is compressed")
}
