//! Opening, converting and inspecting a tokenizer.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::format::Format;
use crate::io::Location;
use crate::io::input::Opened;
use crate::io::output::{Delivery, Destination};
use crate::ops::assumed::{Recognition, recognition};
use crate::ops::convert::Output;
use crate::ops::input::Input;
use crate::ops::inspect::{Inspection, inspect};
use crate::options::Options;

/// What a conversion wrote.
#[derive(Serialize)]
pub(crate) struct Converted {
    pub(crate) family: String,
    pub(crate) tokens: usize,
    #[serde(flatten)]
    pub(crate) recognition: Recognition,
    pub(crate) findings: Vec<Finding>,
    /// The files that were there with other content.
    #[serde(serialize_with = "crate::report::as_texts")]
    pub(crate) replaced: Vec<PathBuf>,
}

/// A tokenizer that has been read and repaired, ready to be written in any format that can hold it.
///
/// It keeps its file mapped into memory, so that file must not be truncated while it lives, unless
/// [`Options::in_memory`] is set.
pub struct Tokenizer(pub(super) Opened);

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
        Self::open_at(&Location::new(input.as_ref().as_os_str()), options)
    }

    pub(super) fn open_at(location: &Location, options: &Options) -> Result<Self> {
        Opened::open(location, options).map(Self)
    }

    /// Reads a file's content. Of a GGUF, the part up to its last key is enough.
    ///
    /// # Errors
    ///
    /// If the content is damaged, is past a limit or holds no tokenizer.
    pub fn from_bytes(bytes: Vec<u8>, options: &Options) -> Result<Self, Error> {
        Input::from_bytes(bytes.into(), options).map(|input| Self(input.into()))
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
        Ok(self.convert(format, Destination::Path(path.as_ref()))?.findings)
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
        Ok(self.convert(format, Destination::Stream { out: &mut out, name: None })?.findings)
    }

    /// What messages call the input: its path, or its URL without user, password and query.
    pub fn name(&self) -> &str {
        &self.0.input.name
    }

    /// The JSON object that `gguf2spm inspect --json` prints.
    pub fn inspect(&self) -> String {
        format!("{:#}", crate::report::json(&self.inspection()))
    }

    pub(crate) fn inspection(&self) -> Inspection {
        inspect(&self.0.input)
    }

    pub(crate) fn convert(&self, format: Format, destination: Destination) -> Result<Converted> {
        let mut delivery = Delivery::new(Output::new(&self.0.input, format)?, &self.0.files);
        #[cfg(feature = "engines")]
        crate::ops::compare::agreement::measure(&mut delivery.output, destination.path());
        delivery.deliver(destination, || Ok(Vec::new()))?;
        let reading = self.0.input.reading(format);
        Ok(Converted {
            family: reading.pipeline.family().to_string(),
            tokens: delivery.output.plan.tokens,
            recognition: recognition(reading, format),
            findings: delivery.output.findings,
            replaced: delivery.replaced,
        })
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pipeline = &self.0.input.main.pipeline;
        let mut fields = f.debug_struct("Tokenizer");
        fields.field("input", &self.0.input.name).field("family", &pipeline.family().name());
        fields.field("tokens", &pipeline.vocab.len()).finish_non_exhaustive()
    }
}
