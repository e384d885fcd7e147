//! The boundary to Python. Every call releases the GIL; `gguf2spm/__init__.py` is the public face.

use std::ffi::OsString;
use std::path::PathBuf;

use gguf2spm::{ErrorKind, Finding, Format, Level, Options, Tokenizer};
use pyo3::exceptions::{PyException, PyFileNotFoundError};
use pyo3::prelude::*;

/// `errno.ENOENT`, which is the same on every platform.
const NO_SUCH_FILE: i32 = 2;

pyo3::create_exception!(gguf2spm, Error, PyException, "A tokenizer could not be read or written.");

fn raise(error: gguf2spm::Error) -> PyErr {
    match error.kind() {
        ErrorKind::NotFound => PyFileNotFoundError::new_err((NO_SUCH_FILE, error.to_string())),
        _ => Error::new_err(error.to_string()),
    }
}

/// The code and the text of each warning.
type Warnings = Vec<(String, String)>;

fn warnings(findings: &[Finding]) -> Warnings {
    let warnings = findings.iter().filter(|finding| finding.level() == Level::Warning);
    warnings.map(|finding| (finding.code().to_owned(), finding.to_string())).collect()
}

/// The keyword arguments, with the defaults filled in.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Overrides {
    keep_padding: bool,
    add_dummy_prefix: Option<bool>,
    remove_extra_whitespaces: Option<bool>,
    model_type: Option<String>,
    pre: Option<String>,
    approximate: bool,
    strict: bool,
}

impl Overrides {
    fn open(self, input: PathBuf) -> Result<Tokenizer, gguf2spm::Error> {
        let mut options = Options::default();
        options.keep_padding = self.keep_padding;
        options.add_dummy_prefix = self.add_dummy_prefix;
        options.remove_extra_whitespaces = self.remove_extra_whitespaces;
        options.model_type = self.model_type.map(|name| name.parse()).transpose()?;
        options.pre = self.pre;
        options.approximate = self.approximate;
        options.strict = self.strict;
        Tokenizer::open_with(input, &options)
    }
}

#[pyfunction]
fn to_bytes(py: Python<'_>, input: PathBuf, to: &str, overrides: Overrides) -> PyResult<(Vec<u8>, Warnings)> {
    let convert = || {
        let mut bytes = Vec::new();
        let findings = overrides.open(input)?.write(&mut bytes, to.parse()?)?;
        Ok((bytes, warnings(&findings)))
    };
    py.detach(convert).map_err(raise)
}

#[pyfunction]
fn save(py: Python<'_>, input: PathBuf, output: PathBuf, to: Option<&str>, overrides: Overrides) -> PyResult<Warnings> {
    let convert = || {
        let format = to.map_or(Ok(Format::for_path(&output)), str::parse)?;
        Ok(warnings(&overrides.open(input)?.save(&output, format)?))
    };
    py.detach(convert).map_err(raise)
}

#[pyfunction]
fn inspect(py: Python<'_>, input: PathBuf, overrides: Overrides) -> PyResult<String> {
    py.detach(|| Ok(overrides.open(input)?.inspect())).map_err(raise)
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| gguf2spm::run_command(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, inspect, run_command, save, to_bytes};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
