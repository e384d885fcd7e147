//! tokenizers 1.0 runs `Metaspace` before all other pre-tokenizers, and `ByteLevel` after them.

use serde_json::{Value, json};

use super::super::compose::sequence;
use super::super::stages;
use super::super::steps::replace;
use super::{Parts, Refused, digits};
use crate::tokenizer::SPACE;

/// The pre-tokenizers that leave no whitespace.
const DROPPING_SPACES: [&str; 3] = ["WhitespaceSplit", "Whitespace", "BertPreTokenizer"];

pub(super) fn rewrite(parts: &mut Parts) -> Result<(), Refused> {
    let stage = &parts.stages["pre_tokenizer"];
    let is_nested = stage["pretokenizers"].as_array().is_some_and(|all| all.iter().any(|it| it["type"] == "Sequence"));
    let old: Vec<Value> = stages::steps(stage).into_iter().cloned().collect();
    let mut steps = old.clone();
    metaspace(&mut steps, parts)?;
    byte_level(&mut steps, parts)?;
    if is_nested || steps != old {
        parts.stages["pre_tokenizer"] = sequence("pretokenizers", steps);
    }
    Ok(())
}

fn metaspace(steps: &mut Vec<Value>, parts: &mut Parts) -> Result<(), Refused> {
    const REFUSED: Refused = "Metaspace after another pre-tokenizer";
    let is_metaspace = |step: &Value| step["type"] == "Metaspace";
    let Some(at) = steps.iter().rposition(is_metaspace).filter(|&at| at > 0) else { return Ok(()) };
    let (before, step) = (&steps[..at], &steps[at]);
    let (prefix, splits) = (step["prepend_scheme"].as_str().unwrap_or("always"), step["split"] != false);
    let follows_words = matches!(before, [only] if only["type"] == "WhitespaceSplit");
    if follows_words && prefix == "always" && splits {
        return Ok(());
    }
    if step["replacement"] != SPACE || before.iter().any(is_metaspace) {
        return Err(REFUSED);
    }
    // These cut a text at the same places whether a space is spelled `▁` or not.
    let ignores_spaces = |step: &Value| {
        let isolates = matches!(step["behavior"].as_str(), None | Some("Isolated" | "Contiguous"));
        step["type"] == "Digits" || step["type"] == "Punctuation" && isolates
    };
    match prefix {
        // No space is left to respell, so it only cuts.
        "never" if before.iter().any(|step| DROPPING_SPACES.iter().any(|&name| step["type"] == name)) => {
            let cut =
                json!({"type": "Split", "pattern": {"String": SPACE}, "behavior": "MergedWithNext", "invert": false});
            steps.splice(at..=at, splits.then_some(cut));
        }
        "never" if before.iter().all(ignores_spaces) => steps[..=at].rotate_right(1),
        // The normalizer gives each word its prefix.
        "always" if follows_words && !has_normalized_tokens(parts) => {
            let strip = json!({"type": "Strip", "strip_left": false, "strip_right": true});
            normalize_last(parts, [strip, prepend_space(), replace("Regex", r"\s+▁?", " ▁")]);
            steps.remove(at);
        }
        _ => return Err(REFUSED),
    }
    Ok(())
}

fn byte_level(steps: &mut Vec<Value>, parts: &mut Parts) -> Result<(), Refused> {
    let Some(at) = steps.iter().position(|step| step["type"] == "ByteLevel") else { return Ok(()) };
    // A space has become `Ġ` by then.
    let later = steps.split_off(at + 1);
    steps.extend(later.into_iter().filter(|step| step["type"] != "WhitespaceSplit"));
    let is_bpe = parts.model["type"] == "BPE";
    if steps[at]["add_prefix_space"] == true && (steps.len() > 1 || !is_bpe) {
        if at > 0 || has_normalized_tokens(parts) {
            return Err("ByteLevel with add_prefix_space beside other steps");
        }
        // A text that starts with a space gets no second one.
        normalize_last(parts, [prepend_space(), replace("Regex", r"\A  ", " ")]);
        steps[at]["add_prefix_space"] = false.into();
    }
    if !is_bpe {
        // The normalizer of that name spells the bytes too, but before any cut.
        if at > 0 || steps[at]["use_regex"] != false || has_normalized_tokens(parts) {
            return Err("ByteLevel with a model other than BPE");
        }
        normalize_last(parts, [json!({"type": "ByteLevel"})]);
        steps.remove(at);
        return Ok(());
    }
    for step in &mut steps[at + 1..] {
        if step["type"] == "Digits" {
            digits::rewrite(step, parts)?;
        } else if !digits::is_ascii_split(step) {
            return Err("a pre-tokenizer after ByteLevel");
        }
    }
    Ok(())
}

/// Such tokens are cut out between the normalizer and the pre-tokenizer, so no work can move from one to the other.
fn has_normalized_tokens(parts: &Parts) -> bool {
    parts.pipeline.added.iter().any(|added| added.normalized)
}

fn prepend_space() -> Value {
    json!({"type": "Prepend", "prepend": " "})
}

fn normalize_last(parts: &mut Parts, further: impl IntoIterator<Item = Value>) {
    let steps = stages::steps(&parts.stages["normalizer"]).into_iter().cloned().chain(further).collect();
    parts.stages["normalizer"] = sequence("normalizers", steps);
}
