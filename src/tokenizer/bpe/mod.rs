//! Running BPE on a token's own text.
//!
//! Whenever a text yields a token, the merges inside that token are the ones that its own text
//! takes. So one run per token tells whether the token can be reached, through which tokens, and
//! which of the merges that yield it is the one that fires.

mod merger;
mod tournament;

use foldhash::HashMap;

pub(crate) use self::merger::{Merger, Step, Symbol};
use super::{Id, Index, Kind, Merge, Merges, Pipeline, TokenText, Vocab};

/// In a longer token, a pair of ids is looked up once. Hashing its text every time would be quadratic.
const SHORT_BYTES: usize = 64;
const MOST_SEEN_PAIRS: usize = 1 << 16;

/// What decides which neighbours are joined.
enum Rule<'a> {
    /// Any two that make a token. `places` gives each token's turn by its id, in the place of its score.
    Scores {
        places: Option<&'a [u32]>,
        seen_pairs: HashMap<(Id, Id), Option<Id>>,
    },
    Ranks {
        merges: &'a Merges,
        by_pair: HashMap<(Id, Id), (u32, Id)>,
    },
}

/// The course of BPE on one token.
#[derive(Default)]
pub(crate) struct Trace {
    /// Every token that appeared on the way, its characters included.
    pub(crate) parts: Vec<Id>,
    /// The text ended as the token itself.
    pub(crate) reached: bool,
    /// The last merge: its halves, if both are tokens.
    pub(crate) halves: Option<(Id, Id)>,
    /// The last merge's rank, in a merge list.
    pub(crate) rank: u32,
}

/// Traces one token after another, reusing its buffers.
pub(crate) struct Tracer<'a> {
    vocab: &'a Vocab,
    index: &'a Index,
    rule: Rule<'a>,
    merger: Merger,
    trace: Trace,
}

impl<'a> Tracer<'a> {
    /// Follows `merges` as tokenizers does, or without them the scores as sentencepiece does.
    pub(crate) fn new(vocab: &'a Vocab, index: &'a Index, merges: Option<&'a Merges>) -> Self {
        let rule = match merges {
            Some(merges) => Rule::Ranks { merges, by_pair: Merge::by_pair(&merges.list) },
            None => Rule::Scores { places: None, seen_pairs: HashMap::default() },
        };
        Self { vocab, index, rule, merger: Merger::default(), trace: Trace::default() }
    }

    /// Follows a list of merges that has every split of each token, with the token `id` at `places[id]`.
    pub(crate) fn in_order(vocab: &'a Vocab, index: &'a Index, places: &'a [u32]) -> Self {
        Self {
            rule: Rule::Scores { places: Some(places), seen_pairs: HashMap::default() },
            ..Self::new(vocab, index, None)
        }
    }

    /// The tracer of a tokenizer, if it is BPE.
    pub(crate) fn of(pipeline: &'a Pipeline, index: &'a Index) -> Option<Self> {
        pipeline.model.is_bpe().then(|| Self::new(&pipeline.vocab, index, pipeline.model.merges()))
    }

    pub(crate) fn trace(&mut self, token: Id) -> &Trace {
        self.merge(self.vocab.str(token), self.vocab.token_text(token));
        self.trace.reached = self.merger.symbols().next().is_some_and(|symbol| symbol.id == token);
        &self.trace
    }

    /// The course of BPE on any text: where each final token ends, and the tokens that appeared on the way, sorted.
    pub(crate) fn course(&mut self, text: &str) -> (Vec<usize>, Vec<Id>) {
        self.merge(text, text.into());
        self.trace.parts.sort_unstable();
        (self.merger.symbols().map(|symbol| symbol.range().end).collect(), self.trace.parts.clone())
    }

    fn merge(&mut self, text: &str, token_text: TokenText) {
        self.split(text, token_text);
        let Self { vocab, index, rule, merger, trace } = self;
        trace.halves = None;
        let record = |Step { left, right, result, priority }| {
            trace.parts.push(result);
            trace.rank = priority;
            trace.halves = (left.id != Symbol::NO_TOKEN && right.id != Symbol::NO_TOKEN).then_some((left.id, right.id));
        };
        merger.run(|left, right| rule.join(vocab, index, token_text, left, right), record);
    }

    /// Starts with one symbol for each character, marked as continuing or ending a word if the token is.
    fn split(&mut self, text: &str, token_text: TokenText) {
        let (prefix, suffix) = match &self.rule {
            Rule::Scores { .. } => ("", ""),
            Rule::Ranks { merges, .. } => (merges.prefix.as_str(), merges.suffix.as_str()),
        };
        let first = if text.len() > prefix.len() && text.starts_with(prefix) { prefix.len() } else { 0 };
        let body = text[first..].strip_suffix(suffix).filter(|body| !body.is_empty()).unwrap_or(&text[first..]);
        self.merger.clear();
        self.trace.parts.clear();
        for (at, c) in body.char_indices() {
            let is_last = at + c.len_utf8() == body.len();
            let start = if at == 0 { 0 } else { first + at };
            let end = if is_last { text.len() } else { first + at + c.len_utf8() };
            let id = if at == 0 || prefix.is_empty() {
                self.index.get(self.vocab, token_text.slice(start..end))
            } else {
                self.index.get(self.vocab, [prefix, &text[start..end]].concat().as_bytes())
            };
            self.trace.parts.extend(id);
            self.merger.push(id.unwrap_or(Symbol::NO_TOKEN), start..end);
        }
    }
}

impl Rule<'_> {
    /// The priority and the result of merging two neighbours in `text`, if they can be merged.
    fn join(
        &mut self,
        vocab: &Vocab,
        index: &Index,
        text: TokenText,
        left: Symbol,
        right: Symbol,
    ) -> Option<(u32, Id)> {
        let pair = (left.id, right.id);
        let (places, seen_pairs) = match self {
            Self::Ranks { by_pair, .. } => return by_pair.get(&pair).copied(),
            Self::Scores { places, seen_pairs } => (places, seen_pairs),
        };
        let find = || index.get(vocab, text.slice(left.range().start..right.range().end));
        let id = if text.len() <= SHORT_BYTES || pair.0 == Symbol::NO_TOKEN || pair.1 == Symbol::NO_TOKEN {
            find()
        } else {
            if seen_pairs.len() == MOST_SEEN_PAIRS {
                seen_pairs.clear();
            }
            *seen_pairs.entry(pair).or_insert_with(find)
        };
        let id = id.filter(|&id| matches!(vocab.kind(id), Kind::Normal | Kind::Unused))?;
        Some((places.map_or_else(|| priority(vocab.score(id)), |places| places[id as usize]), id))
    }
}

/// The ordinary tokens of a BPE tokenizer that merging never makes.
pub(crate) fn unreached_tokens(pipeline: &Pipeline) -> Vec<Id> {
    let index = Index::new(&pipeline.vocab);
    let Some(mut tracer) = Tracer::of(pipeline, &index) else { return Vec::new() };
    pipeline.vocab.ids_of(Kind::Normal).filter(|&id| !tracer.trace(id).reached).collect()
}

/// A number that is lower for a higher score. sentencepiece compares the bits, so 0 is higher than -0.
#[inline]
pub(crate) fn priority(score: f32) -> u32 {
    if score.is_sign_negative() { score.to_bits() } else { i32::MAX as u32 - score.to_bits() }
}
