//! Encoding a text that is too long to encode at once.
//!
//! Cutting a text changes its tokens near the cut, for example by a prefix space. So its windows overlap, and
//! the overlap is also encoded alone. If the earlier window ends in the tokens that the overlap ends in, and the
//! later one starts with those that it starts with, and these two stretches meet, then both windows agree at
//! that place. The text has the earlier window's ids up to there, and then the later one's. If they do not meet, as in a
//! long run of one letter, the two windows become one.
//!
//! Under a unigram model of SentencePiece all this is done on the engine's drafts, and the ids are made from those.

use std::io::Read;
use std::sync::Arc;

use super::Part;
use crate::engine::Settler;
use crate::error::{Error, ErrorKind, Result};
use crate::format::text::not_utf8;
use crate::limits;
use crate::ops::encode::Encoder;
use crate::text::grouped;
use crate::tokenizer::Id;

pub(super) const WINDOW_BYTES: usize = 64 << 10;
const OVERLAP_BYTES: usize = 1 << 10;
/// How many tokens in a row two windows must agree on.
const AGREED_TOKENS: usize = 8;

/// Where a text, or a window of it, starts.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) name: Arc<str>,
    pub(super) line: usize,
    /// The text is a record, which is one line of its file whatever line breaks it has.
    pub(super) is_record: bool,
}

impl Place {
    fn blame(&self, error: Error) -> Error {
        error.in_file(format_args!("{}, line {}", self.name, self.line))
    }

    /// A failure to encode a window of a whole file can be on any of the window's lines.
    fn blame_window(&self, error: Error) -> Error {
        if self.is_record {
            self.blame(error)
        } else {
            error.in_file(format_args!("{}, from line {} on", self.name, self.line))
        }
    }

    fn pass(&mut self, text: &[u8]) {
        if !self.is_record {
            self.line += text.iter().filter(|&&byte| byte == b'\n').count();
        }
    }
}

pub(super) struct Window {
    pub(super) text: String,
    place: Place,
    /// How many bytes it shares with the window before it and with the one after it. 0 if there is none.
    shared: [usize; 2],
}

impl Window {
    /// The windows of the text that `reader` has. A short or empty text has one.
    pub(super) fn all(mut reader: impl Read, mut place: Place) -> impl Iterator<Item = Result<Self>> {
        // The overlap, then what was read of a character that the window's end cut.
        let (mut carried, mut overlap, mut is_done) = (Vec::new(), 0, false);
        let mut next = move || {
            if std::mem::replace(&mut is_done, true) {
                return Ok(None);
            }
            let mut bytes = std::mem::take(&mut carried);
            let read = reader.by_ref().take(WINDOW_BYTES as u64).read_to_end(&mut bytes);
            let is_last = read.map_err(|error| Error::reading(error).in_file(&place.name))? < WINDOW_BYTES;
            let text = match simdutf8::compat::from_utf8(&bytes) {
                Ok(text) => text.to_owned(),
                Err(error) if error.error_len().is_none() && !is_last => {
                    String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()
                }
                Err(error) => {
                    place.pass(&bytes[..error.valid_up_to()]);
                    return Err(place.blame(not_utf8()));
                }
            };
            let next_start = if is_last { text.len() } else { text.floor_char_boundary(text.len() - OVERLAP_BYTES) };
            let window = Self { shared: [overlap, text.len() - next_start], text, place: place.clone() };
            place.pass(&bytes[..next_start]);
            (carried, overlap, is_done) = (bytes.split_off(next_start), window.shared[1], is_last);
            Ok(Some(window))
        };
        std::iter::from_fn(move || next().transpose())
    }

    pub(super) fn measure(self, encoder: &Encoder) -> Result<Measured> {
        let encode = |text: &str| match text {
            "" => Ok(Vec::new()),
            _ => encoder.draft(text).map_err(|error| self.place.blame_window(error)),
        };
        let ids = encode(&self.text)?;
        let (head, tail) =
            (encode(&self.text[..self.shared[0]])?, encode(&self.text[self.text.len() - self.shared[1]..])?);
        let is_equal = |(a, b): &(&Id, &Id)| a == b;
        Ok(Measured {
            agreed_at_start: ids.iter().zip(&head).take_while(is_equal).count(),
            agreed_at_end: ids.iter().rev().zip(tail.iter().rev()).take_while(is_equal).count(),
            tail_tokens: tail.len(),
            ids,
            window: self,
        })
    }
}

/// A window that has been encoded.
pub(super) struct Measured {
    window: Window,
    ids: Vec<Id>,
    /// How many of its first tokens, and of its last, are also those of the overlap there.
    agreed_at_start: usize,
    agreed_at_end: usize,
    /// The tokens of the overlap at its end.
    tail_tokens: usize,
}

/// Joins the windows of one text after another.
pub(super) struct Splicer<'a> {
    encoder: &'a Encoder,
    settler: Option<Settler<'a>>,
    /// The last window, if another is to follow it.
    waiting: Option<Measured>,
    /// How many of that window's first ids are in the part before it.
    skipped: usize,
}

impl<'a> Splicer<'a> {
    pub(super) fn new(encoder: &'a Encoder) -> Self {
        Self { encoder, settler: encoder.settler(), waiting: None, skipped: 0 }
    }

    /// Returns the ids that `next` makes certain, which can be none.
    pub(super) fn add(&mut self, next: Measured) -> Result<Part> {
        // The ids start in the window that has been waiting.
        let place = self.waiting.as_ref().unwrap_or(&next).window.place.clone();
        let mut part = self.splice(next)?;
        if let Some(settler) = &mut self.settler {
            part.ids = settler.settle(&part.ids, part.is_last);
            check_uncut(settler.pending_len(), &place)?;
        }
        self.encoder.check_spelled_out(&part.ids).map_err(|error| place.blame_window(error))?;
        Ok(part)
    }

    fn splice(&mut self, mut next: Measured) -> Result<Part> {
        let mut part = Part::default();
        match self.waiting.take() {
            Some(earlier)
                if earlier.agreed_at_end + next.agreed_at_start >= earlier.tail_tokens + AGREED_TOKENS
                    && self.skipped + earlier.agreed_at_end <= earlier.ids.len() =>
            {
                part.ids.extend(&earlier.ids[self.skipped..earlier.ids.len() - earlier.agreed_at_end]);
                part.bytes = earlier.window.text.len() - earlier.window.shared[1];
                self.skipped = earlier.tail_tokens - earlier.agreed_at_end;
            }
            Some(earlier) => next = join(earlier.window, &next.window)?.measure(self.encoder)?,
            None => {}
        }
        if next.window.shared[1] > 0 {
            self.waiting = Some(next);
        } else {
            part.ids.extend(next.ids.iter().skip(std::mem::take(&mut self.skipped)));
            part.bytes += next.window.text.len();
            part.is_last = true;
        }
        Ok(part)
    }
}

fn join(mut earlier: Window, later: &Window) -> Result<Window> {
    earlier.text.push_str(&later.text[later.shared[0]..]);
    earlier.shared[1] = later.shared[1];
    check_uncut(earlier.text.len(), &earlier.place)?;
    Ok(earlier)
}

/// Fails if a stretch of `len` bytes that has to be encoded at once is too long.
fn check_uncut(len: usize, place: &Place) -> Result<()> {
    let most = limits::LINE_BYTES.max;
    if len <= most + OVERLAP_BYTES {
        return Ok(());
    }
    let cause =
        format!("the text runs on for more than {} bytes with no place where its tokens allow a cut", grouped(most));
    Err(place.blame_window(Error::new(ErrorKind::TooLarge, cause, "check that it is text, or split it")))
}
