//! Format 2.0, which tokenizers 1.0 saves. Its stages are respelled in format 1.0, which is all that the rest of
//! this module and every output knows.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::dialect::is_portable;
use super::stages::{edit_steps, steps, strips_before_first_prefix};
use super::tokens::Tokens;
use crate::error::{Error, Result};
use crate::text::quoted;
use crate::tokenizer::{GPT2_PATTERN, Id, Pipeline, Prefix, Role};

const TOP_FIELDS: &str = "version truncation padding added_tokens normalizer piece_normalizer pre_tokenizer \
    post_processor decoder model role_to_token";
const MODEL_FIELDS: &str = "type dropout unk_token unk_id continuing_subword_prefix end_of_word_suffix \
    max_input_chars_per_word fuse_unk byte_fallback byte_level ignore_merges vocab merges";
const ADDED_FIELDS: &str = "id content single_word lstrip rstrip normalized special control";

/// The steps that decide ids, each with its fields.
const STEPS: &[(&str, &str)] = &[
    ("BertNormalizer", "clean_text handle_chinese_chars strip_accents lowercase"),
    ("BertPreTokenizer Lowercase NFC NFD NFKC NFKD Nmt PrefixSpace StripAccents", ""),
    ("ByteLevel UnicodeScripts Whitespace WhitespaceSplit", ""),
    ("CharDelimiterSplit", "delimiter"),
    ("Digits", "individual_digits"),
    ("FixedLength", "length"),
    ("Metaspace", "replacement prepend whitespace_match"),
    ("Precompiled", "precompiled_charsmap"),
    ("Prepend", "prepend"),
    ("Punctuation", "behavior"),
    ("Replace", "pattern content"),
    ("Split", "pattern behavior invert"),
    ("Strip", "strip_left strip_right"),
    ("TemplateProcessing", "single pair"),
];

type Fields<'a> = BTreeMap<String, &'a RawValue>;

fn unknown(what: String) -> Error {
    Error::unsupported(format!("{what}, and could change ids"), "use a tokenizer.json that tokenizers 0.23 loads")
}

fn inexpressible(what: &str) -> Error {
    Error::unsupported(format!("it has {what}, which format 1.0 cannot express"), "use it with tokenizers 1.0 itself")
}

/// Whether a file with this `version` is in format 2.0. `has_new_fields` says that it has fields of that format.
pub(super) fn applies(version: Option<&Value>, has_new_fields: bool) -> Result<bool> {
    match version {
        Some(version) if version == "2.0" => Ok(true),
        Some(version) if version != "1.0" => {
            let version = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
            let cause = format!("its version {} is not known; 1.0 and 2.0 are", quoted(version));
            Err(Error::unsupported(cause, "use a newer gguf2spm, or a tokenizer.json of one of those versions"))
        }
        _ if has_new_fields => Err(unknown("piece_normalizer or model.byte_level is no part of version 1.0".into())),
        _ => Ok(false),
    }
}

/// Refuses a field outside the stages that is not known. One that is null or false switches nothing on.
pub(super) fn check_fields(text: &[u8]) -> Result<()> {
    let check = |fields: &Fields, known: &str, place: &str| {
        let is_set = |raw: &RawValue| !matches!(raw.get(), "null" | "false");
        let found = fields.iter().find(|(name, raw)| is_set(raw) && !known.split(' ').any(|known| known == *name));
        found.map_or(Ok(()), |(name, _)| Err(unknown(format!("the field {} {place} is not known", quoted(name)))))
    };
    let top: Fields = serde_json::from_slice(text).map_err(Error::damaged)?;
    let part = |name: &str| top.get(name).map_or("null", |raw| raw.get());
    check(&top, TOP_FIELDS, "at its top")?;
    check(&serde_json::from_str(part("model")).map_err(Error::damaged)?, MODEL_FIELDS, "of its model")?;
    let added: Option<Vec<Fields>> = serde_json::from_str(part("added_tokens")).map_err(Error::damaged)?;
    added.iter().flatten().try_for_each(|entry| check(entry, ADDED_FIELDS, "of an added token"))
}

fn check_step(step: &Value) -> Result<()> {
    let kind = step["type"].as_str().unwrap_or_default();
    let Some((_, known)) = STEPS.iter().find(|row| row.0.split(' ').any(|name| name == kind)) else {
        return Err(unknown(format!("its step {} is not known", quoted(kind))));
    };
    let is_known = |name: &str| name == "type" || known.split(' ').any(|known| known == name);
    let mut fields = step.as_object().into_iter().flatten();
    match fields.find(|&(name, value)| !is_known(name) && !value.is_null() && *value != false) {
        Some((name, _)) => Err(unknown(format!("the field {} of its step {kind} is not known", quoted(name)))),
        None => Ok(()),
    }
}

/// Rewrites `stages`, which also hold the `piece_normalizer`, in format 1.0.
pub(super) fn respell(stages: &mut Map<String, Value>, is_byte_level: bool, tokens: &Tokens) -> Result<()> {
    let deciding = ["normalizer", "piece_normalizer", "pre_tokenizer", "post_processor"];
    deciding.into_iter().flat_map(|name| steps(&stages[name])).try_for_each(check_step)?;
    let mut outcome = Ok(());
    for stage in stages.values_mut() {
        edit_steps(stage, &mut |step| {
            if outcome.is_ok() {
                outcome = respell_step(step, tokens);
            }
        });
    }
    outcome?;

    let piece_normalizer = stages.shift_remove("piece_normalizer").unwrap_or_default();
    let mut splitters: Vec<Value> = steps(&stages["pre_tokenizer"]).into_iter().cloned().collect();
    let prefix_space = piece_normalizer["type"] == "PrefixSpace";
    if piece_normalizer["type"] == "Metaspace" {
        put_metaspace_first(&piece_normalizer, &mut splitters)?;
    } else if !(piece_normalizer.is_null() || prefix_space && is_byte_level) {
        return Err(inexpressible("this piece_normalizer before this model"));
    }
    if is_byte_level {
        let gpt2_split = json!({"Regex": GPT2_PATTERN});
        let use_regex = splitters.pop_if(|step| is_split(step, &gpt2_split, "Isolated")).is_some();
        if prefix_space && !splitters.is_empty() {
            return Err(inexpressible("PrefixSpace before other steps than GPT-2's"));
        }
        splitters.push(
            json!({"type": "ByteLevel", "add_prefix_space": prefix_space, "trim_offsets": true, "use_regex": use_regex}),
        );
    }
    stages["pre_tokenizer"] = super::compose::sequence("pretokenizers", splitters);
    if strips_before_first_prefix(stages) {
        return Err(inexpressible("a normalizer that removes leading spaces before Metaspace's prepend = first"));
    }
    Ok(())
}

fn is_split(step: &Value, pattern: &Value, behavior: &str) -> bool {
    step["type"] == "Split" && step["pattern"] == *pattern && step["behavior"] == behavior && step["invert"] == false
}

/// Outside its mode that imitates Oniguruma, fancy-regex also differs on anchors, flags, named groups and possessive
/// counts.
fn is_same_in_oniguruma(pattern: &str) -> bool {
    let plain = pattern.replace(r"\\", "").replace(r"\$", "").replace(r"\^", "").replace("[^", "[");
    let has_possessive_count = plain.as_bytes().windows(3).any(|part| matches!(part, [b'0'..=b'9' | b',', b'}', b'+']));
    let has_other_syntax = ["^", "$", "(?m", "(?s", "(?P"].iter().any(|part| plain.contains(part));
    !has_possessive_count && !has_other_syntax && is_portable(pattern)
}

fn respell_step(step: &mut Value, tokens: &Tokens) -> Result<()> {
    if let Some(pattern) = step["pattern"]["Regex"]["pattern"].as_str() {
        match step["pattern"]["Regex"]["syntax"].as_str() {
            Some("oniguruma") if is_portable(pattern) => {}
            None | Some("fancy_regex") if is_same_in_oniguruma(pattern) => {}
            _ => return Err(inexpressible(&format!("the pattern {} in another syntax", quoted(pattern)))),
        }
        step["pattern"]["Regex"] = pattern.into();
    }
    if step["type"] == "Split" {
        for (name, default) in [("behavior", Value::from("Isolated")), ("invert", false.into())] {
            if step[name].is_null() {
                step[name] = default;
            }
        }
    } else if step["type"] == "TemplateProcessing" {
        *step = template(step, tokens)?;
    }
    Ok(())
}

/// Format 1.0 has one step for the prefix and the cut before each `▁`, and another for whitespace of any kind.
fn put_metaspace_first(step: &Value, splitters: &mut Vec<Value>) -> Result<()> {
    let replacement = step["replacement"].as_str().unwrap_or(crate::tokenizer::SPACE);
    let setting = |name: &str, default| if step[name].is_null() { Some(default) } else { step[name].as_str() };
    let prefix = setting("prepend", "always").and_then(Prefix::named);
    let prefix = prefix.ok_or_else(|| unknown("the prepend of its Metaspace is not known".into()))?;
    let cut = json!({"String": replacement});
    let split = splitters.first().is_some_and(|first| is_split(first, &cut, "MergedWithNext"));
    let metaspace =
        json!({"type": "Metaspace", "replacement": replacement, "prepend_scheme": prefix.name(), "split": split});
    splitters.splice(..usize::from(split), [metaspace]);
    match setting("whitespace_match", "only_space") {
        Some("only_space") => {}
        Some("any_unicode") if split && prefix == Prefix::Always => {
            splitters.insert(0, json!({"type": "WhitespaceSplit"}))
        }
        Some("any_unicode") => return Err(inexpressible("any_unicode without a prefix for each word")),
        _ => return Err(unknown("the whitespace_match of its Metaspace is not known".into())),
    }
    Ok(())
}

/// Format 2.0 gives a template's tokens by id, and format 1.0 by name.
fn template(step: &Value, tokens: &Tokens) -> Result<Value> {
    let mut special_tokens = Map::new();
    let mut form = |name: &str, sequences: &[&str]| {
        let plain: Vec<Value> = sequences.iter().map(|sequence| json!({"seq": sequence})).collect();
        let mut parts = Vec::new();
        for item in step[name].as_array().unwrap_or(&plain) {
            let type_id = item["type_id"].as_u64().unwrap_or(0);
            if let Some(sequence) = item["seq"].as_str() {
                parts.push(json!({"Sequence": {"id": sequence, "type_id": type_id}}));
                continue;
            }
            let ids = item["ids"].as_array().ok_or_else(|| unknown("an item of its template is not known".into()))?;
            for id in ids {
                let found = id.as_u64().filter(|&id| id < tokens.vocab.len() as u64);
                let found = found.ok_or_else(|| Error::damaged("its post_processor has an id that is no token"))?;
                let text = tokens.vocab.str(found as Id);
                special_tokens.insert(text.to_owned(), json!({"id": text, "ids": [id], "tokens": [text]}));
                parts.push(json!({"SpecialToken": {"id": text, "type_id": type_id}}));
            }
        }
        Ok::<_, Error>(parts)
    };
    let (single, pair) = (form("single", &["A"])?, form("pair", &["A", "B"])?);
    Ok(json!({"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": special_tokens}))
}

/// Gives each role that has no token yet the one that `role_to_token` names.
pub(super) fn set_roles(pipeline: &mut Pipeline, role_to_token: &BTreeMap<String, Value>) {
    for role in Role::ALL {
        let entry = role_to_token.get(&format!("{}_token", role.name())).or(role_to_token.get(role.name()));
        let named = entry.and_then(Value::as_str).and_then(|text| pipeline.vocab.find(text));
        pipeline.roles.set(role, pipeline.roles.get(role).or(named));
    }
}
