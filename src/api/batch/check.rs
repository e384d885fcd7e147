//! Checking every model of a batch.

use serde::Serialize;

use super::Batch;
use crate::api::engines::Checks;
use crate::error::{Error, ErrorKind};
use crate::io::Location;
use crate::io::ollama::Manifest;
use crate::ops::check::{Checked, Status};

/// What came of one of several models.
#[derive(Serialize)]
pub(crate) struct CheckedRow {
    #[serde(flatten)]
    pub(crate) checked: Checked,
    /// What its store calls it, where the file's name says nothing.
    pub(crate) name: Option<String>,
}

/// Checks each model when its row is asked for. One that cannot be read does not stop the others, and a file without
/// a tokenizer is skipped.
pub(crate) fn check_each(Batch(zoo): Batch, checks: &Checks) -> impl Iterator<Item = CheckedRow> {
    let empty = |source| (source, None, Err(Error::invalid("no model was found in it", "check the path")));
    let models = zoo.models.into_iter().map(|model| (model.location, model.alias, model.folder.map(drop)));
    models.chain(zoo.empty_sources.into_iter().map(empty)).map(|(location, name, readable)| {
        let checked = readable.and_then(|()| checks.run(&location)).unwrap_or_else(|error| {
            // Ollama's safetensors models are named by their manifests, and llama.cpp does not run them.
            let is_manifest = matches!(&location, Location::Path(path) if Manifest::at(path).is_some());
            let is_safetensors = name.is_some() && error.kind() == ErrorKind::Unsupported && is_manifest;
            let is_skipped = error.kind() == ErrorKind::NoTokenizer || is_safetensors;
            Checked::unfinished(location.to_string(), if is_skipped { Status::Skipped } else { Status::Failed }, &error)
        });
        CheckedRow { checked, name }
    })
}
