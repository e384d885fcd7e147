//! The algorithm of a tokenizer, together with the text handling that goes with it.

use super::charsmap::Charsmap;
use super::merges::Merges;
use super::pre_tokenizers::PreTokenizer;

#[derive(Clone)]
pub(crate) enum Family {
    /// SentencePiece's way: plain text, with `▁` for a space.
    Pieces(Pieces),
    /// BPE over bytes, each spelled as one character, after a split by patterns.
    ByteLevel(ByteLevel),
    /// BERT's way: longest match, with `##` before a token that continues a word.
    WordPiece(Casing),
    /// BPE over the characters of each whitespace-separated word.
    Words { merges: Merges, lowercase: bool },
    /// A tokenizer.json whose pipeline is none of the above.
    Custom(Custom),
    /// A family that no output can express, with the reason.
    Unsupported { name: String, reason: String },
}

#[derive(Clone)]
pub(crate) struct Pieces {
    pub(crate) algorithm: Algorithm,
    /// A character without a token is spelled in `<0xHH>` tokens.
    pub(crate) byte_fallback: bool,
    pub(crate) charsmap: Option<Charsmap>,
    pub(crate) add_dummy_prefix: bool,
    pub(crate) remove_extra_whitespaces: bool,
    /// The original tokenizer.json cuts the text at all whitespace, as T5's and XLM-R's do.
    pub(crate) splits_words: bool,
}

#[derive(Clone)]
pub(crate) enum Algorithm {
    /// BPE that joins the neighbours whose concatenation has the highest score.
    ScoredBpe,
    /// BPE that joins the neighbours that come first in a list.
    RankedBpe(Merges),
    Unigram,
    Char,
    Word,
}

#[derive(Clone)]
pub(crate) struct ByteLevel {
    pub(crate) merges: Merges,
    pub(crate) splitting: Splitting,
    pub(crate) add_prefix_space: bool,
}

/// How a byte-level tokenizer cuts a text before it merges.
#[derive(Clone)]
pub(crate) enum Splitting {
    Named(PreTokenizer),
    /// By the stages of the tokenizer.json that was read.
    Carried,
    /// Nobody knows; this says why.
    Unknown(String),
}

#[derive(Clone, Copy)]
pub(crate) struct Casing {
    pub(crate) lowercase: bool,
    pub(crate) strip_accents: bool,
}

#[derive(Clone)]
pub(crate) struct Custom {
    pub(crate) model: CustomModel,
    /// The stage that SentencePiece has no equivalent for.
    pub(crate) obstacle: String,
    /// Its tokens spell bytes, as CLIP's do.
    pub(crate) is_byte_level: bool,
}

#[derive(Clone)]
pub(crate) enum CustomModel {
    Bpe(Merges),
    Unigram,
    WordLevel,
}

impl Pieces {
    /// With no normalization at all.
    pub(crate) fn plain(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            byte_fallback: false,
            charsmap: None,
            add_dummy_prefix: false,
            remove_extra_whitespaces: false,
            splits_words: false,
        }
    }
}

impl Family {
    /// The name in JSON reports and fingerprints.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Pieces(pieces) => match pieces.algorithm {
                Algorithm::ScoredBpe | Algorithm::RankedBpe(_) => "sentencepiece-bpe",
                Algorithm::Unigram => "unigram",
                Algorithm::Char => "char",
                Algorithm::Word => "word",
            },
            Self::ByteLevel(_) => "byte-level-bpe",
            Self::WordPiece(_) => "wordpiece",
            Self::Words { .. } => "bpe",
            Self::Custom(custom) => match custom.model {
                CustomModel::Bpe(_) => "bpe",
                CustomModel::Unigram => "unigram",
                CustomModel::WordLevel => "word",
            },
            Self::Unsupported { name, .. } => name,
        }
    }

    pub(crate) fn pieces(&self) -> Option<&Pieces> {
        if let Self::Pieces(pieces) = self { Some(pieces) } else { None }
    }

    pub(crate) fn pieces_mut(&mut self) -> Option<&mut Pieces> {
        if let Self::Pieces(pieces) = self { Some(pieces) } else { None }
    }

    pub(crate) fn algorithm(&self) -> Option<&Algorithm> {
        self.pieces().map(|pieces| &pieces.algorithm)
    }

    pub(crate) fn is_unigram(&self) -> bool {
        matches!(self.algorithm(), Some(Algorithm::Unigram))
            || matches!(self, Self::Custom(Custom { model: CustomModel::Unigram, .. }))
    }

    pub(crate) fn is_bpe(&self) -> bool {
        self.merges().is_some() || matches!(self.algorithm(), Some(Algorithm::ScoredBpe))
    }

    pub(crate) fn is_byte_level(&self) -> bool {
        matches!(self, Self::ByteLevel(_) | Self::Custom(Custom { is_byte_level: true, .. }))
    }

    pub(crate) fn merges(&self) -> Option<&Merges> {
        match self {
            Self::Pieces(Pieces { algorithm: Algorithm::RankedBpe(merges), .. })
            | Self::ByteLevel(ByteLevel { merges, .. })
            | Self::Words { merges, .. }
            | Self::Custom(Custom { model: CustomModel::Bpe(merges), .. }) => Some(merges),
            _ => None,
        }
    }

    pub(crate) fn merges_mut(&mut self) -> Option<&mut Merges> {
        match self {
            Self::Pieces(Pieces { algorithm: Algorithm::RankedBpe(merges), .. })
            | Self::ByteLevel(ByteLevel { merges, .. })
            | Self::Words { merges, .. }
            | Self::Custom(Custom { model: CustomModel::Bpe(merges), .. }) => Some(merges),
            _ => None,
        }
    }
}
