//! SentencePiece's `tokenizer.model`.

mod approximate;
mod read;
mod specs;
mod write;

pub(crate) use read::{read, starts_like_model};
pub(crate) use specs::renumber;
pub(crate) use write::Model;

/// The types that `build.rs` generates from `proto/sentencepiece_model.proto`.
#[allow(unreachable_pub, dead_code)]
pub(crate) mod proto {
    include!(concat!(env!("OUT_DIR"), "/sentencepiece.rs"));
}

/// The first byte of a field: its number and its wire type.
mod tag {
    pub(super) const PIECE_TEXT: u8 = 1 << 3 | 2;
    pub(super) const PIECE_SCORE: u8 = 2 << 3 | 5;
    pub(super) const PIECE_TYPE: u8 = 3 << 3;

    pub(super) const PIECE: u8 = 1 << 3 | 2;
    pub(super) const TRAINER_SPEC: u8 = 2 << 3 | 2;
    pub(super) const NORMALIZER_SPEC: u8 = 3 << 3 | 2;
    pub(super) const SELF_TEST: u8 = 4 << 3 | 2;
    pub(super) const DENORMALIZER_SPEC: u8 = 5 << 3 | 2;
}
