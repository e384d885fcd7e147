//! The pre-tokenizer: from a normalized text to its words.
//!
//! The library makes the cuts. `Metaspace` and `ByteLevel` also rewrite the text, and tokenizers 1.0 takes them only
//! in some places of a sequence. Format 1.0 allows them anywhere, so the rewriting is done here.

use std::borrow::Cow;

use tk_encode::SplitDelimiterBehavior::{Isolated, MergedWithNext};
use tk_encode::pipeline::{PreTokenize, PreTokenizer, PreTokenizerScratch, Span};
use tk_encode::pre_tokenizers::{self as cuts, Sequence, Split, SplitPattern};

use super::stages::{self, Behavior, Pattern, PrependScheme};
use crate::tokenizer::{GPT2_PATTERN, byte_alphabet};

enum Step {
    Cut(Box<PreTokenizer>),
    /// Spells each space as `space`, and puts one before a word that has none.
    Spaces {
        space: char,
        scheme: PrependScheme,
    },
    /// Spells each byte as a character.
    Bytes,
}

pub(super) struct Splitter(Vec<Step>);

/// A text and the places of its words, none of them empty.
pub(super) struct Words<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) places: Vec<Span>,
    /// A word that starts within this many bytes is at the start of the input.
    start_bytes: usize,
}

impl Splitter {
    pub(super) fn new(stated: Vec<stages::PreTokenizer>) -> tk_encode::Result<Self> {
        use stages::PreTokenizer as Stated;
        let (mut steps, mut rest) = (Vec::new(), &stated[..]);
        while let [step, after @ ..] = rest {
            if let Some(cut) = rest.first_chunk().and_then(three_in_one_pass) {
                steps.push(Step::Cut(Box::new(cut)));
                rest = &rest[3..];
                continue;
            }
            let cut = match *step {
                Stated::Metaspace(stages::Metaspace { replacement: space, prepend_scheme: scheme, split }) => {
                    steps.push(Step::Spaces { space, scheme });
                    split
                        .then(|| Split::new(space.to_string(), MergedWithNext, false).map(PreTokenizer::Split))
                        .transpose()?
                }
                Stated::ByteLevel(ref step) => {
                    steps.extend(
                        step.add_prefix_space.then_some(Step::Spaces { space: ' ', scheme: PrependScheme::Always }),
                    );
                    step.use_regex.then(|| by_regex(GPT2_PATTERN, Behavior::Isolated, false)).transpose()?
                }
                Stated::Split { ref pattern, behavior, invert } => Some(match pattern {
                    Pattern::Regex(pattern) => by_regex(pattern, behavior, invert)?,
                    // The library has no search for an empty text, which matches between any two characters.
                    Pattern::String(text) if text.is_empty() => by_regex("", behavior, invert)?,
                    Pattern::String(text) => PreTokenizer::Split(Split::new(text.as_str(), behavior.into(), invert)?),
                }),
                Stated::BertPreTokenizer => Some(PreTokenizer::Bert(cuts::BertPreTokenizer)),
                Stated::CharDelimiterSplit { delimiter } => {
                    Some(PreTokenizer::Delimiter(cuts::CharDelimiterSplit::new(delimiter)))
                }
                Stated::Whitespace => Some(PreTokenizer::Whitespace(cuts::Whitespace)),
                Stated::WhitespaceSplit => Some(PreTokenizer::WhitespaceSplit(cuts::WhitespaceSplit)),
                Stated::Punctuation { behavior } => {
                    Some(PreTokenizer::Punctuation(cuts::Punctuation::new(behavior.into())))
                }
                Stated::Digits { individual_digits } => {
                    Some(PreTokenizer::Digits(cuts::Digits::new(individual_digits)))
                }
                Stated::UnicodeScripts => Some(PreTokenizer::UnicodeScripts(cuts::UnicodeScripts::new())),
                Stated::FixedLength { length } => Some(PreTokenizer::FixedLength(cuts::FixedLength::new(length))),
            };
            steps.extend(cut.map(|cut| Step::Cut(Box::new(cut))));
            steps.extend(matches!(step, Stated::ByteLevel(_)).then_some(Step::Bytes));
            rest = after;
        }
        Ok(Self(steps))
    }

    /// If the last step spells the bytes, leaves that to the model and says so.
    pub(super) fn leave_bytes_to_model(&mut self) -> bool {
        self.0.pop_if(|step| matches!(step, Step::Bytes)).is_some()
    }

    /// Whether it treats the start of the input in a way of its own.
    pub(super) fn heeds_start(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Spaces { scheme: PrependScheme::First, .. }))
    }

    /// The first `start_bytes` of `text` stem from the first character of the input.
    pub(super) fn words<'a>(&self, text: &'a str, start_bytes: usize) -> tk_encode::Result<Words<'a>> {
        let mut words = Words { text: text.into(), places: vec![span(0, text.len())?], start_bytes };
        let mut scratch = PreTokenizerScratch::default();
        for step in &self.0 {
            match *step {
                Step::Cut(ref cut) => words.cut(cut, &mut scratch)?,
                Step::Spaces { space, scheme } => words.rewrite(|word, is_start, text| {
                    let is_due = scheme == PrependScheme::Always || scheme == PrependScheme::First && is_start;
                    text.extend((is_due && !word.starts_with([' ', space])).then_some(space));
                    text.extend(word.chars().map(|c| if c == ' ' { space } else { c }));
                })?,
                Step::Bytes => words.rewrite(|word, _, text| text.push_str(&byte_alphabet::spell(word.as_bytes())))?,
            }
        }
        Ok(words)
    }
}

impl Words<'_> {
    fn cut(&mut self, cut: &PreTokenizer, scratch: &mut PreTokenizerScratch) -> tk_encode::Result<()> {
        let mut places = Vec::new();
        for word in &self.places {
            let known = places.len();
            cut.pre_tokenize(&self.text[word.range()], scratch, &mut places)?;
            for part in &mut places[known..] {
                (part.start, part.end) = (part.start + word.start, part.end + word.start);
            }
        }
        places.retain(|place| place.start < place.end);
        self.places = places;
        Ok(())
    }

    /// `write` appends the new form of a word to the new text. It is told whether the word is at the start of the input.
    fn rewrite(&mut self, write: impl Fn(&str, bool, &mut String)) -> tk_encode::Result<()> {
        let (mut text, start_bytes) =
            (String::with_capacity(self.text.len() * 3 / 2), std::mem::take(&mut self.start_bytes));
        for place in &mut self.places {
            let (word, start) = (&self.text[place.range()], text.len());
            let head = &word[..word.ceil_char_boundary(start_bytes.saturating_sub(place.start as usize))];
            if !head.is_empty() {
                write(head, true, &mut text);
                self.start_bytes = text.len();
                text.truncate(start);
            }
            write(word, !head.is_empty(), &mut text);
            *place = span(start, text.len())?;
        }
        self.text = text.into();
        Ok(())
    }
}

fn span(start: usize, end: usize) -> tk_encode::Result<Span> {
    Ok(Span { start: start as u32, end: end.try_into().map_err(|_| "the text has more than 4 GB")? })
}

/// The cut, if the library makes it without a regex engine. That is far faster, and nothing has to be compiled.
fn if_native(cut: PreTokenizer) -> Option<PreTokenizer> {
    cut.pre_tokenize("a", &mut PreTokenizerScratch::default(), &mut Vec::new()).is_ok().then_some(cut)
}

fn by_regex(pattern: &str, behavior: Behavior, invert: bool) -> tk_encode::Result<PreTokenizer> {
    // tk-encode 0.1.1 takes GPT-4's pattern with these digit rules for GPT-4's own, and cuts after three digits.
    // Putting the pattern in a group keeps it from being recognised.
    let is_mistaken = [r"\p{L}+|\p{N}{1,2}|", r"\p{L}+|\p{N}+|"].iter().any(|rule| pattern.contains(rule));
    let pattern =
        SplitPattern::Regex(stages::regex(&if is_mistaken { format!("(?:{pattern})") } else { pattern.into() }));
    // The patterns that it knows leave no gaps, so removing the gaps is the same as isolating the matches.
    let isolates = matches!((behavior, invert), (Behavior::Isolated, false) | (Behavior::Removed, true));
    let native = Split::native(pattern.clone(), Isolated, false).map(PreTokenizer::Split)?;
    if_native(native)
        .filter(|_| isolates)
        .map_or_else(|| Split::new(pattern, behavior.into(), invert).map(PreTokenizer::Split), Ok)
}

/// DeepSeek V3's three patterns, which the library knows only together and with line breaks as characters.
fn three_in_one_pass(steps: &[stages::PreTokenizer; 3]) -> Option<PreTokenizer> {
    let native = |step: &stages::PreTokenizer| {
        let stages::PreTokenizer::Split {
            pattern: Pattern::Regex(pattern),
            behavior: Behavior::Isolated,
            invert: false,
        } = step
        else {
            return None;
        };
        let pattern = SplitPattern::Regex(stages::regex(&pattern.replace(r"\r", "\r").replace(r"\n", "\n")));
        Split::native(pattern, Isolated, false).map(PreTokenizer::Split).ok()
    };
    if_native(PreTokenizer::Sequence(Sequence::new(steps.iter().map(native).collect::<Option<_>>()?)))
}
