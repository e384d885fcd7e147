//! The differences in what only a tokenizer.json spells out: its stages, step by step and field by field.

use serde_json::{Map, Value};

use super::Side;
use super::tables::Contrast;
use crate::engine::Engine;
use crate::format::tokenizer_json::StoredJson;
use crate::tokenizer::AddedToken;

/// The stages that a text passes before the model.
pub(super) const TEXT_STAGES: [&str; 2] = ["normalizer", "pre_tokenizer"];
/// WordPiece takes a longer word for unknown.
const WORD_LIMIT: &str = "max_input_chars_per_word";
/// How many added tokens with other flags are listed.
const ADDED_SHOWN: usize = 10;

/// The steps of a stage as tokenizers has loaded them, without the fields that affect neither ids nor text.
/// A side that SentencePiece runs has no stages.
pub(super) fn steps_of(side: &Side, stage: &str) -> Option<Vec<Value>> {
    let Engine::Tokenizers(engine) = &side.engine else { return None };
    let mut steps = engine.steps(stage);
    for step in steps.iter_mut().filter_map(Value::as_object_mut).filter(|step| step["type"] == "ByteLevel") {
        step.retain(|field, _| field == "type" || stage != "decoder" && field != "trim_offsets");
    }
    Some(steps)
}

/// The contrast of two values, unless they are equal or a side has none.
fn contrast(name: impl Into<String>, values: [Option<Value>; 2], counts: bool) -> Option<Contrast> {
    let [a, b] = values;
    let values = [a?, b?];
    (values[0] != values[1]).then(|| Contrast { name: name.into(), values, counts })
}

pub(super) fn contrasts(sides: &[Side; 2]) -> Vec<Contrast> {
    let wrapped = |as_pair| {
        sides.each_ref().map(|side| match &side.engine {
            Engine::Tokenizers(engine) => engine.wrap_empty(as_pair).map(Value::from),
            Engine::SentencePiece(_) => None,
        })
    };
    let stored = sides.each_ref().map(|side| side.reading.origin.json());
    let are_spelled = stored.iter().all(Option::is_some);
    let stated = |name: &str| stored.map(|json| Some(json.map_or(Value::Null, |json| json.stages[name].clone())));
    let dropout =
        sides.each_ref().map(|side| Some(side.pipeline().model.merges().and_then(|merges| merges.dropout).into()));
    let lengthening = stored.map(|json| padding_of_one_text(&json?.stages["padding"]));
    // A word of just over the lower limit is unknown on one side only. Such a text can take too long to try.
    let word_limit = sides.each_ref().map(|side| {
        let settings = side.reading.origin.json().map(StoredJson::model_settings);
        let stated = settings.and_then(|mut settings| settings.remove(WORD_LIMIT));
        side.pipeline().model.is_wordpiece().then(|| stated.unwrap_or(100.into()))
    });
    let whole = [
        contrast(format!("model.{WORD_LIMIT}"), word_limit, true),
        contrast("wrapping", wrapped(false), true),
        // A GGUF holds neither a pair template nor truncation.
        contrast("pair_wrapping", wrapped(true), are_spelled),
        contrast("truncation", stated("truncation"), are_spelled),
        contrast("padding", stated("padding"), lengthening[0] != lengthening[1]),
        contrast("dropout", dropout, true),
    ];
    let steps = TEXT_STAGES.into_iter().chain(["decoder"]).flat_map(|stage| of_steps(sides, stage));
    let model = fields("model", stored.map(|json| json.map(StoredJson::model_settings)).each_ref().map(Option::as_ref));
    let model = model.into_iter().filter(|field| !field.name.ends_with(WORD_LIMIT));
    whole.into_iter().flatten().chain(steps).chain(model).chain(of_added(sides)).collect()
}

/// What decides the ids that a single text is padded with. Padding to the longest of a batch adds none.
fn padding_of_one_text(padding: &Value) -> Option<[&Value; 4]> {
    let pads = padding["strategy"]["Fixed"].as_u64() > Some(0) || padding["pad_to_multiple_of"].as_u64() > Some(1);
    pads.then(|| ["strategy", "pad_to_multiple_of", "direction", "pad_id"].map(|field| &padding[field]))
}

/// None of these counts by itself, because steps can be spelled differently to the same effect. The texts decide.
fn of_steps(sides: &[Side; 2], stage: &str) -> Vec<Contrast> {
    let [Some(a), Some(b)] = sides.each_ref().map(|side| steps_of(side, stage)) else { return Vec::new() };
    let outlines = [&a, &b].map(|steps| Some(steps.iter().map(|step| step["type"].clone()).collect()));
    let mut found = Vec::from_iter(contrast(stage, outlines, false));
    // Where the outlines differ, a step is paired with the one of its type, if each side has just one.
    let only = |steps: &'_ [Value], kind: &Value| {
        let mut places = (0..steps.len()).filter(|&at| steps[at]["type"] == *kind);
        places.next().filter(|_| places.next().is_none())
    };
    let are_parallel = found.is_empty();
    for (at, step) in a.iter().enumerate() {
        let partner = if are_parallel { Some(at) } else { only(&a, &step["type"]).and(only(&b, &step["type"])) };
        found.extend(fields(&format!("{stage}[{at}]"), [step.as_object(), partner.and_then(|at| b[at].as_object())]));
    }
    found
}

fn fields(owner: &str, objects: [Option<&Map<String, Value>>; 2]) -> Vec<Contrast> {
    let [Some(a), Some(b)] = objects else { return Vec::new() };
    let names = a.keys().chain(b.keys().filter(|&name| !a.contains_key(name)));
    let values = |name| [a, b].map(|object| Some(object.get(name).cloned().unwrap_or_default()));
    names.filter_map(|name| contrast(format!("{owner}.{name}"), values(name), false)).collect()
}

/// The flags of the tokens that are added on both sides.
fn of_added(sides: &[Side; 2]) -> Vec<Contrast> {
    let flags = |token: &AddedToken| {
        let AddedToken { special, normalized, lstrip, rstrip, single_word, .. } = *token;
        let flags = [
            ("special", special),
            ("normalized", normalized),
            ("lstrip", lstrip),
            ("rstrip", rstrip),
            ("single_word", single_word),
        ];
        flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
    };
    let are_stated = sides.iter().all(|side| side.reading.origin.json().is_some());
    let added = sides[0].pipeline().added.iter().filter(|_| are_stated);
    let of_token = |id| {
        contrast(
            format!("added_tokens[{id}]"),
            sides.each_ref().map(|side| side.pipeline().added(id).map(flags)),
            false,
        )
    };
    added.filter_map(|token| of_token(token.id)).take(ADDED_SHOWN).collect()
}
