//! Checking every model of a batch.

use serde::Serialize;

use super::Batch;
use crate::api::engines::Checks;
use crate::error::{Error, ErrorKind};
use crate::io::Location;
use crate::io::model::Stored;
use crate::io::ollama::Manifest;
use crate::ops::check::{Checked, Status, compare_quants};

/// What [`check_all`](crate::check_all) found for one model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedRow {
    /// The report. That of a model which could not be checked has no faults and is not sound.
    #[serde(flatten)]
    pub checked: Checked,
    /// What its store calls it, where the file's name says nothing.
    pub name: Option<String>,
}

impl CheckedRow {
    /// Why the model could not be checked.
    pub fn error(&self) -> Option<&str> {
        self.checked.error.as_deref()
    }

    /// Whether it was passed over because llama.cpp reads no tokenizer from it, as from a projector.
    pub fn is_skipped(&self) -> bool {
        self.checked.status == Status::Skipped
    }

    /// The line that `gguf2spm check --json` prints for one of several models.
    pub fn to_json(&self) -> String {
        crate::report::json(self).to_string()
    }
}

/// Checks each model when its row is asked for, but all at once in a strict check, which compares them.
/// One that cannot be read does not stop the others, and a file without a tokenizer is skipped.
pub(crate) fn check_each<'a>(Batch(zoo): Batch, checks: &'a Checks) -> Box<dyn Iterator<Item = CheckedRow> + 'a> {
    let empty = |source| (source, None, Err(no_model()));
    let models = zoo.models.into_iter().map(|model| (model.location, model.alias, model.folder.map(drop)));
    let models = models.chain(zoo.empty_sources.into_iter().map(empty));
    let rows = models.take_while(|_| checks.options.cancel.check().is_ok()).map(|(location, name, readable)| {
        let stored = || match (&location, &name) {
            (Location::Path(blob), Some(name)) => Stored::of_blob(blob, name),
            _ => Ok(None),
        };
        let checked = readable.and_then(|()| checks.run_in(&location, stored()?)).unwrap_or_else(|error| {
            let status = if is_skipped(&location, name.is_some(), &error) { Status::Skipped } else { Status::Failed };
            Checked::unfinished(location.to_string(), status, &error)
        });
        CheckedRow { checked, name }
    });
    if !checks.options.strict {
        return Box::new(rows);
    }
    let mut rows: Vec<CheckedRow> = rows.collect();
    let name = |row: &CheckedRow| row.name.as_deref().unwrap_or(row.checked.name()).to_owned();
    compare_quants(rows.iter_mut().map(|row| (name(row), &mut row.checked)));
    Box::new(rows.into_iter())
}

pub(super) fn no_model() -> Error {
    Error::invalid("no model was found in it", "check the path")
}

/// Whether `error` says only that this is no model for llama.cpp.
pub(super) fn is_skipped(location: &Location, is_in_store: bool, error: &Error) -> bool {
    // Ollama's safetensors models are named by their manifests, and llama.cpp does not run them.
    let is_manifest = matches!(location, Location::Path(path) if Manifest::at(path).is_some());
    error.kind() == ErrorKind::NoTokenizer || is_in_store && error.kind() == ErrorKind::Unsupported && is_manifest
}
