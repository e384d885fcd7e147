//! Reads a tokenizer.json. Its stages are carried along, and named as a family where they are one.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::tokens::{Tokens, is_list};
use super::{recognize, stages};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::limits;
use crate::text::{quoted, without_bom};
use crate::tokenizer::{Family, Id, JsonRest, Kind, Merges, Role, Tokenizer, Wrapping};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    model: Option<Model<'a>>,
    added_tokens: Option<&'a RawValue>,
    truncation: Option<&'a RawValue>,
    padding: Option<&'a RawValue>,
    normalizer: Option<&'a RawValue>,
    pre_tokenizer: Option<&'a RawValue>,
    post_processor: Option<&'a RawValue>,
    decoder: Option<&'a RawValue>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Model<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Option<String>,
    pub(super) dropout: Option<f64>,
    unk_token: Option<String>,
    unk_id: Option<Id>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<u64>,
    pub(super) fuse_unk: Option<bool>,
    pub(super) byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
    #[serde(borrow, skip_serializing)]
    vocab: Option<&'a RawValue>,
    #[serde(skip_serializing)]
    merges: Option<&'a RawValue>,
}

pub(crate) fn read(text: &[u8], findings: &mut Vec<Finding>) -> Result<Tokenizer> {
    let malformed =
        |error| Error::invalid(format!("it is no valid tokenizer.json: {error}; download or save it again"));
    let file: File = serde_json::from_slice(without_bom(text)).map_err(malformed)?;
    let (Some(raw_vocab), Some(mut model)) = (file.model.as_ref().and_then(|model| model.vocab), file.model) else {
        return Err(Error::invalid(
            "it is JSON without model.vocab, so it is no tokenizer; pass the model's tokenizer.json",
        ));
    };
    let mut rest = JsonRest::default();
    let mut size = 0;
    for (name, raw) in [
        ("truncation", file.truncation),
        ("padding", file.padding),
        ("normalizer", file.normalizer),
        ("pre_tokenizer", file.pre_tokenizer),
        ("post_processor", file.post_processor),
        ("decoder", file.decoder),
    ] {
        let text = raw.map_or("null", RawValue::get);
        size += text.len();
        limits::SETTINGS_BYTES.check_so_far(size)?;
        let stage = serde_json::from_str(text)
            .map_err(|error| Error::damaged(format!("its {name} is malformed: {error} of that field")))?;
        rest.stages.insert(name.into(), stage);
    }

    let mut tokens = Tokens::read(raw_vocab, findings)?;
    rest.model_tokens = tokens.vocab.len();
    settle_type(&mut model, is_list(raw_vocab), &tokens, &mut rest.stages, findings)?;
    let unknown = unknown(&mut model, &tokens, findings)?;
    let added = tokens.read_added(file.added_tokens, findings)?;
    tokens.report_gaps(findings);
    stages::mend(&mut rest.stages, &tokens, findings)?;
    let mut merges = Merges {
        list: Vec::new(),
        ignore_merges: model.ignore_merges.unwrap_or(false),
        prefix: model.continuing_subword_prefix.clone().unwrap_or_default(),
        suffix: model.end_of_word_suffix.clone().unwrap_or_default(),
    };
    if let Some(raw) = model.merges.filter(|_| model.kind.as_deref() == Some("BPE")) {
        rest.merge_pairs = tokens.read_merges(raw, rest.model_tokens, &mut merges, findings)?;
    }
    if let Some(id) = unknown.filter(|&id| tokens.vocab.kind(id) != Kind::Normal || tokens.vocab.looks_special(id)) {
        tokens.vocab.set_kind(id, Kind::Unknown);
    }

    let family = recognize::family(&model, merges, &added, &mut tokens, &mut rest)?;
    let mut tokenizer = Tokenizer::new(tokens.vocab, family);
    tokenizer.added = added;
    tokenizer.roles.set(Role::Unk, unknown);
    let (bos, eos) = stages::wrappers(&rest.stages["post_processor"]);
    tokenizer.roles.set(Role::Bos, bos);
    tokenizer.roles.set(Role::Eos, eos);
    tokenizer.roles.set(Role::Pad, rest.stages["padding"]["pad_id"].as_u64().map(|id| id as Id));
    tokenizer.wrapping = Wrapping { add_bos: bos.is_some(), add_eos: eos.is_some(), ..Wrapping::default() };
    if let Ok(Value::Object(fields)) = serde_json::to_value(&model) {
        rest.model = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
    }
    rest.scores = tokens.scores;
    tokenizer.carried.json = Some(rest);
    Ok(tokenizer)
}

/// Early files have no `model.type`. tokenizers tells it by the fields, and so does this.
fn settle_type(
    model: &mut Model,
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
        return Err(Error::unsupported(format!(
            "its model type {} is unknown; use the library that wrote it",
            quoted(kind)
        )));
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
fn unknown(model: &mut Model, tokens: &Tokens, findings: &mut Vec<Finding>) -> Result<Option<Id>> {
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

/// The usual names of each role, the likeliest first.
const USUAL_NAMES: [(Role, &[&str]); 6] = [
    (Role::Bos, &["<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "<｜begin▁of▁sentence｜>"]),
    (Role::Eos, &["</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>", "<|im_end|>", "<｜end▁of▁sentence｜>"]),
    (Role::Pad, &["<pad>", "[PAD]"]),
    (Role::Mask, &["<mask>", "[MASK]"]),
    (Role::Cls, &["[CLS]"]),
    (Role::Sep, &["[SEP]"]),
];

/// Without a tokenizer_config.json, the roles that the post-processor leaves open go by name.
pub(crate) fn infer_roles(tokenizer: &mut Tokenizer, findings: &mut Vec<Finding>) {
    let (vocab, added) = (&tokenizer.vocab, &tokenizer.added);
    // A large vocabulary has learned `<s>` as an ordinary token, so only added ones count if there are any.
    let find = |name: &&str| {
        if added.is_empty() {
            vocab.find(name)
        } else {
            added.iter().map(|added| added.id).find(|&id| vocab.has_at(id, name))
        }
    };
    let mut sources = Vec::new();
    for (role, names) in USUAL_NAMES {
        let (id, source) = match tokenizer.roles.get(role) {
            Some(id) => (id, "the stages"),
            None => match names.iter().find_map(find) {
                Some(id) => (id, "its name"),
                None => continue,
            },
        };
        tokenizer.roles.set(role, Some(id));
        sources.push(format!("{} is {id} {} by {source}", role.name(), quoted(vocab.text(id))));
    }
    if !sources.is_empty() {
        findings.push(Finding::note(
            Code::SpecialInferred,
            format!("no config names the special tokens: {}", sources.join(", ")),
        ));
    }
    if matches!(tokenizer.family, Family::WordPiece(_)) {
        tokenizer.roles.set(Role::Cls, tokenizer.roles.get(Role::Bos));
        tokenizer.roles.set(Role::Sep, tokenizer.roles.get(Role::Eos));
    }
}
