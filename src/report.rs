//! How a report becomes JSON. Each command returns a struct that derives `Serialize`, and the terminal, `--json`
//! and Python all show that value.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Format it with `{}` for one line, or with `{:#}` for several.
pub(crate) fn json(report: &impl Serialize) -> Value {
    serde_json::to_value(report).expect("every key of a report is a text")
}

/// Writes a list of names and values as an object, in its order.
pub(crate) fn as_object<S: Serializer>(pairs: &[(impl Serialize, impl Serialize)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

/// Writes a path as a text, also if it is not Unicode.
pub(crate) fn as_text<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

pub(crate) fn as_texts<S: Serializer>(paths: &[PathBuf], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}
