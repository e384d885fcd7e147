//! Encoding and decoding texts, and comparing two tokenizers on them.

use gguf2spm::{Cancel, CompareOptions};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::convert::{Warnings, parse, raise, warnings};
use crate::tokenizer::{ChatTemplate, Tokenizer};
use crate::work::Work;

/// How much text is handed to Rust at once. A shorter text is encoded before anyone could press Ctrl-C.
const CHUNK_BYTES: usize = 256 << 10;

/// The next texts of an iterator. At its end there are none.
pub(crate) fn next_chunk(texts: &mut Bound<'_, PyIterator>) -> PyResult<Vec<String>> {
    texts.py().check_signals()?;
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    while bytes < CHUNK_BYTES
        && let Some(text) = texts.next()
    {
        let text: String = text?.extract()?;
        bytes += text.len() + 1;
        chunk.push(text);
    }
    Ok(chunk)
}

#[pyclass(frozen)]
pub(crate) struct Encoder(gguf2spm::Encoder);

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python<'_>, tokenizer: &Tokenizer, engine: Option<&str>, special: bool) -> PyResult<Self> {
        let library = parse(engine)?;
        py.detach(|| if special { tokenizer.0.encoder(library) } else { tokenizer.0.plain_encoder(library) })
            .map(Self)
            .map_err(raise)
    }

    fn warnings(&self) -> Warnings {
        warnings(self.0.findings())
    }

    fn encode(&self, py: Python<'_>, text: &str, bos: bool, eos: bool) -> PyResult<Vec<u32>> {
        let encoder = self.0.wrapping(bos, eos).map_err(raise)?;
        if text.len() < CHUNK_BYTES {
            return py.detach(|| encoder.encode(text)).map_err(raise);
        }
        let text = text.to_owned();
        Work::start(Cancel::default(), move || encoder.encode(&text))?.finish(py)
    }

    fn encode_batch(&self, mut texts: Bound<'_, PyIterator>, bos: bool, eos: bool) -> PyResult<Vec<Vec<u32>>> {
        let (encoder, mut ids) = (self.0.wrapping(bos, eos).map_err(raise)?, Vec::new());
        while let chunk = next_chunk(&mut texts)?
            && !chunk.is_empty()
        {
            let encoder = encoder.clone();
            ids.extend(Work::start(Cancel::default(), move || encoder.encode_batch(&chunk))?.finish(texts.py())?);
        }
        Ok(ids)
    }

    /// The ids and the offsets, as the bytes of arrays of `u32` and `u64`.
    fn encode_flat(&self, mut texts: Bound<'_, PyIterator>, bos: bool, eos: bool) -> PyResult<(Vec<u8>, Vec<u8>)> {
        let encoder = self.0.wrapping(bos, eos).map_err(raise)?;
        let (mut ids, mut offsets) = (Vec::new(), 0u64.to_ne_bytes().to_vec());
        while let chunk = next_chunk(&mut texts)?
            && !chunk.is_empty()
        {
            let (encoder, before) = (encoder.clone(), ids.len() / size_of::<u32>());
            let (more, starts) =
                Work::start(Cancel::default(), move || encoder.encode_flat(&chunk))?.finish(texts.py())?;
            ids.extend(more.into_iter().flat_map(u32::to_ne_bytes));
            offsets.extend(starts[1..].iter().flat_map(|start| ((before + start) as u64).to_ne_bytes()));
        }
        Ok((ids, offsets))
    }

    fn encode_chat(&self, py: Python<'_>, template: &ChatTemplate, chat: &str, prompt: bool) -> PyResult<Vec<u32>> {
        py.detach(|| template.0.encode(&self.0, chat, prompt)).map_err(raise)
    }

    fn vocab_size(&self) -> usize {
        self.0.vocab_size()
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        self.0.token_to_id(token)
    }

    fn id_to_token(&self, id: u32) -> Option<&str> {
        self.0.id_to_token(id)
    }

    fn decode_stream(&self) -> DecodeStream {
        DecodeStream(self.0.decode_stream())
    }

    fn decode(&self, py: Python<'_>, ids: Vec<u32>) -> PyResult<String> {
        py.detach(|| self.0.decode(&ids)).map_err(raise)
    }
}

#[pyclass]
pub(crate) struct DecodeStream(gguf2spm::DecodeStream);

#[pymethods]
impl DecodeStream {
    fn step(&mut self, id: u32) -> PyResult<String> {
        self.0.step(id).map_err(raise)
    }

    fn finish(&mut self) -> PyResult<String> {
        self.0.finish().map_err(raise)
    }
}

/// Returns the JSON report.
#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    a: &Tokenizer,
    b: &Tokenizer,
    texts: Vec<String>,
    strict: bool,
) -> PyResult<(String, [Warnings; 2])> {
    let (a, b, mut options) = (a.0.clone(), b.0.clone(), CompareOptions::default());
    (options.texts, options.strict) = (texts, strict);
    let comparison = Work::start(options.cancel.clone(), move || a.compare(&b, &options))?.finish(py)?;
    Ok((comparison.to_json(), comparison.findings().map(warnings)))
}
