//! What a format needs to write its own file back as it was.

use std::sync::Arc;

use super::gguf::Header;
use super::sentencepiece::StoredSpecs;
use super::tekken::StoredSections;
use super::tokenizer_json::StoredJson;
use crate::tokenizer::{Id, Pipeline};

/// The part of the input's file that its pipeline does not hold.
#[derive(Clone, Default)]
pub(crate) enum Origin {
    /// The pipeline holds all of it.
    #[default]
    None,
    /// Every key, with its type and place.
    Gguf(Arc<Header>),
    Json(Arc<StoredJson>),
    SentencePiece(Arc<StoredSpecs>),
    Tekken(Arc<StoredSections>),
    /// The ranks of a rank file's empty tokens, in order. Whisper counts the lines to number its special tokens.
    Tiktoken {
        empty_tokens: Vec<Id>,
    },
}

impl Origin {
    pub(crate) fn gguf(&self) -> Option<&Header> {
        if let Self::Gguf(header) = self { Some(header) } else { None }
    }

    pub(crate) fn json(&self) -> Option<&StoredJson> {
        if let Self::Json(stored) = self { Some(stored) } else { None }
    }

    /// The same for `pruned`, which has only the tokens `old_ids`, in that order.
    pub(crate) fn renumbered(&self, pruned: &Pipeline, old_ids: &[Id]) -> Self {
        match self {
            Self::Json(stored) => Self::Json(stored.renumbered(old_ids).into()),
            Self::SentencePiece(stored) => Self::SentencePiece(stored.renumbered(pruned, old_ids).into()),
            Self::Tekken(_) => self.clone(),
            Self::None | Self::Gguf(_) | Self::Tiktoken { .. } => Self::None,
        }
    }
}
