//! SentencePiece's BPE: any two neighbours that make a piece are joined, the highest score first.

use std::ops::Range;

use foldhash::HashMap;

use super::{SentencePiece, character_len};
use crate::tokenizer::bpe::{Merger, Step, Symbol, priority};
use crate::tokenizer::{Id, Kind, TokenText};

/// sentencepiece takes UNUSED pieces apart to this depth, and emits what is left as it is.
const DEEPEST_SPLIT: usize = 100;
/// In the place of an id, this marks a user-defined piece, which is never joined to a neighbour.
const FROZEN: Id = Symbol::NO_TOKEN - 1;

/// Hands `emit` each piece with its text, or `None` with an unknown character.
pub(super) fn encode(model: &SentencePiece, text: &str, mut emit: impl FnMut(Option<Id>, &[u8])) {
    let (mut merger, mut start) = (Merger::default(), 0);
    let mut pieces = Pieces { model, text: text.as_bytes(), splits: HashMap::default() };
    // Segments do not affect each other, and taking one at a time keeps the queue short.
    for segment in model.segments(text) {
        let (text, end) = (pieces.text, start + segment.len());
        merger.clear();
        while start < end {
            let user_defined = model.user_defined_at(&text[start..end]);
            let len = user_defined.unwrap_or(character_len(text[start]));
            merger.push(if user_defined.is_some() { FROZEN } else { Symbol::NO_TOKEN }, start..start + len);
            start += len;
        }
        let join = |left: Symbol, right: Symbol| {
            let both = (left.id != FROZEN && right.id != FROZEN).then(|| left.range().start..right.range().end)?;
            model.piece(TokenText::within(text, both)).map(|id| (priority(model.vocab.score(id)), id))
        };
        merger.run(join, |Step { left, result, .. }| {
            if model.vocab.kind(result) == Kind::Unused {
                pieces.splits.insert(result, left.range().len());
            }
        });
        merger.symbols().for_each(|symbol| pieces.emit(symbol.range(), 0, &mut emit));
    }
}

struct Pieces<'a> {
    model: &'a SentencePiece,
    text: &'a [u8],
    /// For each UNUSED piece that was made, the length of its left half.
    splits: HashMap<Id, usize>,
}

impl Pieces<'_> {
    /// An UNUSED piece is only a step on the way, so it is emitted as the halves that it was made of.
    fn emit(&self, symbol: Range<usize>, depth: usize, emit: &mut impl FnMut(Option<Id>, &[u8])) {
        let text = TokenText::within(self.text, symbol.clone());
        match self.model.piece(text) {
            Some(id) if self.model.vocab.kind(id) == Kind::Unused && depth <= DEEPEST_SPLIT => {
                let Some(cut) = self.splits.get(&id) else { return emit(None, text.bytes()) };
                self.emit(symbol.start..symbol.start + cut, depth + 1, emit);
                self.emit(symbol.start + cut..symbol.end, depth + 1, emit);
            }
            id => emit(id, text.bytes()),
        }
    }
}
