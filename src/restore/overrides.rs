//! The caller's word, which beats the file's.

use super::Repair;
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::options::ModelType;
use crate::tokenizer::{Index, Model, Splitter, derive};

/// The model that `--model-type` asks for, or `None` if `current` is one of that type.
pub(super) fn other_model(model_type: ModelType, current: &Model) -> Option<Model> {
    match model_type {
        ModelType::Bpe => (!current.is_bpe()).then_some(Model::ScoredBpe),
        ModelType::Unigram => Some(Model::Unigram),
        ModelType::Char => Some(Model::Character),
    }
}

/// Applies each override that the tokenizer has a setting for, and warns of the others.
pub(super) fn apply(repair: &mut Repair) -> Result<()> {
    let (pipeline, options) = (&mut *repair.pipeline, repair.options);
    let (mut prefix, mut whitespace, mut model_type) =
        (options.add_dummy_prefix, options.remove_extra_whitespaces, options.model_type);
    let mut legacy = options.legacy;
    let is_asked = legacy.is_some() || prefix.is_some() || whitespace.is_some() || model_type.is_some();
    if let Some(mut rules) = is_asked.then(|| pipeline.piece_rules()).flatten() {
        rules.add_dummy_prefix = prefix.take().unwrap_or(rules.add_dummy_prefix);
        rules.remove_extra_whitespaces = whitespace.take().unwrap_or(rules.remove_extra_whitespaces);
        pipeline.set_piece_rules(rules);
        if legacy.take() == Some(false) {
            pipeline.prefix_first_part_only();
        }
        if let Some(model) = model_type.take().and_then(|wanted| other_model(wanted, &pipeline.model)) {
            if let Some(merges) = pipeline.model.merges() {
                let index = Index::new(&pipeline.vocab);
                derive::scores_from_merges(&mut pipeline.vocab, &index, merges);
            }
            pipeline.model = model;
        }
    } else if repair.pre.is_some() && pipeline.is_byte_level() {
        match &mut pipeline.splitter[..] {
            [Splitter::ByteLevel { prefix_space, .. }] => *prefix_space = prefix.take().unwrap_or(*prefix_space),
            // After another step, ByteLevel would put its space before every word.
            _ => prefix = prefix.filter(|&wanted| wanted),
        }
    }
    let is_unknown = matches!(pipeline.splitter[..], [Splitter::Unknown { .. }]);
    let pre_was_read = repair.pre.is_some() || is_unknown || repair.labels.pre == options.pre;
    let unused = [
        ("--add-dummy-prefix", prefix.is_some()),
        ("--remove-extra-whitespaces", whitespace.is_some()),
        ("--legacy", legacy.is_some()),
        ("--model-type", model_type.is_some()),
        ("--pre", options.pre.is_some() && !pre_was_read),
    ];
    for (flag, _) in unused.into_iter().filter(|&(_, unused)| unused) {
        let message = format!("{flag} has no effect on this {} tokenizer", repair.pipeline.family());
        repair.findings.push(Finding::warning(Code::OverrideUnused, message));
    }
    Ok(())
}
