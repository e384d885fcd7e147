//! Values that cross the boundary: errors, warnings and overrides.

use std::str::FromStr;

use gguf2spm::{ErrorKind, Finding, Level, Options};
use pyo3::exceptions::{PyException, PyFileNotFoundError};
use pyo3::prelude::*;

/// `errno.ENOENT`, which is the same on every platform.
const NO_SUCH_FILE: i32 = 2;

pyo3::create_exception!(gguf2spm, Error, PyException, "A tokenizer could not be read or written.");

pub(crate) fn raise(error: gguf2spm::Error) -> PyErr {
    match error.kind() {
        ErrorKind::NotFound => PyFileNotFoundError::new_err((NO_SUCH_FILE, error.to_string())),
        _ => Error::new_err(error.to_string()),
    }
}

/// A format, a model type or an engine by its name.
pub(crate) fn parse<T: FromStr<Err = gguf2spm::Error>>(name: Option<&str>) -> PyResult<Option<T>> {
    name.map(str::parse).transpose().map_err(raise)
}

/// The code and the text of each warning.
pub(crate) type Warnings = Vec<(String, String)>;

pub(crate) fn warnings(findings: &[Finding]) -> Warnings {
    let warnings = findings.iter().filter(|finding| finding.level() == Level::Warning);
    warnings.map(|finding| (finding.code().to_owned(), finding.to_string())).collect()
}

/// The keyword arguments, with the defaults filled in.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Overrides {
    keep_padding: bool,
    add_dummy_prefix: Option<bool>,
    remove_extra_whitespaces: Option<bool>,
    legacy: Option<bool>,
    model_type: Option<String>,
    pre: Option<String>,
    tokenizer_class: Option<String>,
    approximate: bool,
    tekken_version: Option<String>,
    strict: bool,
    force: bool,
}

impl Overrides {
    pub(crate) fn into_options(self) -> PyResult<Options> {
        let mut options = Options::default();
        options.keep_padding = self.keep_padding;
        options.add_dummy_prefix = self.add_dummy_prefix;
        options.remove_extra_whitespaces = self.remove_extra_whitespaces;
        options.legacy = self.legacy;
        options.model_type = parse(self.model_type.as_deref())?;
        options.pre = self.pre;
        options.tokenizer_class = self.tokenizer_class;
        options.approximate = self.approximate;
        options.tekken_version = self.tekken_version;
        options.strict = self.strict;
        options.force = self.force;
        // A mapped file that shrinks would end the interpreter.
        options.in_memory = true;
        Ok(options)
    }
}
