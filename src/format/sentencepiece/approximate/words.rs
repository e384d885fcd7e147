//! Where the pre-tokenizer cuts a text into words.
//!
//! Its patterns are run on short texts, so a pattern that no known model has is understood as well as any other.

use std::ops::Range;

use fancy_regex::{Regex, RegexBuilder};

use crate::tokenizer::{GPT2_PATTERN, Opaque, Splitter};

/// Real patterns take a few dozen steps back on texts as short as tokens.
const MOST_BACKTRACKS: usize = 2000;

/// The first two bytes of the characters in General Punctuation, CJK Symbols and Punctuation, and the first
/// Fullwidth Forms. Elsewhere a mark shares its first bytes with letters, and so cannot be merged before them.
pub(super) const PUNCTUATION_BLOCKS: [[u8; 2]; 3] = [[0xe2, 0x80], [0xe3, 0x80], [0xef, 0xbc]];

/// The pre-tokenizer's patterns. Each isolates its matches in the parts that the one before left.
pub(super) struct Words {
    patterns: Vec<Regex>,
    /// The punctuation marks and symbols that continue neither a word of letters nor a run of spaces, in order.
    marks: Vec<char>,
}

impl Words {
    /// `None` if a step that cuts cannot be run here.
    pub(super) fn new(splitter: &[Splitter]) -> Option<Self> {
        let mut patterns = Vec::new();
        for step in splitter {
            patterns.push(match step {
                Splitter::Pattern(pattern) => compile(pattern)?,
                Splitter::Digits => compile(r"\p{N}")?,
                Splitter::Punctuation => compile(r"[\p{P}[:punct:]]+")?,
                Splitter::ByteLevel { gpt2_pattern: true, .. } => compile(GPT2_PATTERN)?,
                Splitter::ByteLevel { gpt2_pattern: false, .. } => continue,
                Splitter::Opaque(step) => compile(&pattern_of(step)?)?,
                _ => return None,
            });
        }
        let mut words = Self { patterns, marks: Vec::new() };
        let in_blocks = PUNCTUATION_BLOCKS.iter().flat_map(|&[a, b]| (0x80..0xc0).map(move |c| [a, b, c]));
        let wide = in_blocks.filter_map(|bytes| std::str::from_utf8(&bytes).ok()?.chars().next());
        let is_mark = |c: &char| {
            !c.is_whitespace()
                && !c.is_alphanumeric()
                && words.cuts_between("a", &c.to_string())
                && words.split(&format!("  {c}")).len() > 1
        };
        words.marks = ('!'..='~').chain(wide).filter(is_mark).collect();
        Some(words)
    }

    pub(super) fn is_mark(&self, c: char) -> bool {
        self.marks.binary_search(&c).is_ok()
    }

    /// Whether the patterns take all of `text` for punctuation, whatever its characters are.
    pub(super) fn is_run_of_marks(&self, text: &str) -> bool {
        self.are_words(&["a", &format!(".{text}"), "s"])
    }

    /// Whether `words`, written one after the other, are cut into just those words again.
    pub(super) fn are_words(&self, words: &[&str]) -> bool {
        self.split(&words.concat()).iter().map(Range::len).eq(words.iter().map(|word| word.len()))
    }

    /// Whether a word starts at `right` in the text that `left` and `right` make.
    pub(super) fn cuts_between(&self, left: &str, right: &str) -> bool {
        self.split(&[left, right].concat()).iter().any(|word| word.start == left.len())
    }

    fn split(&self, text: &str) -> Vec<Range<usize>> {
        let mut cuts = vec![0, text.len()];
        for pattern in &self.patterns {
            for Range { start, end } in parts(&cuts) {
                let found = matches(pattern, &text[start..end]);
                cuts.extend(found.flat_map(|found| [start + found.start, start + found.end]));
            }
            cuts.sort_unstable();
            cuts.dedup();
        }
        parts(&cuts)
    }
}

/// The pattern of a step in a tokenizer.json that is not modelled, if it cuts at both ends of each match.
fn pattern_of(step: &Opaque) -> Option<String> {
    let step: serde_json::Value = serde_json::from_str(&step.definition).ok()?;
    let pattern = match (step["type"].as_str()?, step["behavior"].as_str()) {
        // Phi-4 and OLMo 2 remove what does not match, which is nothing.
        ("Split", Some("Isolated" | "Removed")) => step["pattern"]["Regex"].as_str()?,
        ("Digits", _) => r"\p{N}+",
        _ => return None,
    };
    Some(pattern.to_owned())
}

fn parts(cuts: &[usize]) -> Vec<Range<usize>> {
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).backtrack_limit(MOST_BACKTRACKS).build().ok()
}

fn matches(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern.find_iter(text).map_while(Result::ok).map(|found| found.range())
}
