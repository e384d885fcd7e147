//! The loop of BPE: join the neighbours whose merge comes first, again and again.

use std::ops::Range;

use super::tournament::Tournament;
use crate::tokenizer::Id;

const NONE: u32 = u32::MAX;

/// A stretch of a text, and the token that it is.
#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    pub(crate) id: Id,
    start: u32,
    end: u32,
    previous: u32,
    next: u32,
    /// What it would become with the next symbol, while that merge is in the queue.
    joined: Id,
}

impl Symbol {
    /// The id of a stretch that is no token, or has not been looked up.
    pub(crate) const NO_TOKEN: Id = Id::MAX;

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Two neighbours that were joined.
pub(crate) struct Step {
    pub(crate) left: Symbol,
    pub(crate) right: Symbol,
    pub(crate) result: Id,
    pub(crate) priority: u32,
}

/// Merges one text after another, reusing its buffers. A text has less than 4 GB.
#[derive(Default)]
pub(crate) struct Merger {
    symbols: Vec<Symbol>,
    /// For each symbol, the priority of its merge with the next.
    queue: Tournament,
}

impl Merger {
    pub(crate) fn clear(&mut self) {
        self.symbols.clear();
    }

    /// Appends the next symbol of the text.
    pub(crate) fn push(&mut self, id: Id, range: Range<usize>) {
        let (here, start, end) = (self.symbols.len() as u32, range.start as u32, range.end as u32);
        self.symbols.push(Symbol {
            id,
            start,
            end,
            previous: here.checked_sub(1).unwrap_or(NONE),
            next: here + 1,
            joined: id,
        });
    }

    /// `join` gives the priority and the result of two neighbours, if they can be joined. The lowest priority is
    /// first, and the leftmost wins a tie. `on_step` is told of each merge.
    #[inline]
    pub(crate) fn run(
        &mut self,
        mut join: impl FnMut(Symbol, Symbol) -> Option<(u32, Id)>,
        mut on_step: impl FnMut(Step),
    ) {
        self.queue.reset(self.symbols.len());
        for left in 0..self.symbols.len() {
            self.offer(left, &mut join);
        }
        while let Some((at, priority)) = self.queue.first() {
            let left = self.symbols[at];
            let right = self.symbols[left.next as usize];
            self.queue.set(left.next as usize, None);
            self.symbols[at] = Symbol { id: left.joined, end: right.end, next: right.next, ..left };
            if let Some(after) = self.symbols.get_mut(right.next as usize) {
                after.previous = at as u32;
            }
            on_step(Step { left, right, result: left.joined, priority });
            self.offer(left.previous as usize, &mut join);
            self.offer(at, &mut join);
        }
    }

    /// Queues the merge of the symbol `at` with its right neighbour, in place of the one that it had.
    #[inline]
    fn offer(&mut self, at: usize, join: &mut impl FnMut(Symbol, Symbol) -> Option<(u32, Id)>) {
        let Some(&left) = self.symbols.get(at) else { return };
        let merge = self.symbols.get(left.next as usize).and_then(|&right| join(left, right));
        self.queue.set(at, merge.map(|(priority, _)| priority));
        self.symbols[at].joined = merge.map_or(Symbol::NO_TOKEN, |(_, result)| result);
    }

    /// The symbols that are left, in order.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        std::iter::successors(self.symbols.first(), |symbol| self.symbols.get(symbol.next as usize)).copied()
    }
}
