//! Shrinking a vocabulary, with a corpus that Python hands over as it is needed.

use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::time::Duration;

use gguf2spm::{Format, PruneOptions};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::convert::{Warnings, parse, warnings};
use crate::count::as_files;
use crate::text::next_chunk;
use crate::tokenizer::Tokenizer;
use crate::work::Work;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct PruneSettings {
    to: Option<String>,
    min_count: Option<u64>,
    size: Option<usize>,
    keep_ids: Vec<u32>,
    keep_tokens: Vec<String>,
    exact: bool,
    corpus_files: Vec<PathBuf>,
    jsonl: Option<String>,
    generation_prompt: bool,
    chat_template: Option<PathBuf>,
    whole_files: bool,
    keep_template: bool,
}

/// Returns the old id of each new one.
#[pyfunction]
pub(crate) fn prune(
    tokenizer: &Tokenizer,
    output: PathBuf,
    mut corpus: Bound<'_, PyIterator>,
    settings: PruneSettings,
) -> PyResult<(Vec<u32>, Warnings)> {
    let format = parse(settings.to.as_deref())?.unwrap_or(Format::for_path(&output));
    let (py, tokenizer, mut options) = (corpus.py(), tokenizer.0.clone(), PruneOptions::default());
    (options.min_count, options.size, options.exact) = (settings.min_count, settings.size, settings.exact);
    (options.keep_ids, options.keep_tokens) = (settings.keep_ids, settings.keep_tokens);
    (options.whole_files, options.keep_template) = (settings.whole_files, settings.keep_template);
    (options.corpus_files, options.jsonl) = (as_files(settings.corpus_files), settings.jsonl);
    (options.chat.generation_prompt, options.chat.template_file) = (settings.generation_prompt, settings.chat_template);

    let (sender, chunks) = mpsc::sync_channel::<Vec<String>>(4);
    let cancel = options.cancel.clone();
    let work =
        Work::start(cancel.clone(), move || tokenizer.prune(chunks.into_iter().flatten(), output, format, &options))?;
    // The corpus must not seem to have ended before the work knows that it is cancelled.
    let fed = feed(&mut corpus, &sender).inspect_err(|_| cancel.cancel());
    drop(sender);
    fed.inspect_err(|_| work.stop(py))?;
    let pruned = work.finish(py)?;
    Ok((pruned.old_ids, warnings(&pruned.findings)))
}

/// Iterates on the caller's thread, to which an iterator such as a database's can be bound.
fn feed(texts: &mut Bound<'_, PyIterator>, sender: &SyncSender<Vec<String>>) -> PyResult<()> {
    let mut chunk = next_chunk(texts)?;
    while !chunk.is_empty() {
        chunk = match sender.try_send(chunk) {
            Ok(()) => next_chunk(texts)?,
            Err(TrySendError::Full(chunk)) => {
                texts.py().detach(|| std::thread::sleep(Duration::from_millis(2)));
                texts.py().check_signals()?;
                chunk
            }
            // The work has failed, and will say why.
            Err(TrySendError::Disconnected(_)) => break,
        };
    }
    Ok(())
}
