//! A token's text, together with the bytes that follow it in memory.
//!
//! Tokens are short and of unpredictable length, so a loop or a `memcpy` for each costs mostly
//! mispredicted branches. Reading a fixed window and masking off the excess has none, and makes
//! hashing, checking and copying a vocabulary several times faster.

use std::ops::Range;

use super::prefetch::prefetch;

/// A text of up to this many bytes fits one number.
const PACKED: usize = 16;
pub(super) const COPIED: usize = 32;

/// For each length, the mask of that many low bytes.
const MASKS: [u128; PACKED + 1] = {
    let (mut masks, mut len) = ([0; PACKED + 1], 1);
    while len <= PACKED {
        masks[len] = masks[len - 1] << 8 | 0xff;
        len += 1;
    }
    masks
};

/// A text that is searched, compared and copied faster than a slice. How is private to the vocabulary.
#[derive(Clone, Copy)]
pub(crate) struct TokenText<'a> {
    /// The text and whatever comes after it.
    onward: &'a [u8],
    len: usize,
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for TokenText<'a> {
    fn from(text: &'a T) -> Self {
        Self { onward: text.as_ref(), len: text.as_ref().len() }
    }
}

impl<'a> TokenText<'a> {
    /// The stretch `range` of `bytes`.
    #[inline(always)]
    pub(crate) fn within(bytes: &'a [u8], range: Range<usize>) -> Self {
        Self { onward: &bytes[range.start..], len: range.end - range.start }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }

    #[inline(always)]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        Self::within(self.onward, range)
    }

    /// Asks for the memory that [`packed`](Self::packed) reads, which can lie in two cache lines.
    #[inline(always)]
    pub(super) fn prefetch(self) {
        if let Some([first, .., last]) = self.onward.first_chunk::<PACKED>() {
            prefetch(first);
            prefetch(last);
        }
    }

    /// A short text as a little-endian number.
    #[inline(always)]
    pub(crate) fn packed(self) -> Option<u128> {
        #[inline(never)]
        fn pack_bytewise(text: &[u8]) -> u128 {
            text.iter().rev().fold(0, |packed, &byte| packed << 8 | u128::from(byte))
        }
        let mask = MASKS.get(self.len)?;
        Some(
            self.onward
                .first_chunk()
                .map_or_else(|| pack_bytewise(self.bytes()), |window| u128::from_le_bytes(*window) & mask),
        )
    }

    #[inline(always)]
    pub(crate) fn equals(self, other: Self) -> bool {
        if self.len != other.len {
            return false;
        }
        match (self.packed(), other.packed()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.bytes() == other.bytes(),
        }
    }

    /// Whether it is `head` followed by `tail`.
    #[inline(always)]
    pub(crate) fn joins(self, head: Self, tail: Self) -> bool {
        self.len == head.len + tail.len
            && self.slice(0..head.len).equals(head)
            && self.slice(head.len..self.len).equals(tail)
    }

    /// Whether it is the short text that packs to `packed`.
    #[inline(always)]
    pub(super) fn is(self, packed: u128, len: usize) -> bool {
        self.len == len && self.packed() == Some(packed)
    }

    /// Where the first `byte` is.
    #[inline(always)]
    pub(crate) fn position(self, byte: u8) -> Option<usize> {
        self.first_where(|other| other == byte)
    }

    /// Whether it has a control byte, a quote or a backslash, which a quoted string must escape.
    #[inline(always)]
    pub(crate) fn needs_escape(self) -> bool {
        self.first_where(|byte| (byte < 0x20) | (byte == b'"') | (byte == b'\\')).is_some()
    }

    /// Where the first byte is that passes `test`. If that has no branch, a window takes a few vector instructions.
    #[inline(always)]
    fn first_where(self, test: impl Fn(u8) -> bool) -> Option<usize> {
        let mut start = 0;
        while let Some(window) = self.onward[start..].first_chunk::<PACKED>() {
            let mut flags = [0; PACKED];
            for at in 0..PACKED {
                flags[at] = if test(window[at]) { 0xff } else { 0 };
            }
            let flags = u128::from_le_bytes(flags) & MASKS[(self.len - start).min(PACKED)];
            if flags != 0 {
                return Some(start + flags.trailing_zeros() as usize / 8);
            }
            start += PACKED;
            if start >= self.len {
                return None;
            }
        }
        self.bytes()[start..].iter().position(|&byte| test(byte)).map(|at| start + at)
    }

    /// Writes the text to the start of `out`, and may spoil what follows it there.
    #[inline(always)]
    pub(super) fn copy_to(self, out: &mut [u8]) {
        // Kept apart, or the compiler folds both copies into one of variable length.
        #[cold]
        #[inline(never)]
        fn copy_long(text: &[u8], out: &mut [u8]) {
            out[..text.len()].copy_from_slice(text);
        }
        match (self.onward.first_chunk::<COPIED>(), out.first_chunk_mut()) {
            (Some(window), Some(room)) if self.len <= COPIED => *room = *window,
            _ => copy_long(self.bytes(), out),
        }
    }

    #[inline(always)]
    pub(crate) fn append_to(self, out: &mut Vec<u8>) {
        // Kept apart, or the compiler folds both copies into one of variable length.
        #[inline(never)]
        fn append_long(text: &[u8], out: &mut Vec<u8>) {
            out.extend_from_slice(text);
        }
        match self.onward.first_chunk::<COPIED>() {
            Some(window) if self.len <= COPIED => {
                let end = out.len() + self.len;
                out.extend_from_slice(window);
                out.truncate(end);
            }
            _ => append_long(self.bytes(), out),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::TokenText;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_follows_a_text_changes_nothing(
            memory in proptest::collection::vec(prop_oneof![30 => 0x21..=0xffu8, 1 => 0..=0x22u8], 0..70),
            len in any::<proptest::sample::Index>(),
            byte in prop_oneof![Just(0), Just(b' '), any::<u8>()],
        ) {
            let text = &memory[..len.index(memory.len() + 1)];
            let within = TokenText::within(&memory, 0..text.len());
            let mut appended = vec![7];
            within.append_to(&mut appended);
            prop_assert_eq!(&appended[1..], text);
            prop_assert_eq!(within.packed(), TokenText::from(text).packed());
            prop_assert_eq!(within.equals(TokenText::from(&memory)), text.len() == memory.len());
            prop_assert_eq!(within.position(byte), text.iter().position(|&other| other == byte));
            prop_assert_eq!(within.needs_escape(), text.iter().any(|byte| matches!(byte, 0..0x20 | b'"' | b'\\')));
        }
    }
}
