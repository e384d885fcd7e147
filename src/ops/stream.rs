//! Decoding ids as a model generates them.

use super::encode::Encoder;
use crate::error::{Error, Result};
use crate::tokenizer::Id;

/// Decodes ids one at a time, and holds back half a character until the rest of it comes.
///
/// ```
/// let encoder = gguf2spm::Tokenizer::open("testdata/llama.gguf")?.encoder(None)?;
/// let (mut stream, mut parts) = (encoder.decode_stream(), Vec::new());
/// for id in encoder.encode("the🐉")? {
///     parts.push(stream.step(id)?);
/// }
/// assert_eq!(parts, ["the", "", "", "", "🐉"]);
/// assert_eq!(stream.finish()?, "");
/// # Ok::<(), gguf2spm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DecodeStream {
    encoder: Encoder,
    /// The latest ids. A token's text can depend on the one before it, so some that are done stay.
    ids: Vec<Id>,
    /// How many of them are done.
    done: usize,
    /// How much of their text has been given out.
    given: usize,
}

impl DecodeStream {
    pub(super) fn new(encoder: Encoder) -> Self {
        Self { encoder, ids: Vec::new(), done: 0, given: 0 }
    }

    /// The text that `id` adds, which can be empty.
    ///
    /// # Errors
    ///
    /// If the id is no token. The stream then stays as it was.
    pub fn step(&mut self, id: u32) -> Result<String, Error> {
        self.ids.push(id);
        let text = self.encoder.decode(&self.ids).inspect_err(|_| _ = self.ids.pop())?;
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let new = self.rest_of(whole);
        self.given = self.given.max(whole.len());
        if !new.is_empty() && whole.len() == text.len() {
            // Decoding drops a BOS and spaces at the start, so the ids that stay must start with neither alone.
            let latest = self.encoder.decode(&self.ids[self.done..])?;
            if !latest.is_empty() && !self.encoder.is_bos(self.ids[self.done]) {
                self.ids.drain(..self.done);
                self.given = latest.len();
            }
            self.done = self.ids.len();
        }
        Ok(new)
    }

    /// The text that is still held back, with U+FFFD for half a character. The stream then starts anew.
    ///
    /// # Errors
    ///
    /// If the library fails.
    pub fn finish(&mut self) -> Result<String, Error> {
        let rest = self.rest_of(&self.encoder.decode(&self.ids)?);
        *self = Self::new(self.encoder.clone());
        Ok(rest)
    }

    fn rest_of(&self, text: &str) -> String {
        text[text.ceil_char_boundary(self.given)..].to_owned()
    }
}
