//! The texts in the files that are counted: each whole file, or one field of each of its records.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use super::windows::{Place, Window};
use crate::error::Result;
use crate::format::text::{Record, TextFile, records};
use crate::ops::files::TextFiles;

/// Is told how many more bytes have been read.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

type Windows<'a> = Box<dyn Iterator<Item = Result<Window>> + 'a>;

/// The windows of all texts, in order. Each file is opened when its turn comes.
pub(super) fn windows<'a>(
    paths: &'a [PathBuf],
    files: &'a dyn TextFiles,
    field: Option<&'a str>,
    progress: Progress,
) -> impl Iterator<Item = Result<Window>> {
    let of_file = move |(file, path): (usize, &PathBuf)| -> Result<Windows<'a>> {
        let TextFile { reader, name } = files.open(path)?;
        let place = Place { file, name: name.into(), line: 1, is_record: field.is_some() };
        let reader = Watched { reader, progress: progress.clone() };
        match field {
            Some(field) => Ok(of_records(reader, field, place)),
            None => Ok(Box::new(Window::all(reader, place))),
        }
    };
    paths.iter().enumerate().map(of_file).flat_map(or_error)
}

fn or_error(windows: Result<Windows>) -> Windows {
    windows.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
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
