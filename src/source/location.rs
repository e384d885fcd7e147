//! The name of an input.

use std::ffi::OsStr;
use std::fmt;
use std::io;
use std::path::PathBuf;

use super::{OpenFile, Source, file};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Path(PathBuf),
    Stdin,
    /// `http://`, `https://` or `hf://`.
    Url(String),
}

impl Location {
    /// A path or a URL.
    pub(crate) fn new(name: &OsStr) -> Self {
        let is_url = |text: &&str| {
            let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
            ["http", "https", "hf"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
        };
        name.to_str().filter(is_url).map_or_else(|| Self::Path(name.into()), |url| Self::Url(url.to_owned()))
    }

    /// As on a command line, where `-` is standard input.
    pub(crate) fn from_argument(argument: &OsStr) -> Self {
        if argument == "-" { Self::Stdin } else { Self::new(argument) }
    }

    pub(crate) fn open(&self) -> Result<(Source, Option<OpenFile>)> {
        match self {
            Self::Path(path) => file::open(path).map_err(Error::reading),
            Self::Stdin => Ok((Source::stream(io::stdin()), OpenFile::behind_stdin())),
            #[cfg(feature = "remote")]
            Self::Url(url) => Ok((Source::stream(super::remote::open(url)?), None)),
            #[cfg(not(feature = "remote"))]
            Self::Url(_) => Err(Error::unsupported("this build reads no URLs; enable the `remote` feature")),
        }
    }

    /// The last part of the path.
    pub(crate) fn file_name(&self) -> Option<&str> {
        match self {
            Self::Path(path) => path.file_name()?.to_str(),
            Self::Stdin => None,
            Self::Url(url) => without_query(url).rsplit('/').next(),
        }
    }

    /// The file called `name` in the same folder.
    pub(crate) fn sibling(&self, name: &str) -> Option<Self> {
        match self {
            Self::Path(path) => Some(Self::Path(path.with_file_name(name))),
            Self::Stdin => None,
            Self::Url(url) => {
                let path = without_query(url);
                Some(Self::Url(format!("{}/{name}{}", path.rsplit_once('/')?.0, &url[path.len()..])))
            }
        }
    }
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Url(url) => f.write_str(url),
        }
    }
}
