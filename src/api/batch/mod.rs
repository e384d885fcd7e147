//! Many models at once.

mod check;
mod report;
mod run;

use std::path::Path;

pub(crate) use check::{CheckedRow, check_each};
pub use report::{BatchRow, BatchStatus};
pub(crate) use run::Batch;
pub use run::BatchOptions;

use crate::error::Error;
use crate::io::Location;

/// Converts every model in `sources`, each into a folder of its own below `output`.
///
/// A source is a file, a folder, a model store, a URL, `hf://org/repo`, `ollama://NAME`, or a text file that lists these.
///
/// A model fails if its output would replace a file that is not an unchanged output of an earlier run, unless
/// [`Options::force`](crate::Options::force) is set among the overrides.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path();
/// let rows = gguf2spm::batch(["testdata"], output, &gguf2spm::BatchOptions::default())?;
/// assert!(rows.iter().all(|row| row.status == gguf2spm::BatchStatus::Converted));
/// assert!(output.join("llama/tokenizer.model").is_file());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If `output` or the report cannot be written. A model that fails is a row, and stops nothing.
pub fn batch(
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    output: impl AsRef<Path>,
    options: &BatchOptions,
) -> Result<Vec<BatchRow>, Error> {
    let sources: Vec<Location> = sources.into_iter().map(|source| Location::new(source.as_ref().as_os_str())).collect();
    let mut rows = Vec::new();
    Batch::discover(&sources).convert(output.as_ref(), options, |row| rows.push(row))?;
    Ok(rows)
}
