//! The methods of [`Tokenizer`] that encode text.

use std::path::Path;

use super::Tokenizer;
use crate::error::Error;
use crate::format::Format;
use crate::ops::compare::{CompareOptions, Comparison, compare};
use crate::ops::encode::Encoder;
use crate::ops::prune::{Corpus, PruneOptions, Pruned, prune};
use crate::options::Library;
use crate::output::Destination;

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
        Encoder::new(&self.0, library)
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
        compare(&self.0, &other.0, options)
    }

    /// Writes a smaller vocabulary to `path`, under which each text of `corpus` gets the same tokens as before.
    ///
    /// With [`Format::Gguf`], a model that was opened from a path or URL is written whole, with its tensors cut to fit.
    ///
    /// ```
    /// use gguf2spm::{Format, PruneOptions, Tokenizer};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("small.json");
    /// let tokenizer = Tokenizer::open("testdata/gpt2.gguf")?;
    /// let pruned = tokenizer.prune(["the sea", "the harbour"], &path, Format::Json, &PruneOptions::default())?;
    /// assert!(pruned.old_ids.len() < pruned.tokens_before);
    ///
    /// let new_ids = Tokenizer::open(&path)?.encoder(None)?.encode("the sea")?;
    /// let old_ids: Vec<u32> = new_ids.iter().map(|&id| pruned.old_ids[id as usize]).collect();
    /// assert_eq!(old_ids, tokenizer.encoder(None)?.encode("the sea")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save), and if there is nothing to keep or `size` is too small.
    pub fn prune(
        &self,
        corpus: impl IntoIterator<Item = impl Into<String>, IntoIter: Send>,
        path: impl AsRef<Path>,
        format: Format,
        options: &PruneOptions,
    ) -> Result<Pruned, Error> {
        let corpus = Corpus { texts: &mut corpus.into_iter().map(Into::into), progress: &drop };
        prune(&self.0, corpus, format, Destination::Path(path.as_ref()), options, &|_, _| {})
    }
}
