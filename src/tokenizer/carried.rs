//! The parts of an input that the middle type does not model.
//! They are kept so that a tokenizer loses nothing when it is written in its own format.

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::finding::Finding;

#[derive(Clone, Default)]
pub(crate) struct Carried {
    pub(crate) json: Option<JsonRest>,
    pub(crate) model: Option<ModelRest>,
    /// The `tokenizer_config.json` that came with the input.
    pub(crate) config: Option<Map<String, Value>>,
}

/// A tokenizer.json without its tokens and merges.
#[derive(Clone, Default)]
pub(crate) struct JsonRest {
    /// The top-level fields other than `added_tokens` and `model`.
    pub(crate) stages: Map<String, Value>,
    /// The fields of `model` other than `vocab` and `merges`.
    pub(crate) model: Map<String, Value>,
    /// How many tokens are in `model.vocab`. The rest are only in `added_tokens`.
    pub(crate) model_tokens: usize,
    /// A unigram model's scores, which tokenizer.json holds more precisely than SentencePiece.
    pub(crate) scores: Vec<f64>,
    /// The merges were written as pairs, not as strings.
    pub(crate) merge_pairs: bool,
    /// An override changed the text handling, so the stages that do it are out of date.
    pub(crate) overridden: bool,
    /// Where a SentencePiece model made from it would tokenize otherwise.
    pub(crate) caveats: Vec<Finding>,
    /// The whole text, if that is to be written as it is.
    pub(crate) verbatim: Option<Bytes>,
}

/// A tokenizer.model without its pieces, still encoded.
#[derive(Clone, Default)]
pub(crate) struct ModelRest {
    pub(crate) trainer_spec: Vec<u8>,
    pub(crate) normalizer_spec: Vec<u8>,
    /// Samples that sentencepiece checks on load. They hold only while nothing is changed.
    pub(crate) self_test: Vec<u8>,
    /// Every other field, with its tag.
    pub(crate) others: Vec<u8>,
    /// The setting that tokenizer.json has no equivalent for.
    pub(crate) obstacle: Option<&'static str>,
}
