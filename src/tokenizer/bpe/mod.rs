//! Running BPE on a token's own text.
//!
//! Whenever a text yields a token, the merges inside that token are the ones that its own text
//! takes. So one run per token tells whether the token can be reached, through which tokens, and
//! which of the merges that yield it is the one that fires.

mod tournament;

use foldhash::HashMap;

use self::tournament::Tournament;
use super::{Id, Index, Kind, Merges, Pipeline, TokenText, Vocab};

/// Stands for a character that is no token.
const NO_TOKEN: Id = Id::MAX;
const NONE: usize = usize::MAX;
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

#[derive(Clone, Copy)]
struct Symbol {
    id: Id,
    start: usize,
    end: usize,
    previous: usize,
    next: usize,
    /// What it would become with the next symbol, while that merge is in the queue.
    joined: Id,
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
    symbols: Vec<Symbol>,
    /// For each symbol, the priority of its merge with the next.
    queue: Tournament,
    trace: Trace,
}

impl<'a> Tracer<'a> {
    /// Follows `merges` as tokenizers does, or without them the scores as sentencepiece does.
    pub(crate) fn new(vocab: &'a Vocab, index: &'a Index, merges: Option<&'a Merges>) -> Self {
        let rule = merges.map_or(Rule::Scores { places: None, seen_pairs: HashMap::default() }, |merges| {
            // Of two identical merges, tokenizers keeps the later.
            let ranked = merges.list.iter().zip(0..);
            let by_pair = ranked.map(|(merge, rank)| ((merge.left, merge.right), (rank, merge.result))).collect();
            Rule::Ranks { merges, by_pair }
        });
        Self { vocab, index, rule, symbols: Vec::new(), queue: Tournament::default(), trace: Trace::default() }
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
        self.trace.reached = self.symbols.first().is_some_and(|symbol| symbol.id == token);
        &self.trace
    }

    /// Where each of the tokens that BPE makes of `text` ends.
    pub(crate) fn cuts(&mut self, text: &str) -> impl Iterator<Item = usize> {
        self.merge(text, text.into());
        std::iter::successors(self.symbols.first(), |symbol| self.symbols.get(symbol.next)).map(|symbol| symbol.end)
    }

    fn merge(&mut self, text: &str, token_text: TokenText) {
        self.split(text, token_text);
        self.trace.halves = None;
        self.queue.reset(self.symbols.len());
        for left in 0..self.symbols.len() {
            self.offer(token_text, left);
        }
        while let Some((left, priority)) = self.queue.first() {
            let first = self.symbols[left];
            let (second, result) = (self.symbols[first.next], first.joined);
            self.queue.set(first.next, None);
            self.symbols[left] = Symbol { id: result, end: second.end, next: second.next, ..first };
            if let Some(after) = self.symbols.get_mut(second.next) {
                after.previous = left;
            }
            self.trace.parts.push(result);
            self.trace.rank = priority;
            self.trace.halves = (first.id != NO_TOKEN && second.id != NO_TOKEN).then_some((first.id, second.id));
            self.offer(token_text, first.previous);
            self.offer(token_text, left);
        }
    }

    /// Starts with one symbol for each character, marked as continuing or ending a word if the token is.
    fn split(&mut self, text: &str, token_text: TokenText) {
        let (prefix, suffix) = match &self.rule {
            Rule::Scores { .. } => ("", ""),
            Rule::Ranks { merges, .. } => (merges.prefix.as_str(), merges.suffix.as_str()),
        };
        let first = if text.len() > prefix.len() && text.starts_with(prefix) { prefix.len() } else { 0 };
        let body = text[first..].strip_suffix(suffix).filter(|body| !body.is_empty()).unwrap_or(&text[first..]);
        self.symbols.clear();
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
            let here = self.symbols.len();
            let (previous, next) = (here.checked_sub(1).unwrap_or(NONE), if is_last { NONE } else { here + 1 });
            self.symbols.push(Symbol { id: id.unwrap_or(NO_TOKEN), start, end, previous, next, joined: NO_TOKEN });
        }
    }

    /// Queues the merge of the symbol `left` with its right neighbour, in place of the one that it had.
    fn offer(&mut self, token_text: TokenText, left: usize) {
        let Some(first) = self.symbols.get(left) else { return };
        let Some(second) = self.symbols.get(first.next) else { return self.queue.set(left, None) };
        let pair = (first.id, second.id);
        let merge = match &mut self.rule {
            Rule::Ranks { by_pair, .. } => by_pair.get(&pair).copied(),
            Rule::Scores { places, seen_pairs } => {
                let text = token_text.slice(first.start..second.end);
                let find = || self.index.get(self.vocab, text);
                let id = if token_text.len() <= SHORT_BYTES || pair.0 == NO_TOKEN || pair.1 == NO_TOKEN {
                    find()
                } else {
                    if seen_pairs.len() == MOST_SEEN_PAIRS {
                        seen_pairs.clear();
                    }
                    *seen_pairs.entry(pair).or_insert_with(find)
                };
                id.filter(|&id| matches!(self.vocab.kind(id), Kind::Normal | Kind::Unused))
                    .map(|id| (places.map_or_else(|| priority(self.vocab.score(id)), |places| places[id as usize]), id))
            }
        };
        self.queue.set(left, merge.map(|(priority, _)| priority));
        self.symbols[left].joined = merge.map_or(NO_TOKEN, |(_, result)| result);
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
