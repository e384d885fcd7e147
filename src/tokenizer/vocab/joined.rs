//! Passes over all texts, a block of tokens at a time.
//!
//! Copying a block's texts end to end and looking at them with vector instructions takes half as long as looking at
//! each short text by itself.

use std::ops::Range;

use super::text::COPIED;
use super::{Id, Span, Vocab};

/// So many texts stay in the processor's nearest cache.
const BLOCK: Id = 256;

impl Vocab {
    /// Hands `take` the texts of the tokens `ids`, each followed by `end`, a block at a time.
    pub(crate) fn join(&self, ids: Range<Id>, end: u8, mut take: impl FnMut(&[u8])) {
        let mut buffer = Vec::new();
        blocks(ids).for_each(|block| take(self.join_block(self.spans_of(&block), end, &mut buffer)));
    }

    /// A short list that has every token with a byte that passes `test`, which should have no branch.
    pub(crate) fn ids_that_may_hold(&self, test: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Id> {
        let (mut buffer, end) = (Vec::new(), (0..=u8::MAX).find(|&byte| !test(byte)).unwrap_or(0));
        let is_likely = move |block: &Range<Id>| any(self.join_block(self.spans_of(block), end, &mut buffer), test);
        blocks(self.ids()).filter(is_likely).flatten()
    }

    /// A short list that has every token whose text is empty, not UTF-8, at least `too_long` bytes
    /// or, with `nul`, holds a NUL.
    pub(in crate::tokenizer) fn ids_with_doubtful_text(&self, too_long: usize, nul: bool) -> impl Iterator<Item = Id> {
        let mut buffer = Vec::new();
        let is_doubtful = move |block: &Range<Id>| {
            let spans = self.spans_of(block);
            any(spans, |span| (span.len == 0) | (span.len >= too_long as u32)) || {
                // The space keeps the end of one text and the start of the next from passing as one character.
                let texts = self.join_block(spans, b' ', &mut buffer);
                simdutf8::basic::from_utf8(texts).is_err() || nul && any(texts, |byte| byte == 0)
            }
        };
        blocks(self.ids()).filter(is_doubtful).flatten()
    }

    fn spans_of(&self, ids: &Range<Id>) -> &[Span] {
        &self.spans[ids.start as usize..ids.end as usize]
    }

    fn join_block<'b>(&self, spans: &[Span], end: u8, buffer: &'b mut Vec<u8>) -> &'b [u8] {
        let len = spans.iter().map(|span| span.len as usize + 1).sum::<usize>();
        buffer.resize(buffer.len().max(len + COPIED), 0);
        let mut rest = &mut buffer[..];
        for &span in spans {
            let text = self.text_in(span);
            text.copy_to(rest);
            rest[text.len()] = end;
            rest = &mut rest[text.len() + 1..];
        }
        &buffer[..len]
    }
}

fn blocks(ids: Range<Id>) -> impl Iterator<Item = Range<Id>> {
    ids.clone().step_by(BLOCK as usize).map(move |first| first..(first + BLOCK).min(ids.end))
}

/// Unlike [`Iterator::any`] it does not stop early, so the compiler can test many items at once.
#[inline(always)]
fn any<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> bool {
    items.iter().fold(0, |any, &item| any | u8::from(test(item))) != 0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::tokenizer::Kind;

    fn vocab_of<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Vocab {
        let mut vocab = Vocab::default();
        for text in texts {
            vocab.push(text, 0.0, Kind::Normal);
        }
        vocab
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_parts_make_up_all_texts(
            texts in proptest::collection::vec(proptest::collection::vec(proptest::num::u8::ANY, 0..40), 0..700),
            first in 0..300usize,
        ) {
            let (vocab, first, mut joined) = (vocab_of(texts.iter().map(Vec::as_slice)), first.min(texts.len()), Vec::new());
            vocab.join(first as Id..vocab.len() as Id, 0xff, |part| joined.extend_from_slice(part));
            prop_assert_eq!(joined, texts[first..].iter().flat_map(|text| [text, &[0xff][..]].concat()).collect::<Vec<_>>());
        }
    }

    #[test]
    fn only_the_block_of_a_rare_token_is_listed() {
        let too_long = [b'x'; 50];
        // The last pair is one character, cut in two.
        let pairs: [[&[u8]; 2]; 5] =
            [[b"", b"a"], [b"\xff", b"a"], [b"a\0", b"a"], [&too_long, b"a"], [b"\xc3", b"\xa9"]];
        for (pair, at) in pairs.into_iter().flat_map(|pair| [0, BLOCK - 2, BLOCK, 3 * BLOCK].map(|at| (pair, at))) {
            let mut texts = vec!["é".as_bytes(); 3 * BLOCK as usize + 2];
            texts[at as usize..][..2].copy_from_slice(&pair);
            let vocab = vocab_of(texts);
            let block = blocks(vocab.ids()).find(|block| block.contains(&at)).unwrap();
            assert!(vocab.ids_with_doubtful_text(50, true).eq(block.clone()), "{pair:?} at {at}");
            let has_nul = pair[0].contains(&0);
            assert_eq!(vocab.ids_with_doubtful_text(50, false).next().is_none(), has_nul);
            assert!(vocab.ids_that_may_hold(|byte| byte == 0).eq(block.filter(|_| has_nul)));
        }
    }
}
