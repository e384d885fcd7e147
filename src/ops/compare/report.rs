//! The result of a comparison. The JSON form's fields are promised; docs/commands.md lists them.

use serde::{Serialize, Serializer};

use super::agreement::Agreement;
use super::tables::{Contrast, TokenContrast};
use super::trial::KnownCause;
use crate::finding::Finding;
use crate::options::Library;

/// How many differing tokens the JSON form lists.
const TOKENS_IN_JSON: usize = 1000;

/// Whether two tokenizers give the same ids, and where they do not.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub(super) same: bool,
    #[serde(flatten, serialize_with = "as_sides")]
    pub(crate) sides: [SideSummary; 2],
    #[serde(serialize_with = "first_tokens")]
    pub(crate) tokens: Vec<TokenContrast>,
    pub(crate) special_ids: Vec<Contrast>,
    pub(crate) settings: Vec<Contrast>,
    pub(crate) texts: Texts,
    pub(super) decoded: Decoded,
    /// If a side is an approximate model: how it does on the text files, in blocks of lines.
    pub(super) blocks: Option<Agreement>,
    pub(crate) chat_templates: Vec<Contrast>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SideSummary {
    #[serde(rename = "input")]
    pub(crate) name: String,
    pub(crate) library: Library,
    /// The codes of the repairs that changed a GGUF's ids.
    pub(crate) repairs: Vec<String>,
    #[serde(skip)]
    pub(crate) findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) tokens: usize,
}

/// What came of encoding texts on both sides.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Texts {
    pub(super) tried: usize,
    /// How many of them were not the caller's.
    #[serde(skip)]
    pub(crate) built_in: usize,
    pub(super) different: usize,
    /// How many texts differed for each cause that is not counted.
    #[serde(serialize_with = "crate::report::as_object")]
    pub(crate) not_counted: Vec<(KnownCause, usize)>,
    pub(super) shortest: Option<Example>,
    /// On each side, the token of each id of `shortest`.
    #[serde(skip)]
    pub(crate) shortest_tokens: [Vec<Option<String>>; 2],
}

/// What came of decoding the ids that both sides gave.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Decoded {
    pub(super) different: usize,
    pub(super) shortest: Option<DecodedExample>,
}

/// Writes the values of the two sides as `a` and `b`.
pub(super) fn as_sides<S: Serializer>(values: &[impl Serialize; 2], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(["a", "b"].into_iter().zip(values))
}

fn first_tokens<S: Serializer>(tokens: &[TokenContrast], out: S) -> Result<S::Ok, S::Error> {
    serde_json::json!({"different": tokens.len(), "first": tokens[..tokens.len().min(TOKENS_IN_JSON)]}).serialize(out)
}

/// A text on which two tokenizers differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The text.
    pub text: String,
    /// Its ids under the first tokenizer and under the second.
    #[serde(flatten, serialize_with = "as_sides")]
    pub ids: [Vec<u32>; 2],
}

/// A text whose ids are the same under two tokenizers, and decode differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DecodedExample {
    /// The text.
    pub text: String,
    /// Its ids.
    pub ids: Vec<u32>,
    /// What the first tokenizer and the second decode them to. `None` if the decoder fails on them.
    #[serde(flatten, serialize_with = "as_sides")]
    pub decoded: [Option<String>; 2],
}

impl Comparison {
    /// Whether no difference that counts was found. That is the result of trials, not a proof.
    pub fn is_same(&self) -> bool {
        self.same
    }

    /// The ids that have another token, or another unigram score, on each side.
    pub fn differing_ids(&self) -> Vec<u32> {
        self.tokens.iter().map(|token| token.id).collect()
    }

    /// How many texts were encoded.
    pub fn texts_tried(&self) -> usize {
        self.texts.tried
    }

    /// How many of them got other ids.
    pub fn texts_differing(&self) -> usize {
        self.texts.different
    }

    /// The shortest text that was found to get other ids.
    pub fn shortest(&self) -> Option<&Example> {
        self.texts.shortest.as_ref()
    }

    /// How many texts got the same ids, which then decoded differently.
    pub fn decoded_differing(&self) -> usize {
        self.decoded.different
    }

    /// The shortest of those texts.
    pub fn shortest_decoded(&self) -> Option<&DecodedExample> {
        self.decoded.shortest.as_ref()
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
        format!("{:#}", crate::report::json(self))
    }
}
