//! The libraries that turn text into ids. Each is given the very file that a conversion writes.

mod guard;
mod huggingface;
mod sentencepiece;

pub(crate) use guard::is_guarded;
pub(crate) use huggingface::{Tokenizers, check_stages};
pub(crate) use sentencepiece::{SentencePiece, check_specs};

use crate::error::Result;
use crate::tokenizer::{Algorithm, Id, Tokenizer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Library {
    SentencePiece,
    Tokenizers,
}

impl Library {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::SentencePiece => "sentencepiece",
            Self::Tokenizers => "tokenizers",
        }
    }

    /// The library that a tokenizer was made for. A SentencePiece model in a GGUF serves both.
    pub(crate) fn bound_to(tokenizer: &Tokenizer) -> Option<Self> {
        match tokenizer.family.algorithm() {
            _ if tokenizer.carried.model.is_some() => Some(Self::SentencePiece),
            _ if tokenizer.carried.json.is_some() => Some(Self::Tokenizers),
            None | Some(Algorithm::RankedBpe(_)) => Some(Self::Tokenizers),
            Some(_) => None,
        }
    }
}

pub(crate) enum Engine {
    SentencePiece(Box<SentencePiece>),
    Tokenizers(Box<Tokenizers>),
}

impl Engine {
    pub(crate) fn new(tokenizer: &Tokenizer, library: Library) -> Result<Self> {
        Ok(match library {
            Library::SentencePiece => Self::SentencePiece(Box::new(SentencePiece::new(tokenizer)?)),
            Library::Tokenizers => Self::Tokenizers(Box::new(Tokenizers::new(tokenizer)?)),
        })
    }

    /// Without BOS, EOS, truncation or padding.
    pub(crate) fn encode(&self, text: &str) -> Result<Vec<Id>> {
        match self {
            Self::SentencePiece(engine) => engine.encode(text),
            Self::Tokenizers(engine) => engine.encode(text),
        }
    }

    pub(crate) fn decode(&self, ids: &[Id]) -> Result<String> {
        match self {
            Self::SentencePiece(engine) => engine.decode(ids),
            Self::Tokenizers(engine) => engine.decode(ids),
        }
    }
}
