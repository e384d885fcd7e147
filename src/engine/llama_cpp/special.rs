//! The tokens that llama.cpp cuts out of a text before anything else (`tokenizer_st_partition`).

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::error::Result;
use crate::format::gguf::{Header, names};
use crate::known::llama_cpp::{
    END_TAG, MASK_STRIPPING, PLAMO_EOS, SPECIAL_TEXTS, STOP_TEXTS, STOP_TEXTS_UNDER, STRIPPING_NAMES, UNSTRIPPED,
    stops_by_name,
};
use crate::tokenizer::{Id, Index, Kind, Roles, Vocab};

pub(super) enum Part<'t> {
    Special(Id),
    Text(&'t str),
}

/// Whether a special token takes in the whitespace before it, and after it.
type Strips = [bool; 2];

#[derive(PartialEq)]
pub(super) struct Specials {
    /// `</s>`, if llama.cpp makes it an ordinary token.
    pub(super) made_ordinary: Option<Id>,
    strips: HashMap<Id, Strips>,
    /// For each first byte, the lengths of the special tokens that start with it.
    lengths: Vec<Vec<usize>>,
}

/// The part of `general.name` that makes special tokens take in whitespace, if it has one.
pub(crate) fn stripping_name(header: &Header) -> Option<&'static str> {
    let name = header.text(names::NAME).ok()??.to_ascii_lowercase();
    STRIPPING_NAMES.into_iter().find(|part| name.contains(part))
}

impl Specials {
    pub(super) fn new(header: &Header, vocab: &Vocab, index: &Index, roles: Roles) -> Result<Self> {
        let find = |text: &str| index.get(vocab, text);
        let has = |text: &str| find(text).is_some_and(|id| text != PLAMO_EOS || roles.is_stop(id));
        let made_ordinary = find(END_TAG).filter(|_| !stops_by_name(END_TAG, has));
        let typed = [Kind::Control, Kind::UserDefined, Kind::Unknown].into_iter().flat_map(|kind| vocab.ids_of(kind));
        let stops = STOP_TEXTS.iter().copied().filter(|text| stops_by_name(text, has));
        let (pre, further) = STOP_TEXTS_UNDER;
        let further = header.text(names::PRE)?.is_some_and(|name| name == pre).then_some(further);
        let named = stops.chain(further.into_iter().flatten()).chain(SPECIAL_TEXTS.split_whitespace()).filter_map(find);

        let labels = [header.text(names::PRE)?, header.text(names::ARCHITECTURE)?].map(Option::unwrap_or_default);
        let strips_mask = MASK_STRIPPING.iter().any(|part| labels.iter().any(|label| label.contains(part)));
        let strips_all = !strips_mask && stripping_name(header).is_some();
        let is_modern_bert = header.text(names::NAME)?.unwrap_or_default().to_ascii_lowercase().contains("modern-bert");

        let mut specials = Self { made_ordinary, strips: HashMap::default(), lengths: vec![Vec::new(); 256] };
        for id in typed.chain(named).filter(|&id| Some(id) != made_ordinary) {
            let (text, Some(&first)) = (vocab.str(id), vocab.text(id).first()) else { continue };
            let before = strips_mask && text == "<mask>" || is_modern_bert && text == "[MASK]";
            specials.strips.insert(id, [before, strips_all && !UNSTRIPPED.contains(&text)]);
            specials.lengths[usize::from(first)].push(vocab.text(id).len());
        }
        for lengths in &mut specials.lengths {
            lengths.sort_unstable();
            lengths.dedup();
        }
        Ok(specials)
    }

    pub(super) fn has(&self, id: Id) -> bool {
        self.strips.contains_key(&id)
    }

    /// The longest special token is cut out first, wherever it is, and then the next from what is left.
    pub(super) fn partition<'t>(&self, text: &'t str, vocab: &Vocab, index: &Index) -> Vec<Part<'t>> {
        let (bytes, mut found) = (text.as_bytes(), Vec::new());
        for (start, &byte) in bytes.iter().enumerate() {
            let fitting = self.lengths[usize::from(byte)].iter().take_while(|&&len| start + len <= text.len());
            for &len in fitting {
                let id = text.get(start..start + len).and_then(|part| index.get(vocab, part));
                found.extend(id.filter(|&id| self.has(id)).map(|id| (Reverse(len), id, start)));
            }
        }
        found.sort_unstable();
        let (mut taken, mut cuts) = (vec![false; text.len()], Vec::new());
        for (Reverse(len), id, start) in found {
            if taken[start..start + len].contains(&true) {
                continue;
            }
            let [before, after] = self.strips[&id];
            let is_space = |&at: &usize| !taken[at] && matches!(bytes[at], b' ' | b'\t'..=b'\r');
            let end = start + len + (start + len..text.len()).take_while(|at| after && is_space(at)).count();
            let start = start - (0..start).rev().take_while(|at| before && is_space(at)).count();
            taken[start..end].fill(true);
            cuts.push((start, end, id));
        }
        cuts.sort_unstable();
        let (mut parts, mut done) = (Vec::new(), 0);
        for (start, end, id) in cuts {
            parts.extend([Part::Text(&text[done..start]), Part::Special(id)]);
            done = end;
        }
        parts.push(Part::Text(&text[done..]));
        parts.retain(|part| !matches!(part, Part::Text("")));
        parts
    }
}
