//! What each value of `tokenizer.ggml.model` means to llama.cpp, with the defaults of `llama_vocab::impl::load`.

use crate::tokenizer::{Alphabet, Id, Merges, Model, Role};

pub(crate) struct ModelLabel {
    pub(crate) name: &'static str,
    pub(crate) model: fn() -> Model,
    pub(crate) alphabet: Alphabet,
    /// Whether a space goes before the text, unless a key says otherwise.
    pub(crate) prefix: bool,
    /// The token of a role that has no key. `gpt2` has 11 for BOS and EOS, which is right for Falcon alone.
    pub(crate) default_ids: &'static [(Role, Id)],
}

fn listed_bpe() -> Model {
    Model::ListedBpe(Merges::default())
}

/// SentencePiece BPE. llama.cpp's converter gives this label to any SentencePiece model, and records no normalizer.
pub(crate) const LLAMA: ModelLabel = ModelLabel {
    name: "llama",
    model: || Model::ScoredBpe,
    alphabet: Alphabet::Pieces,
    prefix: true,
    default_ids: &[(Role::Unk, 0), (Role::Bos, 1), (Role::Eos, 2)],
};

/// SentencePiece's unigram, with its normalizer.
pub(crate) const T5: ModelLabel = ModelLabel {
    name: "t5",
    model: || Model::Unigram,
    alphabet: Alphabet::Pieces,
    prefix: false,
    default_ids: &[(Role::Pad, 0), (Role::Eos, 1), (Role::Unk, 2)],
};

/// BPE on pieces, with a list of merges.
pub(crate) const GEMMA4: ModelLabel =
    ModelLabel { name: "gemma4", model: listed_bpe, alphabet: Alphabet::Pieces, prefix: false, default_ids: &[] };

/// Byte-level BPE.
pub(crate) const GPT2: ModelLabel = ModelLabel { name: "gpt2", alphabet: Alphabet::Bytes, ..GEMMA4 };

/// BPE on words that are separated by whitespace.
pub(crate) const WHITESPACE: ModelLabel = ModelLabel { name: "whitespace", alphabet: Alphabet::Text, ..GEMMA4 };

pub(crate) const BERT: ModelLabel = ModelLabel {
    name: "bert",
    model: || Model::WordPiece,
    alphabet: Alphabet::Text,
    prefix: false,
    default_ids: &[(Role::Pad, 0), (Role::Unk, 100), (Role::Bos, 101), (Role::Eos, 102)],
};

/// The longest match over bytes.
pub(crate) const RWKV: ModelLabel = ModelLabel { name: "rwkv", model: || Model::LongestMatch, ..GPT2 };

const TABLE: &[ModelLabel] = &[LLAMA, T5, GEMMA4, GPT2, WHITESPACE, BERT, RWKV];

/// Labels that llama.cpp knows, and whose algorithm no output can express.
pub(crate) const UNSUPPORTED: [&str; 4] = ["plamo2", "plamo3", "hybriddna", "test"];

impl ModelLabel {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        TABLE.iter().find(|row| row.name == name)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }

    pub(crate) fn default_id(&self, role: Role) -> Option<Id> {
        self.default_ids.iter().find(|row| row.0 == role).map(|row| row.1)
    }
}
