//! The functions that take a whole GGUF model, which need not be one that a [`Tokenizer`](crate::Tokenizer) can open.

use std::ffi::OsStr;
use std::path::Path;

use super::chat::read_template;
use crate::error::{Error, Result};
use crate::io::Location;
use crate::io::input::Opened;
use crate::io::model::{Progress, Rewrite, ShardFile, Stored, check_space};
use crate::io::output::{check_local, check_replaceable, is_same_place, target_of};
use crate::ops;
use crate::ops::check::{CheckOptions, Checked, Goal, OllamaModel};
pub use crate::ops::compare::draft::{BrokenRule, DraftPair};
use crate::ops::fix::{FixOptions, Fixed, Repair, advice};

/// Turns a path of the options into the place that it names. For the command, `-` is standard input.
type Locate = fn(&OsStr) -> Location;

/// Tells whether llama.cpp tokenizes the GGUF file, URL or `ollama://NAME` `model` as the model was trained.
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
    pub(crate) options: &'a CheckOptions,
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
        self.run_in(model, Stored::at(model)?)
    }

    /// `stored` is the Ollama model whose file `model` is.
    pub(crate) fn run_in(&self, model: &Location, stored: Option<Stored>) -> Result<Checked> {
        let ollama = stored.map(|stored| stored.settings()).transpose()?;
        let original = self.original.as_ref().map(|original| &original.input);
        let goal = Goal::new(original, &self.options.overrides, &self.options.cancel);
        let goal = Goal { ollama: ollama.as_ref(), strict: self.options.strict, ..goal };
        ops::check::check(&ShardFile::open_first(model)?.model(), goal)
    }
}

/// Writes the GGUF file or URL `model` to `output` with its tokenizer mended, whole or not at all, and synced.
/// If there is nothing to change, no file is written.
///
/// If `model` is `ollama://NAME`, `output` can be a new such name in the same store.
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
    let (model, place) = (locate(model), Location::new(output.as_os_str()));
    let in_store = match &place {
        Location::Ollama(name) => Some((name, Stored::at(&model)?.ok_or_else(|| not_stored(&model))?)),
        _ => check_local(output).map(|()| None)?,
    };
    let file = ShardFile::open_first(&model)?;
    file.shard.check_whole()?;
    let fixes = Fixes::new(options, locate)?;
    if let Some((name, stored)) = &in_store {
        stored.free_place(name)?;
    } else {
        fixes.check_not_input(&file, output)?;
        check_replaceable(&target_of(output))?;
    }

    let ollama = in_store.as_ref().map(|(_, stored)| stored.settings()).transpose()?;
    let (repair, mut fixed) = fixes.repair(&file, ollama.as_ref())?;
    let Some(repair) = repair else { return Ok(fixed) };
    fixed.other_shards = advice(&file.shard.header, output).filter(|_| in_store.is_none());
    let rewrite = Rewrite { stretches: repair.stretches(&file.shard, None)?, sources: vec![file] };
    fixed.written = !options.dry_run;
    fixed.bytes = match in_store {
        Some((_, stored)) if options.dry_run => stored.check_space(rewrite.len()).map(|()| rewrite.len())?,
        None if options.dry_run => check_space(output, rewrite.len()).map(|()| rewrite.len())?,
        Some((name, stored)) => stored.save_as(name, rewrite, progress, &options.cancel)?,
        None => rewrite.save(output, || Ok(Vec::new()), progress, &options.cancel)?,
    };
    Ok(fixed)
}

fn not_stored(model: &Location) -> Error {
    let cause = "it is no GGUF model of an Ollama store, so it has no manifest that a new name could start from";
    Error::unsupported(cause, "write a file, and import that with `ollama create`").in_file(model)
}

/// Mends one model after another with the same original and template.
pub(crate) struct Fixes<'a> {
    pub(crate) options: &'a FixOptions,
    original: Option<Opened>,
    template: Option<String>,
}

impl<'a> Fixes<'a> {
    pub(crate) fn new(options: &'a FixOptions, locate: Locate) -> Result<Self> {
        let original = options.from.as_ref().map(|path| Opened::open(&locate(path.as_os_str()), &options.overrides));
        let template = options.chat_template.as_ref().map(|path| read_template(&locate(path.as_os_str())));
        Ok(Self { options, original: original.transpose()?, template: template.transpose()? })
    }

    pub(crate) fn repair(&self, file: &ShardFile, ollama: Option<&OllamaModel>) -> Result<(Option<Repair>, Fixed)> {
        file.shard.check_whole()?;
        let original = self.original.as_ref().map(|original| &original.input);
        ops::fix::fix(file.model(), original, self.template.as_deref(), ollama, self.options)
    }

    /// Fails if `output` is a shard of the model `file`, the original or the template.
    pub(crate) fn check_not_input(&self, file: &ShardFile, output: &Path) -> Result<()> {
        let target = target_of(output);
        let is_input = file.is_at(&target)
            || self.original.iter().flat_map(|original| &original.files).any(|file| file.is_at(&target))
            || self.options.chat_template.iter().any(|path| is_same_place(path, &target));
        if is_input { Err(Self::in_place(output)) } else { Ok(()) }
    }

    pub(crate) fn in_place(output: &Path) -> Error {
        let remedy = "fix never writes in place, so choose another output path";
        Error::io("the output is the same file as an input", remedy).in_file(output.display())
    }
}

/// Tells whether llama.cpp accepts two GGUF files or URLs as the draft and the target of speculative decoding.
/// Their order does not matter.
///
/// ```
/// let pair = gguf2spm::compare_draft("testdata/gpt2.gguf", "testdata/llama.gguf")?;
/// assert!(!pair.accepted && pair.broken[0].rule == "algorithm");
/// # Ok::<(), gguf2spm::Error>(())
/// ```
///
/// # Errors
///
/// If either is no GGUF, or llama.cpp does not load its tokenizer.
pub fn compare_draft(a: impl AsRef<Path>, b: impl AsRef<Path>) -> Result<DraftPair, Error> {
    compare_draft_at(&Location::new(a.as_ref().as_os_str()), &Location::new(b.as_ref().as_os_str()))
}

pub(crate) fn compare_draft_at(a: &Location, b: &Location) -> Result<DraftPair> {
    let [a, b] = [a, b].map(|model| ShardFile::open_first(model).map(|file| file.shard));
    ops::compare::draft::draft_pair(&a?, &b?)
}
