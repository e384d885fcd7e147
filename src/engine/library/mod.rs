//! What turns text into ids: our own SentencePiece, and the `tokenizers` library. Each runs just what a conversion
//! writes.

mod added_tokens;
mod guard;
mod huggingface;
mod segments;
mod sentencepiece;
mod special_tokens;
mod word_cache;

pub(crate) use guard::{guarded, is_guarded};
pub(crate) use huggingface::{Tokenizers, load_normalizers};
pub(crate) use sentencepiece::SentencePiece;
pub(crate) use sentencepiece::drafts::Settler;
pub(crate) use special_tokens::SpecialTokens;

use crate::error::Result;
use crate::format::Reading;
use crate::options::Library;
use crate::tokenizer::Id;

/// The library that a tokenizer was made for. A SentencePiece model in a GGUF serves both, unless it
/// has parts that only tokenizers runs exactly.
pub(crate) fn own_library(reading: &Reading) -> Option<Library> {
    let pipeline = &reading.pipeline;
    let serves_both = || {
        pipeline.has_pieces()
            && pipeline.model.merges().is_none()
            && !pipeline.prefixes_start_only()
            && pipeline.piece_differences().is_empty()
    };
    if reading.provenance.has_own_added_tokens {
        return Some(Library::Tokenizers);
    }
    reading.format.library.or_else(|| (!serves_both()).then_some(Library::Tokenizers))
}

/// Refuses a file whose settings the library that it is for does not load.
pub(crate) fn check_settings(reading: &Reading) -> Result<()> {
    match reading.origin.json() {
        Some(stored) => huggingface::check_stages(&stored.stages),
        None if reading.format.library == Some(Library::SentencePiece) => sentencepiece::check_specs(reading),
        None => Ok(()),
    }
}

pub(crate) enum Engine {
    SentencePiece(Box<SentencePiece>),
    Tokenizers(Box<Tokenizers>),
}

impl Engine {
    pub(crate) fn new(reading: &Reading, library: Library) -> Result<Self> {
        Ok(match library {
            Library::SentencePiece => Self::SentencePiece(Box::new(SentencePiece::new(reading)?)),
            Library::Tokenizers => Self::Tokenizers(Box::new(Tokenizers::new(reading)?)),
        })
    }

    /// The engine of `preferred`, or SentencePiece where tied scores keep tokenizers from giving the same ids.
    pub(crate) fn exact(reading: &Reading, preferred: Library) -> Result<Self> {
        match Self::new(reading, preferred)? {
            Self::Tokenizers(engine) if !engine.is_exact => Self::new(reading, Library::SentencePiece),
            engine => Ok(engine),
        }
    }

    pub(crate) fn library(&self) -> Library {
        match self {
            Self::SentencePiece(_) => Library::SentencePiece,
            Self::Tokenizers(_) => Library::Tokenizers,
        }
    }

    /// From now on the `special` tokens are ordinary text.
    pub(crate) fn spell_out(&mut self, special: &[Id]) {
        match self {
            Self::SentencePiece(engine) => engine.spell_out(special),
            Self::Tokenizers(engine) => engine.spell_out(),
        }
    }

    /// Like [`encode`](Self::encode), but SentencePiece also matches `special`, if there is one.
    pub(crate) fn encode_with(&self, special: Option<&SpecialTokens>, text: &str) -> Result<Vec<Id>> {
        match (self, special) {
            (Self::SentencePiece(engine), Some(special)) => special.encode(engine, text),
            _ => self.encode(text),
        }
    }

    /// The model, if it is a unigram of SentencePiece. Only its ids can depend on text that lies far back.
    fn unigram(&self) -> Option<&SentencePiece> {
        match self {
            Self::SentencePiece(engine) if engine.is_unigram() => Some(engine),
            _ => None,
        }
    }

    /// For a window of a long text: its ids, or what the [`settler`](Self::settler) makes them from.
    pub(crate) fn draft(&self, special: Option<&SpecialTokens>, text: &str) -> Result<Vec<u32>> {
        let (Some(model), mut draft) = (self.unigram(), Vec::new()) else { return self.encode_with(special, text) };
        match special {
            Some(special) => special.draft(model, text, &mut draft)?,
            None => model.draft(text, &mut draft)?,
        }
        Ok(draft)
    }

    /// `None` if a draft is the ids themselves.
    pub(crate) fn settler(&self) -> Option<Settler<'_>> {
        self.unigram().map(Settler::new)
    }

    pub(crate) fn decode_with(&self, special: Option<&SpecialTokens>, ids: &[Id]) -> Result<String> {
        match (self, special) {
            (Self::SentencePiece(engine), Some(special)) => special.decode(engine, ids),
            _ => self.decode(ids),
        }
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
            Self::SentencePiece(engine) => engine.decode(ids, |_| None),
            Self::Tokenizers(engine) => engine.decode(ids),
        }
    }
}
