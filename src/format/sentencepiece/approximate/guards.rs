//! Extra pieces that stop a merge across the boundary between two words.
//!
//! sentencepiece merges an UNUSED piece like any other, and at the end splits it into its halves again. So such
//! a guard never appears in the ids, but its halves are out of reach for later merges. With a guard for a line
//! break and `#`, the two line breaks in `\n\n#` stay apart, as GPT-2's pattern has them.
//!
//! A guard serves one pair of tokens, and there is room for few. So the pairs that are likely to be common come
//! first. An early merge is a common one, which makes a token's rank a measure of that.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::Token;
use super::order::{Class, Turn, groups_digits};
use super::words::Words;
use crate::tokenizer::Merges;

/// How many of the commonest runs of punctuation are paired with how many of the commonest marks.
const MOST_RUNS: usize = 1000;
const MOST_MARKS: usize = 128;
/// How many candidates of one kind are looked at for each free place.
const CANDIDATES_PER_PLACE: usize = 8;
/// Added to each rank, since the very first merges are not that much more common than the next.
const RANK_OFFSET: f64 = 500.0;
/// How much less often a line starts with a word in lower case than its rank suggests.
const LOWER_CASE_ODDS: f64 = 8.0;
/// What often starts a line of Markdown or code. Ranks do not show that in a vocabulary that was trained on prose.
const LINE_STARTS: &str = "#### ``` --- ** [![ <!-- </ /// //! /** #[ class const def enum export fn for from func \
    function if impl import int let mod package private pub public return static struct type typedef use var void";

/// A guard's text, and when it is merged.
pub(super) type Guard = (String, Turn);
type Candidates<'a> = Box<dyn Iterator<Item = Guard> + 'a>;

/// A token of whole characters that the output can give.
struct Ranked<'a> {
    text: &'a str,
    class: Class,
    /// An estimate of how common it is, by Zipf's law.
    weight: f64,
}

/// At most `room` guards. `turns` is indexed by id, and `is_new` tells that a text is no token.
pub(super) fn choose(
    tokens: &[Token],
    turns: &[Turn],
    merges: &Merges,
    words: &Words,
    room: usize,
    is_new: &dyn Fn(&str) -> bool,
) -> Vec<Guard> {
    let tokens = &ranked(tokens, turns, merges);
    let weights: &HashMap<&str, f64> = &tokens.iter().map(|token| (token.text, token.weight)).collect();
    let starts = &line_starts(tokens, weights);
    let numbers = starts.iter().copied().filter(|text| text.starts_with(|c: char| c.is_ascii_digit()));
    let marks = &marks_before_letters(tokens, words);
    let runs = tokens.iter().filter(|token| token.class == Class::Punctuation && !token.text.ends_with(['\r', '\n']));
    let characters = tokens.iter().filter(|token| token.class == Class::Other && token.text.chars().count() == 1);
    // Marks outside ASCII have late ranks, so they get places of their own.
    let is_east_asian = |mark| words.is_mark(mark) && mark >= '\u{3000}';
    // Unicode gives Thai and each script of India a block of 128 characters.
    let are_of_one_script =
        |run: &str, mark: char| !mark.is_ascii() && run.starts_with(|c| c as u32 / 128 == mark as u32 / 128);
    // Each kind fills this many places in a round, until it has no more candidates.
    let kinds: [(usize, Candidates); 7] = [
        (12, after_whitespace('\n', starts.iter().copied(), tokens, words)),
        (1, after_whitespace('\t', starts.iter().copied(), tokens, words)),
        (1, after_whitespace(' ', numbers.chain(starts.iter().copied()), tokens, words)),
        (3, after_punctuation(runs.clone(), marks, |_, mark| words.is_mark(mark) && !is_east_asian(mark), words)),
        (2, after_punctuation(runs, marks, |run, mark| is_east_asian(mark) && repeated(run) > Some('~'), words)),
        (1, after_punctuation(characters, marks, are_of_one_script, words)),
        (1, digit_groups(weights, words)),
    ];
    let mut kinds = kinds.map(|(places, candidates)| {
        (places, candidates.take(room * CANDIDATES_PER_PLACE).filter(|(text, _)| is_new(text)))
    });
    let (mut guards, mut seen) = (Vec::new(), HashSet::default());
    while guards.len() < room {
        let round: Vec<Guard> = kinds.iter_mut().flat_map(|(places, candidates)| candidates.take(*places)).collect();
        if round.is_empty() {
            break;
        }
        guards.extend(round.into_iter().filter(|(text, _)| seen.insert(text.clone())));
    }
    guards.truncate(room);
    guards
}

/// The commonest come first.
fn ranked<'a>(tokens: &'a [Token], turns: &[Turn], merges: &Merges) -> Vec<Ranked<'a>> {
    // No merge yields a single byte. It is at least as common as the first merge that uses it.
    let mut first_uses = vec![None; turns.len()];
    for (rank, merge) in merges.list.iter().enumerate().rev() {
        (first_uses[merge.left as usize], first_uses[merge.right as usize]) = (Some(rank as u32), Some(rank as u32));
    }
    let ranked = |token: &'a Token| {
        let (text, turn) = (token.text()?, turns[token.id as usize]);
        let rank = token.rank.or(first_uses[token.id as usize]).map_or(merges.list.len() as f64, f64::from);
        (!turn.is_undone()).then_some(Ranked { text, class: turn.class, weight: 1.0 / (rank + RANK_OFFSET) })
    };
    let mut ranked: Vec<Ranked> = tokens.iter().filter_map(ranked).collect();
    ranked.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    ranked
}

fn heaviest_first<T>(mut weighted: Vec<(f64, T)>) -> impl Iterator<Item = T> {
    weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
    weighted.into_iter().map(|(_, item)| item)
}

/// The tokens without a leading space, those that are likeliest to start a line first.
fn line_starts<'a>(tokens: &[Ranked<'a>], weights: &HashMap<&str, f64>) -> Vec<&'a str> {
    // A start such as `####` can be several tokens, of which the first counts.
    let usual: HashSet<&str> =
        LINE_STARTS.split(' ').flat_map(|start| (1..=start.len()).map(|n| &start[..n])).collect();
    let weighted = |&Ranked { text, weight, .. }: &Ranked<'a>| {
        let first = text.chars().next().filter(|first| !first.is_whitespace() && !first.is_control())?;
        let weight = if usual.contains(text) || text.len() == 1 && !first.is_lowercase() {
            1.0
        } else if first.is_alphabetic() {
            // What starts words also has a token with a space before it. An ending such as `tion` has none.
            let weight = weight.min(weights.get(format!(" {text}").as_str()).copied().unwrap_or_default());
            if first.is_lowercase() { weight / LOWER_CASE_ODDS } else { weight }
        } else {
            weight
        };
        Some((weight, text))
    };
    heaviest_first(tokens.iter().filter_map(weighted).collect()).collect()
}

/// Guards for `space` and each of `starts`, where the pattern cuts the last `space` from a run of whitespace.
/// If no token joins it to the next word, it would go back to the run.
fn after_whitespace<'a>(
    space: char,
    starts: impl Iterator<Item = &'a str> + 'a,
    tokens: &[Ranked],
    words: &'a Words,
) -> Candidates<'a> {
    let is_cut = move |text: &String| words.cuts_between(&format!("a{space}"), text);
    let ends_a_run = tokens.iter().any(|token| token.class == Class::Whitespace && token.text.ends_with(space));
    if !ends_a_run || !is_cut(&format!("{space}b")) {
        return Box::new(std::iter::empty());
    }
    let texts = starts.map(move |start| format!("{space}{start}")).filter(is_cut);
    Box::new(texts.map(|text| (text, Turn::first_of(Class::WhitespaceGuard))))
}

/// The marks that a token joins to the letters after them, each with how common such tokens are.
/// Under Llama 3's pattern the vowel signs of Thai and Hindi are among them.
fn marks_before_letters(tokens: &[Ranked], words: &Words) -> Vec<(char, f64)> {
    let mut firsts = BTreeMap::<char, f64>::new();
    for token in tokens {
        let mut characters = token.text.chars();
        if let (Some(first), Some(true)) = (characters.next(), characters.next().map(char::is_alphabetic)) {
            *firsts.entry(first).or_default() += token.weight;
        }
    }
    let is_mark =
        |&(c, _): &(char, f64)| !c.is_whitespace() && (words.is_mark(c) || words.is_run_of_marks(&c.to_string()));
    heaviest_first(firsts.into_iter().map(|first| (first.1, first)).collect())
        .filter(is_mark)
        .take(MOST_MARKS)
        .collect()
}

/// Guards for a run of punctuation and one more mark, which the pattern gives to that run.
/// If no token joins them, the mark would go to the letters after it, as the bracket in `&[u8]` would.
fn after_punctuation<'a>(
    runs: impl Iterator<Item = &'a Ranked<'a>>,
    marks: &[(char, f64)],
    fits: impl Fn(&str, char) -> bool,
    words: &'a Words,
) -> Candidates<'a> {
    let mut pairs = Vec::new();
    for run in runs.filter(|run| marks.iter().any(|&(mark, _)| fits(run.text, mark))).take(MOST_RUNS) {
        // Taking the root keeps the few commonest marks from filling every place.
        let fitting = marks.iter().filter(|&&(mark, _)| fits(run.text, mark));
        pairs.extend(fitting.map(|&(mark, weight)| (run.weight * weight.sqrt(), (run.text, mark))));
    }
    let texts = heaviest_first(pairs).map(|(run, mark)| format!("{run}{mark}"));
    let are_runs = texts.filter(|text| words.are_words(&[text, "s"]));
    Box::new(are_runs.map(|text| (text, Turn::first_of(Class::PunctuationGuard))))
}

/// The character that `text` consists of, once or several times.
fn repeated(text: &str) -> Option<char> {
    text.chars().next().filter(|&first| text.chars().all(|c| c == first))
}

/// Guards for groups of three digits, so that the next group starts in the right place. A guard splits into
/// two digits and one, so it serves only the groups that BPE splits in that way.
fn digit_groups<'a>(weights: &'a HashMap<&str, f64>, words: &Words) -> Candidates<'a> {
    let count = if groups_digits(words) { 1000 } else { 0 };
    let groups = (0..count).map(|number| format!("{number:03}"));
    let splits_last =
        |group: &String| weights.get(&group[..2]).is_some_and(|first| Some(first) >= weights.get(&group[1..]));
    Box::new(groups.filter(splits_last).map(|group| (group, Turn::of_digits(3))))
}
