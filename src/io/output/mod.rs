//! Putting outputs in place: whole or not at all, and never over a file that must stay.

mod blobs;
mod changes;
mod descriptor;
mod guard;
mod ids;
mod lock;
mod names;
mod ownership;
mod paths;
mod receipt;
mod same;
mod staged;
mod update;
mod weights;

use std::io::Write;
use std::path::{Path, PathBuf};

pub(crate) use changes::InBatch;
pub(crate) use descriptor::{is_windows_device, named_by};
pub(crate) use guard::{check_local, check_replaceable};
pub(crate) use ids::{check_holds_ids, check_holds_lengths};
pub(crate) use names::{is_tekken_name, usual_meaning};
pub(crate) use ownership::BATCH_RECORD;
pub(crate) use paths::{is_same_place, resolved, target_of, without_missing_folders};
pub(crate) use receipt::mark_array;
pub(crate) use same::holds;
pub(crate) use staged::{Staged, check_folder};

use crate::error::{Error, Result};
use crate::io::OpenFile;
use crate::ops::convert::Output;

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

impl<'a> Destination<'a> {
    pub(crate) fn path(&self) -> Option<&'a Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

/// An output on its way to its place.
pub(crate) struct Delivery<'a> {
    pub(crate) output: Output<'a>,
    /// The files of the input, which it must not replace.
    input_files: &'a [OpenFile],
    /// Once it is delivered: the files that were there with other content.
    pub(crate) replaced: Vec<PathBuf>,
}

fn same_as_input() -> Error {
    Error::io("the output is the same file as the input", "choose another output path")
}

impl<'a> Delivery<'a> {
    pub(crate) fn new(output: Output<'a>, input_files: &'a [OpenFile]) -> Self {
        Self { output, input_files, replaced: Vec::new() }
    }

    /// Writes the output, and puts the staged files `along` in place with it. No file appears until all are whole.
    pub(crate) fn deliver(
        &mut self,
        destination: Destination,
        along: impl FnOnce() -> Result<Vec<Staged>>,
    ) -> Result<()> {
        destination.path().map(check_local).transpose()?;
        let staged: Vec<Staged> = match destination {
            Destination::Path(path) if self.output.format.writer().is_folder => {
                return self.update(&without_missing_folders(path), None, along).map(drop);
            }
            Destination::Path(path) => {
                let own = self.stage(path)?;
                [own].into_iter().chain(along()?).collect()
            }
            Destination::Stream { out, name } => {
                self.output.check_strict()?;
                if name == Some(STDOUT) {
                    // The shell can have opened an input or a model for it, with `>>` or `1<>`.
                    if self.input_files.iter().any(OpenFile::is_behind_stdout) {
                        return Err(same_as_input().in_file(STDOUT));
                    }
                    #[cfg(unix)]
                    check_replaceable(Path::new("/dev/stdout"))?;
                }
                let staged = along()?;
                self.output.write(out).map_err(|error| name.iter().fold(error, |error, name| error.in_file(name)))?;
                staged
            }
        };
        self.replaced = staged.iter().filter_map(Staged::replaces).map(Path::to_owned).collect();
        self.publish(staged)
    }

    /// Stages an output that is one file.
    fn stage(&self, path: &Path) -> Result<Staged> {
        self.output.check_strict()?;
        let target = target_of(path);
        self.check_not_input(&target)?;
        if !self.output.input.options.force {
            names::check_not_of_other_kind(&target, self.output.format)?;
        }
        Staged::write(&target, |out| self.output.plan.files[0].1.write(out))
    }

    /// The files that saving to `path` writes.
    pub(crate) fn paths(&self, path: &Path) -> Vec<PathBuf> {
        if self.output.format.writer().is_folder {
            self.output.plan.files.iter().map(|(name, _)| without_missing_folders(path).join(name)).collect()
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
        if self.input_files.iter().any(|file| file.is_at(path)) {
            return Err(same_as_input().in_file(path.display()));
        }
        check_replaceable(path)
    }

    fn check_input_unchanged(&self) -> Result<()> {
        self.input_files
            .iter()
            .try_for_each(|file| file.check_unchanged())
            .map_err(|error| error.in_file(&self.output.input.name))
    }
}
