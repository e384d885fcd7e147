//! SentencePiece's `tokenizer.model`.

mod approximate;
mod read;
mod specs;
mod write;

pub(crate) use specs::StoredSpecs;
pub(crate) use write::ModelFile;

use bytes::Bytes;

use super::{Plan, Reader, Writer};
use crate::options::Library;
use crate::tokenizer::{Kind, Pipeline};

const FILE_NAME: &str = "tokenizer.model";
pub(super) const T5_FILE_NAME: &str = "spiece.model";
pub(super) const XLM_R_FILE_NAME: &str = "sentencepiece.bpe.model";

pub(super) static READER: Reader = Reader {
    name: "spm",
    file_names: &[FILE_NAME, T5_FILE_NAME, XLM_R_FILE_NAME, "sentencepiece.model", "spm.model"],
    is_text: false,
    detect: read::starts_like_model,
    read: |source, _| Ok(read::read(&source.into_whole()?)?.into()),
    library: Some(Library::SentencePiece),
    has_side_files: true,
};

pub(super) static WRITER: Writer = Writer {
    name: "spm",
    file_name: FILE_NAME,
    ending: None,
    is_folder: false,
    is_binary: true,
    libraries: &[Library::SentencePiece],
    plan: |reading, options, findings| {
        let file = write::ModelFile::new(reading, options.approximate, findings)?;
        Ok(Plan::one_file(FILE_NAME, file.len, file))
    },
};

/// Whether `file` is a model with the pieces of `pipeline`. It may leave the added tokens at the end out.
pub(super) fn has_pieces_of(file: &[u8], pipeline: &Pipeline) -> bool {
    read::read(&Bytes::copy_from_slice(file)).is_ok_and(|stated| {
        let (theirs, ours) = (&stated.reading.pipeline.vocab, &pipeline.vocab);
        ours.ids_of(Kind::Normal).all(|id| (id as usize) < theirs.len() && theirs.text(id) == ours.text(id))
    })
}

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
