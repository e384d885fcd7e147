//! A file read from its start in growing ranges, so that its tensors are never fetched.

use std::io::{self, Read};

use ureq::BodyReader;

use super::request::{self, Answer, Target};
use super::retry::{Failure, Retries};
use super::url::Url;
use crate::error::Result;

/// Each range is this much longer than all that came before it. That takes five requests for the
/// largest real headers, and never more than twice a header plus this.
const STEP_BYTES: u64 = 512 << 10;
/// Failures with this much progress between them do not add up.
const PROGRESS_BYTES: u64 = 16 << 10;

pub(super) struct Ranges {
    url: Url,
    /// Who sent the last range. Asking there again spares the redirects.
    sender: Option<Target>,
    /// What the first answer said about the file.
    version: Option<Version>,
    part: Option<Part>,
    position: u64,
    retries: Retries,
    failed_at: u64,
    /// A file that the server refuses to send reads as an empty one.
    is_optional: bool,
}

/// A response that is being read.
struct Part {
    body: BodyReader<'static>,
    /// Where in the file it ends, if the server said so.
    end: Option<u64>,
}

/// What tells one content of a file from another.
struct Version {
    len: Option<u64>,
    etag: Option<String>,
    modified: Option<String>,
}

impl Version {
    /// Mirrors of one file have their own dates, so a date counts only where a tag is lacking.
    fn differs_from(&self, other: &Self) -> bool {
        let differ = |a: &Option<String>, b: &Option<String>| Some(a.as_ref()? != b.as_ref()?);
        self.len.zip(other.len).is_some_and(|(a, b)| a != b)
            || differ(&self.etag, &other.etag).or(differ(&self.modified, &other.modified)) == Some(true)
    }
}

impl Ranges {
    pub(super) fn new(url: Url) -> Self {
        Self {
            url,
            sender: None,
            version: None,
            part: None,
            position: 0,
            retries: Retries::default(),
            failed_at: 0,
            is_optional: false,
        }
    }

    pub(super) fn empty_if_refused(self) -> Self {
        Self { is_optional: true, ..self }
    }

    fn len(&self) -> Option<u64> {
        self.version.as_ref()?.len
    }

    fn try_read(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let mut part = match self.part.take() {
            Some(part) => part,
            None if self.len().is_some_and(|len| self.position >= len) => return Ok(0),
            None => match self.fetch()? {
                Some(part) => part,
                None => return Ok(0),
            },
        };
        let left = part.end.map_or(u64::MAX, |end| end - self.position);
        let count = (&mut part.body).take(left).read(buffer).map_err(|error| self.broken(error))?;
        if count == 0 && part.end.is_some() {
            return Err(Failure::dropped(&self.url));
        }
        self.position += count as u64;
        if (count as u64) < left {
            self.part = Some(part);
        } else {
            // Only a body that is read to its end leaves the connection to the next request.
            let _ = part.body.read(&mut [0]);
        }
        Ok(count)
    }

    fn broken(&self, error: io::Error) -> Failure {
        Failure::of_transport(self.sender.as_ref().map_or(&self.url, |sender| &sender.url), error.into())
    }

    /// The next range, or `None` past the end of the file.
    fn fetch(&mut self) -> Result<Option<Part>, Failure> {
        let answer = self.ask()?;
        let misplaced =
            || Failure::lasting("the server sent another range than was asked for", "download the file and pass that");
        let (start, end, len) = match answer.response.status().as_u16() {
            416 if self.len().is_some() => return Err(changed()),
            416 => return Ok(None),
            206 => answer.header("content-range").and_then(content_range).ok_or_else(misplaced)?,
            // The server ignores ranges. Its response is dropped once the header has been read.
            _ => (0, answer.response.body().content_length(), answer.response.body().content_length()),
        };
        let version = Version {
            len,
            etag: answer.header("etag").map(|tag| tag.trim_start_matches("W/").to_owned()),
            modified: answer.header("last-modified").map(str::to_owned),
        };
        match &self.version {
            Some(first) if first.differs_from(&version) => return Err(changed()),
            Some(_) => {}
            None => self.version = Some(version),
        }
        if len == Some(self.position) {
            return Ok(None);
        }
        if start > self.position || end.is_some_and(|end| end <= self.position) {
            return Err(misplaced());
        }
        self.sender = Some(answer.from);
        let (mut body, known) = (answer.response.into_body().into_reader(), self.position - start);
        if io::copy(&mut (&mut body).take(known), &mut io::sink()).map_err(|error| self.broken(error))? < known {
            return Err(Failure::dropped(&self.url));
        }
        Ok(Some(Part { body, end }))
    }

    fn ask(&mut self) -> Result<Answer, Failure> {
        let end = (self.position * 2 + STEP_BYTES).min(self.len().unwrap_or(u64::MAX));
        let range = Some((self.position, end - 1));
        match self.sender.take().filter(|sender| sender.is_redirected).map(|sender| request::get(sender, range)) {
            // A signed link expires, and the address that led to it gives a new one.
            None | Some(Err(Failure::Lasting(_) | Failure::Refused(_))) => request::get(self.url.clone().into(), range),
            Some(outcome) => outcome,
        }
    }
}

impl Read for Ranges {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let failure = match self.try_read(buffer) {
                Ok(count) => return Ok(count),
                Err(Failure::Refused(_)) if self.is_optional && self.position == 0 => break,
                Err(failure) => failure,
            };
            if self.position - self.failed_at >= PROGRESS_BYTES {
                (self.retries, self.failed_at) = (Retries::default(), self.position);
            }
            self.retries.wait_or_give_up(failure).map_err(io::Error::other)?;
        }
        Ok(0)
    }
}

fn changed() -> Failure {
    Failure::lasting("the file changed on the server while it was being read", "try again, or name a fixed revision")
}

/// The start, the end and the file's length in `bytes 0-99/1000` or `bytes 0-99/*`.
fn content_range(header: &str) -> Option<(u64, Option<u64>, Option<u64>)> {
    let (range, len) = header.trim().strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?, Some(last.parse::<u64>().ok()?.checked_add(1)?), len.parse().ok()))
}
