//! Texts aimed at steps that are not the same on both sides.
//!
//! A step that cuts a text elsewhere changes ids only where a token spans the cut. So it is not enough to spell
//! what the step looks for: `'re` is cut alike with and without its branch of a pattern, and `'response` is not.

use foldhash::{HashMap, HashSet};

use super::Side;
use super::patterns::PatternSamples;
use super::probes::spell;
use super::stages::{TEXT_STAGES, steps_of};
use crate::options::Library;
use crate::tokenizer::{GPT2_PATTERN, Kind};

/// How many tokens continue a sample at one place.
const CONTINUATIONS: usize = 12;
/// How many characters at either end of a sample a token is fitted to.
const FITTED_CHARS: usize = 4;
/// How many tokens stand for one shape, and how long a run of one kind of character counts in a shape.
const TOKENS_PER_SHAPE: usize = 2;
const LONGEST_RUN: usize = 4;
/// Bounds the texts of each kind.
const MOST_TEXTS: usize = 20_000;

pub(super) fn texts(sides: &[Side; 2]) -> Vec<String> {
    let steps = sides.each_ref().map(|side| TEXT_STAGES.map(|stage| steps_of(side, stage)));
    if steps[0] == steps[1] {
        return Vec::new();
    }
    let mut all = PatternSamples::default();
    let mut own: [HashSet<String>; 2] = Default::default();
    for (steps, own) in steps.iter().zip(&mut own) {
        let before = all.texts.len();
        for step in steps.iter().flatten().flatten() {
            let is_gpt2 = step["type"] == "ByteLevel" && step["use_regex"] != false;
            step["pattern"]["Regex"]
                .as_str()
                .into_iter()
                .chain(is_gpt2.then_some(GPT2_PATTERN))
                .for_each(|pattern| all.add_pattern(pattern));
            let literals = [&step["pattern"]["String"], &step["delimiter"], &step["replacement"]];
            all.texts.extend(literals.into_iter().filter_map(|text| text.as_str()).map(str::to_owned));
        }
        own.extend(all.texts[before..].iter().cloned());
    }
    let mut samples = std::mem::take(&mut all.texts);
    samples.retain(|text| !text.is_empty());
    // What only one side looks for is the likeliest to differ.
    samples.sort_by_cached_key(|text| (own.iter().all(|own| own.contains(text)), text.clone()));
    samples.dedup();
    let plain = samples.iter().flat_map(|text| [text.clone(), format!("a{text}a"), format!("a {text} a")]);
    let mut texts: Vec<String> = plain.take(MOST_TEXTS).collect();
    // The steps of a tokenizer.model are few and fixed, and its settings are compared by name.
    if sides.iter().all(|side| side.library == Library::Tokenizers) {
        let pipeline = sides[0].pipeline();
        let mut tokens: Vec<String> = pipeline.vocab.ids_of(Kind::Normal).map(|id| spell(pipeline, &[id])).collect();
        tokens.retain(|token| !token.is_empty() && !token.contains(char::REPLACEMENT_CHARACTER));
        texts.extend(continued(&samples, &tokens));
        texts.extend(in_company(&all, &tokens));
        texts.extend(characters());
    }
    let mut seen = HashSet::default();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

/// Each sample with tokens that start in it and run on, and with tokens that end in it.
fn continued(samples: &[String], tokens: &[String]) -> Vec<String> {
    let (mut starting, mut ending) = (HashMap::<&str, Vec<&str>>::default(), HashMap::<&str, Vec<&str>>::default());
    for text in samples {
        starting.extend(tails(text).map(|tail| (tail, Vec::new())));
        ending.extend(heads(text).map(|head| (head, Vec::new())));
    }
    for token in tokens {
        let note = |fitting: Option<&mut Vec<_>>| {
            fitting
                .filter(|fitting| fitting.len() < CONTINUATIONS)
                .into_iter()
                .for_each(|fitting| fitting.push(token.as_str()));
        };
        heads(token).for_each(|head| note(starting.get_mut(head)));
        tails(token).for_each(|tail| note(ending.get_mut(tail)));
    }
    let mut texts = Vec::new();
    for text in samples {
        for tail in tails(text) {
            texts.extend(starting[tail].iter().map(|token| [&text[..text.len() - tail.len()], token].concat()));
        }
        for head in heads(text) {
            texts.extend(ending[head].iter().map(|token| [token, &text[head.len()..]].concat()));
        }
        if texts.len() >= MOST_TEXTS {
            break;
        }
    }
    texts
}

fn heads(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().take(FITTED_CHARS).map(|(at, c)| &text[..at + c.len_utf8()])
}

fn tails(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().rev().take(FITTED_CHARS).map(|(at, _)| &text[at..])
}

/// Tokens of each shape, such as "a space and then letters", alone and beside each kind of character.
fn in_company(samples: &PatternSamples, tokens: &[String]) -> Vec<String> {
    // The steps without a pattern tell these kinds apart.
    let kind = |c: char| {
        (samples.kind(c), [c.is_uppercase(), c.is_alphabetic(), c.is_numeric(), c.is_whitespace(), c.is_ascii()])
    };
    let mut shapes = HashMap::<_, usize>::default();
    let is_needed = |token: &&String| {
        let kinds: Vec<_> = token.chars().map(kind).collect();
        let shape: Vec<_> = kinds.chunk_by(PartialEq::eq).map(|run| (run[0], run.len().min(LONGEST_RUN))).collect();
        let count = shapes.entry(shape).or_default();
        *count += 1;
        *count <= TOKENS_PER_SHAPE
    };
    let (chosen, alphabet): (Vec<&String>, _) = (tokens.iter().filter(is_needed).collect(), samples.alphabet());
    let beside = chosen
        .iter()
        .flat_map(|token| alphabet.iter().flat_map(move |c| [format!("{c}{token}"), format!("{token}{c}")]));
    chosen.iter().map(|&token| token.clone()).take(MOST_TEXTS).chain(beside.take(MOST_TEXTS)).collect()
}

/// The scripts and signs that normalizers mostly act on, each character between letters.
fn characters() -> Vec<String> {
    let blocks = [
        '\u{1}'..='\u{6ff}',
        '\u{1e00}'..='\u{218f}',
        '\u{3000}'..='\u{30ff}',
        '\u{fb00}'..='\u{fb4f}',
        '\u{fe00}'..='\u{ffef}',
    ];
    let characters: Vec<char> = blocks.into_iter().flatten().collect();
    characters.chunks(16).map(|some| some.iter().flat_map(|&c| ['a', c]).chain(['a']).collect()).collect()
}
