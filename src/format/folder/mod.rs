//! The folder that transformers keeps a tokenizer in: files of the other formats, and side files with settings.

mod checksums;
mod config;
mod generation_config;
mod side_files;
mod stored;
mod xlm_r;

pub(crate) use checksums::{has_own_layout, recorded, with_record, without_record};
pub(crate) use generation_config::stop_ids;
pub(crate) use side_files::{
    ADDED_TOKENS, CONFIG, EXTRA_TOKENS, MODEL_CONFIG, SIDE_FILES, SideFiles, TEMPLATE, TEMPLATE_FOLDER, token_text,
};
pub(crate) use stored::StoredConfigs;

use super::sentencepiece::{self, T5_FILE_NAME, XLM_R_FILE_NAME};
use super::tokenizer_json::Document;
use super::vocab_files::{self, MERGES_TXT, VOCAB_JSON, VOCAB_TXT};
use super::{Format, Plan, Reading, Writer};
use crate::error::Result;
use crate::finding::Finding;
use crate::known::classes::{Class, NEEDING_CLASS};
use crate::options::{Library, Options};
use crate::text::without_bom;
use crate::tokenizer::Normalizer;
use generation_config::GENERATION_CONFIG;

pub(super) static WRITER: Writer = Writer {
    name: "hf",
    file_name: "tokenizer",
    ending: None,
    is_folder: true,
    is_binary: false,
    libraries: &[Library::Tokenizers, Library::SentencePiece],
    plan,
};

/// The files that a model's folder often has already. One that an earlier conversion did not write is left alone.
pub(crate) const COMPANIONS: [&str; 6] =
    [GENERATION_CONFIG, VOCAB_JSON, MERGES_TXT, VOCAB_TXT, T5_FILE_NAME, XLM_R_FILE_NAME];

/// Whether somebody else's companion called `name` says the same as the tokenizer.
pub(crate) fn agrees(name: &str, content: &[u8], reading: &Reading) -> bool {
    let text = without_bom(content);
    match name {
        GENERATION_CONFIG => generation_config::agrees(text, reading),
        T5_FILE_NAME => sentencepiece::has_pieces_of(content, &reading.pipeline),
        XLM_R_FILE_NAME => {
            sentencepiece::has_pieces_of(content, &xlm_r::unshifted(reading).as_ref().unwrap_or(reading).pipeline)
        }
        _ => vocab_files::agrees(name, text, &reading.pipeline),
    }
}

/// The class that onnxruntime-genai needs for a recognised vocabulary, if transformers then gives the same ids.
fn needed_class(reading: &Reading) -> Option<&'static str> {
    let (_, name) = NEEDING_CLASS.into_iter().find(|row| reading.provenance.recognised == Some(row.0))?;
    let pipeline = &reading.pipeline;
    let fits = match Class::named(name)?.wrapping {
        // Such a class builds its own steps, and wraps a text in its own way.
        Some(usual) => {
            let rules = pipeline.piece_rules()?;
            pipeline.model.is_unigram()
                && (rules.splits_words && rules.add_dummy_prefix && rules.remove_extra_whitespaces)
                && (usual.add_bos, usual.add_eos) == (pipeline.wrapping.add_bos, pipeline.wrapping.add_eos)
        }
        None => pipeline.normalizer == [Normalizer::EscapeSpaces] && pipeline.splitter.is_empty(),
    };
    fits.then_some(name)
}

fn plan<'a>(reading: &'a Reading, options: &Options, findings: &mut Vec<Finding>) -> Result<Plan<'a>> {
    let pipeline = &reading.pipeline;
    let mut document = Document::for_output(reading, options, findings)?;
    let class = needed_class(reading);
    if class.is_some() && pipeline.model.is_bpe() {
        document.merge_space_runs();
    }
    let tokenizer_class = options.tokenizer_class.clone().or(class.map(str::to_owned));
    let options = &Options { tokenizer_class, ..options.clone() };
    let mut companions = vocab_files::exact_files(pipeline, &document.model);
    // A tokenizer.model goes in only if its pieces are exact. The config has the added tokens.
    let exact_model = || {
        let mut doubts = Vec::new();
        let mut model = (Format::SentencePiece.writer().plan)(reading, &Options::default(), &mut doubts).ok()?;
        let covered = pipeline.added_token_differences();
        model.files.pop().filter(|_| doubts.iter().all(|doubt| !doubt.is_warning() || covered.contains(doubt)))
    };
    let model = exact_model();
    if pipeline.model.is_unigram() && pipeline.wrappers().0.is_none() && model.is_some() {
        companions.extend(exact_model().map(|(_, content)| (T5_FILE_NAME, content)));
    }
    if let Some(file) = model.as_ref().and_then(|_| xlm_r::model_file(reading)) {
        companions.push((XLM_R_FILE_NAME, Box::new(file)));
    }
    let config = config::write(reading, &document, options, model.is_some(), findings);
    let mut plan = Plan::one_file(Format::Json.file_name(), pipeline.vocab.len(), document);
    plan.files.extend(model.into_iter().chain(companions));
    if let Some(settings) = generation_config::write(reading, findings) {
        plan.files.push((GENERATION_CONFIG, Box::new(settings)));
    }
    plan.files.push((CONFIG, Box::new(config)));
    Ok(plan)
}
