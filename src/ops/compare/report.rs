//! The result of a comparison. The JSON form's fields are promised; docs/comparing.md lists them.

use serde_json::{Value, json};

use super::agreement::Agreement;
use super::tables::{Contrast, TokenContrast};
use super::trial::KnownCause;
use crate::finding::Finding;
use crate::options::Library;

/// How many differing tokens the JSON form lists.
const TOKENS_IN_JSON: usize = 1000;

/// Whether two tokenizers give the same ids, and where they do not.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(crate) sides: [SideSummary; 2],
    pub(crate) tokens: Vec<TokenContrast>,
    pub(crate) special_ids: Vec<Contrast>,
    pub(crate) settings: Vec<Contrast>,
    pub(crate) chat_templates: Vec<Contrast>,
    pub(super) texts_tried: usize,
    pub(super) texts_differing: usize,
    pub(super) shortest: Option<Example>,
    pub(super) decoded_differing: usize,
    pub(super) shortest_decoded: Option<DecodedExample>,
    /// How many texts differed for each cause that is not counted.
    pub(crate) not_counted: Vec<(KnownCause, usize)>,
    /// If a side is an approximate model: how it does on the text files, in blocks of lines.
    pub(super) blocks: Option<Agreement>,
}

#[derive(Clone, Debug)]
pub(crate) struct SideSummary {
    pub(crate) name: String,
    pub(crate) library: Library,
    pub(crate) findings: Vec<Finding>,
    /// The codes of the repairs that changed a GGUF's ids.
    pub(crate) repairs: Vec<String>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) tokens: usize,
}

/// A text on which two tokenizers differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Example {
    /// The text.
    pub text: String,
    /// Its ids under the first tokenizer and under the second.
    pub ids: [Vec<u32>; 2],
}

/// A text whose ids are the same under two tokenizers, and decode differently.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecodedExample {
    /// The text.
    pub text: String,
    /// Its ids.
    pub ids: Vec<u32>,
    /// What the first tokenizer and the second decode them to. `None` if the decoder fails on them.
    pub decoded: [Option<String>; 2],
}

impl Comparison {
    /// Whether no difference that counts was found. That is the result of trials, not a proof.
    pub fn is_same(&self) -> bool {
        let counts = self.special_ids.iter().chain(&self.settings).any(|contrast| contrast.counts);
        self.tokens.is_empty() && !counts && self.texts_differing == 0 && self.decoded_differing == 0
    }

    /// The ids that have another token, or another unigram score, on each side.
    pub fn differing_ids(&self) -> Vec<u32> {
        self.tokens.iter().map(|token| token.id).collect()
    }

    /// How many texts were encoded.
    pub fn texts_tried(&self) -> usize {
        self.texts_tried
    }

    /// How many of them got other ids.
    pub fn texts_differing(&self) -> usize {
        self.texts_differing
    }

    /// The shortest text that was found to get other ids.
    pub fn shortest(&self) -> Option<&Example> {
        self.shortest.as_ref()
    }

    /// How many texts got the same ids, which then decoded differently.
    pub fn decoded_differing(&self) -> usize {
        self.decoded_differing
    }

    /// The shortest of those texts.
    pub fn shortest_decoded(&self) -> Option<&DecodedExample> {
        self.shortest_decoded.as_ref()
    }

    /// The names of the chat templates that are not the same. They do not count for [`is_same`](Self::is_same).
    pub fn differing_chat_templates(&self) -> Vec<&str> {
        self.chat_templates.iter().map(|template| template.name.as_str()).collect()
    }

    /// What was assumed or repaired to get the first tokenizer and the second.
    pub fn findings(&self) -> [&[Finding]; 2] {
        self.sides.each_ref().map(|side| &side.findings[..])
    }

    /// The JSON object that `gguf2spm compare --json` prints.
    pub fn to_json(&self) -> String {
        let [a, b] = self
            .sides
            .each_ref()
            .map(|side| json!({"input": side.name, "library": side.library.name(), "repairs": side.repairs}));
        let contrast = |each: &Contrast| json!({"name": each.name, "a": each.values[0], "b": each.values[1], "counted": each.counts});
        let token = |each: &TokenContrast| json!({"id": each.id, "a": each.texts[0], "b": each.texts[1], "scores": each.scores});
        let report = json!({
            "same": self.is_same(),
            "a": a,
            "b": b,
            "tokens": {"different": self.tokens.len(), "first": Value::from_iter(self.tokens.iter().take(TOKENS_IN_JSON).map(token))},
            "special_ids": Value::from_iter(self.special_ids.iter().map(contrast)),
            "settings": Value::from_iter(self.settings.iter().map(contrast)),
            "texts": {
                "tried": self.texts_tried,
                "different": self.texts_differing,
                "not_counted": Value::from_iter(self.not_counted.iter().map(|&(cause, count)| (cause.code(), count))),
                "shortest": self.shortest().map(|example| json!({"text": example.text, "a": example.ids[0], "b": example.ids[1]})),
            },
            "blocks": self.blocks.map(|blocks| json!({"tried": blocks.tried, "different": blocks.tried - blocks.equal})),
            "decoded": {
                "different": self.decoded_differing,
                "shortest": self.shortest_decoded().map(|example| json!({"text": example.text, "ids": example.ids, "a": example.decoded[0], "b": example.decoded[1]})),
            },
            "chat_templates": Value::from_iter(self.chat_templates.iter().map(contrast)),
        });
        format!("{report:#}")
    }
}
