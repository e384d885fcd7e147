//! Finding and opening the files of a tokenizer.

mod files;
mod find;
pub(crate) mod names;

use std::path::PathBuf;

pub(crate) use files::children;
use files::{Beside, Files};
pub(crate) use find::{only_model, tokenizer_layer};
pub(crate) use names::tokenizer_file_names;

use super::{Location, OpenFile};
use crate::error::Result;
use crate::ops::input::Input;
use crate::options::Options;

/// An input, and where it came from.
pub(crate) struct Opened {
    pub(crate) input: Input,
    /// The files that were read.
    pub(crate) files: Vec<OpenFile>,
    /// The folder that was named in place of a file.
    folder: Option<PathBuf>,
    /// Its main file. Bytes in memory have none.
    pub(crate) location: Option<Location>,
}

impl Opened {
    pub(crate) fn open(location: &Location, options: &Options) -> Result<Self> {
        let mut files = Files::new(options);
        let file = find::main_file(location, &mut files).map_err(|error| error.in_file(location))?;
        // A blob's name says nothing.
        let name = if matches!(files.beside, Beside::Layers { .. }) { location } else { &file }.to_string();
        let read = || Ok((Input::read(files.open(&file)?, &mut files, name.clone(), options)?, files.finish()?));
        let (mut input, files) = read().map_err(|error: crate::Error| error.in_file(&name))?;
        let folder = if let Location::Path(path) = location {
            Some(path.clone()).filter(|path| super::file::is_folder(path))
        } else {
            None
        };
        input.argument = if folder.is_some() { location.argument() } else { file.argument().and(Some(name)) };
        Ok(Self { input, files, folder, location: Some(file) })
    }

    /// The tokenizer files of the folder that was named. They all count as inputs, also those that were not read.
    pub(crate) fn files_in_folder(&self) -> Vec<PathBuf> {
        let paths = self.folder.iter().flat_map(|folder| tokenizer_file_names().map(|name| folder.join(name)));
        paths.filter(|path| super::file::is_file(path)).collect()
    }
}

impl From<Input> for Opened {
    fn from(input: Input) -> Self {
        Self { input, files: Vec::new(), folder: None, location: None }
    }
}

/// The file that a folder, a repository or an Ollama model stands for. Any other input is its own.
pub(crate) fn main_file(location: &Location) -> Result<Location> {
    find::main_file(location, &mut Files::new(&Options::default())).map_err(|error| error.in_file(location))
}
