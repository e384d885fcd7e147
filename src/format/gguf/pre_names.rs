//! From a pipeline's steps to the name that makes llama.cpp take them.

use crate::known::layouts;
use crate::known::llama_cpp::{USUAL_PRES, ignores_merges, is_recent};
use crate::known::pre_tokenizers::{NFC, PreTokenizer};
use crate::tokenizer::{GPT2_PATTERN, Pipeline, Splitter, with_characters};

/// The best name for the steps of a byte-level pipeline. Among equals the first of `hints` wins.
pub(crate) fn matching(pipeline: &Pipeline, hints: &[&str]) -> Option<PreTokenizer> {
    let own = patterns(&pipeline.splitter)?;
    let fitting =
        PreTokenizer::all().filter(|pre| !pre.steps().is_empty() && patterns(pre.steps()).as_ref() == Some(&own));
    best_of(fitting, pipeline, hints)
}

/// Of names that cut alike, the one that suits `pipeline` best.
pub(crate) fn best_of(
    names: impl Iterator<Item = PreTokenizer>,
    pipeline: &Pipeline,
    hints: &[&str],
) -> Option<PreTokenizer> {
    let hints: Vec<&str> = hints.iter().copied().chain(layouts::likely_pre(&pipeline.vocab)).collect();
    names.min_by_key(|&pre| {
        let place_in = |names: &[&str]| names.iter().position(|&name| name == pre.name).unwrap_or(usize::MAX);
        let skips_otherwise = ignores_merges(pre) != pipeline.model.ignores_merges();
        // llama.cpp normalizes nothing, but the name tells our own reader to.
        let composes_otherwise = pre.has(NFC) != pipeline.composes_unicode();
        let changes_otherwise = !pre.normalizers().iter().all(|step| pipeline.normalizer.contains(step));
        let changes_alike = !changes_otherwise && !pre.normalizers().is_empty();
        (
            changes_otherwise,
            !changes_alike,
            is_recent(pre),
            skips_otherwise,
            place_in(&hints),
            composes_otherwise,
            place_in(USUAL_PRES),
        )
    })
}

/// The patterns that `steps` cut by, in one spelling. `None` if a step is no such cut.
pub(crate) fn patterns(steps: &[Splitter]) -> Option<Vec<String>> {
    let mut patterns: Vec<String> = Vec::new();
    for step in steps {
        patterns.push(match step {
            Splitter::Pattern(pattern) => unescaped(pattern),
            // Once bytes are spelled, no digit beyond ASCII is left.
            Splitter::Digits if patterns.last().is_some_and(|last| last == GPT2_PATTERN) => "[0-9]".into(),
            Splitter::Digits => r"\p{N}".into(),
            Splitter::Punctuation => r"[\p{P}\$\+<=>\^~\|`]+".into(),
            Splitter::ByteLevel { gpt2_pattern: true, .. } => GPT2_PATTERN.into(),
            Splitter::ByteLevel { .. } => continue,
            Splitter::Opaque(step) => {
                let step: serde_json::Value = serde_json::from_str(&step.definition).ok()?;
                match (step["type"].as_str()?, step["behavior"].as_str(), step["invert"].as_bool()) {
                    // GPT-2's pattern has cut out the runs of digits already.
                    ("Digits", ..) if patterns.last()? == GPT2_PATTERN => continue,
                    ("Split", Some("Contiguous"), _)
                        if step["pattern"]["Regex"] == "[0-9]" && patterns.last()? == GPT2_PATTERN =>
                    {
                        continue;
                    }
                    ("Digits", ..) => r"\p{N}+".into(),
                    // Every known pattern that is used so matches all of a text, so nothing is removed.
                    ("Split", Some("Removed"), Some(true)) => {
                        unescaped(step["pattern"]["Regex"].as_str().filter(|pattern| pattern.ends_with(r"|\s+"))?)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        });
    }
    Some(patterns)
}

/// `pattern` with the characters themselves in the place of `\r`, `\n`, `\x{…}` and the joiners' `\u…`.
fn unescaped(pattern: &str) -> String {
    with_characters(pattern)
        .replace(r"\r", "\r")
        .replace(r"\n", "\n")
        .replace(r"\u200C", "\u{200c}")
        .replace(r"\u200D", "\u{200d}")
}
