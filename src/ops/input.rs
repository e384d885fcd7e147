//! From bytes to a repaired tokenizer, with which every command starts.

use bytes::Bytes;

use crate::error::Result;
use crate::format::folder::SideFiles;
use crate::format::gguf::Header;
use crate::format::{self, Format, NoSiblings, Reader, Reading, Siblings, Source};
use crate::options::{Library, Options};
use crate::restore::restore;

/// An input that has been read and repaired.
#[derive(Clone)]
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    /// What names it in a command that a report suggests, if anything does.
    pub(crate) argument: Option<String>,
    pub(crate) format: &'static Reader,
    pub(crate) options: Options,
    pub(crate) main: Reading,
    /// When `main` is an embedded tokenizer.json: the SentencePiece model in the file around it.
    pub(crate) beside_embedded: Option<Reading>,
}

impl Input {
    pub(crate) fn from_bytes(bytes: Bytes, options: &Options) -> Result<Self> {
        Self::read(Source::Whole(bytes), &mut NoSiblings, "the input".to_owned(), options)
    }

    pub(crate) fn read(
        mut source: Source,
        siblings: &mut dyn Siblings,
        name: String,
        options: &Options,
    ) -> Result<Self> {
        let format = format::detect(&mut source)?;
        let contents = (format.read)(source, siblings)?;
        let has_side_files = format.has_side_files && siblings.has_folder();
        let side_files = if has_side_files { SideFiles::read(siblings)? } else { SideFiles::default() };
        let (main, beside_embedded) = restore(contents, format, side_files, options)?;
        Ok(Self { name, argument: None, format, options: options.clone(), main, beside_embedded })
    }

    /// The keys of the input, if it is a GGUF.
    pub(crate) fn gguf_header(&self) -> Option<&Header> {
        [&self.main].into_iter().chain(&self.beside_embedded).find_map(|reading| reading.origin.gguf())
    }

    /// The reading that an output in `format` is made from.
    pub(crate) fn reading(&self, format: Format) -> &Reading {
        let is_model = format.writer().libraries == [Library::SentencePiece];
        self.beside_embedded.as_ref().filter(|_| is_model).unwrap_or(&self.main)
    }
}
