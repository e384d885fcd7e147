//! The functions that take a whole GGUF model, which need not be one that a [`Tokenizer`](crate::Tokenizer) can open.

use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Error, Result};
use crate::io::Location;
use crate::io::input::Opened;
use crate::io::model::{Progress, Rewrite, ShardFile};
use crate::io::output::{check_replaceable, is_same_place, target_of};
use crate::io::text::Disk;
use crate::ops;
use crate::ops::check::{CheckOptions, Checked, Goal};
use crate::ops::fix::{FixOptions, Fixed, template_in};

/// Turns a path of the options into the place that it names. For the command, `-` is standard input.
type Locate = fn(&OsStr) -> Location;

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
    Checks::new(options, Location::new)?.run(&Location::new(model.as_ref().as_os_str()))
}

/// Checks one model after another against the same original.
pub(crate) struct Checks<'a> {
    options: &'a CheckOptions,
    original: Option<Opened>,
}

impl<'a> Checks<'a> {
    pub(crate) fn new(options: &'a CheckOptions, locate: Locate) -> Result<Self> {
        let original = options.against.as_ref().map(|path| Opened::open(&locate(path.as_os_str()), &options.overrides));
        Ok(Self { options, original: original.transpose()? })
    }

    /// What messages call the original.
    pub(crate) fn original(&self) -> Option<&str> {
        self.original.as_ref().map(|original| &*original.input.name)
    }

    pub(crate) fn run(&self, model: &Location) -> Result<Checked> {
        let original = self.original.as_ref().map(|original| &original.input);
        let goal = Goal::new(original, &self.options.overrides, &self.options.cancel);
        ops::check::check(&ShardFile::open_first(model)?.model(), goal)
    }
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
    fix_with(model.as_ref().as_os_str(), output.as_ref(), options, Location::new, &|_, _| {})
}

pub(crate) fn fix_with(
    model: &OsStr,
    output: &Path,
    options: &FixOptions,
    locate: Locate,
    progress: Progress,
) -> Result<Fixed> {
    let file = ShardFile::open_first(&locate(model))?;
    file.shard.check_whole()?;
    let original =
        options.from.as_ref().map(|path| Opened::open(&locate(path.as_os_str()), &options.overrides)).transpose()?;
    let read_template =
        |location: Location| template_in(&Disk::read_at(&location)?).map_err(|error| error.in_file(location));
    let template = options.chat_template.as_ref().map(|path| read_template(locate(path.as_os_str()))).transpose()?;
    let target = target_of(output);
    if file.is_at(&target)
        || original.iter().flat_map(|original| &original.files).any(|file| file.is_at(&target))
        || options.chat_template.iter().any(|path| is_same_place(path, &target))
    {
        let remedy = "fix never writes in place, so choose another output path";
        return Err(Error::io("the output is the same file as an input", remedy).in_file(output.display()));
    }
    check_replaceable(&target)?;

    let original = original.as_ref().map(|original| &original.input);
    let (stretches, mut fixed) = ops::fix::fix(file.model(), original, template.as_deref(), output, options)?;
    if fixed.written {
        let rewrite = Rewrite { sources: vec![file], stretches };
        fixed.bytes = rewrite.save(output, || Ok(Vec::new()), progress, &options.cancel)?;
    }
    Ok(fixed)
}
