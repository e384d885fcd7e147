//! RWKV's longest match in the terms of tokenizers: a pattern cuts the text into tokens, and a
//! `WordLevel` model looks each up.
//!
//! The pattern is the vocabulary's trie, so a match takes time in proportion to its length.

use super::user_defined;
use crate::error::{Error, Result};
use crate::tokenizer::{Kind, Model, Normalizer, Opaque, Pipeline, Role, Splitter, Vocab, byte_alphabet};

/// `WordLevel` must name an unknown token. None is ever needed, and no token has a space.
pub(super) const NO_UNKNOWN: &str = "<no token>";

/// fancy-regex, which some builds of tokenizers use, refuses 64 nested groups.
const MOST_NESTED: usize = 30;

const BYTES: Splitter = Splitter::ByteLevel { prefix_space: false, gpt2_pattern: false };

/// The step that spells the bytes. tokenizers 1.0 takes the pre-tokenizer of that name only with BPE.
pub(super) fn normalizer() -> Normalizer {
    Normalizer::Opaque(Opaque { name: "ByteLevel".into(), definition: r#"{"type":"ByteLevel"}"#.into() })
}

/// The step that cuts a text, once it is spelled in the byte alphabet, into the longest tokens.
pub(super) fn splitter(vocab: &Vocab) -> Result<Splitter> {
    if let Some(lack) = byte_alphabet::describe_missing(vocab, vocab.ids_of(Kind::Normal)) {
        let cause = format!("{lack}, and RWKV's tokenizer fails on a text with such a byte");
        return Err(Error::unsupported(cause, "convert the model again"));
    }
    let mut texts: Vec<&str> = vocab.ids_of(Kind::Normal).map(|id| vocab.str(id)).collect();
    // In falling order, a token comes after every longer one that starts with it.
    texts.sort_unstable_by(|a, b| b.cmp(a));
    let mut pattern = String::new();
    push_alternatives(&mut pattern, &texts, 0, 0);
    Ok(Splitter::Pattern(pattern.into()))
}

/// Appends what matches the longest of `texts`, given that their first `matched` bytes are equal and have matched.
fn push_alternatives(pattern: &mut String, texts: &[&str], matched: usize, depth: usize) {
    let next = |text: &str| text[matched..].chars().next();
    for (at, branch) in texts.chunk_by(|a, b| depth < MOST_NESTED && next(a) == next(b)).enumerate() {
        pattern.extend((at > 0).then_some('|'));
        let (first, last) = (&branch[0][matched..], &branch[branch.len() - 1][matched..]);
        let shared: usize =
            first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
        pattern.push_str(&user_defined::pattern(vec![&first[..shared]]));
        if branch.len() > 1 {
            pattern.push_str("(?:");
            push_alternatives(pattern, branch, matched + shared, depth + 1);
            pattern.push(')');
        }
    }
}

/// Takes a pipeline that was read from such a file for what it is. Its pattern follows from its
/// tokens, so it is composed anew each time, also after pruning.
pub(super) fn recognise(pipeline: &mut Pipeline) {
    let read = match (&pipeline.model, &pipeline.normalizer[..], &pipeline.splitter[..]) {
        (Model::Word, [step], [read]) if *step == normalizer() => read,
        (Model::Word, [], [step, read]) if *step == BYTES => read,
        _ => return,
    };
    // RWKV's first id ends a text and is never matched, so the file lists it as no added token.
    let mut vocab = pipeline.vocab.clone();
    if vocab.kind(0) == Kind::Normal && vocab.looks_special(0) {
        vocab.set_kind(0, Kind::Control);
    }
    for id in vocab.ids().filter(|&id| pipeline.added(id).is_none()) {
        if vocab.is_padding(id) || byte_alphabet::count_bytes(vocab.text(id)).is_none() {
            vocab.set_kind(id, Kind::Unused);
        }
    }
    if splitter(&vocab).is_ok_and(|expected| expected == *read) {
        for role in [Role::Bos, Role::Eos] {
            pipeline.roles.set(role, pipeline.roles.get(role).or((vocab.kind(0) == Kind::Control).then_some(0)));
        }
        (pipeline.vocab, pipeline.model) = (vocab, Model::LongestMatch);
        (pipeline.normalizer, pipeline.splitter) = (Vec::new(), vec![BYTES]);
    }
}
