//! The functions that take a whole GGUF model, which need not be one that a [`Tokenizer`](crate::Tokenizer) can open.

use std::path::Path;

use crate::error::Error;
use crate::input::Input;
use crate::ops::check::{CheckOptions, Checked, Goal};
use crate::ops::fix::{FixOptions, Fixed};
use crate::source::Location;

/// Tells whether llama.cpp tokenizes the GGUF file or URL `model` as the model was trained.
///
/// ```
/// let mut options = gguf2spm::CheckOptions::default();
/// options.against = Some("testdata/gpt2.json".into());
/// assert!(gguf2spm::check("testdata/gpt2.gguf", &options)?.is_sound());
///
/// let checked = gguf2spm::check("testdata/llama-big-endian.gguf", &Default::default())?;
/// assert_eq!(checked.faults()[0].code(), "byte-order");
/// # Ok::<(), gguf2spm::Error>(())
/// ```
///
/// # Errors
///
/// If either input cannot be read, or the model has an algorithm that is not modelled here.
pub fn check(model: impl AsRef<Path>, options: &CheckOptions) -> Result<Checked, Error> {
    let open = |path: &Path| Input::open(&Location::new(path.as_os_str()), &options.overrides);
    let original = options.against.as_deref().map(open).transpose()?;
    let goal = Goal::new(original.as_ref(), &options.overrides, &options.cancel);
    crate::ops::check::check(&Location::new(model.as_ref().as_os_str()), goal)
}

/// Writes the GGUF file or URL `model` to `output` with its tokenizer mended, whole or not at all, and synced.
/// If there is nothing to change, no file is written.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path().join("fixed.gguf");
/// let mut options = gguf2spm::FixOptions::default();
/// options.eos = Some("<sep>".into());
/// let fixed = gguf2spm::fix("testdata/gpt2.gguf", &output, &options)?;
/// assert_eq!(fixed.changes[0].key, "tokenizer.ggml.eos_token_id");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As for [`check`], and if the model is cut off, `from` is another model's tokenizer, a fault would
/// remain, `output` is an input, or there is no space for it.
pub fn fix(model: impl AsRef<Path>, output: impl AsRef<Path>, options: &FixOptions) -> Result<Fixed, Error> {
    crate::ops::fix::fix(
        &Location::new(model.as_ref().as_os_str()),
        output.as_ref(),
        options,
        Location::new,
        &|_, _| {},
    )
}
