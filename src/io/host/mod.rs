//! Files and servers in WebAssembly, where the program that runs the module reads them for it.
//!
//! `file` and `remote` have the names of the modules that they replace, so an input is found and read by the same
//! code as in the command.

pub(super) mod file;
pub(super) mod remote;

use std::cell::RefCell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use super::input::names::gguf_models;
use super::remote::{HubName, address, list};
use super::{Location, is_hub_name};
use crate::error::{Error, ErrorKind, Result};

/// The program that runs the module.
pub trait Host {
    /// The path and the size of each local file. Its folders are those that the paths name.
    fn files(&self) -> &[(String, u64)];

    /// The address of the Hub.
    fn hub(&self) -> &str;

    /// Some bytes of a local file or a URL, from `offset` on. There are none only at its end.
    fn read(&self, place: &str, offset: u64) -> Result<Vec<u8>, Refusal>;

    /// Where the `Link` header of a URL that has been read says that its next page is.
    fn next_page(&self, url: &str) -> Option<String>;
}

/// Why a [`Host`] has no bytes to give.
pub struct Refusal {
    /// The file does not exist.
    pub is_missing: bool,
    /// The server denies access, which some also do for a file that does not exist.
    pub is_denied: bool,
    /// What happened.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<dyn Host>>> = const { RefCell::new(None) };
}

/// From now on, paths and URLs are those of `host`.
pub(crate) fn enter(host: &Rc<dyn Host>) {
    CURRENT.set(Some(host.clone()));
}

fn current() -> Rc<dyn Host> {
    CURRENT.with_borrow(Clone::clone).expect("a host is entered before anything is opened")
}

/// What the host calls the file at `location`.
pub(crate) fn place_of(location: &Location) -> Result<String> {
    match location {
        Location::Url(name) => Ok(address(name)?.whole()),
        _ => Ok(file::find(location.to_string().as_ref()).map_err(Error::reading)?.0),
    }
}

/// The name of each GGUF model at any depth of a folder or a repository.
pub(crate) fn models_in(location: &Location) -> Result<Vec<String>> {
    Ok(match location {
        Location::Url(name) if is_hub_name(name) => {
            let name = HubName::parse(name)?;
            let paths = list(&name)?;
            gguf_models(paths.iter().map(String::as_str)).into_iter().map(|path| name.file(path)).collect()
        }
        Location::Path(folder) if file::is_folder(folder) => {
            let host = current();
            gguf_models(host.files().iter().map(|(path, _)| &**path)).into_iter().map(str::to_owned).collect()
        }
        _ => Vec::new(),
    })
}

/// A local file or a URL, from its start.
pub(crate) struct Reader {
    place: String,
    /// Where `chunk` ends.
    offset: u64,
    chunk: Cursor<Vec<u8>>,
    is_optional: bool,
}

impl Reader {
    fn of(place: String) -> Self {
        Self { place, offset: 0, chunk: Cursor::default(), is_optional: false }
    }

    /// A file that the server does not offer reads as an empty one.
    pub(crate) fn empty_if_refused(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let chunk = match current().read(&self.place, self.offset) {
                Ok(chunk) => chunk,
                Err(it) if self.is_optional && self.offset == 0 && (it.is_missing || it.is_denied) => Vec::new(),
                Err(Refusal { is_missing, cause, remedy, .. }) => {
                    let kind = if is_missing { ErrorKind::NotFound } else { ErrorKind::Io };
                    return Err(io::Error::other(Error::new(kind, cause, remedy)));
                }
            };
            self.offset += chunk.len() as u64;
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.read(buffer)
    }
}
