//! The name of an input.

use std::ffi::OsStr;
use std::fmt;
use std::io;
use std::path::PathBuf;

use super::{OpenFile, file};
use crate::error::{Error, Result};
use crate::format::Source;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Path(PathBuf),
    Stdin,
    /// `http://`, `https://` or `hf://`.
    Url(String),
    /// `ollama://`, for a model in the local store.
    Ollama(String),
}

impl Location {
    /// A path or a URL. The address of a page on the Hub becomes the `hf://` name of what the page shows.
    pub(crate) fn new(name: &OsStr) -> Self {
        let Some(text) = name.to_str() else { return Self::Path(name.into()) };
        if let Some(name) = super::remote::name_of_page(text) {
            return Self::Url(name);
        }
        match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("http" | "https" | "hf") => Self::Url(text.to_owned()),
            Some("ollama") => Self::Ollama(text.to_owned()),
            _ => Self::Path(name.into()),
        }
    }

    /// As on a command line, where `-` is standard input.
    pub(crate) fn from_argument(argument: &OsStr) -> Self {
        if argument == "-" { Self::Stdin } else { Self::new(argument) }
    }

    pub(crate) fn open(&self) -> Result<(Source, Option<OpenFile>)> {
        self.open_as(false)
    }

    /// With `in_memory`, a local file is copied as far as it is read, and not mapped.
    pub(crate) fn open_as(&self, in_memory: bool) -> Result<(Source, Option<OpenFile>)> {
        match self {
            Self::Path(path) => file::open(path, in_memory).map_err(Error::reading),
            Self::Stdin => Ok((Source::stream(io::stdin()), OpenFile::behind_stdin())),
            Self::Url(url) => Ok((Source::stream(super::remote::open(url)?), None)),
            Self::Ollama(_) => Err(Error::invalid("it names a model, and a file is needed here", "pass a path")),
        }
    }

    /// What names it in another command. Standard input cannot be read again.
    pub(crate) fn argument(&self) -> Option<String> {
        (*self != Self::Stdin).then(|| self.to_string())
    }

    /// The last part of the path.
    pub(crate) fn file_name(&self) -> Option<&str> {
        match self {
            Self::Path(path) => path.file_name()?.to_str(),
            Self::Stdin | Self::Ollama(_) => None,
            Self::Url(url) => without_query(url).rsplit('/').next(),
        }
    }

    /// The file called `name` in the same folder.
    pub(crate) fn sibling(&self, name: &str) -> Option<Self> {
        match self {
            Self::Path(path) => Some(Self::Path(path.with_file_name(name))),
            Self::Stdin | Self::Ollama(_) => None,
            Self::Url(url) => {
                let path = without_query(url);
                Some(Self::Url(format!("{}/{name}{}", path.rsplit_once('/')?.0, &url[path.len()..])))
            }
        }
    }
}

/// `path` with a leading `~` replaced by the home folder, for a path that no Unix shell has seen.
pub(crate) fn with_home(path: PathBuf) -> PathBuf {
    path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(path)
}

/// An `hf://` name has no query: its path is spelled as in the repository.
pub(crate) fn without_query(url: &str) -> &str {
    if is_hub_name(url) { url } else { url.split(['?', '#']).next().unwrap_or(url) }
}

pub(crate) fn is_hub_name(url: &str) -> bool {
    url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("hf://"))
}

/// A URL without the parts that can grant access: a user and password, and a query.
pub(crate) fn redacted(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    // A colon that starts no port starts a password, in which a `/` was left unescaped.
    let host = authority.rsplit(['@', ']']).next().unwrap_or(authority);
    let runs_on = host.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let rest = &rest[if runs_on { rest } else { authority }.rfind('@').map_or(0, |at| at + 1)..];
    let (path, query) = rest.split_once('?').map_or((rest, ""), |(path, _)| (path, "?…"));
    without_query(&format!("{scheme}://{path}")).to_owned() + query
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Url(url) => f.write_str(&redacted(url)),
            Self::Ollama(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::redacted;

    #[test]
    fn a_url_is_shown_without_its_secrets() {
        for (url, shown) in [
            ("https://me:secret@host:8/a@b/m.gguf?sig=secret#top", "https://host:8/a@b/m.gguf?…"),
            ("https://me:se/cr?et@host/m.gguf", "https://host/m.gguf"),
            ("http://[::1]:8/a@b.gguf#secret", "http://[::1]:8/a@b.gguf"),
            ("hf://org/repo@v1/#1.gguf", "hf://org/repo@v1/#1.gguf"),
        ] {
            assert_eq!(redacted(url), shown);
        }
    }
}
