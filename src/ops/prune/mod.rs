//! Shrinking a vocabulary without changing how the kept text is tokenized.

mod corpus;
mod jobs;
mod lists;
mod rewrite;
mod selection;
mod template;
mod whole_model;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::cancel::Cancel;
use super::dataset::ChatOptions;
use super::input::Input;
use crate::engine::own_library;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::{Format, Reading};
use crate::options::Library;
use crate::text::counted;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Index, Kind, Pipeline, derive};
pub(crate) use corpus::Corpus;
use corpus::{Counts, Encoders};
use selection::Selection;
pub(crate) use whole_model::WholeModel;

/// What [`Tokenizer::prune`](crate::Tokenizer::prune) keeps, beside the special, added and byte tokens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PruneOptions {
    /// UTF-8 files, each of which is a further text of the corpus, as is each of its lines. `-` is standard input.
    pub corpus_files: Vec<PathBuf>,
    /// `corpus_files` are JSON Lines, and this field of each record is a text or a chat. Without it such a file is refused.
    pub jsonl: Option<String>,
    /// How a chat becomes a text.
    pub chat: ChatOptions,
    /// Keep only the corpus's tokens that occur this often or more.
    pub min_count: Option<u64>,
    /// Keep at most this many tokens in all, the corpus's most frequent first.
    pub size: Option<usize>,
    /// Keep these ids.
    pub keep_ids: Vec<u32>,
    /// Keep these tokens, spelled as the vocabulary spells them.
    pub keep_tokens: Vec<String>,
    /// Files that list ids to keep: one a line, or a JSON array.
    pub id_files: Vec<PathBuf>,
    /// Files that list tokens to keep: one a line, a JSON array, or the keys of a JSON object.
    pub token_files: Vec<PathBuf>,
    /// Do not keep the tokens that kept ones are merged from, which leaves some unreachable.
    pub exact: bool,
    /// Keep the tokens that span the line breaks of `corpus_files`. On by default.
    pub whole_files: bool,
    /// Keep the tokens of the chat templates' own text, if there are any. On by default.
    pub keep_template: bool,
    /// Also write [`Pruned::old_ids`] to this file, as a JSON array.
    pub map: Option<PathBuf>,
    /// Stops the pruning before anything is written.
    pub cancel: Cancel,
}

impl Default for PruneOptions {
    fn default() -> Self {
        Self {
            corpus_files: Vec::new(),
            jsonl: None,
            chat: ChatOptions::default(),
            min_count: None,
            size: None,
            keep_ids: Vec::new(),
            keep_tokens: Vec::new(),
            id_files: Vec::new(),
            token_files: Vec::new(),
            exact: false,
            whole_files: true,
            keep_template: true,
            map: None,
            cancel: Cancel::default(),
        }
    }
}

/// What pruning did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// For each new id, the old one.
    pub old_ids: Vec<u32>,
    /// How many tokens there were before.
    pub tokens_before: usize,
    /// How many merges a BPE tokenizer had before, and has now.
    pub merges: Option<(usize, usize)>,
    /// How many kept tokens the merges no longer reach.
    pub unreachable: usize,
    /// How many tokens of the corpus `min_count` or `size` left out.
    pub left_out: usize,
    /// How many dropped tokens `whole_files` would have kept. It is counted on the start of the corpus.
    pub dropped_across_lines: usize,
    /// How many dropped tokens `keep_template` would have kept.
    pub dropped_from_template: usize,
    /// For a model with tensors: its bytes before, and now.
    pub bytes: Option<(u64, u64)>,
    /// What was assumed or repaired.
    pub findings: Vec<Finding>,
    /// The files that were there with other content.
    #[serde(serialize_with = "crate::report::as_texts")]
    pub replaced: Vec<PathBuf>,
}

/// The smaller tokenizer, for an output in `format`, and the report but for what writing it adds.
/// `model` is the input with its tensors, if those are to be cut too.
pub(crate) fn prune(
    input: &Input,
    model: Option<&WholeModel>,
    corpus: Corpus,
    format: Format,
    options: &PruneOptions,
) -> Result<(Input, Pruned)> {
    let (old, index) = (input.reading(format), Index::new(&input.reading(format).pipeline.vocab));
    let mut selection = Selection::of_essentials(old, &index, options.exact, input.options.keep_padding);
    let runtime = model.map(|model| &model.runtime);
    let (held, beyond): (Vec<Id>, Vec<Id>) =
        model.iter().flat_map(|model| model.held_ids()).partition(|id| old.pipeline.vocab.ids().contains(id));
    selection.mark(held);
    let encoders = Encoders::new(old, libraries(old, format), runtime);
    let mut pruned = select(selection, old, corpus, &encoders, options).map_err(|error| error.in_file(&input.name))?;
    let old_ids = &pruned.old_ids;

    let mut new = rewrite::keep(old, old_ids);
    new.findings.append(&mut pruned.findings);
    if options.exact {
        pruned.unreachable = count_unreachable(&old.pipeline, &index, &new.pipeline, old_ids);
    }
    if pruned.unreachable > 0 {
        let tokens = counted(pruned.unreachable, "kept token");
        let message = format!("{tokens} became unreachable, because --exact dropped what they are merged from");
        new.findings.push(Finding::warning(Code::TokensUnreachable, message));
    }
    pruned.merges = count_merges(&old.pipeline).zip(count_merges(&new.pipeline));
    if let Some(runtime) = runtime {
        // The reading can lack a model's padding, and have a token that the model lacks.
        pruned.tokens_before = runtime.vocab.len();
        pruned.old_ids.extend(BTreeSet::from_iter(beyond));
        pruned.old_ids.retain(|id| runtime.vocab.ids().contains(id));
    }

    options.cancel.check()?;
    let (name, options) = (input.name.clone(), input.options.clone());
    Ok((Input { name, argument: None, format: input.format, options, main: new, beside_embedded: None }, pruned))
}

/// The ids to keep, and the counts of those that are not among them.
fn select(
    mut selection: Selection,
    reading: &Reading,
    corpus: Corpus,
    encoders: &Encoders,
    options: &PruneOptions,
) -> Result<Pruned> {
    let (&PruneOptions { whole_files, keep_template, .. }, mut findings) = (options, Vec::new());
    let count_template = |findings: &mut Vec<Finding>| {
        let texts = template::texts(&reading.pipeline, findings)?;
        encoders.count(&texts).map_err(|error| error.within("the chat template's text cannot be encoded"))
    };
    let vocab = &reading.pipeline.vocab;
    let listed = lists::ids(options, corpus.files, vocab, selection.index())?;
    listed.iter().for_each(|&id| selection.keep(id));
    if keep_template {
        let counts = count_template(&mut findings)?;
        vocab.ids().zip(counts).filter(|&(_, count)| count > 0).for_each(|(id, _)| selection.keep(id));
    }
    let (size, least) = (options.size.unwrap_or(usize::MAX), selection.len());
    if size < least {
        let cause = format!(
            "--size {size} is below the {least} tokens that must be kept (special, added, byte and listed ones, the chat template's, and their parts)"
        );
        return Err(Error::unsupported(cause, format!("use {least} or more")));
    }
    let Counts { by_line: mut counts, across_lines } = corpus.count(encoders, options)?;
    // A corpus of empty lines has no text, whatever its line breaks come to.
    if whole_files && counts.iter().any(|&count| count > 0) {
        counts.iter_mut().zip(&across_lines).for_each(|(count, &across)| *count = across.max(*count));
    }
    if counts.iter().any(|&count| count > 0) {
        selection.keep_most_frequent(&counts, options.min_count.unwrap_or(1).max(1), size);
    } else if listed.is_empty() || !options.corpus_files.is_empty() {
        let error = Error::invalid("the corpus has no text", "pass the texts whose tokens are to be kept");
        return Err(options.corpus_files.iter().fold(error, |error, path| error.in_file(path.display())));
    }
    let dropped =
        |counts: &[u64]| vocab.ids().zip(counts).filter(|&(id, &count)| count > 0 && !selection.has(id)).count();
    let least = options.min_count.unwrap_or(1);
    let only_across: Vec<u64> =
        across_lines.iter().zip(&counts).map(|(&across, &count)| u64::from(count == 0 && across >= least)).collect();
    // This count serves only a hint in the summary, so an error in it is ignored.
    let in_template = (!keep_template && !counts.is_empty()).then(|| count_template(&mut Vec::new()).ok());
    let in_template = in_template.flatten().unwrap_or_default();
    Ok(Pruned {
        left_out: dropped(&counts),
        dropped_across_lines: dropped(&only_across),
        dropped_from_template: dropped(&in_template),
        old_ids: selection.into_ids(),
        tokens_before: vocab.len(),
        merges: None,
        unreachable: 0,
        bytes: None,
        replaced: Vec::new(),
        findings,
    })
}

/// The libraries whose tokens must stay: the input's own, and each that will read the output.
fn libraries(reading: &Reading, format: Format) -> Vec<Library> {
    let can_run = |library| library != Library::SentencePiece || reading.pipeline.piece_rules().is_some();
    let is_used = |&library: &Library| {
        format.writer().libraries.contains(&library) && can_run(library) || own_library(reading) == Some(library)
    };
    Library::ALL.into_iter().filter(is_used).collect()
}

fn count_unreachable(old: &Pipeline, old_index: &Index, new: &Pipeline, old_ids: &[Id]) -> usize {
    let new_index = Index::new(&new.vocab);
    let (Some(mut before), Some(mut after)) = (Tracer::of(old, old_index), Tracer::of(new, &new_index)) else {
        return 0;
    };
    new.vocab
        .ids_of(Kind::Normal)
        .filter(|&id| !after.trace(id).reached && before.trace(old_ids[id as usize]).reached)
        .count()
}

/// How many merges the tokenizer has in tokenizer.json, if it is BPE.
fn count_merges(pipeline: &Pipeline) -> Option<usize> {
    let derived =
        || derive::merges_from_scores(&pipeline.vocab, &Index::new(&pipeline.vocab)).ok().map(|it| it.list.len());
    pipeline.model.merges().map(|merges| merges.list.len()).or_else(|| pipeline.model.is_bpe().then(derived)?)
}
