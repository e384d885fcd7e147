//! The work on a whole GGUF model.

use std::path::PathBuf;

use gguf2spm::{Cancel, CheckOptions, CheckedRow, FixOptions, FixedRow};
use pyo3::prelude::*;

use crate::convert::{Overrides, Warnings, warnings};
use crate::work::Work;

/// The keywords that `check` and `check_all` share.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct CheckSettings {
    against: Option<PathBuf>,
    strict: bool,
    overrides: Overrides,
}

impl CheckSettings {
    fn into_options(self) -> PyResult<CheckOptions> {
        let mut options = CheckOptions::default();
        (options.against, options.strict, options.overrides) =
            (self.against, self.strict, self.overrides.into_options()?);
        Ok(options)
    }
}

/// The keywords that `fix` and `fix_all` share.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct FixSettings {
    original: Option<PathBuf>,
    chat_template: Option<PathBuf>,
    eos: Option<String>,
    tokens: Vec<(String, String)>,
    renames: Vec<(String, String)>,
    dry_run: bool,
    partial: bool,
    overrides: Overrides,
}

impl FixSettings {
    fn into_options(self) -> PyResult<FixOptions> {
        let mut options = FixOptions::default();
        (options.from, options.chat_template, options.eos) = (self.original, self.chat_template, self.eos);
        (options.tokens, options.renames, options.dry_run) = (self.tokens, self.renames, self.dry_run);
        (options.partial, options.overrides) = (self.partial, self.overrides.into_options()?);
        Ok(options)
    }
}

/// Returns the JSON report.
#[pyfunction]
pub(crate) fn check(py: Python<'_>, model: PathBuf, settings: CheckSettings) -> PyResult<(String, Warnings)> {
    let options = settings.into_options()?;
    let checked = Work::start(options.cancel.clone(), move || gguf2spm::check(model, &options))?.finish(py)?;
    Ok((checked.to_json(), warnings(checked.findings())))
}

/// Returns a line of JSON for each model.
#[pyfunction]
pub(crate) fn check_all(py: Python<'_>, sources: Vec<PathBuf>, settings: CheckSettings) -> PyResult<Vec<String>> {
    let options = settings.into_options()?;
    let rows = Work::start(options.cancel.clone(), move || gguf2spm::check_all(sources, &options))?.finish(py)?;
    Ok(rows.iter().map(CheckedRow::to_json).collect())
}

/// Returns the JSON report.
#[pyfunction]
pub(crate) fn fix(
    py: Python<'_>,
    model: PathBuf,
    output: PathBuf,
    settings: FixSettings,
) -> PyResult<(String, Warnings)> {
    let options = settings.into_options()?;
    let fixed = Work::start(options.cancel.clone(), move || gguf2spm::fix(model, output, &options))?.finish(py)?;
    Ok((fixed.to_json(), warnings(&fixed.findings)))
}

/// Returns a line of JSON for each model.
#[pyfunction]
pub(crate) fn fix_all(
    py: Python<'_>,
    sources: Vec<PathBuf>,
    output: PathBuf,
    settings: FixSettings,
) -> PyResult<Vec<String>> {
    let options = settings.into_options()?;
    let rows = Work::start(options.cancel.clone(), move || gguf2spm::fix_all(sources, output, &options))?.finish(py)?;
    Ok(rows.iter().map(FixedRow::to_json).collect())
}

/// Returns the JSON report.
#[pyfunction]
pub(crate) fn compare_draft(py: Python<'_>, a: PathBuf, b: PathBuf) -> PyResult<String> {
    Ok(Work::start(Cancel::default(), move || gguf2spm::compare_draft(a, b))?.finish(py)?.to_json())
}
