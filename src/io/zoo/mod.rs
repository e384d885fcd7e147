//! Finding the models in folders, stores, lists and repositories.
//!
//! `discover` turns sources into models, with `walk`, `list`, `hub_cache` and `unfinished` for the places where they
//! live. `naming` gives each a folder of its own. `earlier` reads the report of the run before.

mod discover;
mod earlier;
mod hub_cache;
mod list;
mod naming;
pub(crate) mod unfinished;
mod walk;

use std::path::{Path, PathBuf};

use foldhash::HashSet;

pub(crate) use earlier::EarlierReport;

use crate::error::{Error, ErrorKind, Result};
use crate::io::Location;
use crate::io::output::{check_replaceable, resolved};

/// The models in some sources, each once and in a stable order.
pub(crate) struct Zoo {
    pub(crate) models: Vec<Entry>,
    /// The sources in which nothing was found.
    pub(crate) empty_sources: Vec<Location>,
    /// The real path of every local file that is read.
    inputs: HashSet<PathBuf>,
}

/// One line of the report: a model, or something that stands where one was expected.
pub(crate) struct Entry {
    pub(crate) location: Location,
    /// What its store calls it, where the file's name says nothing.
    pub(crate) alias: Option<String>,
    /// Its folder below the output folder, or why it is not to be read.
    pub(crate) folder: Result<PathBuf>,
}

impl Zoo {
    /// Never fails: a source that cannot be read becomes a model that fails.
    pub(crate) fn discover(sources: &[Location]) -> Self {
        discover::zoo(sources)
    }

    /// Fails if a report at `path` would take the place of an input or of an output below `root`.
    pub(crate) fn check_report_path(&self, path: &Path, root: &Path) -> Result<()> {
        check_replaceable(path)?;
        let (report, root) = (resolved(path), resolved(root));
        let mut folders = self.models.iter().filter_map(|model| model.folder.as_deref().ok());
        let what = if self.is_input(path) || (naming::is_gguf(path) && path.exists()) {
            "an input"
        } else if path.is_dir() || root.starts_with(&report) {
            "a folder"
        } else if report.strip_prefix(&root).is_ok_and(|inside| folders.any(|folder| naming::claims(folder, inside))) {
            "an output"
        } else {
            return Ok(());
        };
        Err(report_in_the_way(path, what))
    }

    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.exists() && self.inputs.contains(&resolved(path))
    }
}

pub(crate) fn report_in_the_way(path: &Path, what: &str) -> Error {
    Error::io(format!("the report would replace {what}"), "give --report another path").in_file(path.display())
}

/// The error for an entry that is skipped and does not fail the run, like a file without a tokenizer.
fn skip(reason: &str) -> Error {
    Error::new(ErrorKind::NoTokenizer, reason, "")
}
