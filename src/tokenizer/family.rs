//! The families, which name the usual combinations of parts, and other facts that follow from the parts.

use std::fmt;

use super::{Alphabet, Model, Normalizer, Pipeline, Prefix, Splitter};

/// What reports call a tokenizer. It is derived from the parts, and the names are promised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family<'a> {
    SentencePieceBpe,
    ByteLevelBpe,
    /// Any other BPE.
    Bpe,
    Unigram,
    WordPiece,
    LongestMatch,
    Character,
    Word,
    Other(&'a str),
}

impl<'a> Family<'a> {
    pub(crate) fn name(self) -> &'a str {
        match self {
            Self::SentencePieceBpe => "sentencepiece-bpe",
            Self::ByteLevelBpe => "byte-level-bpe",
            Self::Bpe => "bpe",
            Self::Unigram => "unigram",
            Self::WordPiece => "wordpiece",
            Self::LongestMatch => "rwkv",
            Self::Character => "char",
            Self::Word => "word",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Family<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Pipeline {
    pub(crate) fn family(&self) -> Family<'_> {
        let splits_into_bytes = |step: &Splitter| matches!(step, Splitter::ByteLevel { .. } | Splitter::Unknown { .. });
        match &self.model {
            Model::ListedBpe(merges) if !merges.has_affixes() && self.splitter.iter().any(splits_into_bytes) => {
                Family::ByteLevelBpe
            }
            Model::ScoredBpe | Model::ListedBpe(_) if self.piece_rules().is_some() => Family::SentencePieceBpe,
            Model::ScoredBpe | Model::ListedBpe(_) => Family::Bpe,
            Model::Unigram => Family::Unigram,
            Model::WordPiece => Family::WordPiece,
            Model::LongestMatch => Family::LongestMatch,
            Model::Character => Family::Character,
            Model::Word => Family::Word,
            Model::Other(name) => Family::Other(name),
        }
    }

    pub(crate) fn is_byte_level(&self) -> bool {
        self.alphabet == Alphabet::Bytes
    }

    pub(crate) fn has_pieces(&self) -> bool {
        self.alphabet == Alphabet::Pieces
    }

    /// Whether the first step that spells bytes puts a space before the text.
    pub(crate) fn has_prefix_space(&self) -> bool {
        let stated = |step: &Splitter| {
            if let Splitter::ByteLevel { prefix_space, .. } = *step { Some(prefix_space) } else { None }
        };
        self.splitter.iter().find_map(stated) == Some(true)
    }

    /// The settings of the Metaspace step, if that alone puts `▁` before a text: its scheme, and whether it splits.
    pub(crate) fn metaspace(&self) -> Option<(Prefix, bool)> {
        match self.splitter[..] {
            [Splitter::Metaspace { prefix, split }] if !self.normalizer.contains(&Normalizer::Prepend) => {
                Some((prefix, split))
            }
            _ => None,
        }
    }

    pub(crate) fn composes_unicode(&self) -> bool {
        self.normalizer.contains(&Normalizer::Nfc)
    }

    pub(crate) fn lowercases(&self) -> bool {
        self.normalizer
            .iter()
            .any(|step| *step == Normalizer::Lowercase || matches!(step, Normalizer::Bert(bert) if bert.lowercase))
    }

    pub(crate) fn strips_accents(&self) -> bool {
        self.normalizer.iter().any(|step| {
            *step == Normalizer::StripAccents || matches!(step, Normalizer::Bert(bert) if bert.strip_accents)
        })
    }
}
