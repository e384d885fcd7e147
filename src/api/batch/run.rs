//! Converts the models of a zoo, several at a time.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use rayon::ThreadPoolBuilder;
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::{BatchRow, BatchStatus, check_can_be_folder};
use crate::error::{Error, ErrorKind, Result};
use crate::finding::Finding;
use crate::fingerprint::fingerprint;
use crate::format::Format;
use crate::io::Location;
use crate::io::input::Opened;
use crate::io::output::{
    Delivery, InBatch, Staged, check_folder, check_local, named_by, target_of, without_missing_folders,
};
use crate::io::zoo::{EarlierReport, Entry, Zoo, report_in_the_way, unfinished};
use crate::ops::cancel::Cancel;
use crate::ops::convert::Output;
use crate::ops::input::Input;
use crate::options::Options;

/// What a [`batch`](crate::batch) does with each model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BatchOptions {
    /// One format for all. Without it a model gets a `tokenizer.model` if that is exact, and otherwise a `tokenizer.json`.
    pub format: Option<Format>,
    /// The overrides for every model. Their `force` holds for the report too.
    pub overrides: Options,
    /// How many models are converted at a time. The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    /// Read and check everything, and write nothing.
    pub dry_run: bool,
    /// Also write a line of JSON for each model to this file.
    pub report: Option<PathBuf>,
    /// Stops the batch before its next model. The models that are done stay.
    pub cancel: Cancel,
}

/// The models in some sources, each once and in a stable order.
pub(crate) struct Batch(pub(super) Zoo);

impl Batch {
    /// Never fails: a source that cannot be read becomes a model that fails.
    pub(crate) fn discover(sources: &[Location]) -> Self {
        Self(Zoo::discover(sources))
    }

    pub(crate) fn models(&self) -> impl ExactSizeIterator<Item = &Location> {
        self.0.models.iter().map(|model| &model.location)
    }

    /// The sources in which nothing was found.
    pub(crate) fn empty_sources(&self) -> &[Location] {
        &self.0.empty_sources
    }

    /// Converts each model into a folder below `root`, and calls `finished` on this thread for each, in order.
    /// Returns whether the report replaced a file with other content.
    pub(crate) fn convert(
        &self,
        root: &Path,
        options: &BatchOptions,
        mut finished: impl FnMut(BatchRow),
    ) -> Result<bool> {
        check_local(root)?;
        let (root, report) = (without_missing_folders(root), options.report.as_deref().map(target_of));
        report.iter().try_for_each(|path| self.0.check_report_path(path, &root))?;
        let earlier = report.as_deref().map(|path| earlier_report(path, options)).transpose()?.unwrap_or_default();
        let job = Job { zoo: &self.0, root, options, earlier, has_read_report: AtomicBool::new(false) };
        job.prepare()?;
        let Some(path) = report.filter(|_| !options.dry_run) else { return job.run(finished).map(|()| false) };

        // The report is opened first, so that a bad path costs no run. If it fails later, the conversions go on.
        let mut outcome = Ok(());
        let report = Staged::write(&path, |file| {
            let (mut file, mut written) = (BufWriter::new(file), Ok(()));
            outcome = job.run(|row| {
                if written.is_ok() {
                    written = writeln!(file, "{}", row.to_json());
                }
                finished(row);
            });
            written.and_then(|()| file.flush())
        });
        let report = outcome.and(report)?;
        if job.has_read_report.into_inner() {
            return Err(report_in_the_way(&path, "an input"));
        }
        // A run can take hours, in which another file can appear there.
        earlier_report(&path, options)?;
        let replaces = report.replaces().is_some();
        Staged::publish_all([report]).map(|()| replaces)
    }
}

/// Reads the report at `path`, and fails if another file is there that may not be replaced.
fn earlier_report(path: &Path, options: &BatchOptions) -> Result<EarlierReport> {
    // An open stream is appended to.
    let earlier = if named_by(path).is_some() { Some(EarlierReport::default()) } else { EarlierReport::read(path) };
    earlier.or_else(|| options.overrides.force.then(EarlierReport::default)).ok_or_else(|| {
        let cause = "it is there already, and is not an unchanged report of gguf2spm";
        Error::io(cause, "give --report another path, or pass --force to replace it").in_file(path.display())
    })
}

struct Job<'a> {
    zoo: &'a Zoo,
    /// The output folder.
    root: PathBuf,
    options: &'a BatchOptions,
    earlier: EarlierReport,
    /// The report's path has turned out to be a file that a model is read from.
    has_read_report: AtomicBool,
}

impl Job<'_> {
    /// Fails for an output folder that no model could be written to, so that this is said once.
    fn prepare(&self) -> Result<()> {
        check_can_be_folder(&self.root)?;
        if self.options.dry_run {
            return Ok(());
        }
        check_folder(&self.root).map_err(|error| Error::writing(error).in_file(self.root.display()))
    }

    fn run(&self, mut finished: impl FnMut(BatchRow)) -> Result<()> {
        let threads = self.options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let pool = ThreadPoolBuilder::new().num_threads(threads.min(self.zoo.models.len()).max(1)).build();
        let pool = pool.map_err(|error| Error::io(format!("cannot start the jobs: {error}"), "pass fewer --jobs"))?;
        let (sender, receiver) = mpsc::channel::<(usize, BatchRow)>();
        let mut has_failed = false;
        pool.in_place_scope(|scope| {
            // A bridge hands the models out in order, so few outcomes wait for an earlier one.
            let models =
                self.zoo.models.iter().take_while(|_| self.options.cancel.check().is_ok()).enumerate().par_bridge();
            scope.spawn(move |_| models.for_each(|(at, model)| drop(sender.send((at, self.row(model))))));
            let (mut early, mut next) = (BTreeMap::new(), 0);
            for (at, outcome) in receiver {
                early.insert(at, outcome);
                while let Some(outcome) = early.remove(&next) {
                    has_failed |= outcome.status == BatchStatus::Failed;
                    finished(outcome);
                    next += 1;
                }
            }
        });
        self.options.cancel.check()?;
        // After a run that went well the output folder exists, even if no model was found.
        if has_failed || self.options.dry_run {
            return Ok(());
        }
        fs::create_dir_all(&self.root).map_err(|error| Error::writing(error).in_file(self.root.display()))
    }

    fn row(&self, model: &Entry) -> BatchRow {
        let mut row = BatchRow {
            input: model.location.to_string(),
            alias: model.alias.clone(),
            status: BatchStatus::Converted,
            was_up_to_date: false,
            replaced: Vec::new(),
            outputs: Vec::new(),
            fingerprint: None,
            findings: Vec::new(),
            error: None,
            cause: None,
        };
        if let Err(error) = self.convert(model, &mut row) {
            row.status =
                if error.kind() == ErrorKind::NoTokenizer { BatchStatus::Skipped } else { BatchStatus::Failed };
            row.cause = Some(error.message_about(&row.input));
            row.error = Some(error);
        }
        row
    }

    /// Fills in `row` as far as the conversion gets.
    fn convert(&self, Entry { location, folder, .. }: &Entry, row: &mut BatchRow) -> Result<()> {
        let name = folder.as_ref().map_err(|error| error.clone().in_file(location))?;
        let Opened { input, files, .. } =
            Opened::open(location, &self.options.overrides).map_err(|error| match location {
                Location::Path(path) if unfinished::is_awaited(path) => unfinished::reason().in_file(location),
                _ => error,
            })?;
        if self.options.report.as_ref().is_some_and(|report| files.iter().any(|file| file.is_at(report))) {
            self.has_read_report.store(true, Ordering::Relaxed);
        }
        let fingerprint = row.fingerprint.insert(fingerprint(&input.main));
        row.findings.clone_from(&input.main.findings);
        let output = self.options.format.map_or_else(|| exact_form(&input), |format| Output::new(&input, format))?;
        let mut delivery = Delivery::new(output, &files);

        let batch = InBatch {
            fingerprint,
            is_exact_form: self.options.format.is_none(),
            dry_run: self.options.dry_run,
            is_input: &|path| self.zoo.is_input(path),
            is_reported: &|path| self.earlier.lists_unchanged(path),
        };
        let updated = delivery.update(&self.folder(name)?, Some(&batch), || Ok(Vec::new()));
        row.findings = delivery.output.findings;
        let updated = updated?;
        (row.outputs, row.was_up_to_date, row.replaced) = (updated.outputs, updated.was_up_to_date, delivery.replaced);
        Ok(())
    }

    /// The path of the folder `name`, if no link on the way could lead out of the output folder.
    fn folder(&self, name: &Path) -> Result<PathBuf> {
        let mut path = self.root.clone();
        for step in name {
            path.push(step);
            if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) {
                let error = Error::io("a link or a file is in the place of the model's folder", "remove it");
                return Err(error.in_file(path.display()));
            }
        }
        Ok(path)
    }
}

/// A tokenizer.model if writing one adds no warning, as an approximate one does. Otherwise a tokenizer.json.
fn exact_form(input: &Input) -> Result<Output<'_>> {
    let inherited = input.reading(Format::SentencePiece).findings.len();
    match Output::new(input, Format::SentencePiece) {
        Ok(model) if !model.findings[inherited..].iter().any(Finding::is_warning) => Ok(model),
        _ => Output::new(input, Format::Json),
    }
}
