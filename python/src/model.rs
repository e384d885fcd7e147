//! The work on a whole GGUF model.

use std::path::PathBuf;

use gguf2spm::{CheckOptions, FixOptions};
use pyo3::prelude::*;

use crate::convert::{Overrides, Warnings, warnings};
use crate::work::Work;

/// Returns the JSON report.
#[pyfunction]
pub(crate) fn check(
    py: Python<'_>,
    model: PathBuf,
    against: Option<PathBuf>,
    overrides: Overrides,
) -> PyResult<(String, Warnings)> {
    let mut options = CheckOptions::default();
    (options.against, options.overrides) = (against, overrides.into_options()?);
    let checked = Work::start(options.cancel.clone(), move || gguf2spm::check(model, &options))?.finish(py)?;
    Ok((checked.to_json(), warnings(checked.findings())))
}

/// Returns the JSON report.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub(crate) fn fix(
    py: Python<'_>,
    model: PathBuf,
    output: PathBuf,
    original: Option<PathBuf>,
    chat_template: Option<PathBuf>,
    eos: Option<String>,
    partial: bool,
    overrides: Overrides,
) -> PyResult<(String, Warnings)> {
    let mut options = FixOptions::default();
    (options.from, options.chat_template, options.eos) = (original, chat_template, eos);
    (options.partial, options.overrides) = (partial, overrides.into_options()?);
    let fixed = Work::start(options.cancel.clone(), move || gguf2spm::fix(model, output, &options))?.finish(py)?;
    Ok((fixed.to_json(), warnings(&fixed.findings)))
}
