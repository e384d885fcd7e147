//! Counting the tokens of files.

use std::path::{Path, PathBuf};

use gguf2spm::CountOptions;
use pyo3::prelude::*;

use crate::convert::{Warnings, parse, warnings};
use crate::tokenizer::Tokenizer;
use crate::work::Work;

/// The Rust library takes a text file called `-` for standard input. In Python it is an ordinary file name.
pub(crate) fn as_files(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| if path.as_os_str() == "-" { Path::new(".").join(path) } else { path }).collect()
}

/// `chat` is the generation prompt and the template's file. Returns the JSON report.
#[pyfunction]
pub(crate) fn count(
    py: Python<'_>,
    tokenizer: &Tokenizer,
    files: Vec<PathBuf>,
    jsonl: Option<String>,
    engine: Option<&str>,
    chat: (bool, Option<PathBuf>),
    lengths: Option<PathBuf>,
) -> PyResult<(String, Warnings)> {
    let (tokenizer, mut options) = (tokenizer.0.clone(), CountOptions::default());
    (options.jsonl, options.library) = (jsonl, parse(engine)?);
    ((options.chat.generation_prompt, options.chat.template_file), options.lengths) = (chat, lengths);
    let files = as_files(files);
    let counts = Work::start(options.cancel.clone(), move || tokenizer.count(files, &options))?.finish(py)?;
    Ok((counts.to_json(), warnings(&counts.findings)))
}
