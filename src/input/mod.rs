//! The first half of the way through: source, format, repairs.

mod embedded;
mod files;
mod find;
#[cfg(feature = "remote")]
pub(crate) mod hub;
pub(crate) mod names;
pub(crate) mod read_back;

use std::path::PathBuf;

use bytes::Bytes;

#[cfg(feature = "batch")]
pub(crate) use find::tokenizer_layer;
#[cfg(feature = "engines")]
pub(crate) use names::tokenizer_file_names;

use crate::error::Result;
use crate::format::folder::SideFiles;
use crate::format::{self, Format, Reader, Reading, Stated};
use crate::options::{Library, Options};
use crate::restore::restore;
use crate::source::{Location, OpenFile, Source};
use files::{Beside, Files};

/// An input that has been read and repaired.
#[derive(Clone)]
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) format: &'static Reader,
    pub(crate) options: Options,
    pub(crate) main: Reading,
    /// When `main` is an embedded tokenizer.json: the SentencePiece model in the file around it.
    pub(crate) beside_embedded: Option<Reading>,
    /// The files that it came from.
    pub(crate) files: Vec<OpenFile>,
    /// The folder that was named in place of a file.
    #[cfg_attr(not(feature = "engines"), expect(dead_code))]
    pub(crate) folder: Option<PathBuf>,
    /// Where it was read from. Bytes in memory have no place.
    #[cfg_attr(not(feature = "engines"), expect(dead_code))]
    pub(crate) location: Option<Location>,
}

impl Input {
    pub(crate) fn open(location: &Location, options: &Options) -> Result<Self> {
        let mut files = Files::new(None, options);
        let file = find::main_file(location, &mut files).map_err(|error| error.in_file(location))?;
        // A blob's name says nothing.
        let name = if matches!(files.beside, Beside::Layers { .. }) { location } else { &file }.to_string();
        let input = files.open(&file).and_then(|source| Self::read(source, files, name.clone(), options));
        let folder =
            if let Location::Path(path) = location { Some(path.clone()).filter(|path| path.is_dir()) } else { None };
        Ok(Self { folder, location: Some(file), ..input.map_err(|error| error.in_file(name))? })
    }

    pub(crate) fn from_bytes(bytes: Bytes, options: &Options) -> Result<Self> {
        Self::read(Source::Whole(bytes), Files::new(None, options), "the input".to_owned(), options)
    }

    fn read(mut source: Source, mut files: Files, name: String, options: &Options) -> Result<Self> {
        let format = format::detect(&mut source)?;
        let contents = (format.read)(source, &mut files)?;
        let side_files = if format.has_side_files && files.has_folder() {
            SideFiles::read(&mut files)?
        } else {
            SideFiles::default()
        };
        side_files.check_class(format, options)?;
        let outer = contents.stated.and_then(|stated| complete(stated, side_files, options));
        let (main, beside_embedded) = match contents.embedded {
            Some(embedded) => embedded::prefer(embedded, outer, options)?,
            None => (outer?, None),
        };
        Ok(Self {
            name,
            format,
            options: options.clone(),
            main,
            beside_embedded,
            files: files.finish()?,
            folder: None,
            location: None,
        })
    }

    /// The reading that an output in `format` is made from.
    pub(crate) fn reading(&self, format: Format) -> &Reading {
        self.beside_embedded
            .as_ref()
            .filter(|_| format.writer().libraries == [Library::SentencePiece])
            .unwrap_or(&self.main)
    }
}

/// The file that a folder, a repository or an Ollama model stands for. Any other input is its own.
#[cfg(feature = "engines")]
pub(crate) fn main_file(location: &Location) -> Result<Location> {
    find::main_file(location, &mut Files::new(None, &Options::default())).map_err(|error| error.in_file(location))
}

/// Repairs a tokenizer, and makes sure that the library that its file is for loads its settings.
fn complete(stated: Stated, side_files: SideFiles, options: &Options) -> Result<Reading> {
    let reading = restore(stated, side_files, options)?;
    #[cfg(feature = "engines")]
    crate::engine::check_settings(&reading)?;
    Ok(reading)
}
