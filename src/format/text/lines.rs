//! Text files, line by line.

use std::io::{BufRead, BufReader, Read};

use super::{TextFile, not_utf8};
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::text::grouped;

/// The most that is read at once. `encode` holds several times as much, in lines and answers.
const BUFFER_BYTES: usize = 512 << 10;

/// The lines of a text, without their line ends (LF or CRLF).
pub(crate) struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    name: String,
    number: usize,
    most_bytes: usize,
    keeps_ends: bool,
}

/// Consecutive lines of one file.
pub(crate) struct Chunk {
    pub(crate) lines: Vec<String>,
    pub(crate) bytes: usize,
    /// What messages call the file.
    pub(crate) name: String,
    /// The number of the first line.
    pub(crate) first: usize,
}

impl Chunk {
    /// `FILE, line N`, for `lines[at]`.
    pub(crate) fn place(&self, at: usize) -> String {
        format!("{}, line {}", self.name, self.first + at)
    }
}

impl Lines {
    pub(crate) fn of(file: TextFile) -> Self {
        Self::new(file.reader, file.name, limits::LINE_BYTES.max)
    }

    /// The lines of a JSON Lines file, which may be far longer.
    pub(crate) fn of_records(file: TextFile) -> Self {
        Self::new(file.reader, file.name, limits::RECORD_BYTES.max)
    }

    fn new(reader: impl Read + Send + 'static, name: String, most_bytes: usize) -> Self {
        let reader = BufReader::with_capacity(BUFFER_BYTES, Box::new(reader) as _);
        Self { reader, name, number: 0, most_bytes, keeps_ends: false }
    }

    /// Each line keeps its LF or CRLF.
    pub(crate) fn keeping_ends(self) -> Self {
        Self { keeps_ends: true, ..self }
    }

    /// What messages call the file.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// `FILE, line N`, for the line that was read last.
    pub(crate) fn place(&self) -> String {
        format!("{}, line {}", self.name, self.number)
    }

    /// The lines in chunks of about `bytes`.
    pub(crate) fn chunks(mut self, bytes: usize) -> impl Iterator<Item = Result<Chunk>> {
        let mut next = move || {
            let mut chunk = self.empty_chunk();
            while chunk.bytes < bytes
                && let Some(line) = self.next().transpose()?
            {
                chunk.bytes += line.len() + 1;
                chunk.lines.push(line);
            }
            Ok(Some(chunk).filter(|chunk| !chunk.lines.is_empty()))
        };
        std::iter::from_fn(move || next().transpose()).fuse()
    }

    fn empty_chunk(&self) -> Chunk {
        Chunk { lines: Vec::new(), bytes: 0, name: self.name.clone(), first: self.number + 1 }
    }

    /// The next line and those that have arrived with it, so that no line waits for a later one.
    /// An error comes beside the lines before it.
    pub(crate) fn arrived(&mut self) -> (Chunk, Result<()>) {
        let mut chunk = self.empty_chunk();
        while chunk.lines.is_empty() || self.reader.buffer().contains(&b'\n') {
            match self.next() {
                Some(Ok(line)) => {
                    chunk.bytes += line.len() + 1;
                    chunk.lines.push(line);
                }
                Some(Err(error)) => return (chunk, Err(error)),
                None => break,
            }
        }
        (chunk, Ok(()))
    }

    fn read(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        let most = self.most_bytes;
        if self.reader.by_ref().take(most as u64 + 2).read_until(b'\n', &mut line).map_err(Error::reading)? == 0 {
            return Ok(None);
        }
        if !self.keeps_ends && line.pop_if(|byte| *byte == b'\n').is_some() {
            line.pop_if(|byte| *byte == b'\r');
        }
        let end = [&b"\r\n"[..], b"\n"].into_iter().find(|end| self.keeps_ends && line.ends_with(end));
        if line.len() > most + end.map_or(0, <[u8]>::len) {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("the line is past the limit of {} bytes", grouped(most)),
                "break it up",
            ));
        }
        String::from_utf8(line).map(Some).map_err(|_| not_utf8())
    }
}

impl Iterator for Lines {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        self.read().map_err(|error| error.in_file(self.place())).transpose()
    }
}
