//! What the formats that tiktoken runs have in common: a rank file and tekken.json.

use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::known::pre_tokenizers::PreTokenizer;
use crate::text::quoted;
use crate::tokenizer::ranks::{self, Disagreement};
use crate::tokenizer::{Family, GPT2_PATTERN, Merges, Normalizer, Pipeline, Splitter, byte_alphabet};

use super::mistaken::{self, USE_JSON};

/// A tokenizer in the shape that tiktoken takes.
pub(super) struct Ranked<'a> {
    pub(super) pipeline: &'a Pipeline,
    merges: &'a Merges,
    pub(super) pattern: String,
    /// For each id, whether it has a rank.
    pub(super) listed: Vec<bool>,
}

impl<'a> Ranked<'a> {
    /// Makes the quick checks. [`check_ids`](Self::check_ids) makes the slow one.
    pub(super) fn new(pipeline: &'a Pipeline, findings: &mut Vec<Finding>) -> Result<Self> {
        let merges = match (pipeline.family(), pipeline.model.merges()) {
            (Family::ByteLevelBpe, Some(merges)) => merges,
            (Family::Other(label), _) => return Err(mistaken::unsupported_model(label)),
            (family, _) => return Err(refusal(format!("it is {family}, and tiktoken runs only byte-level BPE"))),
        };
        let pattern = pattern(pipeline)?;
        if let Some(step) = pipeline.normalizer.iter().find(|step| **step != Normalizer::Nfc) {
            return Err(refusal(format!("it has a {} normalizer, and tiktoken has none", quoted(step.name()))));
        }
        let listed = ranks::listed(pipeline, merges);
        let ids = pipeline.vocab.ids().filter(|&id| listed[id as usize]);
        if let Some(lack) = byte_alphabet::describe_missing(&pipeline.vocab, ids) {
            return Err(refusal(format!("{lack}, and tiktoken fails on a text with such a byte")));
        }
        if pipeline.composes_unicode() {
            let message = "NFC normalization is lost: tiktoken gives other ids unless the text is in NFC, as from unicodedata.normalize(\"NFC\", text)";
            findings.push(Finding::warning(Code::EnginesDiffer, message));
        }
        findings.extend(pipeline.splitter.iter().find_map(|step| match step {
            Splitter::Pattern(pattern) => doubt_about_dialect(pattern),
            _ => None,
        }));
        Ok(Self { pipeline, merges, pattern, listed })
    }

    /// Refuses a tokenizer whose ids do not work as ranks.
    pub(super) fn check_ids(&self, findings: &mut Vec<Finding>) -> Result<()> {
        let vocab = &self.pipeline.vocab;
        let unreached = ranks::check_order(vocab, &self.merges.list, &self.listed).map_err(|disagreement| {
            let evidence = match disagreement {
                Disagreement::Order(earlier, later) => format!("its merges make id {earlier} before id {later}"),
                Disagreement::Unlisted(id) => {
                    format!("tiktoken would make {} by a merge that it does not list", vocab.describe(&[id]))
                }
            };
            refusal(format!("its ids are not ranks: {evidence}")).about("ids are not ranks")
        })?;
        if !unreached.is_empty() && !self.merges.ignore_merges {
            let tokens = vocab.describe(&unreached);
            let message = format!("tiktoken emits {tokens} that merging never produces, for a word that is just that");
            findings.push(Finding::warning(Code::EnginesDiffer, message));
        }
        Ok(())
    }
}

fn refusal(cause: String) -> Error {
    Error::unsupported(cause, USE_JSON)
}

/// The one pattern with which tiktoken cuts a text as the pipeline does.
pub(super) fn pattern(pipeline: &Pipeline) -> Result<String> {
    if pipeline.has_prefix_space() {
        let remedy = format!("{USE_JSON}, or pass --add-dummy-prefix false and add the space yourself");
        return Err(Error::unsupported("it puts a space before the text, which tiktoken cannot", remedy));
    }
    Ok(match &pipeline.splitter[..] {
        [Splitter::Unknown { stated, likely }] => return Err(mistaken::unknown_splitter(stated.as_deref(), *likely)),
        [Splitter::ByteLevel { gpt2_pattern: true, .. }] => GPT2_PATTERN.to_owned(),
        [Splitter::ByteLevel { .. }] => r"[\s\S]+".to_owned(),
        [Splitter::Pattern(pattern), Splitter::ByteLevel { gpt2_pattern: false, .. }] => {
            if matches_all_text(pattern) {
                pattern.to_string()
            } else {
                // tiktoken drops the text between matches, so a further alternative matches that.
                format!(r"(?:{pattern})|(?:(?!{pattern})[\s\S])+")
            }
        }
        steps => {
            let cuts = steps.iter().filter(|step| !matches!(step, Splitter::ByteLevel { gpt2_pattern: false, .. }));
            let names: Vec<String> = cuts.map(|step| quoted(step.name())).take(8).collect();
            let cause = format!("its split needs several patterns or steps ({})", names.join(", "));
            return Err(refusal(format!("{cause}, and tiktoken takes one pattern")));
        }
    })
}

/// Whether a pattern is known to leave no text between its matches. Those of the known
/// pre-tokenizers that descend from GPT-2's do: they have an alternative for letters, for numbers,
/// for whitespace and for the rest.
pub(super) fn matches_all_text(pattern: &str) -> bool {
    let is_whole_split = |pre: PreTokenizer| matches!(pre.steps(), [Splitter::Pattern(known), _] if known == pattern);
    let has_any_whitespace = pattern.contains(r"(?!\S)") && pattern.contains(r"|\s");
    pattern == GPT2_PATTERN || has_any_whitespace && PreTokenizer::all().any(is_whole_split)
}

/// Warns of the syntax that tokenizers (Oniguruma) and tiktoken (fancy-regex) read in different ways.
fn doubt_about_dialect(pattern: &str) -> Option<Finding> {
    let repeats_count = pattern.match_indices("}+").any(|(at, _)| {
        let before = pattern[..at].trim_end_matches(|c: char| c.is_ascii_digit() || c == ',');
        before.len() < at && before.ends_with('{') && !before.ends_with(r"\x{")
    });
    let is_anchor = |alternative: &str| {
        let alternative = alternative.trim_start_matches("(?:").trim_start_matches('(').trim_end_matches(')');
        alternative.starts_with('^') || alternative.ends_with('$') && !alternative.ends_with(r"\$")
    };
    let syntax = if repeats_count { "{m,n}+" } else { pattern.split('|').any(is_anchor).then_some("^ or $")? };
    let message = format!("its pattern has {syntax}, which tiktoken and tokenizers read in different ways");
    Some(Finding::warning(Code::EnginesDiffer, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_that_is_taken_to_match_all_text_does() {
        let text = "The sea's 1234 waves,\t\r\n\n  中文 é! a b";
        let steps = PreTokenizer::all().flat_map(|pre| pre.steps());
        let patterns =
            steps.filter_map(|step| if let Splitter::Pattern(pattern) = step { Some(pattern) } else { None });
        let whole: std::collections::BTreeSet<_> = patterns.filter(|pattern| matches_all_text(pattern)).collect();
        assert!(whole.len() > 5);
        for pattern in whole {
            let regex = fancy_regex::Regex::new(pattern).unwrap();
            let matched: String = regex.find_iter(text).map(|found| found.unwrap().as_str()).collect();
            assert_eq!(matched, text, "{pattern}");
        }
    }
}
