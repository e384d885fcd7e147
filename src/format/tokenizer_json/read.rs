//! Reads a tokenizer.json into a pipeline, and keeps its fields beside that.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::model::{ModelFields, settle_type, unknown};
use super::tokens::{Tokens, is_list};
use super::{StoredJson, format_2, longest_match, stages, steps, user_defined};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::{Detail, Origin, Reading, Stated};
use crate::limits;
use crate::tokenizer::{
    Alphabet, Id, Index, Kind, Merges, Model, Normalizer, Pipeline, Role, Splitter, Unknowns, Wrapping,
    byte_token_name, flaws,
};

#[derive(Deserialize)]
struct File<'a> {
    version: Option<Value>,
    #[serde(borrow)]
    model: Option<ModelFields<'a>>,
    added_tokens: Option<&'a RawValue>,
    truncation: Option<&'a RawValue>,
    padding: Option<&'a RawValue>,
    normalizer: Option<&'a RawValue>,
    piece_normalizer: Option<&'a RawValue>,
    role_to_token: Option<BTreeMap<String, Value>>,
    pre_tokenizer: Option<&'a RawValue>,
    post_processor: Option<&'a RawValue>,
    decoder: Option<&'a RawValue>,
}

pub(super) fn read(text: &[u8]) -> Result<Stated> {
    let findings = &mut Vec::new();
    let malformed =
        |error| Error::invalid(format!("it is no valid tokenizer.json: {error}"), "download or save it again");
    let file: File = serde_json::from_slice(text).map_err(malformed)?;
    let (Some(raw_vocab), Some(mut model)) = (file.model.as_ref().and_then(|model| model.vocab), file.model) else {
        return Err(Error::invalid(
            "it is JSON without model.vocab, so it is no tokenizer",
            "pass the model's tokenizer.json",
        ));
    };
    let is_byte_level = model.byte_level == Some(true);
    let is_respelled = format_2::applies(file.version.as_ref(), is_byte_level || file.piece_normalizer.is_some())?;
    if is_respelled {
        format_2::check_fields(text)?;
    }
    let (mut stages, mut size) = (Map::new(), 0);
    for (name, raw) in [
        ("truncation", file.truncation),
        ("padding", file.padding),
        ("normalizer", file.normalizer),
        ("pre_tokenizer", file.pre_tokenizer),
        ("post_processor", file.post_processor),
        ("decoder", file.decoder),
    ]
    .into_iter()
    .chain(is_respelled.then_some(("piece_normalizer", file.piece_normalizer)))
    {
        let text = raw.map_or("null", RawValue::get);
        size += text.len();
        limits::SETTINGS_BYTES.check_so_far(size)?;
        let stage = serde_json::from_str(text)
            .map_err(|error| Error::damaged(format!("its {name} is malformed: {error} of that field")))?;
        stages.insert(name.into(), stage);
    }

    let mut tokens = Tokens::read(raw_vocab, findings)?;
    let model_tokens = tokens.vocab.len();
    settle_type(&mut model, is_list(raw_vocab), &tokens, &mut stages, findings)?;
    let unknown = unknown(&mut model, &tokens, findings)?;
    let added = tokens.read_added(file.added_tokens, findings)?;
    findings.extend(flaws::note_gaps(&tokens.vocab));
    if is_respelled {
        format_2::respell(&mut stages, is_byte_level, &tokens)?;
    }
    stages::mend(&mut stages, &tokens, findings)?;
    let mut merges = Merges {
        list: Vec::new(),
        ignore_merges: model.ignore_merges.unwrap_or(false),
        prefix: model.continuing_subword_prefix.clone().unwrap_or_default(),
        suffix: model.end_of_word_suffix.clone().unwrap_or_default(),
        dropout: model.dropout.filter(|&share| share > 0.0),
    };
    let mut merge_pairs = false;
    if let Some(raw) = model.merges.filter(|_| model.kind.as_deref() == Some("BPE")) {
        merge_pairs = tokens.read_merges(raw, model_tokens, &mut merges, findings)?;
    }
    if let Some(id) = unknown.filter(|&id| tokens.vocab.kind(id) != Kind::Normal || tokens.vocab.looks_special(id)) {
        tokens.vocab.set_kind(id, Kind::Unknown);
    }

    let Tokens { vocab, index, scores } = tokens;
    let algorithm = match model.kind.as_deref() {
        Some("BPE") => Model::ListedBpe(merges),
        Some("Unigram") => Model::Unigram,
        Some("WordPiece") => Model::WordPiece,
        _ => Model::Word,
    };
    let mut pipeline = Pipeline::new(vocab, algorithm, Alphabet::Text);
    let fused = !pipeline.model.is_bpe() || model.fuse_unk == Some(true);
    pipeline.unknowns = Unknowns { byte_fallback: model.byte_fallback == Some(true), fused };
    read_steps(&mut pipeline, &stages)?;
    if pipeline.is_byte_level() && stages::steps(&stages["decoder"]).iter().all(|step| step["type"] != "ByteLevel") {
        let message = "its tokens are byte-level but it has no ByteLevel decoder, so decoded text has Ġ for a space \
                       and other letters for each byte beyond ASCII; the ids are not affected";
        findings.push(Finding::warning(Code::DecoderWrong, message));
    }
    type_pieces(&mut pipeline, &index);
    pipeline.added = added;
    pipeline.roles.set(Role::Unk, unknown);
    let (bos, eos) = stages::wrappers(&stages["post_processor"]);
    pipeline.roles.set(Role::Bos, bos);
    pipeline.roles.set(Role::Eos, eos);
    pipeline.roles.set(Role::Pad, stages["padding"]["pad_id"].as_u64().map(|id| id as Id));
    format_2::set_roles(&mut pipeline, &file.role_to_token.unwrap_or_default());
    pipeline.wrapping = Wrapping { add_bos: bos.is_some(), add_eos: eos.is_some(), ..Wrapping::default() };

    let fields = if let Ok(Value::Object(fields)) = serde_json::to_value(&model) { fields } else { Map::new() };
    let model = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
    let meaning = (pipeline.normalizer.clone(), pipeline.splitter.clone(), std::mem::discriminant(&pipeline.model));
    longest_match::recognise(&mut pipeline);
    let mut reading = Reading::new(pipeline, &super::READER, std::mem::take(findings));
    reading.origin = Origin::Json(
        StoredJson { stages, model, meaning, model_tokens, scores, merge_pairs, is_respelled, text: None }.into(),
    );
    Ok(Stated { reading, detail: Detail::Whole })
}

/// Sets the steps, and the alphabet that they spell text in.
fn read_steps(pipeline: &mut Pipeline, stages: &Map<String, Value>) -> Result<()> {
    pipeline.normalizer =
        stages::steps(&stages["normalizer"]).into_iter().map(steps::read_normalizer).collect::<Result<_>>()?;
    let mut escapes = pipeline.normalizer.contains(&Normalizer::EscapeSpaces);
    for step in stages::steps(&stages["pre_tokenizer"]) {
        // Gemma's file cuts at spaces when none is left, which does nothing.
        if !(escapes && step["type"] == "Split" && step["pattern"]["String"] == " " && step["invert"] != true) {
            pipeline.splitter.push(steps::read_splitter(step));
            escapes |= matches!(pipeline.splitter.last(), Some(Splitter::Metaspace { .. }));
        }
    }
    let mut names =
        pipeline.normalizer.iter().map(Normalizer::name).chain(pipeline.splitter.iter().map(Splitter::name));
    if names.any(|name| name == "ByteLevel") {
        pipeline.alphabet = Alphabet::Bytes;
    } else if escapes && (pipeline.model.is_bpe() || pipeline.model.is_unigram()) {
        pipeline.alphabet = Alphabet::Pieces;
    }
    Ok(())
}

/// If SentencePiece can run the pipeline, restores what a tokenizer.json has no field for: the BYTE and USER_DEFINED
/// types, and the character model, which it writes as BPE without merges.
fn type_pieces(pipeline: &mut Pipeline, index: &Index) {
    let find = |text: &[u8]| index.get(&pipeline.vocab, text);
    let ids_in = |step: &Splitter| match step {
        Splitter::Pattern(pattern) if pipeline.model.ignores_merges() => {
            user_defined::texts(pattern)?.iter().map(|text| find(text.as_bytes())).collect::<Option<Vec<Id>>>()
        }
        _ => None,
    };
    let listed = pipeline.splitter.iter().enumerate().find_map(|(at, step)| Some((at, ids_in(step)?)));
    let bytes: Vec<Id> = (0..=u8::MAX).filter_map(|byte| find(&byte_token_name(byte))).collect();

    let as_read = pipeline.splitter.clone();
    if let Some((at, _)) = listed {
        pipeline.splitter[at] = Splitter::UserDefined;
        pipeline.splitter.retain(|step| *step != Splitter::Pattern(user_defined::WHOLE_NAMES.into()));
    }
    if pipeline.piece_rules().is_none() {
        pipeline.splitter = as_read;
        return;
    }
    if pipeline.unknowns.byte_fallback && bytes.len() == 256 {
        bytes.into_iter().for_each(|id| pipeline.vocab.set_kind(id, Kind::Byte));
    }
    for id in listed.into_iter().flat_map(|(_, ids)| ids) {
        if pipeline.vocab.kind(id) == Kind::Normal {
            pipeline.vocab.set_kind(id, Kind::UserDefined);
        }
    }
    if pipeline.model.merges().is_some_and(|merges| merges.list.is_empty()) {
        pipeline.model = Model::Character;
    }
}
