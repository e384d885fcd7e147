//! The texts in the files that are counted: each whole file, or one field of each of its records.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::windows::{Place, Window};
use crate::error::{Error, Result};
use crate::source::{Record, open_text, records};
use crate::text::without_bom;

/// Is told how many more bytes have been read.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

type Windows<'a> = Box<dyn Iterator<Item = Result<Window>> + 'a>;

pub(super) fn check_readable(path: &Path) -> Result<()> {
    let error = match path.metadata() {
        _ if path.as_os_str() == "-" => return Ok(()),
        Ok(metadata) if metadata.is_dir() => Error::io("it is a folder", "name the files in it"),
        Ok(_) => return Ok(()),
        Err(error) => Error::reading(error),
    };
    Err(error.in_file(path.display()))
}

/// The windows of all texts, in order. Each file is opened when its turn comes.
pub(super) fn windows<'a>(
    paths: &'a [PathBuf],
    field: Option<&'a str>,
    progress: Progress,
) -> impl Iterator<Item = Result<Window>> {
    let of_file = move |(file, path): (usize, &PathBuf)| -> Result<Windows<'a>> {
        let (reader, name) = open_text(path)?;
        let place = Place { file, name: name.into(), line: 1, is_record: field.is_some() };
        let reader = Watched { reader, progress: progress.clone() };
        match field {
            Some(field) => Ok(of_records(reader, field, place)),
            None => of_whole(reader, place),
        }
    };
    paths.iter().enumerate().map(of_file).flat_map(or_error)
}

fn or_error(windows: Result<Windows>) -> Windows {
    windows.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}

fn of_whole<'a>(mut reader: Watched, place: Place) -> Result<Windows<'a>> {
    let mut start = Vec::new();
    let read = reader.by_ref().take('\u{feff}'.len_utf8() as u64).read_to_end(&mut start);
    read.map_err(|error| Error::reading(error).in_file(&place.name))?;
    Ok(Box::new(Window::all(Cursor::new(without_bom(&start).to_vec()).chain(reader), place)))
}

fn of_records(reader: Watched, field: &str, place: Place) -> Windows<'_> {
    let name = place.name.to_string();
    let of_record = move |record: Result<Record>| -> Result<Windows> {
        let Record { text, line, .. } = record?;
        Ok(Box::new(Window::all(Cursor::new(text), Place { line, ..place.clone() })))
    };
    Box::new(records(reader, name, field).map(of_record).flat_map(or_error))
}

struct Watched {
    reader: Box<dyn Read + Send>,
    progress: Progress,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| (self.progress)(count as u64))
    }
}
