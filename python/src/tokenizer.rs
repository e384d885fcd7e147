//! An opened tokenizer.

use std::path::PathBuf;
use std::sync::Arc;

use gguf2spm::{Cancel, Format};
use pyo3::prelude::*;

use crate::convert::{Overrides, Warnings, parse, raise, warnings};
use crate::work::Work;

#[pyclass(frozen)]
pub(crate) struct Tokenizer(pub(crate) Arc<gguf2spm::Tokenizer>);

#[pymethods]
impl Tokenizer {
    #[staticmethod]
    fn open(py: Python<'_>, input: PathBuf, overrides: Overrides) -> PyResult<Self> {
        let options = overrides.into_options()?;
        let work = Work::start(Cancel::default(), move || gguf2spm::Tokenizer::open_with(input, &options))?;
        Ok(Self(Arc::new(work.finish(py)?)))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, content: &[u8], overrides: Overrides) -> PyResult<Self> {
        let options = overrides.into_options()?;
        let tokenizer = py.detach(|| gguf2spm::Tokenizer::from_bytes(content.to_vec(), &options));
        Ok(Self(Arc::new(tokenizer.map_err(raise)?)))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn to_bytes(&self, py: Python<'_>, to: &str) -> PyResult<(Vec<u8>, Warnings)> {
        let (format, mut bytes) = (to.parse().map_err(raise)?, Vec::new());
        let findings = py.detach(|| self.0.write(&mut bytes, format)).map_err(raise)?;
        Ok((bytes, warnings(&findings)))
    }

    fn save(&self, py: Python<'_>, output: PathBuf, to: Option<&str>) -> PyResult<Warnings> {
        let format = parse(to)?.unwrap_or(Format::for_path(&output));
        // Writing to a named pipe waits for a reader.
        let tokenizer = self.0.clone();
        Ok(warnings(&Work::start(Cancel::default(), move || tokenizer.save(output, format))?.finish(py)?))
    }

    fn gguf_header(&self) -> Option<Vec<u8>> {
        self.0.gguf_header()
    }

    fn chat_template(&self, source: Option<&str>) -> ChatTemplate {
        ChatTemplate(self.0.chat_template(source))
    }

    fn inspect(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.inspect())
    }
}

#[pyclass(frozen)]
pub(crate) struct ChatTemplate(pub(crate) gguf2spm::ChatTemplate);

#[pymethods]
impl ChatTemplate {
    fn render(&self, py: Python<'_>, chat: &str, prompt: bool) -> PyResult<String> {
        py.detach(|| self.0.render(chat, prompt)).map_err(raise)
    }
}
