//! Opening the text files that a command reads. `-` is standard input.

use std::path::Path;

use super::Location;
use super::file::open_for_reading;
use crate::error::{Error, Result};
use crate::format::text::{TextFile, text_of};
use crate::ops::files::TextFiles;

pub(crate) struct Disk;

impl Disk {
    /// Fails for a file that is missing or is a folder, without opening it.
    pub(crate) fn check_readable(path: &Path) -> Result<()> {
        let error = match path.metadata() {
            _ if path.as_os_str() == "-" => return Ok(()),
            Ok(metadata) if metadata.is_dir() => Error::io("it is a folder", "name the files in it"),
            Ok(_) => return Ok(()),
            Err(error) => Error::reading(error),
        };
        Err(error.in_file(path.display()))
    }

    pub(crate) fn read_at(location: &Location) -> Result<String> {
        let text = location.open_as(true).and_then(|(source, _)| text_of(&source.into_whole()?));
        text.map_err(|error| error.in_file(location))
    }
}

impl TextFiles for Disk {
    fn open(&self, path: &Path) -> Result<TextFile> {
        if path.as_os_str() == "-" {
            return Ok(TextFile::new(std::io::stdin(), Location::Stdin.to_string()));
        }
        let file = open_for_reading(path).map_err(|error| Error::reading(error).in_file(path.display()))?;
        Ok(TextFile::new(file, path.display().to_string()))
    }

    fn read(&self, path: &Path) -> Result<(String, String)> {
        let location = Location::from_argument(path.as_os_str());
        Ok((Self::read_at(&location)?, location.to_string()))
    }

    fn can_reopen(&self, path: &Path) -> bool {
        path.as_os_str() != "-" && (path.is_file() || !path.exists())
    }
}
