//! Many models at once.

mod check;
mod fix;
mod report;
mod run;

use std::path::Path;

pub use check::CheckedRow;
pub(crate) use check::check_each;
pub(crate) use fix::Step;
pub use fix::{FixStatus, FixedRow};
pub use report::{BatchRow, BatchStatus};
pub(crate) use run::Batch;
pub use run::BatchOptions;

use super::engines::{Checks, Fixes};
use crate::error::Error;
use crate::io::Location;
use crate::ops::check::CheckOptions;
use crate::ops::fix::FixOptions;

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
    let mut rows = Vec::new();
    discover(sources).convert(output.as_ref(), options, |row| rows.push(row))?;
    Ok(rows)
}

/// Checks every model in `sources`, which are what [`batch`] takes.
///
/// ```
/// let rows = gguf2spm::check_all(["testdata/gpt2.gguf", "missing.gguf"], &Default::default())?;
/// assert!(rows[0].error().is_some() && rows[1].checked.is_sound());
/// # Ok::<(), gguf2spm::Error>(())
/// ```
///
/// # Errors
///
/// If the original cannot be read. A model that fails is a row, and stops nothing.
pub fn check_all(
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &CheckOptions,
) -> Result<Vec<CheckedRow>, Error> {
    let checks = Checks::new(options, Location::new)?;
    let rows = check_each(discover(sources), &checks).collect();
    options.cancel.check().map(|()| rows)
}

/// Writes each faulty model in `sources`, mended and with all its shards, below the folder `output`.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let output = folder.path();
/// let rows = gguf2spm::fix_all(["testdata/gpt2.gguf", "testdata/llama.gguf"], output, &Default::default())?;
/// assert_eq!([rows[0].status, rows[1].status], [gguf2spm::FixStatus::Sound, gguf2spm::FixStatus::Fixed]);
/// assert_eq!(rows[1].outputs, [output.join("llama.gguf")]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the original or the template cannot be read, or there is no space for all the outputs. A model that fails is
/// a row, and stops nothing.
pub fn fix_all(
    sources: impl IntoIterator<Item = impl AsRef<Path>>,
    output: impl AsRef<Path>,
    options: &FixOptions,
) -> Result<Vec<FixedRow>, Error> {
    let (fixes, mut rows) = (Fixes::new(options, Location::new)?, Vec::new());
    discover(sources).fix(&fixes, output.as_ref(), &|_, _| {}, |step| {
        if let Step::Finished(row) = step {
            rows.push(row);
        }
    })?;
    Ok(rows)
}

fn discover(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Batch {
    Batch::discover(&Vec::from_iter(sources.into_iter().map(|source| Location::new(source.as_ref().as_os_str()))))
}

/// Fails if a file stands where the output folder, or a folder above it, has to be.
fn check_can_be_folder(root: &Path) -> Result<(), Error> {
    if root.ancestors().find(|path| path.exists()).is_some_and(|path| !path.is_dir()) {
        return Err(Error::io("a file is in the output folder's place", "give -o a folder").in_file(root.display()));
    }
    Ok(())
}
