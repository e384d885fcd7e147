//! SentencePiece's BPE: any two neighbours that make a piece are joined, the highest score first.

use std::ops::Range;

use foldhash::HashMap;

use super::{SentencePiece, character_len};
use crate::engine::library::word_cache::{WordCache, append};
use crate::tokenizer::bpe::{Merger, Step, Symbol, priority};
use crate::tokenizer::{Id, Kind, TokenText};

/// sentencepiece takes UNUSED pieces apart to this depth, and emits what is left as it is.
const DEEPEST_SPLIT: usize = 100;
/// In the place of an id, this marks a user-defined piece, which is never joined to a neighbour.
const FROZEN: Id = Symbol::NO_TOKEN - 1;

/// Appends the ids of a normalized text. Its segments do not affect each other, so each is encoded alone, and once.
pub(super) fn encode(model: &SentencePiece, text: &str, cache: &mut WordCache, ids: &mut Vec<Id>) {
    let mut merger = Merger::default();
    model.each_segment(text, |place| {
        let segment = TokenText::within(text.as_bytes(), place);
        append(ids, cache.get(segment, |ids| encode_segment(model, segment, &mut merger, ids)));
    });
}

fn encode_segment(model: &SentencePiece, segment: TokenText, merger: &mut Merger, ids: &mut Vec<Id>) {
    let (text, mut start) = (segment.bytes(), 0);
    let mut pieces = Pieces { model, segment, splits: HashMap::default() };
    merger.clear();
    while start < text.len() {
        let user_defined = model.user_defined_at(&text[start..]);
        let len = user_defined.unwrap_or(character_len(text[start]));
        merger.push(if user_defined.is_some() { FROZEN } else { Symbol::NO_TOKEN }, start..start + len);
        start += len;
    }
    let join = |left: Symbol, right: Symbol| {
        let both = (left.id != FROZEN && right.id != FROZEN).then(|| left.range().start..right.range().end)?;
        model.piece(segment.slice(both)).map(|id| (priority(model.vocab.score(id)), id))
    };
    merger.run(join, |Step { left, result, .. }| {
        if model.vocab.kind(result) == Kind::Unused {
            pieces.splits.insert(result, left.range().len());
        }
    });
    merger.symbols().for_each(|symbol| pieces.emit(symbol.range(), 0, ids));
}

struct Pieces<'a> {
    model: &'a SentencePiece,
    segment: TokenText<'a>,
    /// For each UNUSED piece that was made, the length of its left half.
    splits: HashMap<Id, usize>,
}

impl Pieces<'_> {
    /// An UNUSED piece is only a step on the way, so it is emitted as the halves that it was made of.
    fn emit(&self, symbol: Range<usize>, depth: usize, ids: &mut Vec<Id>) {
        let text = self.segment.slice(symbol.clone());
        match self.model.piece(text) {
            Some(id) if self.model.vocab.kind(id) == Kind::Unused && depth <= DEEPEST_SPLIT => {
                let Some(cut) = self.splits.get(&id) else { return self.model.push(ids, None, text.bytes()) };
                self.emit(symbol.start..symbol.start + cut, depth + 1, ids);
                self.emit(symbol.start + cut..symbol.end, depth + 1, ids);
            }
            id => self.model.push(ids, id, text.bytes()),
        }
    }
}
