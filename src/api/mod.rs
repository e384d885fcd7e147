//! The library's public face: a thin layer over `ops`.

#[cfg(feature = "batch")]
mod batch;
#[cfg(feature = "engines")]
mod count;
#[cfg(feature = "engines")]
mod model;
#[cfg(feature = "engines")]
mod text;

use std::fmt;
use std::io::Write;
use std::path::Path;

#[cfg(feature = "batch")]
pub use batch::batch;
#[cfg(feature = "engines")]
pub use model::{check, fix};

use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::Format;
use crate::input::Input;
use crate::ops::convert::convert;
use crate::ops::inspect::Summary;
use crate::options::Options;
use crate::output::Destination;
use crate::source::Location;

/// A tokenizer that has been read and repaired, ready to be written in any format that can hold it.
///
/// It keeps its file mapped into memory, so that file must not be truncated while it lives, unless
/// [`Options::in_memory`] is set.
pub struct Tokenizer(Input);

impl Tokenizer {
    /// Reads a GGUF file, a `tokenizer.json`, a `tokenizer.model` or a folder with one of the last two.
    ///
    /// With the `remote` feature, `input` can also be an `https://` or `hf://` URL.
    ///
    /// # Errors
    ///
    /// If the input cannot be read, is damaged, is past a limit or holds no tokenizer.
    pub fn open(input: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_with(input, &Options::default())
    }

    /// Like [`open`](Self::open), with overrides.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_with(input: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        Input::open(&Location::new(input.as_ref().as_os_str()), options).map(Self)
    }

    /// Reads a file's content. Of a GGUF, the part up to its last key is enough.
    ///
    /// # Errors
    ///
    /// If the content is damaged, is past a limit or holds no tokenizer.
    pub fn from_bytes(bytes: Vec<u8>, options: &Options) -> Result<Self, Error> {
        Input::from_bytes(bytes.into(), options).map(Self)
    }

    /// Writes the file or folder `path`, whole or not at all, and returns what was assumed or repaired.
    ///
    /// Missing parent folders are made. An existing file is replaced, unless it holds weights or is a blob of a
    /// Hub cache or an Ollama store. In a folder, only unchanged outputs are replaced without [`Options::force`].
    ///
    /// # Errors
    ///
    /// If the format cannot hold this tokenizer, if `path` is the input, may not be replaced or cannot be written,
    /// or on a warning under [`Options::strict`].
    pub fn save(&self, path: impl AsRef<Path>, format: Format) -> Result<Vec<Finding>, Error> {
        Ok(convert(&self.0, format, Destination::Path(path.as_ref()))?.findings)
    }

    /// Like [`save`](Self::save), to a stream.
    ///
    /// ```
    /// use gguf2spm::{Format, Tokenizer};
    ///
    /// let mut json = Vec::new();
    /// let findings = Tokenizer::open("testdata/gpt2.gguf")?.write(&mut json, Format::Json)?;
    /// assert!(json.starts_with(b"{"));
    /// assert!(findings.iter().all(|finding| finding.level() == gguf2spm::Level::Note));
    /// # Ok::<(), gguf2spm::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save), and for [`Format::Folder`], which is no stream.
    pub fn write(&self, mut out: impl Write, format: Format) -> Result<Vec<Finding>, Error> {
        Ok(convert(&self.0, format, Destination::Stream { out: &mut out, name: None })?.findings)
    }

    /// What messages call the input: its path, or its URL without user, password and query.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The JSON object that `gguf2spm inspect --json` prints.
    pub fn inspect(&self) -> String {
        format!("{:#}", Summary::of(&self.0).to_json())
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pipeline = &self.0.main.pipeline;
        let mut fields = f.debug_struct("Tokenizer");
        fields.field("input", &self.0.name).field("family", &pipeline.family().name());
        fields.field("tokens", &pipeline.vocab.len()).finish_non_exhaustive()
    }
}
