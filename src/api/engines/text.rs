//! The methods of [`Tokenizer`] that encode text.

use std::path::Path;

use rayon::prelude::*;

use crate::api::Tokenizer;
use crate::error::{Error, Result};
use crate::format::text::Lines;
use crate::io::text::Disk;
use crate::ops::compare::{CompareOptions, Comparison, compare};
use crate::ops::cores::on_all_cores;
use crate::ops::encode::Encoder;
use crate::ops::files::TextFiles;
use crate::options::Library;

impl Tokenizer {
    /// Loads it into `library`, or into the one that it was made for. With `None`, a GGUF's special tokens are
    /// matched in a text.
    ///
    /// ```
    /// let encoder = gguf2spm::Tokenizer::open("testdata/llama.gguf")?.encoder(None)?;
    /// assert_eq!(encoder.encode("the sea")?, [262, 269, 334]);
    /// assert_eq!(encoder.wrapping(true, false)?.encode_batch(&["the", "sea"])?, [vec![1, 262], vec![1, 269, 334]]);
    /// assert_eq!(encoder.encode("the</s>sea")?, [262, 2, 269, 334]);
    /// assert_eq!(encoder.decode(&[262, 269, 334])?, "the sea");
    /// # Ok::<(), gguf2spm::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the library's format cannot hold this tokenizer, or on a warning under [`Options::strict`](crate::Options::strict).
    pub fn encoder(&self, library: Option<Library>) -> Result<Encoder, Error> {
        Encoder::new(&self.0.input, library)
    }

    /// Like [`encoder`](Self::encoder), but special tokens in a text are ordinary text. Use it for text that you do not trust.
    ///
    /// ```
    /// let encoder = gguf2spm::Tokenizer::open("testdata/llama.gguf")?.plain_encoder(None)?;
    /// assert!(!encoder.encode("the</s>sea")?.contains(&encoder.token_to_id("</s>").unwrap()));
    /// # Ok::<(), gguf2spm::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`encoder`](Self::encoder).
    pub fn plain_encoder(&self, library: Option<Library>) -> Result<Encoder, Error> {
        Encoder::load(&self.0.input, library, true)
    }

    /// Tells whether it gives the same ids as `other`.
    ///
    /// ```
    /// use gguf2spm::{CompareOptions, Options, Tokenizer};
    ///
    /// let original = Tokenizer::open("testdata/llama.model")?;
    /// let restored = Tokenizer::open("testdata/llama.gguf")?;
    /// assert!(restored.compare(&original, &CompareOptions::default())?.is_same());
    ///
    /// let mut options = Options::default();
    /// options.add_dummy_prefix = Some(false);
    /// let changed = Tokenizer::open_with("testdata/llama.gguf", &options)?;
    /// let comparison = changed.compare(&original, &CompareOptions::default())?;
    /// assert_eq!(comparison.shortest().map(|example| &*example.text), Some(" "));
    /// # Ok::<(), gguf2spm::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If either tokenizer cannot be run, or a text cannot be read or encoded.
    pub fn compare(&self, other: &Self, options: &CompareOptions) -> Result<Comparison, Error> {
        compare(&self.0.input, &other.0.input, &Disk, options)
    }

    /// The bytes of the GGUF up to its last key, from which [`from_bytes`](Self::from_bytes) makes this tokenizer again.
    /// `None` for any other input.
    pub fn gguf_header(&self) -> Option<Vec<u8>> {
        self.0.input.gguf_header().map(|header| header.bytes().to_vec())
    }
}

/// Hands `take` the answers to the lines of standard input, in order and some at a time, with line feeds between them.
/// Lines that arrive together are answered on all cores, and none waits for a later one.
pub(crate) fn answer_lines<E: From<Error>>(
    answer: impl Fn(&str) -> Result<String> + Sync,
    mut take: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    // A thread that frees what another has allocated can wait for it, so each joins the answers of its own lines.
    const GROUP: usize = 64;
    let mut lines = Lines::of(Disk.open(Path::new("-"))?);
    loop {
        let (chunk, outcome) = lines.arrived();
        let answer_group = |(group, lines): (usize, &[String])| {
            let mut answers = String::new();
            let outcome = lines.iter().zip(group * GROUP..).try_for_each(|(line, at)| {
                answers.extend([&answer(line).map_err(|error| error.in_file(chunk.place(at)))?, "\n"]);
                Result::<_>::Ok(())
            });
            (answers, outcome)
        };
        let groups: Vec<_> =
            on_all_cores(|| Ok(chunk.lines.par_chunks(GROUP).enumerate().map(answer_group).collect()))?;
        let mut answers = String::new();
        let answered = groups.into_iter().try_for_each(|(group, outcome)| {
            answers += &group;
            outcome
        });
        answers.strip_suffix('\n').map_or(Ok(()), &mut take)?;
        answered?;
        if chunk.lines.is_empty() {
            return Ok(outcome?);
        }
        outcome?;
    }
}
