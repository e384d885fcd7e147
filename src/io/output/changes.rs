//! Decides what an output changes in a folder. A file that is right already is not touched, and neither is one
//! that somebody else wrote or edited.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::ownership::{BATCH_RECORD, Ownership, RecordedFile, content_of};
use super::{Delivery, same};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::Format;
use crate::format::folder::{self, COMPANIONS, CONFIG};

/// What a batch adds to the writing of a model's folder.
pub(crate) struct InBatch<'a> {
    pub(crate) fingerprint: &'a str,
    /// No format was named, so the folder is to hold the model's exact form and no other tokenizer.
    pub(crate) is_exact_form: bool,
    pub(crate) dry_run: bool,
    /// Whether a file is an input of any model of the batch.
    pub(crate) is_input: &'a dyn Fn(&Path) -> bool,
    /// Whether the report of an earlier run shows that a file is its unchanged output.
    pub(crate) is_reported: &'a dyn Fn(&Path) -> bool,
}

/// An output's files, each with its name and content.
pub(super) type Files = [(&'static str, Vec<u8>)];

#[derive(Default)]
pub(super) struct Changes<'a> {
    /// The files to write, in order.
    pub(super) writes: Vec<(PathBuf, Cow<'a, [u8]>)>,
    /// A new [`BATCH_RECORD`], which is written after them.
    pub(super) batch_record: Option<Vec<u8>>,
    /// The files of an earlier conversion that this one has no successor for.
    pub(super) removals: Vec<PathBuf>,
    /// The files that then hold the tokenizer, written now or not.
    pub(super) outputs: Vec<PathBuf>,
    pub(super) findings: Vec<Finding>,
}

/// Compares an output with what is in `folder` now.
pub(super) fn plan<'a>(
    delivery: &Delivery,
    files: &'a Files,
    folder: &Path,
    batch: Option<&InBatch>,
) -> Result<Changes<'a>> {
    let mut planner = Planner {
        delivery,
        folder,
        batch,
        ownership: Ownership::read(folder),
        checksums: BTreeMap::new(),
        changes: Changes::default(),
    };
    // The config holds the checksums of the other files, and is the last in a plan.
    for (name, content) in files {
        match *name {
            CONFIG => planner.add_config(content)?,
            _ if COMPANIONS.contains(name) && planner.is_foreign(name) => {}
            _ => planner.add(name, Cow::Borrowed(content))?,
        }
    }
    planner.clear_up()?;
    if let Some(batch) = batch.filter(|_| !delivery.output.format.writer().is_folder) {
        planner.add_batch_record(batch)?;
    }
    Ok(planner.changes)
}

struct Planner<'a, 'b> {
    delivery: &'b Delivery<'b>,
    folder: &'b Path,
    batch: Option<&'b InBatch<'b>>,
    ownership: Ownership<'b>,
    /// Of the files that count as ours from now on.
    checksums: BTreeMap<&'static str, u32>,
    changes: Changes<'a>,
}

impl<'a> Planner<'a, '_> {
    fn add(&mut self, name: &'static str, content: Cow<'a, [u8]>) -> Result<()> {
        let (path, input) = (self.folder.join(name), self.delivery.output.input);
        let is_right = path.is_file() && same::holds(&path, |out| out.write_all(&content));
        // A file with the bytes that we make from a GGUF is our work, even if its record is lost. Any other input
        // can be written back byte for byte, so an equal file can be the user's original.
        let is_from_gguf = input.format.name == Format::Gguf.name() && input.beside_embedded.is_none();
        if !is_right || is_from_gguf || !self.is_foreign(name) {
            self.checksums.insert(name, crc32fast::hash(&content));
        }
        if !is_right {
            self.check_replaceable(&path, || self.is_foreign(name))?;
            self.changes.writes.push((path.clone(), content));
        }
        self.changes.outputs.push(path);
        Ok(())
    }

    fn add_config(&mut self, bare: &[u8]) -> Result<()> {
        let path = self.folder.join(CONFIG);
        self.checksums.insert(CONFIG, crc32fast::hash(bare));
        let config = folder::with_record(bare.to_owned(), &self.checksums);
        if content_of(&path).as_ref() != Some(&config) {
            let has_same_settings = self.ownership.bare_config.as_deref() == Some(bare) && !path.is_symlink();
            self.check_replaceable(&path, || !has_same_settings && self.is_foreign(CONFIG))?;
            self.changes.writes.push((path.clone(), config.into()));
        }
        self.changes.outputs.push(path);
        Ok(())
    }

    fn add_batch_record(&mut self, batch: &InBatch) -> Result<()> {
        let (path, earlier) = (self.folder.join(BATCH_RECORD), self.ownership.batch_record.as_ref());
        let mut record = earlier.cloned().unwrap_or_default();
        record.files.retain(|name, _| !self.changes.removals.contains(&self.folder.join(name)));
        for (&name, &crc32) in &self.checksums {
            record.files.insert(name.to_owned(), RecordedFile { crc32, fingerprint: batch.fingerprint.to_owned() });
        }
        if earlier.map_or(!record.files.is_empty(), |earlier| *earlier != record) {
            // An empty record may be replaced, because a power cut can leave ours empty.
            let has_content = || path.symlink_metadata().is_ok_and(|file| file.len() > 0);
            self.check_replaceable(&path, || earlier.is_none() && has_content())?;
            self.changes.batch_record = Some(format!("{}\n", serde_json::json!(record)).into_bytes());
        }
        Ok(())
    }

    /// A file that is left from another tokenizer would be loaded along with this output, or in its place.
    /// This removes such a file if we wrote it, and otherwise warns of it.
    fn clear_up(&mut self) -> Result<()> {
        let (json, model) = (Format::Json.file_name(), Format::SentencePiece.file_name());
        let is_folder = self.delivery.output.format.writer().is_folder;
        if !is_folder && !self.batch.is_some_and(|batch| batch.is_exact_form) {
            return Ok(());
        }
        let companions = COMPANIONS.into_iter().filter(|_| is_folder);
        for name in companions.chain([json, model, folder::TEMPLATE_FOLDER]).chain(folder::SIDE_FILES) {
            let path = self.folder.join(name);
            if self.changes.outputs.contains(&path) || path.symlink_metadata().is_err() {
                continue;
            }
            let is_obsolete = match self.batch {
                // A run with `--to` can have written another form of this same tokenizer.
                Some(batch) if !is_folder => {
                    self.ownership.in_batch_record(name).is_some_and(|file| file.fingerprint != batch.fingerprint)
                }
                _ => self.ownership.matches_config(name),
            };
            let agrees = |content: Vec<u8>| {
                folder::agrees(name, &content, self.delivery.output.input.reading(self.delivery.output.format))
            };
            if is_obsolete {
                self.check_replaceable(&path, || false)?;
                self.changes.removals.push(path);
            } else if COMPANIONS.contains(&name) {
                if !content_of(&path).is_some_and(agrees) {
                    self.warn_of_stale(name, "disagrees with this tokenizer");
                }
            } else if self.delivery.output.format != Format::SentencePiece {
                self.warn_of_stale(name, "would speak for this tokenizer");
            }
        }
        Ok(())
    }

    /// Whether something has this name that we did not write, or that was changed since.
    fn is_foreign(&self, name: &str) -> bool {
        let path = self.folder.join(name);
        // An earlier report has no checksums, so it counts only where the folder has none either.
        let is_reported =
            || !self.ownership.has_record_for(name) && self.batch.is_some_and(|batch| (batch.is_reported)(&path));
        path.symlink_metadata().is_ok() && !self.ownership.is_ours(name) && !is_reported()
    }

    /// With `force`, a link is replaced itself, so that nothing outside the folder changes.
    fn check_replaceable(&self, path: &Path, is_foreign: impl FnOnce() -> bool) -> Result<()> {
        self.delivery.check_not_input(path)?;
        let error = if self.batch.is_some_and(|batch| (batch.is_input)(path)) {
            Error::io("the output would replace another input", "choose another output folder")
        } else if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            Error::io("a folder or device is in the output's place", "remove it")
        } else if !self.delivery.output.input.options.force && is_foreign() {
            let cause = "it is there already, and is not an unchanged output of gguf2spm";
            Error::io(cause, "choose another output folder, or pass --force to replace it")
        } else {
            return Ok(());
        };
        Err(error.in_file(path.display()))
    }

    fn warn_of_stale(&mut self, name: &str, why: &str) {
        let message = format!(
            "{name} was in the folder already and is left alone, but {why}; remove it unless it belongs to this model"
        );
        self.changes.findings.push(Finding::warning(Code::StaleFile, message));
    }
}
