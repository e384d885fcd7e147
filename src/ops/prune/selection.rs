//! Choosing the tokens to keep.

use std::cmp::Reverse;

use crate::format::Reading;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Index, Kind, Pipeline, byte_alphabet, byte_token_name};

/// Both libraries score an unknown character this far below the lowest piece.
const UNKNOWN_PENALTY: f32 = 10.0;

pub(super) struct Selection<'a> {
    pipeline: &'a Pipeline,
    index: &'a Index,
    /// Finds the tokens that a token is merged from. `None` if there are none, or none are wanted.
    tracer: Option<Tracer<'a>>,
    kept: Vec<bool>,
    len: usize,
}

impl<'a> Selection<'a> {
    /// Starts with the tokens that every vocabulary needs.
    pub(super) fn of_essentials(reading: &'a Reading, index: &'a Index, exact: bool, keep_padding: bool) -> Self {
        let (pipeline, vocab) = (&reading.pipeline, &reading.pipeline.vocab);
        let tracer = Tracer::of(pipeline, index).filter(|_| !exact);
        let mut selection = Self { pipeline, index, tracer, kept: vec![false; vocab.len()], len: 0 };

        // These are matched whole, so they need no parts.
        let is_special = |&id: &Id| match vocab.kind(id) {
            Kind::Normal => pipeline.added(id).is_some(),
            Kind::Unused => keep_padding && vocab.is_padding(id),
            _ => true,
        };
        // Gemma 2's tokenizer.json has a tab in the place of `<0x09>`.
        let as_character = |byte| index.get(vocab, &[byte]).filter(|_| pipeline.unknowns.byte_fallback);
        let bytes =
            (0..=u8::MAX).filter_map(|byte| index.get(vocab, &byte_token_name(byte)).or_else(|| as_character(byte)));
        let held = reading.origin.json().into_iter().flat_map(|stored| stored.held_ids());
        let roles = pipeline.roles.iter().map(|(_, id)| id);
        selection.mark(vocab.ids().filter(is_special).chain(bytes).chain(held).chain(roles));

        if pipeline.is_byte_level() {
            let (prefix, suffix) = pipeline.model.merges().map_or(("", ""), |merges| (&merges.prefix, &merges.suffix));
            let forms =
                |c| [format!("{c}"), format!("{prefix}{c}"), format!("{c}{suffix}"), format!("{prefix}{c}{suffix}")];
            selection.mark(
                byte_alphabet::CHARS.into_iter().flat_map(forms).filter_map(|text| index.get(vocab, text.as_bytes())),
            );
        }
        // An UNUSED piece that merges reach never shows in the ids, yet it holds up other merges.
        for id in vocab.ids_of(Kind::Unused) {
            if selection.tracer.as_mut().is_some_and(|tracer| tracer.trace(id).reached) {
                selection.keep(id);
            }
        }
        selection
    }

    pub(super) fn index(&self) -> &'a Index {
        self.index
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn has(&self, id: Id) -> bool {
        self.kept[id as usize]
    }

    pub(super) fn mark(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            self.len += usize::from(!std::mem::replace(&mut self.kept[id as usize], true));
        }
    }

    /// What keeping a token adds: itself and the tokens that it is merged from.
    fn missing_for(&mut self, id: Id) -> Vec<Id> {
        let mut ids = vec![id];
        if let Some(tracer) =
            self.tracer.as_mut().filter(|_| matches!(self.pipeline.vocab.kind(id), Kind::Normal | Kind::Unused))
        {
            ids.extend(&tracer.trace(id).parts);
        }
        ids.retain(|&id| !self.has(id));
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub(super) fn keep(&mut self, id: Id) {
        let missing = self.missing_for(id);
        self.mark(missing);
    }

    /// Keeps each token that occurs often enough and, with its parts, still fits in `size`.
    pub(super) fn keep_most_frequent(&mut self, counts: &[u64], min_count: u64, size: usize) {
        let mut ids: Vec<Id> = self.pipeline.vocab.ids().filter(|&id| counts[id as usize] >= min_count).collect();
        ids.sort_by_key(|&id| Reverse(counts[id as usize]));
        for id in ids {
            let missing = self.missing_for(id);
            if self.len + missing.len() <= size {
                self.mark(missing);
            }
        }
        if self.pipeline.model.is_unigram() && self.len < size {
            self.keep_price_of_unknown();
        }
    }

    /// With the lowest score gone, an unknown character costs less. If that makes a character of
    /// some kept piece cheaper than it was, a path through it could win, so that score stays.
    fn keep_price_of_unknown(&mut self) {
        let vocab = &self.pipeline.vocab;
        let kept = vocab.ids_of(Kind::Normal).filter(|&id| self.has(id));
        let price = kept.clone().map(|id| vocab.score(id)).fold(0.0, f32::min) - UNKNOWN_PENALTY;
        let gets_cheaper = |c: char| {
            let piece = self
                .index
                .get(vocab, c.encode_utf8(&mut [0; 4]).as_bytes())
                .filter(|&id| vocab.kind(id) != Kind::Unused);
            piece.is_none_or(|id| !self.has(id) && vocab.score(id) <= price)
        };
        if kept.flat_map(|id| vocab.str(id).chars()).any(gets_cheaper) {
            self.mark(vocab.lowest_scoring());
        }
    }

    pub(super) fn into_ids(self) -> Vec<Id> {
        self.pipeline.vocab.ids().filter(|&id| self.has(id)).collect()
    }
}
