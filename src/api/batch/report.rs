//! What came of each model. The JSON form's fields are promised; docs/zoos.md lists them.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Error;
use crate::finding::Finding;

/// What came of one model of a [`batch`](crate::batch).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BatchRow {
    /// The path or URL. A URL has no user, password or query.
    pub input: String,
    /// Whether it has outputs now.
    pub status: BatchStatus,
    /// The outputs were right already. The report leaves this out, so that a rerun gives the same one.
    #[serde(skip)]
    pub was_up_to_date: bool,
    /// The outputs that were there with other content. The report leaves this out too.
    #[serde(skip)]
    pub replaced: Vec<PathBuf>,
    /// The files that hold its tokenizer.
    #[serde(serialize_with = "crate::report::as_texts")]
    pub outputs: Vec<PathBuf>,
    /// Known once the tokenizer has been read, even if it then cannot be written.
    pub fingerprint: Option<String>,
    /// What was assumed or repaired.
    pub findings: Vec<Finding>,
    /// Why it was skipped or failed.
    #[serde(skip)]
    pub error: Option<Error>,
    /// The error's text, which names a file only if that is another than the input.
    #[serde(rename = "error")]
    pub(crate) cause: Option<String>,
    /// What its store calls it, such as Ollama's `llama3:8b`, where the file's name says nothing.
    pub alias: Option<String>,
}

/// How a model of a batch ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BatchStatus {
    /// Its outputs were written, or were up to date.
    Converted,
    /// It holds no tokenizer, or is an unfinished download.
    Skipped,
    /// It could not be read or written.
    Failed,
}

impl BatchRow {
    /// What messages call the model.
    pub(crate) fn label(&self) -> &str {
        self.alias.as_ref().unwrap_or(&self.input)
    }

    /// Its line of the report.
    pub fn to_json(&self) -> String {
        crate::report::json(self).to_string()
    }
}
