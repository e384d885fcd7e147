//! Falcon 3 isolates digits after it has spelled the bytes, an order that tokenizers 1.0 does not load.
//!
//! That step takes `0` to `9` for digits, and also the six letters that stand for bytes and look like numerals.
//! The first are cut out before the bytes are spelled instead. A letter that no merge joins stays alone anyway.

use crate::tokenizer::{GPT2_PATTERN, Merge, Pipeline, Splitter};

const NUMERAL_BYTES: [char; 6] = ['²', '³', '¹', '¼', '½', '¾'];
const LATE_DIGITS: [Splitter; 2] = [Splitter::ByteLevel { prefix_space: false, gpt2_pattern: true }, Splitter::Digits];

/// With `ignore_merges`, the cut at such a letter also decides which words are looked up whole.
fn is_rewritten(pipeline: &Pipeline) -> bool {
    pipeline.splitter.ends_with(&LATE_DIGITS) && !pipeline.model.ignores_merges()
}

pub(super) fn cut_before_bytes(pipeline: &Pipeline, steps: &mut Vec<Splitter>) {
    if is_rewritten(pipeline) {
        steps.truncate(steps.len() - LATE_DIGITS.len());
        steps.extend([GPT2_PATTERN, "[0-9]"].map(|pattern| Splitter::Pattern(pattern.into())));
        steps.push(Splitter::ByteLevel { prefix_space: false, gpt2_pattern: false });
    }
}

/// The merges that go with those steps, if the steps are rewritten. A vocabulary that was trained so loses none.
pub(super) fn merges(pipeline: &Pipeline) -> Option<Vec<Merge>> {
    let all = &pipeline.model.merges().filter(|_| is_rewritten(pipeline))?.list;
    Some(all.iter().filter(|merge| !pipeline.vocab.str(merge.result).contains(NUMERAL_BYTES)).copied().collect())
}
