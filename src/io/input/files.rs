//! The files of one input: opening them and keeping track of them.

use std::path::PathBuf;

use crate::error::{ErrorKind, Result};
use crate::format::{Siblings, Source};
use crate::io::file::is_file;
use crate::io::{Location, OpenFile, names_in, ollama, remote};
use crate::options::Options;

/// What is known of the files beside the main one.
pub(super) enum Beside {
    /// Nothing, so each is looked for.
    Unknown,
    /// The paths below its folder, from the listing of a repository.
    Listed(Vec<String>),
    /// Ollama keeps each file under its hash, and the names in a manifest.
    Layers { own_name: String, layers: Vec<(String, PathBuf)> },
}

pub(super) struct Files {
    /// The file that holds the tokenizer, once it is found.
    pub(super) main: Option<Location>,
    pub(super) beside: Beside,
    in_memory: bool,
    opened: Vec<OpenFile>,
}

impl Files {
    pub(super) fn new(options: &Options) -> Self {
        Self { main: None, beside: Beside::Unknown, in_memory: options.in_memory, opened: Vec::new() }
    }

    pub(super) fn open(&mut self, location: &Location) -> Result<Source> {
        let (source, file) = location.open_as(self.in_memory)?;
        self.opened.extend(file);
        Ok(source)
    }

    /// The files that were read. Those that were copied into memory are let go.
    pub(super) fn finish(self) -> Result<Vec<OpenFile>> {
        if self.in_memory { self.opened.into_iter().map(OpenFile::release).collect() } else { Ok(self.opened) }
    }

    /// Where the file called `name` is, unless it is known not to exist.
    fn sibling(&self, name: &str) -> Option<Location> {
        match &self.beside {
            Beside::Layers { layers, .. } => {
                layers.iter().find(|(other, _)| other == name).map(|(_, blob)| Location::Path(blob.clone()))
            }
            Beside::Listed(paths) if paths.iter().all(|path| path != name) => None,
            _ => {
                self.main.as_ref()?.sibling(name).filter(|file| !matches!(file, Location::Path(path) if !is_file(path)))
            }
        }
    }

    fn open_sibling(&mut self, location: &Location) -> Result<Option<Source>> {
        match (location, &self.beside) {
            (Location::Path(blob), Beside::Layers { .. }) => ollama::check_blob(blob)?,
            // A model's first shard is needed, so there a refusal is worth its own message.
            (Location::Url(url), _)
                if !location.file_name().is_some_and(|name| super::names::is_gguf(name.as_ref())) =>
            {
                return remote::open_optional(url);
            }
            _ => {}
        }
        self.open(location).map(Some)
    }
}

impl Siblings for Files {
    fn own_name(&self) -> Option<&str> {
        match &self.beside {
            Beside::Layers { own_name, .. } => Some(own_name),
            _ => self.main.as_ref()?.file_name(),
        }
    }

    fn read(&mut self, name: &str, read: &mut dyn FnMut(Source) -> Result<()>) -> Result<bool> {
        let Some(location) = self.sibling(name) else { return Ok(false) };
        match self.open_sibling(&location).and_then(|source| source.map(read).transpose()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            // A blob's name says nothing, so the caller names the model.
            Err(error) if matches!(self.beside, Beside::Layers { .. }) => Err(error.within(format!("its {name}"))),
            outcome => outcome.map(|done| done.is_some()).map_err(|error| error.in_file(&location)),
        }
    }

    fn has_folder(&self) -> bool {
        match self.main {
            Some(Location::Path(_)) => !self.opened.is_empty(),
            Some(Location::Url(_)) => true,
            _ => false,
        }
    }

    fn list(&self, name: &str) -> Vec<String> {
        match (&self.beside, self.main.as_ref().and_then(|main| main.sibling(name))) {
            (Beside::Layers { layers, .. }, _) => children(layers.iter().map(|(path, _)| path.as_str()), name),
            (Beside::Listed(paths), _) => children(paths.iter().map(String::as_str), name),
            (_, Some(Location::Url(folder))) => remote::names_in(&folder),
            (_, Some(Location::Path(folder))) => names_in(&folder),
            _ => Vec::new(),
        }
    }
}

/// The names of those of `paths` that lie in `folder` itself.
pub(crate) fn children<'a>(paths: impl Iterator<Item = &'a str>, folder: &str) -> Vec<String> {
    paths
        .filter_map(|path| path.rsplit_once('/'))
        .filter(|(parent, _)| *parent == folder)
        .map(|(_, name)| name.to_owned())
        .collect()
}
