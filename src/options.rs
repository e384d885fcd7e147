//! What a caller can choose.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Error;
use crate::text::shell_word;

/// Settings that override what the input says, or decide what it leaves open.
///
/// ```
/// let mut options = gguf2spm::Options::default();
/// options.remove_extra_whitespaces = Some(true);
/// let tokenizer = gguf2spm::Tokenizer::open_with("testdata/llama.gguf", &options)?;
/// # Ok::<(), gguf2spm::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Keep the `[PAD…]` tokens that fill a GGUF's vocabulary up to the size of the model.
    pub keep_padding: bool,
    /// Whether a space is put before the text.
    pub add_dummy_prefix: Option<bool>,
    /// Whether spaces are trimmed and runs of them collapsed.
    pub remove_extra_whitespaces: Option<bool>,
    /// Whether the space before a text also follows each special token, as transformers' setting of this name has it.
    /// `Some(false)` gives the `Metaspace` form of Mistral's published tokenizer.json.
    pub legacy: Option<bool>,
    /// The algorithm of a SentencePiece vocabulary.
    pub model_type: Option<ModelType>,
    /// The pre-tokenizer of a BPE vocabulary, by its `tokenizer.ggml.pre` name.
    pub pre: Option<String>,
    /// Allow an output whose ids differ on some texts: byte-level BPE as a SentencePiece model, or tied scores as a
    /// tokenizer.json.
    pub approximate: bool,
    /// The version that a `tekken.json` is written with, such as `v7`. It sets the layout of a chat.
    pub tekken_version: Option<String>,
    /// The class that a folder's config names, such as `LlamaTokenizer`, for programs that go by it.
    pub tokenizer_class: Option<String>,
    /// Refuse to write an output that would come with a warning.
    pub strict: bool,
    /// Let a folder or a batch replace files that are not unchanged outputs of this library. Weights, inputs and the
    /// blobs of a store are never replaced.
    pub force: bool,
    /// Copy what is needed of a file into memory, and do not map it. That is a little slower, and
    /// afterwards the file may change or shrink.
    #[serde(skip)]
    pub in_memory: bool,
    /// Leave as llama.cpp has it whatever only a guess would change. `check`, `fix` and `prune` read a model so.
    #[serde(skip)]
    pub(crate) skips_guesses: bool,
}

impl Options {
    /// The overrides that take a value and have one, as the flags of a command. A field's name is its flag's.
    pub(crate) fn flags(&self) -> Vec<String> {
        let [own, unset] = [self, &Self::default()].map(crate::report::json);
        let flag = |(name, value): (&String, &Value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), |text| shell_word(text, "NAME"));
            format!("--{} {value}", name.replace('_', "-"))
        };
        own.as_object()
            .into_iter()
            .flatten()
            .filter(|&(name, value)| unset[name].is_null() && !value.is_null())
            .map(flag)
            .collect()
    }
}

/// A SentencePiece algorithm. It parses from `bpe`, `unigram` or `char`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum ModelType {
    /// Byte-pair encoding.
    Bpe,
    /// The unigram language model.
    Unigram,
    /// One token for each character.
    Char,
}

/// A library that turns text into ids. It parses from `sentencepiece` or `tokenizers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Library {
    /// It spells special tokens in a text out, and decodes their ids to nothing.
    SentencePiece,
    /// It matches special tokens in a text, and decodes them.
    Tokenizers,
}

impl Library {
    pub(crate) const ALL: [Self; 2] = [Self::SentencePiece, Self::Tokenizers];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::SentencePiece => "sentencepiece",
            Self::Tokenizers => "tokenizers",
        }
    }
}

impl FromStr for Library {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|library| name.eq_ignore_ascii_case(library.name()));
        known.ok_or_else(|| Error::unsupported(format!("unknown engine {name:?}"), "use sentencepiece or tokenizers"))
    }
}

impl TryFrom<String> for ModelType {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl FromStr for ModelType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "bpe" => Ok(Self::Bpe),
            "unigram" => Ok(Self::Unigram),
            "char" => Ok(Self::Char),
            _ => Err(Error::unsupported(format!("unknown model type {name:?}"), "use bpe, unigram or char")),
        }
    }
}
