//! Mending every faulty model of a batch. All are checked, and the space is counted, before any is written.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::check::{is_skipped, no_model};
use super::{Batch, check_can_be_folder};
use crate::api::engines::Fixes;
use crate::error::{Error, ErrorKind, Result};
use crate::finding::Finding;
use crate::format::gguf::shard::ShardName;
use crate::io::Location;
use crate::io::model::{Progress, Rewrite, ShardFile, check_space, publish_synced};
use crate::io::output::{check_local, check_replaceable, target_of, without_missing_folders};
use crate::io::zoo::Entry;
use crate::ops::fix::{Change, Repair, unchanged};

/// What [`fix_all`](crate::fix_all) did with one model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FixedRow {
    /// What messages call the model.
    pub input: String,
    /// What its store calls it, where the file's name says nothing.
    pub name: Option<String>,
    /// How it ended.
    pub status: FixStatus,
    /// The mended file, and after it the other shards of a split model.
    #[serde(serialize_with = "crate::report::as_texts")]
    pub outputs: Vec<PathBuf>,
    /// The keys that are not as they were.
    pub changes: Vec<Change>,
    /// Whether this run wrote the outputs. A dry run does not, nor one that finds the same bytes there.
    pub written: bool,
    /// The size of the outputs.
    pub bytes: u64,
    /// What was assumed, and the faults that remain.
    pub findings: Vec<Finding>,
    /// Why it failed or was skipped.
    pub error: Option<String>,
}

/// How the work on one of several models ended. In a dry run, it is how the work would end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FixStatus {
    /// Its output is sound.
    Fixed,
    /// Its output still has a fault, which [`FixOptions::partial`](crate::FixOptions::partial) allows.
    Partial,
    /// There was nothing to change, so it has no output.
    Sound,
    /// It could not be read, mended or written.
    Failed,
    /// It holds no tokenizer, like a projector.
    Skipped,
}

impl FixedRow {
    /// The line that `gguf2spm fix --json` prints for one of several models.
    pub fn to_json(&self) -> String {
        crate::report::json(self).to_string()
    }

    fn new(location: &Location, name: Option<String>) -> Self {
        let (outputs, changes, findings) = Default::default();
        let (input, status) = (location.to_string(), FixStatus::Sound);
        Self { input, name, status, outputs, changes, written: false, bytes: 0, findings, error: None }
    }

    fn fail(&mut self, error: &Error) {
        self.error = Some(error.message_about(&self.input));
        (self.status, self.outputs, self.bytes) = (FixStatus::Failed, Vec::new(), 0);
    }
}

/// What is to be written for one model.
struct Plan {
    repair: Repair,
    /// The size of the disk's blocks, if the output can share those of the input.
    block: Option<u64>,
    /// The space that the outputs take up.
    needed: u64,
}

/// The progress that a run reports.
pub(crate) enum Step {
    /// How many models have been checked, and how many there are.
    Checked(usize, usize),
    /// The work on one model has ended.
    Finished(FixedRow),
}

impl Batch {
    /// Writes each faulty model, mended, below `root`. `progress` counts the bytes of them all.
    pub(crate) fn fix(&self, fixes: &Fixes, root: &Path, progress: Progress, mut step: impl FnMut(Step)) -> Result<()> {
        check_local(root)?;
        let root = without_missing_folders(root);
        check_can_be_folder(&root)?;
        let mut jobs = Vec::new();
        for entry in &self.0.models {
            step(Step::Checked(jobs.len(), self.0.models.len()));
            fixes.options.cancel.check()?;
            let mut row = FixedRow::new(&entry.location, entry.alias.clone());
            let plan = self.plan(entry, fixes, &root, &mut row).unwrap_or_else(|error| {
                row.fail(&error);
                if is_skipped(&entry.location, entry.alias.is_some(), &error) {
                    row.status = FixStatus::Skipped;
                }
                None
            });
            jobs.push((entry, row, plan));
        }
        step(Step::Checked(jobs.len(), jobs.len()));
        fixes.options.cancel.check()?;
        let needed = jobs.iter().filter_map(|(.., plan)| Some(plan.as_ref()?.needed)).fold(0, u64::saturating_add);
        check_space(&root, needed)?;

        let (mut done, total) = (0, jobs.iter().map(|(_, row, _)| row.bytes).fold(0, u64::saturating_add));
        for (entry, mut row, plan) in jobs {
            let (before, bytes) = (done, row.bytes);
            if let Some(plan) = plan.filter(|_| !fixes.options.dry_run) {
                match write(entry, &plan, &row.outputs, fixes, &|own, _| progress(before + own, total)) {
                    Ok(written) => row.written = written,
                    Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                    Err(error) => row.fail(&error),
                }
            }
            done = done.saturating_add(bytes);
            step(Step::Finished(row));
        }
        for source in &self.0.empty_sources {
            let mut row = FixedRow::new(source, None);
            row.fail(&no_model());
            step(Step::Finished(row));
        }
        Ok(())
    }

    /// Checks one model and fills in its row. `None` if it stays as it is.
    fn plan(&self, entry: &Entry, fixes: &Fixes, root: &Path, row: &mut FixedRow) -> Result<Option<Plan>> {
        let stem = root.join(entry.folder.clone()?);
        let file = ShardFile::open_first(&entry.location)?;
        let (repair, fixed) = fixes.repair(&file, None)?;
        (row.changes, row.findings) = (fixed.changes, fixed.findings);
        let Some(repair) = repair else { return Ok(None) };

        let (outputs, block) = (outputs_of(&stem, &file), file.shared_block(root));
        let mut needed = 0u64;
        for (number, output) in (1..).zip(&outputs) {
            let target = target_of(output);
            if self.0.is_input(&target) {
                return Err(Fixes::in_place(output));
            }
            fixes.check_not_input(&file, output)?;
            let rewrite = rewrite_of(entry, number, &repair, block)?;
            row.bytes = row.bytes.saturating_add(rewrite.len());
            // An earlier run may have written it. Its bytes are compared when its turn comes.
            if target.metadata().is_ok_and(|metadata| metadata.len() == rewrite.len()) {
                continue;
            }
            check_replaceable(&target)?;
            let shared = block.map_or(0, |_| rewrite.sources[0].shard.data_bytes());
            needed = needed.saturating_add(rewrite.len() - shared);
        }
        (row.status, row.outputs) = (if fixed.sound { FixStatus::Fixed } else { FixStatus::Partial }, outputs);
        Ok(Some(Plan { repair, block, needed }))
    }
}

/// The file of each shard. llama.cpp finds the later ones by the name of the first.
fn outputs_of(stem: &Path, first: &ShardFile) -> Vec<PathBuf> {
    let count = first.shard.header.shards();
    let is_numbered = count > 1 || first.model().file_name.is_some_and(|name| ShardName::parse(&name).is_some());
    let path = |number| {
        let mut path = stem.as_os_str().to_owned();
        path.push(if is_numbered { format!("-{number:05}-of-{count:05}.gguf") } else { ".gguf".to_owned() });
        PathBuf::from(path)
    };
    (1..=count).map(path).collect()
}

/// Opens the shard `number` anew, because a download does not stay open while other models are checked or written.
fn rewrite_of(entry: &Entry, number: u32, repair: &Repair, block: Option<u64>) -> Result<Rewrite> {
    let file = ShardFile::open_numbered(&entry.location, number)?;
    file.shard.check_whole()?;
    let stretches = if number == 1 { repair.stretches(&file.shard, block)? } else { unchanged(&file.shard)? };
    Ok(Rewrite { sources: vec![file], stretches })
}

/// No shard appears until all are whole. Returns false if they were all there already.
fn write(entry: &Entry, plan: &Plan, outputs: &[PathBuf], fixes: &Fixes, progress: Progress) -> Result<bool> {
    let (cancel, mut staged, mut done) = (&fixes.options.cancel, Vec::new(), 0);
    for (number, output) in (1..).zip(outputs) {
        let (open, target) = (|| rewrite_of(entry, number, &plan.repair, plan.block), target_of(output));
        let progress = move |own, total| progress(done + own, total);
        if !(target.is_file() && open()?.is_at(&target, &progress, cancel)) {
            cancel.check()?;
            let mut rewrite = open()?;
            staged.push(rewrite.stage(&target, plan.block.is_none(), &progress, cancel)?.0);
            rewrite.check_sources()?;
            done += rewrite.len();
        }
    }
    cancel.check()?;
    let is_new = !staged.is_empty();
    publish_synced(staged).map(|()| is_new)
}
