//! Where families of vocabularies keep their special tokens. Models that were trained anew with the
//! same recipe share a layout, so it is a hint and no identification.

use crate::tokenizer::{Id, Vocab};

/// A special token at a certain id, and the pre-tokenizer that it suggests.
pub(super) const LANDMARKS: &[(Id, &str, &str)] = &[
    (128_000, "<|begin_of_text|>", "llama-bpe"),
    (151_643, "<|endoftext|>", "qwen2"),
    (151_643, "<｜end▁of▁sentence｜>", "deepseek-r1-qwen"),
    (199_999, "<|endoftext|>", "gpt-4o"),
    (32_013, "<｜begin▁of▁sentence｜>", "deepseek-coder"),
    (100_000, "<｜begin▁of▁sentence｜>", "deepseek-llm"),
    (2, "<｜▁pad▁｜>", "deepseek-v3"),
    (50_256, "<|endoftext|>", "gpt-2"),
    (50_264, "<mask>", "roberta-bpe"),
    (1, "<|padding|>", "mpt"),
    (0, ">>TITLE<<", "falcon"),
    (1, "<fim_prefix>", "starcoder"),
    (16, "<empty_output>", "smollm"),
];

pub(crate) fn likely_pre(vocab: &Vocab) -> Option<&'static str> {
    LANDMARKS.iter().find(|(id, text, _)| vocab.has_at(*id, text)).map(|row| row.2)
}

/// A unigram vocabulary that has further tokens after the pieces of its SentencePiece model.
pub(crate) struct UnigramLayout {
    pub(crate) name: &'static str,
    first_tokens: &'static [&'static str],
    /// The further tokens, in id order.
    pub(crate) appended: fn() -> Vec<String>,
    /// The number of pieces in the original's SentencePiece model.
    pub(crate) usual_pieces: Id,
    /// A vocabulary of at least that size is likely to remove extra spaces, as the original does.
    pub(crate) removes_spaces: bool,
}

const UNIGRAM_LAYOUTS: &[UnigramLayout] = &[
    UnigramLayout {
        name: "T5",
        first_tokens: &["<pad>", "</s>", "<unk>"],
        appended: || (0..100).rev().map(|n| format!("<extra_id_{n}>")).collect(),
        usual_pieces: 32_000,
        removes_spaces: false,
    },
    UnigramLayout {
        name: "XLM-R",
        first_tokens: &["<s>", "<pad>", "</s>", "<unk>"],
        appended: || vec!["<mask>".to_owned()],
        usual_pieces: 250_001,
        removes_spaces: true,
    },
];

impl UnigramLayout {
    pub(crate) fn of(vocab: &Vocab) -> Option<&'static Self> {
        UNIGRAM_LAYOUTS.iter().find(|row| row.first_tokens.iter().zip(0..).all(|(text, id)| vocab.has_at(id, text)))
    }
}

/// Mistral's first instruction marker, from version 0.3 on. Its others are in square brackets too.
pub(crate) const INSTRUCTION_MARKER: (Id, &str) = (3, "[INST]");

/// Where Llama 2 and its descendants have their end of text, also when the model stops on another token.
pub(crate) const USUAL_EOS: (Id, &str) = (2, "</s>");

/// Whether llama.cpp's converter (`does_token_look_special`) types an added token as CONTROL, special or not.
pub(crate) fn is_control_by_spelling(text: &str) -> bool {
    let brackets = [("<|", "|>"), ("<｜", "｜>"), ("<unused", ">")];
    matches!(text, "<pad>" | "<mask>" | "<2mass>" | "[@BOS@]")
        || brackets.iter().any(|(start, end)| text.starts_with(start) && text.ends_with(end))
}
