//! Brings a folder up to date with an output, one run at a time.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::changes::{self, Changes, Files, InBatch};
use super::lock::FolderLock;
use super::ownership::BATCH_RECORD;
use super::staged::NewFolders;
use super::{Delivery, Staged};
use crate::error::{Error, Result};

/// What came of a folder.
pub(crate) struct Updated {
    /// The files that hold the tokenizer.
    pub(crate) outputs: Vec<PathBuf>,
    pub(crate) was_up_to_date: bool,
}

impl Delivery<'_> {
    /// Writes the output's files into `folder`, and puts the staged files `along` in place with them.
    /// Nothing appears until each of them is whole.
    pub(crate) fn update(
        &mut self,
        folder: &Path,
        batch: Option<&InBatch>,
        along: impl FnOnce() -> Result<Vec<Staged>>,
    ) -> Result<Updated> {
        // Each file is compared, summed and written, so it is made once and kept.
        let (files, own_findings) = (self.output.files()?, self.output.findings.len());
        let (was_there, is_dry) = (folder.is_dir(), batch.is_some_and(|batch| batch.dry_run));
        let mut _lock = if was_there && !is_dry { FolderLock::acquire(folder)? } else { None };
        let mut changes = match self.review(&files, folder, batch) {
            // Another run has made the folder meanwhile, and this one has seen it half written.
            Err(_) if !was_there && folder.is_dir() => {
                self.output.findings.truncate(own_findings);
                return self.update(folder, batch, along);
            }
            changes => changes?,
        };
        if !is_dry {
            let (mut staged, along) = (stage(&changes, folder)?, along()?);
            // A new folder is made last, so that a run that fails or is killed before leaves none.
            let new_folders = NewFolders::make(folder)?;
            if !was_there {
                _lock = FolderLock::acquire(folder)?;
                // Another run can have made it first.
                if changes.outputs.iter().chain([&folder.join(BATCH_RECORD)]).any(|path| path.exists()) {
                    self.output.findings.truncate(own_findings);
                    changes = self.review(&files, folder, batch)?;
                    staged = stage(&changes, folder)?;
                }
            }
            self.replaced.extend(along.iter().filter_map(Staged::replaces).map(Path::to_owned));
            self.publish(staged.into_iter().chain(along).collect())?;
            new_folders.keep();
            for path in &changes.removals {
                fs::remove_file(path).map_err(|error| Error::writing(error).in_file(path.display()))?;
            }
        }
        let was_up_to_date = changes.writes.is_empty() && changes.removals.is_empty();
        Ok(Updated { outputs: changes.outputs, was_up_to_date })
    }

    /// Adds the findings that depend on the folder, and then applies `strict` to all.
    fn review<'f>(&mut self, files: &'f Files, folder: &Path, batch: Option<&InBatch>) -> Result<Changes<'f>> {
        let mut changes = changes::plan(self, files, folder, batch)?;
        self.output.findings.append(&mut changes.findings);
        self.replaced = changes.writes.iter().map(|(path, _)| path).filter(|path| path.exists()).cloned().collect();
        self.output.check_strict().map(|()| changes)
    }
}

fn stage(changes: &Changes, folder: &Path) -> Result<Vec<Staged>> {
    let file = |path: &Path, content: &[u8]| Staged::write(path, |out| out.write_all(content));
    let record = changes.batch_record.iter().map(|record| file(&folder.join(BATCH_RECORD), record));
    changes.writes.iter().map(|(path, content)| file(path, content)).chain(record).collect()
}
