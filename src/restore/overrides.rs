//! The caller's word, which beats the file's.

use super::Repair;
use crate::error::Result;
use crate::finding::Code;
use crate::options::ModelType;
use crate::tokenizer::pre_tokenizers::Step;
use crate::tokenizer::{Algorithm, ByteLevel, Family, Splitting, ranks};

pub(super) fn algorithm(model_type: ModelType) -> Algorithm {
    match model_type {
        ModelType::Bpe => Algorithm::ScoredBpe,
        ModelType::Unigram => Algorithm::Unigram,
        ModelType::Char => Algorithm::Char,
    }
}

/// Applies each override that the family has a setting for, and warns of the others.
pub(super) fn apply(repair: &mut Repair) -> Result<()> {
    let (tokenizer, options) = (&mut *repair.tokenizer, repair.options);
    let (mut prefix, mut whitespace, mut model_type) =
        (options.add_dummy_prefix, options.remove_extra_whitespaces, options.model_type);
    let overridden = prefix.is_some() || whitespace.is_some() || model_type.is_some();
    match &mut tokenizer.family {
        Family::Pieces(pieces) if overridden => {
            pieces.add_dummy_prefix = prefix.take().unwrap_or(pieces.add_dummy_prefix);
            pieces.remove_extra_whitespaces = whitespace.take().unwrap_or(pieces.remove_extra_whitespaces);
            match (model_type.take(), &pieces.algorithm) {
                (None, _) | (Some(ModelType::Bpe), Algorithm::RankedBpe(_)) => {}
                (Some(model_type), old) => {
                    if let Algorithm::RankedBpe(merges) = old {
                        let index = crate::tokenizer::Index::new(&tokenizer.vocab);
                        ranks::scores_from_merges(&mut tokenizer.vocab, &index, merges);
                    }
                    pieces.algorithm = algorithm(model_type);
                }
            }
            if let Some(json) = &mut tokenizer.carried.json {
                json.overridden = true;
            }
            if let Some(model) = &mut tokenizer.carried.model {
                model.self_test.clear();
            }
        }
        // After another step, ByteLevel would put its space before every word.
        Family::ByteLevel(ByteLevel { splitting: Splitting::Named(pre), add_prefix_space, .. })
            if pre.steps() == [Step::Gpt2] =>
        {
            *add_prefix_space = prefix.take().unwrap_or(false);
        }
        Family::ByteLevel(ByteLevel { splitting: Splitting::Named(_), .. }) => prefix = prefix.filter(|&wanted| wanted),
        _ => {}
    }
    let pre_was_read = repair.clues.label == "gpt2" || repair.clues.pre == options.pre;
    let unused = [
        ("--add-dummy-prefix", prefix.is_some()),
        ("--remove-extra-whitespaces", whitespace.is_some()),
        ("--model-type", model_type.is_some()),
        ("--pre", options.pre.is_some() && !pre_was_read),
    ];
    for (flag, _) in unused.into_iter().filter(|&(_, unused)| unused) {
        let message = format!("{flag} has no effect on this {} tokenizer", repair.tokenizer.family.name());
        repair.warn(Code::OverrideUnused, message);
    }
    Ok(())
}
