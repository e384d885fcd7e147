//! Values that cross the boundary: errors, warnings and overrides.

use std::str::FromStr;

use gguf2spm::{ErrorKind, Finding, Level, Options};
use pyo3::exceptions::{PyException, PyFileNotFoundError, PyTypeError};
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

/// A format or an engine by its name.
pub(crate) fn parse<T: FromStr<Err = gguf2spm::Error>>(name: Option<&str>) -> PyResult<Option<T>> {
    name.map(str::parse).transpose().map_err(raise)
}

/// The code and the text of each warning.
pub(crate) type Warnings = Vec<(String, String)>;

pub(crate) fn warnings(findings: &[Finding]) -> Warnings {
    let warnings = findings.iter().filter(|finding| finding.level() == Level::Warning);
    warnings.map(|finding| (finding.code().to_owned(), finding.to_string())).collect()
}

/// The keyword arguments as a JSON object, whose names are the fields of [`Options`].
#[derive(FromPyObject)]
pub(crate) struct Overrides(String);

impl Overrides {
    pub(crate) fn into_options(self) -> PyResult<Options> {
        let parsed = serde_json::from_str(&self.0).and_then(serde_json::from_value);
        let mut options: Options = parsed.map_err(|error| match error.to_string() {
            message if message.starts_with("invalid type") => {
                PyTypeError::new_err(format!("an override has an {message}"))
            }
            message => Error::new_err(message),
        })?;
        // A mapped file that shrinks would end the interpreter.
        options.in_memory = true;
        Ok(options)
    }
}
