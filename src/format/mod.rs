//! The file formats: one folder for each, and one row in the tables here.
//!
//! A format parses bytes into the middle type or spells that as bytes, and decides nothing: `restore` does.
//! None imports another, except `folder`, which is made of their files, and `vocab_files`, which holds parts of a
//! tokenizer.json.

mod chunks;
mod mistaken;
mod origin;
mod rank_based;
mod row;
mod source;
mod stated;

pub(crate) mod folder;
pub(crate) mod gguf;
pub(crate) mod sentencepiece;
pub(crate) mod tekken;
#[cfg(feature = "engines")]
pub(crate) mod text;
pub(crate) mod tiktoken;
pub(crate) mod tokenizer_json;
pub(crate) mod vocab_files;

use std::path::Path;
use std::str::FromStr;

pub(crate) use origin::Origin;
pub(crate) use row::{Content, NoSiblings, Plan, Reader, Siblings, Writer};
pub(crate) use source::Source;
pub(crate) use stated::{Contents, Detail, Embedded, Labels, MergeTexts, Reading, Stated, StatedGeneration};

use crate::error::{Error, Result};
use crate::text::without_bom;

/// The formats that can be read. A folder is searched for their files in this order.
pub(crate) const READERS: &[&Reader] = &[
    &gguf::READER,
    &tokenizer_json::READER,
    &sentencepiece::READER,
    &tekken::READER,
    &tiktoken::READER,
    &vocab_files::JSON_READER,
    &vocab_files::TEXT_READER,
];

macro_rules! writers {
    ($($(#[$doc:meta])* $variant:ident => $writer:path,)*) => {
        /// A form in which a tokenizer is written. It parses from its name for `--to`, such as `spm`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Format { $($(#[$doc])* $variant,)* }

        impl Format {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn writer(self) -> &'static Writer {
                match self { $(Self::$variant => &$writer,)* }
            }
        }
    };
}

writers! {
    /// A SentencePiece `tokenizer.model`: `spm`.
    SentencePiece => sentencepiece::WRITER,
    /// A Hugging Face `tokenizer.json`: `json`.
    Json => tokenizer_json::WRITER,
    /// A folder that `transformers.AutoTokenizer.from_pretrained` loads: `hf`.
    Folder => folder::WRITER,
    /// A rank file for tiktoken, which Meta calls `tokenizer.model`: `tiktoken`.
    Tiktoken => tiktoken::WRITER,
    /// A `tekken.json` for mistral-common: `tekken`.
    Tekken => tekken::WRITER,
    /// A GGUF with a vocabulary and no tensors, for llama.cpp: `gguf`.
    Gguf => gguf::WRITER,
}

impl Format {
    /// The format that a path's name asks for: [`Json`](Self::Json) if it ends in `.json`,
    /// [`Tiktoken`](Self::Tiktoken) if in `.tiktoken`, [`Tekken`](Self::Tekken) for `tekken.json`, and
    /// [`SentencePiece`](Self::SentencePiece) if it names no format.
    pub fn for_path(path: impl AsRef<Path>) -> Self {
        let name = format!("/{}", path.as_ref().file_name().unwrap_or_default().display()).to_ascii_lowercase();
        // `.json` alone is a hidden file without an extension.
        let fits = |ending: &str| name.ends_with(ending) && name.rfind('.') != Some(1);
        let endings = Self::ALL.iter().filter_map(|&format| Some((format.writer().ending?, format)));
        let longest = endings.filter(|(ending, _)| fits(ending)).max_by_key(|(ending, _)| ending.len());
        longest.map_or(Self::SentencePiece, |(_, format)| format)
    }

    /// The value of `--to`.
    pub(crate) fn name(self) -> &'static str {
        self.writer().name
    }

    /// What such an output is usually called.
    pub(crate) fn file_name(self) -> &'static str {
        self.writer().file_name
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|format| name.eq_ignore_ascii_case(format.name())).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|format| format.name()).collect();
            Error::unsupported(format!("unknown format {name:?}"), format!("use one of {}", names.join(", ")))
        })
    }
}

/// How many bytes it takes to tell a file's format.
pub(crate) const SAMPLE_BYTES: usize = 1024;

/// Tells a file's format from its first bytes, or says what the file is instead.
pub(crate) fn detect(source: &mut Source) -> Result<&'static Reader> {
    // A GGUF's header may be all that a stream ever sends, so it is not waited on for more.
    source.extend_to(gguf::MAGIC.len())?;
    if !source.available().starts_with(gguf::MAGIC) {
        source.extend_to(SAMPLE_BYTES)?;
    }
    let start = &source.available()[..source.available().len().min(SAMPLE_BYTES)];
    // A tar archive starts with the name of a file, which can look like any format.
    if mistaken::is_tar(start) {
        return Err(mistaken::explain(start));
    }
    recognise(start).ok_or_else(|| mistaken::explain(without_bom(start)))
}

/// The format of a file that starts with these bytes.
pub(crate) fn recognise(start: &[u8]) -> Option<&'static Reader> {
    // A tokenizer.model and a tekken.json can start as a tokenizer.json does, so the later rows are asked first.
    READERS
        .iter()
        .rev()
        .copied()
        .find(|reader| (reader.detect)(if reader.is_text { without_bom(start) } else { start }))
}
