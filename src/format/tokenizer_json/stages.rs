//! Looking into and mending the stages of a tokenizer.json that was read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::tokens::Tokens;
use super::{dialect, untyped};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::{Charsmap, Id};

/// The field that holds a `Sequence`'s steps, for each kind of stage.
pub(super) const LISTS: [&str; 4] = ["normalizers", "pretokenizers", "processors", "decoders"];

/// The steps of a stage, with sequences opened.
pub(super) fn steps(stage: &Value) -> Vec<&Value> {
    match LISTS.iter().find_map(|list| stage[list].as_array()) {
        Some(inner) => inner.iter().flat_map(steps).collect(),
        None => Some(stage).filter(|stage| !stage.is_null()).into_iter().collect(),
    }
}

/// Lets `edit` change each step of a stage, or remove it by making it null.
pub(super) fn edit_steps(stage: &mut Value, edit: &mut dyn FnMut(&mut Value)) {
    if let Some(list) = LISTS.into_iter().find(|list| stage[list].is_array()) {
        let Value::Array(inner) = &mut stage[list] else { return };
        inner.iter_mut().for_each(|step| edit_steps(step, edit));
        inner.retain(|step| !step.is_null());
    } else if stage.is_object() {
        edit(stage);
    }
}

pub(super) fn splits_characters(step: &Value) -> bool {
    step["type"] == "Split"
        && step["behavior"] == "Isolated"
        && matches!(step["pattern"]["Regex"].as_str(), Some("" | "."))
}

/// BPE without merges splits into characters by itself, and can then join unknown ones as SentencePiece does.
pub(super) fn drop_character_split(stages: &mut Map<String, Value>) {
    edit_steps(&mut stages["pre_tokenizer"], &mut |step| {
        if splits_characters(step) {
            step.take();
        }
    });
}

/// Whether a normalizer can remove the spaces that start a text, before a `Metaspace` that prefixes only the start.
/// tokenizers 1.0 then gives the prefix, and 0.23 does not.
pub(super) fn strips_before_first_prefix(stages: &Map<String, Value>) -> bool {
    let removes_spaces = |step: &Value| {
        let pattern = step["pattern"]["Regex"].as_str().or(step["pattern"]["String"].as_str()).unwrap_or_default();
        let is_at_end = !pattern.contains('|') && (pattern.ends_with(r"\z") || pattern.ends_with('$'));
        step["content"] == "" && (pattern.contains(' ') || pattern.contains(r"\s")) && !is_at_end
    };
    let of = |name| stages.get(name).map(steps).unwrap_or_default().into_iter();
    of("pre_tokenizer").any(|step| step["type"] == "Metaspace" && step["prepend_scheme"] == "first")
        && of("normalizer").any(|step| step["strip_left"] == true || removes_spaces(step))
}

/// The charsmap of a `Precompiled` normalizer.
pub(super) fn charsmap(step: &Value) -> Result<Option<Charsmap>> {
    let blob = step["precompiled_charsmap"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    Charsmap::parse(blob.ok_or_else(|| Error::damaged("its precompiled_charsmap is not base64"))?.into())
}

/// Mends what tokenizers refuses in files that were once valid, and what its versions read differently. Refuses what
/// would make it panic.
pub(super) fn mend(stages: &mut Map<String, Value>, tokens: &Tokens, findings: &mut Vec<Finding>) -> Result<()> {
    let mut repairs = Vec::new();
    for (name, stage) in stages.iter_mut() {
        if untyped::settle_types(name, stage) {
            repairs.push("a step gets the type that tokenizers 0.23 tells from its fields");
        }
        if respell_patterns(name, stage)? {
            repairs.push("a pattern is respelled, so that tokenizers 1.0 reads it as 0.23 does");
        }
        edit_steps(stage, &mut |step| {
            if step["type"] == "Precompiled" && step["precompiled_charsmap"].as_str().is_none_or(str::is_empty) {
                step.take();
                repairs.push("a Precompiled normalizer without a charsmap is removed");
            } else if step["type"] == "Metaspace"
                && step["add_prefix_space"] == false
                && step["prepend_scheme"] != "never"
            {
                step["prepend_scheme"] = "never".into();
                repairs.push("Metaspace's add_prefix_space = false is spelled prepend_scheme = never");
            }
        });
    }
    repairs.dedup();
    findings.extend(repairs.into_iter().map(|repair| Finding::note(Code::JsonRepaired, repair)));

    for step in steps(&stages["normalizer"]).into_iter().filter(|step| step["type"] == "Precompiled") {
        if charsmap(step)?.is_some_and(|charsmap| !charsmap.maps_characters()) {
            return Err(Error::damaged("its precompiled charsmap maps parts of characters"));
        }
    }
    for step in steps(&stages["post_processor"]) {
        let mut named = ["single", "pair"]
            .into_iter()
            .filter_map(|form| step[form].as_array())
            .flatten()
            .filter_map(|part| part["SpecialToken"]["id"].as_str());
        if let Some(name) = named.find(|&name| step["special_tokens"][name].is_null()) {
            return Err(Error::damaged(format!("its post_processor uses {} without defining it", quoted(name))));
        }
    }

    // Scripts that shrink a vocabulary leave such ids behind.
    let (mut stale, mut lost) = (0, None);
    visit_ids(stages, &mut |id, text| {
        if id.as_u64().is_none_or(|id| id >= tokens.vocab.len() as u64) {
            match tokens.get(text) {
                Some(found) => (*id, stale) = (found.into(), stale + 1),
                None => lost = Some(quoted(text)),
            }
        }
    });
    if stale > 0 {
        findings.push(Finding::warning(
            Code::JsonRepaired,
            "ids past the end in the post-processor or padding are set to those of their tokens",
        ));
    }
    lost.map_or(Ok(()), |text| {
        Err(Error::damaged(format!("its post_processor or padding uses {text}, which is no token")))
    })
}

/// Makes the patterns of the stage `name` portable, and returns whether that changed one.
fn respell_patterns(name: &str, stage: &mut Value) -> Result<bool> {
    let (mut is_changed, mut differing) = (false, None);
    edit_steps(stage, &mut |step| {
        let Some(Value::String(pattern)) = step.pointer_mut("/pattern/Regex") else { return };
        match dialect::portable(pattern) {
            Ok(spelled) => is_changed |= std::mem::replace(pattern, spelled) != *pattern,
            Err(part) => differing = Some(quoted(part)),
        }
    });
    let Some(part) = differing else { return Ok(is_changed) };
    let cause = format!("a pattern of its {name} has {part}, which tokenizers 0.23 and 1.0 read in different ways");
    Err(Error::unsupported(cause, "write that part in another way, or use the file with tokenizers 0.23 itself"))
}

/// Visits each id that the stages hold, with the text that they give for it.
pub(super) fn visit_ids(stages: &mut Map<String, Value>, visit: &mut dyn FnMut(&mut Value, &str)) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let pad_token = text(&stages["padding"]["pad_token"]);
    if let Some(id) = stages["padding"].get_mut("pad_id") {
        visit(id, &pad_token);
    }
    edit_steps(&mut stages["post_processor"], &mut |step| {
        for role in ["cls", "sep"] {
            if let Some([token, id]) = step.get_mut(role).and_then(Value::as_array_mut).map(Vec::as_mut_slice) {
                visit(id, &text(token));
            }
        }
        for entry in step.get_mut("special_tokens").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut)
        {
            let tokens = entry["tokens"].clone();
            for (at, id) in entry.get_mut("ids").and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
                visit(id, &text(&tokens[at]));
            }
        }
    });
}

/// Whether a post-processor puts at most one token before a text and one after it. Whisper's puts several.
pub(super) fn adds_one_token_a_side(post_processor: &Value) -> bool {
    let templates = steps(post_processor).into_iter().filter_map(|step| step["single"].as_array());
    templates.flat_map(|parts| parts.split(|part| part["SpecialToken"].is_null())).all(|side| side.len() <= 1)
}

/// The first token that a post-processor puts before a text, and the last that it puts after.
pub(super) fn wrappers(post_processor: &Value) -> (Option<Id>, Option<Id>) {
    let id = |value: &Value| value.as_u64().map(|id| id as Id);
    let mut found = (None, None);
    for step in steps(post_processor) {
        let special =
            |part: Option<&Value>| id(&step["special_tokens"][part?["SpecialToken"]["id"].as_str()?]["ids"][0]);
        let (bos, eos) = match step["single"].as_array() {
            Some(single) => (special(single.first()), special(single.last())),
            None => (id(&step["cls"][1]), id(&step["sep"][1])),
        };
        found = (bos.or(found.0), eos.or(found.1));
    }
    found
}
