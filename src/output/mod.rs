//! The second half of the way through: format, checks, atomic files.

mod blobs;
mod changes;
mod descriptor;
mod guard;
mod lock;
mod ownership;
mod same;
mod staged;
mod update;
mod weights;

use std::io::Write;
use std::path::{Path, PathBuf};

#[cfg(feature = "engines")]
pub(crate) use descriptor::is_windows_device;
pub(crate) use guard::check_replaceable;
#[cfg(feature = "engines")]
pub(crate) use staged::is_same_place;
#[cfg(feature = "engines")]
pub(crate) use staged::resolved;
pub(crate) use staged::{Staged, target_of, without_missing_folders};
#[cfg(feature = "batch")]
pub(crate) use {changes::InBatch, descriptor::named_by, ownership::BATCH_RECORD, staged::check_folder};

use crate::error::{Error, Result};
use crate::finding::{Finding, check_strict};
use crate::format::{Format, Plan};
use crate::input::Input;
use crate::input::read_back::Faithful;
use crate::source::OpenFile;

/// What messages call standard output.
pub(crate) const STDOUT: &str = "standard output";

/// Where an output goes.
pub(crate) enum Destination<'a> {
    Path(&'a Path),
    /// `name` is what messages call it.
    Stream {
        out: &'a mut dyn Write,
        name: Option<&'a str>,
    },
}

/// An output that is known to be possible, and has not been written yet.
pub(crate) struct Output<'a> {
    input: &'a Input,
    pub(crate) format: Format,
    pub(crate) plan: Plan<'a>,
    /// The input's findings, then the format's.
    pub(crate) findings: Vec<Finding>,
    /// Once it is delivered: the files that were there with other content.
    pub(crate) replaced: Vec<PathBuf>,
}

fn same_as_input() -> Error {
    Error::io("the output is the same file as the input", "choose another output path")
}

impl<'a> Output<'a> {
    pub(crate) fn new(input: &'a Input, format: Format) -> Result<Self> {
        let reading = input.reading(format);
        let mut findings = reading.findings.clone();
        let mut plan = (format.writer().plan)(reading, &input.options, &mut findings);
        if let (Format::Gguf, Ok(plan)) = (format, &mut plan)
            && let Some((name, keys)) = plan.files.pop()
        {
            plan.files.push((name, Box::new(Faithful { keys, reading })));
        }
        Ok(Self {
            input,
            format,
            plan: plan.map_err(|error| error.in_file(&input.name))?,
            findings,
            replaced: Vec::new(),
        })
    }

    /// Under `strict`, the warnings as an error.
    pub(crate) fn check_strict(&self) -> Result<()> {
        check_strict(&self.findings, self.input.options.strict).map_err(|error| error.in_file(&self.input.name))
    }

    /// Writes the output, and puts the staged files `along` in place with it. No file appears until all are whole.
    pub(crate) fn deliver(
        &mut self,
        destination: Destination,
        along: impl FnOnce() -> Result<Vec<Staged>>,
    ) -> Result<()> {
        let staged: Vec<Staged> = match destination {
            Destination::Path(path) if self.format.writer().is_folder => {
                return self.update(&without_missing_folders(path), None, along).map(drop);
            }
            Destination::Path(path) => {
                let own = self.stage(path)?;
                [own].into_iter().chain(along()?).collect()
            }
            Destination::Stream { out, name } => {
                self.check_strict()?;
                let ([(_, content)], false) = (&self.plan.files[..], self.format.writer().is_folder) else {
                    return Err(Error::unsupported("a folder cannot be written to a stream", "give it a path"));
                };
                if name == Some(STDOUT) {
                    // The shell can have opened an input or a model for it, with `>>` or `1<>`.
                    if self.input.files.iter().any(OpenFile::is_behind_stdout) {
                        return Err(same_as_input().in_file(STDOUT));
                    }
                    #[cfg(unix)]
                    check_replaceable(Path::new("/dev/stdout"))?;
                }
                let staged = along()?;
                let written = content.write(out).and_then(|()| out.flush());
                written.map_err(|error| name.iter().fold(Error::writing(error), |error, name| error.in_file(name)))?;
                staged
            }
        };
        self.replaced = staged.iter().filter_map(Staged::replaces).map(Path::to_owned).collect();
        self.publish(staged)
    }

    /// Stages an output that is one file.
    fn stage(&self, path: &Path) -> Result<Staged> {
        self.check_strict()?;
        let target = target_of(path);
        self.check_not_input(&target)?;
        Staged::write(&target, |out| self.plan.files[0].1.write(out))
    }

    /// The files that saving to `path` writes.
    #[cfg(feature = "engines")]
    pub(crate) fn paths(&self, path: &Path) -> Vec<PathBuf> {
        if self.format.writer().is_folder {
            self.plan.files.iter().map(|(name, _)| without_missing_folders(path).join(name)).collect()
        } else {
            vec![target_of(path)]
        }
    }

    fn publish(&self, staged: Vec<Staged>) -> Result<()> {
        self.check_input_unchanged()?;
        Staged::publish_all(staged)
    }

    /// Fails if `path` is a file of the input, or another file that no output may replace.
    pub(crate) fn check_not_input(&self, path: &Path) -> Result<()> {
        if self.input.files.iter().any(|file| file.is_at(path)) {
            return Err(same_as_input().in_file(path.display()));
        }
        check_replaceable(path)
    }

    fn check_input_unchanged(&self) -> Result<()> {
        self.input
            .files
            .iter()
            .try_for_each(|file| file.check_unchanged())
            .map_err(|error| error.in_file(&self.input.name))
    }
}
