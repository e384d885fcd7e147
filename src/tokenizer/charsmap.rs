//! SentencePiece's compiled normalization rules: a double-array trie and its replacements.
//!
//! The blob is a `u32` trie size in bytes, the trie's `u32` units, then NUL-terminated
//! replacements. All numbers are little-endian.

use std::collections::BTreeMap;

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use crate::error::{Error, Result};
use crate::limits;

/// Units come in blocks of this many, and a node's children all lie in one block.
const BLOCK: usize = 256;
const VALUE_BIT: u32 = 1 << 31;
const ENDS_KEY_BIT: u32 = 1 << 8;

/// A charsmap in which no lookup can leave the blob.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Charsmap {
    blob: Bytes,
    units: usize,
}

#[derive(Clone, Copy)]
struct Unit(u32);

impl Unit {
    fn has_label(self, byte: u8) -> bool {
        self.0 & (VALUE_BIT | 0xff) == u32::from(byte)
    }

    fn ends_key(self) -> bool {
        self.0 & ENDS_KEY_BIT != 0
    }

    fn offset(self) -> usize {
        ((self.0 >> 10) << ((self.0 & 1 << 9) >> 6)) as usize
    }

    fn value(self) -> usize {
        (self.0 & !VALUE_BIT) as usize
    }
}

impl Charsmap {
    /// `None` for an empty blob, which means no rules.
    pub(crate) fn parse(blob: Bytes) -> Result<Option<Self>> {
        if blob.is_empty() {
            return Ok(None);
        }
        limits::CHARSMAP_BYTES.check(blob.len() as u64)?;
        let size = blob.get(..4).map_or(0, LittleEndian::read_u32) as usize;
        let framed = size > 0 && size.is_multiple_of(BLOCK * 4) && size + 4 < blob.len() && blob.ends_with(&[0]);
        let charsmap = Self { blob, units: size / 4 };
        if framed && charsmap.stays_in_bounds() {
            Ok(Some(charsmap))
        } else {
            Err(Error::damaged("its precompiled charsmap is malformed"))
        }
    }

    fn stays_in_bounds(&self) -> bool {
        let replacements = self.replacements().len();
        (0..self.units).all(|at| {
            let unit = self.unit(at);
            let children = at ^ unit.offset();
            let is_value = unit.0 & VALUE_BIT != 0;
            if is_value {
                return at != 0 && unit.value() < replacements;
            }
            children < self.units && (!unit.ends_key() || self.unit(children).value() < replacements)
        })
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.blob
    }

    fn unit(&self, at: usize) -> Unit {
        Unit(LittleEndian::read_u32(&self.blob[4 + at * 4..]))
    }

    fn replacements(&self) -> &[u8] {
        &self.blob[4 + self.units * 4..]
    }

    /// Follows `byte` from the node whose children are at `base`: the next base, and whether a key ends.
    fn step(&self, base: usize, byte: u8) -> Option<(usize, bool)> {
        let at = base ^ usize::from(byte);
        let unit = self.unit(at);
        (byte != 0 && unit.has_label(byte)).then(|| (at ^ unit.offset(), unit.ends_key()))
    }

    fn replacement(&self, base: usize) -> &[u8] {
        let rest = &self.replacements()[self.unit(base).value()..];
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The longest rule that applies at the start of `text`: its length and its replacement.
    #[inline]
    pub(crate) fn longest_rule(&self, text: &[u8]) -> Option<(usize, &[u8])> {
        let mut base = self.unit(0).offset();
        let mut found = None;
        for (at, &byte) in text.iter().enumerate() {
            let Some((next, ends_key)) = self.step(base, byte) else { break };
            base = next;
            if ends_key {
                found = Some((at + 1, base));
            }
        }
        found.map(|(len, base)| (len, self.replacement(base)))
    }

    /// Whether a rule can apply where `byte` is followed by ASCII.
    pub(crate) fn applies_in_ascii(&self, byte: u8) -> bool {
        let goes_on = |base| (1..0x80).any(|next| self.step(base, next).is_some());
        self.step(self.unit(0).offset(), byte).is_some_and(|(base, ends_key)| ends_key || goes_on(base))
    }

    /// Applies the rules to all of `text`.
    pub(crate) fn apply(&self, text: &str) -> String {
        let (mut rest, mut mapped) = (text.as_bytes(), Vec::with_capacity(text.len()));
        while !rest.is_empty() {
            let (len, replacement) = self.longest_rule(rest).unwrap_or((1, &rest[..1]));
            mapped.extend_from_slice(replacement);
            rest = &rest[len..];
        }
        String::from_utf8_lossy(&mapped).into_owned()
    }

    /// Whether a rule changes some part of `text`.
    pub(crate) fn changes(&self, text: &str) -> bool {
        let mut tails = text.char_indices().map(|(at, _)| &text.as_bytes()[at..]);
        tails.any(|tail| self.longest_rule(tail).is_some_and(|(len, new)| new != &tail[..len]))
    }

    /// Whether tabs and line breaks become spaces, as they do under `nmt_nfkc`.
    pub(crate) fn unifies_whitespace(&self) -> bool {
        [b"\t", b"\n", b"\r"].iter().all(|text| self.longest_rule(*text) == Some((1, b" ")))
    }

    /// Whether every rule turns whole characters into whole characters.
    /// sentencepiece allows other rules; tokenizers misreads them or panics.
    pub(crate) fn maps_characters(&self) -> bool {
        let Ok(replacements) = std::str::from_utf8(self.replacements()) else { return false };
        // A node, and how many bytes are missing from the character that is being read there.
        let mut pending = vec![(self.unit(0).offset(), 0)];
        let mut seen = vec![0u8; self.units];
        while let Some((base, missing)) = pending.pop() {
            let bytes = if missing == 0 { [1..=0x7f, 0xc2..=0xf4] } else { [0x80..=0x9f, 0xa0..=0xbf] };
            for byte in bytes.into_iter().flatten() {
                let Some((next, ends_key)) = self.step(base, byte) else { continue };
                let missing = if missing == 0 { byte.leading_ones().saturating_sub(1) } else { missing - 1 };
                if ends_key && (missing > 0 || !replacements.is_char_boundary(self.unit(next).value())) {
                    return false;
                }
                if seen[next] & 1 << missing == 0 {
                    seen[next] |= 1 << missing;
                    pending.push((next, missing));
                }
            }
        }
        true
    }

    /// Compiles a few rules, none of which holds a NUL.
    /// Each node with children gets a block; the leaves share blocks.
    pub(crate) fn compile(rules: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Self {
        let mut replacements = Vec::new();
        let mut values = BTreeMap::new();
        for (key, replacement) in rules {
            values.insert(key, VALUE_BIT | replacements.len() as u32);
            replacements.extend(replacement);
            replacements.push(0);
        }
        let mut bases = BTreeMap::new();
        for stem in values.keys().flat_map(|key| (0..key.len()).map(|len| &key[..len])) {
            let base = (bases.len() + 1) * BLOCK;
            bases.entry(stem).or_insert(base);
        }
        let mut end = (bases.len() + 1) * BLOCK;
        for key in values.keys() {
            bases.entry(key).or_insert_with(|| {
                end += 1;
                end - 1
            });
        }
        // A value unit matches no label, so it also fills the vacant places.
        let mut units = vec![VALUE_BIT; end.next_multiple_of(BLOCK)];
        for (&key, &base) in &bases {
            let (label, at) = key.split_last().map_or((0, 0), |(&last, stem)| (last, bases[stem] ^ usize::from(last)));
            units[at] = ((at ^ base) as u32) << 10 | u32::from(label);
            if let Some(&value) = values.get(key) {
                units[at] |= ENDS_KEY_BIT;
                units[base] = value;
            }
        }
        let words = std::iter::once(units.len() as u32 * 4).chain(units.iter().copied());
        let blob: Vec<u8> = words.flat_map(u32::to_le_bytes).chain(replacements).collect();
        Self { blob: blob.into(), units: units.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(rules: &[(&[u8], &str)]) -> Charsmap {
        let compiled = Charsmap::compile(rules.iter().map(|(key, new)| (key.to_vec(), new.as_bytes().to_vec())));
        Charsmap::parse(compiled.blob).unwrap().unwrap()
    }

    #[test]
    fn the_longest_rule_wins() {
        let charsmap = compile(&[(b"a", "1"), (b"abc", "2"), ("é".as_bytes(), "")]);
        assert_eq!(charsmap.longest_rule(b"abd"), Some((1, &b"1"[..])));
        assert_eq!(charsmap.longest_rule(b"abcd"), Some((3, &b"2"[..])));
        assert_eq!(charsmap.longest_rule("éa".as_bytes()), Some((2, &b""[..])));
        assert_eq!(charsmap.longest_rule(b"b"), None);
        assert!(charsmap.maps_characters());
    }

    #[test]
    fn a_rule_that_cuts_a_character_is_noticed() {
        assert!(!compile(&[(&"▁".as_bytes()[..2], "x")]).maps_characters());
    }

    #[test]
    fn an_offset_outside_the_trie_is_refused() {
        let mut blob = compile(&[(b"a", "1")]).blob.to_vec();
        blob[6] = 0x7f;
        assert!(Charsmap::parse(blob.into()).is_err());
    }
}
