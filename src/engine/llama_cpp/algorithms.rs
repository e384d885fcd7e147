//! llama.cpp's ways to turn the text between two special tokens into ids.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{LazyLock, OnceLock};

use fancy_regex::Regex;
use tk_encode::normalizers::{BertNormalizer, NFC, NFD, StripAccents};
use tk_encode::pipeline::{Normalize, Normalizer, PreTokenize, PreTokenizerScratch, normalize_all};
use tk_encode::pre_tokenizers::BertPreTokenizer;

use super::Runtime;
use crate::engine::load_normalizers;
use crate::error::{Error, Result};
use crate::format::gguf::pre_names;
use crate::known::llama_cpp::{CASE_CLASSES, CASELESS_PRES, ignores_merges};
use crate::known::pre_tokenizers::{BOS, PREFIXED_WORDS, PreTokenizer, Shape};
use crate::tokenizer::bpe::priority;
use crate::tokenizer::{
    Charsmap, Id, Index, Kind, Role, SPACE, TokenText, Vocab, byte_alphabet, byte_token_name, longest_match,
};

/// No token is looked for beyond this many bytes.
const LONGEST_MATCH: usize = 512;

/// Making one builds a table of marks.
static STRIP_ACCENTS: LazyLock<StripAccents> = LazyLock::new(StripAccents::new);

pub(super) enum Algorithm {
    /// BPE by scores: `llama`.
    Scored { prefix: bool },
    /// BPE by merges: `gpt2` and `gemma4`.
    Ranked(Ranked),
    /// `t5`.
    Unigram(Unigram),
    /// `bert`.
    WordPiece { lowercase: bool, strip_accents: bool },
    /// `rwkv`, with the bytes that each token stands for.
    LongestMatch(Vocab, Index),
}

impl Algorithm {
    pub(super) fn longest_match(escaped: &Vocab) -> Self {
        let mut vocab = escaped.clone();
        for id in escaped.ids() {
            vocab.set_text(id, &longest_match::unescape(escaped.text(id)).unwrap_or_default());
        }
        let index = Index::new(&vocab);
        Self::LongestMatch(vocab, index)
    }
}

pub(super) struct Ranked {
    pub(super) pre: PreTokenizer,
    /// A `▁` goes before the start of the input, unless one is there.
    pub(super) prefixes_start: bool,
    normalizers: Vec<Normalizer>,
    patterns: Vec<Regex>,
    /// The text of each merge, under its rank.
    merges: Vocab,
    /// Built at its first use.
    ranks: OnceLock<Index>,
}

impl Ranked {
    pub(super) fn new(merges: Vocab, pre: PreTokenizer, prefixes_start: bool) -> Result<Self> {
        let patterns = match pre.shape {
            Shape::ByteLevel(steps) | Shape::Text(steps) => pre_names::patterns(steps).unwrap_or_default(),
            Shape::Pieces => vec![r"\n+".to_owned()],
            Shape::Words => return Err(Error::unsupported("llama.cpp's cut at whitespace is not modelled here", "")),
        };
        let compile = |pattern: String| {
            let any_letter = CASELESS_PRES.contains(&pre.name).then_some(r"[\p{L}\p{M}]");
            let own = CASE_CLASSES
                .iter()
                .fold(pattern, |pattern, (class, own)| pattern.replace(class, any_letter.unwrap_or(own)));
            Regex::new(&own).map_err(|error| Error::unsupported(error, ""))
        };
        let patterns = patterns.into_iter().map(compile).collect::<Result<_>>()?;
        let normalizers = load_normalizers(&pre.normalizers())?;
        Ok(Self { pre, prefixes_start, normalizers, patterns, ranks: OnceLock::new(), merges })
    }

    /// The words of the text between two special tokens, spelled as tokens are.
    fn spelled_words(&self, text: &str, is_start: bool) -> Option<Vec<String>> {
        let mut text = if self.pre.shape == Shape::Pieces { text.replace(' ', SPACE) } else { text.to_owned() };
        if self.prefixes_start && is_start && !text.starts_with(SPACE) {
            text.insert_str(0, SPACE);
        }
        let text = normalize_all(&self.normalizers, &text).ok()?;
        let mut words = Vec::new();
        for word in self.words(&text) {
            if matches!(self.pre.shape, Shape::ByteLevel(_)) {
                words.push(byte_alphabet::spell(word.as_bytes()));
            } else if self.pre.has(PREFIXED_WORDS) && !word.starts_with('\n') {
                words.extend(word.strip_prefix(SPACE).unwrap_or(word).split(SPACE).map(|rest| [SPACE, rest].concat()));
            } else {
                words.push(word.to_owned());
            }
        }
        Some(words)
    }

    /// Each pattern isolates its matches in the parts that the one before left.
    fn words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        self.patterns.iter().fold(vec![text], |parts, pattern| {
            let mut words = Vec::new();
            for part in parts {
                let mut done = 0;
                for (start, end) in
                    pattern.find_iter(part).map_while(Result::ok).map(|found| (found.start(), found.end()))
                {
                    words.extend([&part[done..start], &part[start..end]]);
                    done = end;
                }
                words.push(&part[done..]);
            }
            words.retain(|word| !word.is_empty());
            words
        })
    }
}

pub(super) struct Unigram {
    composes: bool,
    charsmap: Option<Charsmap>,
    prefix: bool,
    merges_spaces: bool,
    unknown_score: f64,
    longest: usize,
}

impl Unigram {
    pub(super) fn new(vocab: &Vocab, charsmap: Option<Charsmap>, [composes, prefix, merges_spaces]: [bool; 3]) -> Self {
        let unknown_score = f64::from(vocab.lowest_scoring().map_or(0.0, |id| vocab.score(id)) - 10.0);
        let longest = vocab.ids().map(|id| vocab.text(id).len()).max().unwrap_or(0).min(LONGEST_MATCH);
        Self { composes, charsmap, prefix, merges_spaces, unknown_score, longest }
    }

    /// A text of nothing but spaces gets no prefix.
    fn normalize(&self, text: &str) -> String {
        let composed = self.composes.then(|| NFC.normalize(text).ok()).flatten();
        let text = composed.as_deref().unwrap_or(text);
        let text = self.charsmap.as_ref().map_or_else(|| text.to_owned(), |charsmap| charsmap.apply(text));
        if self.merges_spaces {
            return text.split(' ').filter(|word| !word.is_empty()).flat_map(|word| [SPACE, word]).collect();
        }
        let prefix = if self.prefix && text.contains(|c| c != ' ') { SPACE } else { "" };
        format!("{prefix}{}", text.replace(' ', SPACE))
    }
}

/// Joins neighbours, from characters on: the pair of the lowest rank first, and the leftmost on a tie.
/// `rank` is given a pair's text and the length of its left half.
fn merge(text: &str, mut rank: impl FnMut(&str, usize) -> Option<u32>) -> Vec<&str> {
    // For each place where a symbol starts: where it ends, and where the one before it starts.
    let (mut ends, mut previous) = (vec![0; text.len() + 1], vec![None; text.len() + 1]);
    for (start, c) in text.char_indices() {
        (ends[start], previous[start + c.len_utf8()]) = (start + c.len_utf8(), Some(start));
    }
    let mut pair_at = |ends: &[usize], start: usize| {
        let end = Some(ends[ends[start]]).filter(|&end| end > 0)?;
        Some(Reverse((rank(&text[start..end], ends[start] - start)?, start, ends[start], end)))
    };
    let mut queue: BinaryHeap<_> = text.char_indices().filter_map(|(start, _)| pair_at(&ends, start)).collect();
    while let Some(Reverse((_, start, middle, end))) = queue.pop() {
        if ends[start] == middle && ends[middle] == end {
            (ends[start], ends[middle], previous[end]) = (end, 0, Some(start));
            queue.extend(previous[start].into_iter().chain([start]).filter_map(|start| pair_at(&ends, start)));
        }
    }
    (0..text.len()).filter(|&start| ends[start] > 0).map(|start| &text[start..ends[start]]).collect()
}

impl Runtime {
    fn find(&self, text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Id> {
        self.index.get(&self.vocab, text)
    }

    /// `is_start` says that no special token comes before `text`.
    pub(super) fn encode_plain(&self, text: &str, is_start: bool, ids: &mut Vec<Id>) -> Option<()> {
        match &self.algorithm {
            &Algorithm::Scored { prefix } => return self.by_scores(text, prefix, ids),
            Algorithm::Ranked(ranked) => self.by_ranks(ranked.spelled_words(text, is_start)?, ranked, ids),
            Algorithm::Unigram(unigram) => self.by_best_path(text, unigram, ids)?,
            &Algorithm::WordPiece { lowercase, strip_accents } => {
                for word in bert_words(text, lowercase, strip_accents)? {
                    let matches = longest_matches(&format!("{SPACE}{word}"), &self.vocab, &self.index);
                    ids.extend(matches.or_else(|| Some(vec![self.roles.get(Role::Unk)?]))?);
                }
            }
            Algorithm::LongestMatch(vocab, index) => ids.extend(longest_matches(text, vocab, index)?),
        }
        Some(())
    }

    /// It merges into a token of any type, and crashes on a byte that has none.
    fn by_scores(&self, text: &str, prefix: bool, ids: &mut Vec<Id>) -> Option<()> {
        let text = format!("{}{}", if prefix { SPACE } else { "" }, text.replace(' ', SPACE));
        // Unlike sentencepiece, llama.cpp takes 0 and -0 for equal. Adding 0 turns -0 into 0.
        for symbol in merge(&text, |pair, _| Some(priority(self.vocab.score(self.find(pair)?) + 0.0))) {
            match self.find(symbol) {
                Some(id) => ids.push(id),
                None => {
                    for byte in symbol.bytes() {
                        ids.push(self.find(&byte_token_name(byte)).or_else(|| self.find(&[byte]))?);
                    }
                }
            }
        }
        Some(())
    }

    /// What has no token is dropped, or on plain text unknown.
    fn by_ranks(&self, words: Vec<String>, ranked: &Ranked, ids: &mut Vec<Id>) {
        let (has_pieces, mut key) = (ranked.pre.shape == Shape::Pieces, String::new());
        let ranks = ranked.ranks.get_or_init(|| Index::new(&ranked.merges));
        let takes_whole = ignores_merges(ranked.pre);
        // Gemma 4's names, which are those that add BOS, and mmBERT's look a run of line feeds up whole.
        let takes_line_feeds = has_pieces && ranked.pre.has(BOS | PREFIXED_WORDS);
        for word in words {
            if let Some(id) = self.find(&word).filter(|_| takes_whole || takes_line_feeds && word.starts_with('\n')) {
                ids.push(id);
                continue;
            }
            let rank = |pair: &str, left: usize| {
                key.clear();
                // With bytes after it, a short text is read in one step.
                key.extend([&pair[..left], " ", &pair[left..], "                "]);
                ranks.get(&ranked.merges, TokenText::within(key.as_bytes(), 0..pair.len() + 1))
            };
            for symbol in merge(&word, rank) {
                let of_byte = |byte| if has_pieces { self.find(&byte_token_name(byte)) } else { self.find(&[byte]) };
                match self.find(symbol) {
                    Some(id) => ids.push(id),
                    None if matches!(ranked.pre.shape, Shape::Text(_)) => ids.extend(self.roles.get(Role::Unk)),
                    None => ids.extend(symbol.bytes().filter_map(of_byte)),
                }
            }
        }
    }

    /// UNUSED tokens match too, and there is no byte fallback.
    fn by_best_path(&self, text: &str, unigram: &Unigram, ids: &mut Vec<Id>) -> Option<()> {
        let text = unigram.normalize(text);
        // For each place: the best score up to it, where the last token starts, and that token.
        let mut best: Vec<(f64, usize, Option<Id>)> = vec![(f64::NEG_INFINITY, 0, None); text.len() + 1];
        best[0].0 = 0.0;
        // The texts that start at one place are looked up together, so that their cache misses overlap.
        let mut parts = Vec::new();
        for (start, first) in text.char_indices() {
            let ends = start + first.len_utf8()..=text.len().min(start + unigram.longest.max(4));
            parts.clear();
            parts.extend(
                ends.filter(|&end| text.is_char_boundary(end))
                    .map(|end| TokenText::within(text.as_bytes(), start..end)),
            );
            for (part, id) in parts.iter().zip(self.index.get_all(&self.vocab, &parts)) {
                let end = start + part.len();
                let (id, score) = match id.map(|id| (id, self.vocab.kind(id))) {
                    Some((id, Kind::Normal | Kind::Unused)) => (Some(id), self.vocab.score(id).into()),
                    Some((id, Kind::UserDefined)) => (Some(id), 0.0),
                    _ if end == start + first.len_utf8() => (None, unigram.unknown_score),
                    _ => continue,
                };
                if best[start].0 + score > best[end].0 {
                    best[end] = (best[start].0 + score, start, id);
                }
            }
        }
        let places = std::iter::successors(Some(text.len()), |&end| Some(best[end].1));
        let mut path: Vec<Option<Id>> = places.take_while(|&end| end > 0).map(|end| best[end].2).collect();
        path.dedup_by(|a, b| a.is_none() && b.is_none());
        for id in path.into_iter().rev() {
            ids.push(id.or(self.roles.get(Role::Unk))?);
        }
        Some(())
    }
}

fn longest_matches(text: &str, vocab: &Vocab, index: &Index) -> Option<Vec<Id>> {
    let (mut rest, mut ids) = (text.as_bytes(), Vec::new());
    while !rest.is_empty() {
        let mut lengths = (1..=rest.len().min(LONGEST_MATCH)).rev();
        let (id, len) = lengths.find_map(|len| Some((index.get(vocab, &rest[..len])?, len)))?;
        ids.push(id);
        rest = &rest[len..];
    }
    Some(ids)
}

/// BERT's words, except that of a character's decomposition only the first part is kept.
fn bert_words(text: &str, lowercase: bool, strip_accents: bool) -> Option<Vec<String>> {
    let first_part = |c: char| {
        if c.is_ascii() || !strip_accents {
            return c;
        }
        NFD.normalize(c.encode_utf8(&mut [0; 4])).ok().and_then(|parts| parts.chars().next()).unwrap_or(c)
    };
    let text: String = text.chars().map(first_part).collect();
    let text = if strip_accents { STRIP_ACCENTS.normalize(&text).ok()? } else { text.as_str().into() };
    let (text, mut words) =
        (BertNormalizer::new(true, true, Some(false), lowercase).normalize(&text).ok()?, Vec::new());
    BertPreTokenizer.pre_tokenize(&text, &mut PreTokenizerScratch::default(), &mut words).ok()?;
    Some(words.iter().map(|word| text[word.range()].to_owned()).collect())
}
