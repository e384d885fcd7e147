//! Falcon 3 isolates digits after it has spelled the bytes.
//!
//! That step takes `0` to `9` for digits, and also the six letters that stand for bytes and look like numerals.
//! tokenizers 1.0 cannot cut at such a letter, and refuses the step if a token spans that cut. So the step becomes
//! a cut at `0` to `9`, and the merges across the other cuts, which the original never applies, are left out.

use serde_json::{Value, json};

use super::{Parts, Refused};
use crate::tokenizer::bpe::unreached_tokens;
use crate::tokenizer::{Id, Merge};

const NUMERAL_BYTES: [&str; 6] = ["²", "³", "¹", "¼", "½", "¾"];
const AFFIXES: [&str; 2] = ["continuing_subword_prefix", "end_of_word_suffix"];
const REFUSED: Refused = "Digits after ByteLevel";

fn is_numeral(letter: char) -> bool {
    NUMERAL_BYTES.iter().any(|numeral| numeral.starts_with(letter))
}

/// Whether tokenizers 1.0 takes this step after `ByteLevel`.
pub(super) fn is_ascii_split(step: &Value) -> bool {
    let pattern = step["pattern"]["Regex"].as_str().unwrap_or_default();
    step["type"] == "Split" && !pattern.is_empty() && pattern.split("[0-9]").all(str::is_empty)
}

/// Rewrites the `Digits` step that follows `ByteLevel`, if tokenizers 1.0 would refuse it.
pub(super) fn rewrite(step: &mut Value, parts: &mut Parts) -> Result<(), Refused> {
    let (pipeline, vocab) = (parts.pipeline, &parts.pipeline.vocab);
    let is_individual = step["individual_digits"] == true;
    let has_pair = |id: Id, test: &dyn Fn(char, char) -> bool| {
        vocab.str(id).chars().zip(vocab.str(id).chars().skip(1)).any(|(a, b)| test(a, b) || test(b, a))
    };
    let spans_cut = |id| has_pair(id, &|a, b| is_numeral(a) && (is_individual || !is_numeral(b)));
    let affixes = AFFIXES.map(|name| parts.model.get(name).and_then(Value::as_str));
    if affixes == [None, None] && !vocab.ids().any(spans_cut) {
        return Ok(());
    }
    // In a run of digits, the original does join such a letter with `0` to `9`.
    let joins_run = |merge: &Merge| has_pair(merge.result, &|a, b| is_numeral(a) && b.is_ascii_digit());
    let ignores_merges = pipeline.model.ignores_merges();
    if affixes.iter().flatten().any(|affix| !affix.is_empty())
        || !is_individual && parts.merges.iter().any(joins_run)
        || ignores_merges && !unreached_tokens(pipeline).is_empty()
        || NUMERAL_BYTES.iter().any(|numeral| vocab.find(numeral).is_none())
    {
        return Err(REFUSED);
    }
    // Merging makes every token, so this changes no id. It keeps a word that spans a cut from being taken whole.
    if ignores_merges {
        parts.model.insert("ignore_merges".into(), false.into());
    }
    parts.merges.to_mut().retain(|merge| !spans_cut(merge.result));
    let behavior = if is_individual { "Isolated" } else { "Contiguous" };
    *step = json!({"type": "Split", "pattern": {"Regex": "[0-9]"}, "behavior": behavior, "invert": false});
    Ok(())
}
