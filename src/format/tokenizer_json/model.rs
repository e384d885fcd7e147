//! The `model` object of a tokenizer.json, in all its spellings.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::stages;
use super::tokens::Tokens;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::Id;

#[derive(Deserialize, Serialize)]
pub(super) struct ModelFields<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) dropout: Option<f64>,
    unk_token: Option<String>,
    unk_id: Option<Id>,
    pub(super) continuing_subword_prefix: Option<String>,
    pub(super) end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<u64>,
    pub(super) fuse_unk: Option<bool>,
    pub(super) byte_fallback: Option<bool>,
    pub(super) ignore_merges: Option<bool>,
    /// Only format 2.0 has it.
    #[serde(skip_serializing)]
    pub(super) byte_level: Option<bool>,
    #[serde(borrow, skip_serializing)]
    pub(super) vocab: Option<&'a RawValue>,
    #[serde(skip_serializing)]
    pub(super) merges: Option<&'a RawValue>,
}

/// Early files have no `model.type`. tokenizers tells it by the fields, and so does this.
pub(super) fn settle_type(
    model: &mut ModelFields,
    is_list: bool,
    tokens: &Tokens,
    stages: &mut Map<String, Value>,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let kind = match model.kind.as_deref() {
        Some(kind) => kind,
        None if is_list => "Unigram",
        None if model.merges.is_some() => "BPE",
        None if model.continuing_subword_prefix.is_some() => "WordPiece",
        None if model.unk_token.is_some() => "WordLevel",
        None => {
            // The character model that transformers.js publishes, whose `unk_id` is not to be trusted.
            let stated = model.unk_id.take().filter(|&id| (id as usize) < tokens.vocab.len());
            model.unk_token = tokens.get("<unk>").or(stated).map(|id| tokens.vocab.str(id).to_owned());
            model.fuse_unk = Some(true);
            stages::drop_character_split(stages);
            findings.push(Finding::note(
                Code::JsonRepaired,
                "the model has no type and no merges; it is read as a character model",
            ));
            "BPE"
        }
    };
    if !["BPE", "Unigram", "WordPiece", "WordLevel"].contains(&kind) {
        return Err(Error::unsupported(
            format!("its model type {} is unknown", quoted(kind)),
            "use the library that wrote it",
        ));
    }
    if (kind == "Unigram") != is_list {
        return Err(Error::damaged(format!("its model.vocab does not have the form that {kind} uses")));
    }
    if model.dropout.is_some_and(|dropout| !(0.0..=1.0).contains(&dropout)) {
        return Err(Error::damaged("its dropout is not between 0 and 1"));
    }
    if kind == "WordPiece" {
        model.continuing_subword_prefix.get_or_insert_with(|| "##".into());
        model.max_input_chars_per_word.get_or_insert(100);
    }
    model.kind = Some(kind.to_owned());
    Ok(())
}

/// The unknown token, which the model names by text or by id.
pub(super) fn unknown(model: &mut ModelFields, tokens: &Tokens, findings: &mut Vec<Finding>) -> Result<Option<Id>> {
    match (model.kind.as_deref(), model.unk_token.as_deref().and_then(|text| tokens.get(text))) {
        (Some("Unigram"), _) if model.unk_id.is_some_and(|id| id as usize >= tokens.vocab.len()) => {
            model.unk_id = tokens.get("<unk>");
            findings.push(Finding::warning(
                Code::JsonRepaired,
                "unk_id is past the end of the vocabulary; it now names <unk>, if there is one",
            ));
            Ok(model.unk_id)
        }
        (Some("Unigram"), _) => Ok(model.unk_id),
        (Some("WordPiece" | "WordLevel"), _) if model.unk_token.is_none() => {
            Err(Error::damaged("its model has no unk_token"))
        }
        (_, found) => Ok(found),
    }
}

/// Whether the fields of a WordPiece `model` have BERT's prefix and limit on a word's length, which the other
/// formats take for granted.
pub(in crate::format) fn is_berts_wordpiece(model: &Map<String, Value>) -> bool {
    model.get("continuing_subword_prefix").is_some_and(|prefix| prefix == "##")
        && model.get("max_input_chars_per_word").is_some_and(|limit| limit == 100)
}
