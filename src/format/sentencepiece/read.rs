//! Reads a tokenizer.model, and refuses one that sentencepiece would refuse for its types.

use prost::Message;

use super::proto::model_proto::SentencePiece;
use super::proto::trainer_spec::ModelType;
use super::proto::{NormalizerSpec, SelfTestData, TrainerSpec};
use super::specs::{self, StoredSpecs};
use super::tag;
use crate::error::{Error, Result};
use crate::format::{Detail, Reading, Stated};
use crate::limits;
use crate::tokenizer::{Alphabet, Charsmap, Kind, Model, PieceRules, PieceVariant, Pipeline, Vocab, byte_token_name};

/// The format has no magic, but it starts with a piece, which starts with its text.
pub(super) fn starts_like_model(start: &[u8]) -> bool {
    let mut rest = start;
    let Some((tag::PIECE, mut piece)) = next_field(&mut rest) else { return false };
    matches!(next_field(&mut piece), Some((tag::PIECE_TEXT, _)))
        && matches!(piece, [] | [tag::PIECE_SCORE | tag::PIECE_TYPE, ..])
}

/// Splits off a field: the first byte of its tag, and its content.
fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let tag = *rest.first()?;
    prost::decode_length_delimiter(&mut *rest).ok()?;
    let len = match tag & 7 {
        0 => rest.iter().position(|byte| byte & 0x80 == 0)? + 1,
        1 => 8,
        2 => prost::decode_length_delimiter(&mut *rest).ok()?,
        5 => 4,
        _ => return None,
    };
    Some((tag, rest.split_off(..len)?))
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format!("it is no valid SentencePiece model: {cause}"))
}

fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    limits::SPEC_BYTES.check_so_far(bytes.len())?;
    M::decode(bytes).map_err(broken)
}

pub(super) fn read(mut file: &[u8]) -> Result<Stated> {
    let (mut vocab, mut stored, mut denormalizer) = (Vocab::default(), StoredSpecs::default(), Vec::new());
    while !file.is_empty() {
        let before = file;
        let (tag, content) = next_field(&mut file).ok_or_else(|| broken("it is cut off or malformed"))?;
        let whole = &before[..before.len() - file.len()];
        match tag {
            tag::PIECE => {
                let piece: SentencePiece = decode(content)?;
                limits::TOKENS.check_so_far(vocab.len() + 1)?;
                vocab.push(piece.piece(), piece.score(), Kind::from_number(piece.r#type().into()));
            }
            // A message that occurs twice is read as the two joined.
            tag::TRAINER_SPEC => stored.trainer_spec.extend(content),
            tag::NORMALIZER_SPEC => stored.normalizer_spec.extend(content),
            tag::SELF_TEST => stored.self_test.extend(content),
            0..8 => return Err(broken("it has a field numbered 0")),
            _ => stored.others.extend(whole),
        }
        if tag == tag::DENORMALIZER_SPEC {
            denormalizer.extend(content);
        }
    }
    // Every writer puts both specs after the pieces, so without them the file has lost its end.
    if stored.trainer_spec.is_empty() && stored.normalizer_spec.is_empty() {
        return Err(broken("it is cut off before its settings"));
    }
    decode::<SelfTestData>(&stored.self_test)?;
    let trainer: TrainerSpec = decode(&stored.trainer_spec)?;
    let normalizer: NormalizerSpec = decode(&stored.normalizer_spec)?;
    let denormalizer =
        Charsmap::parse(decode::<NormalizerSpec>(&denormalizer)?.precompiled_charsmap.unwrap_or_default().into())?;
    check_types(&vocab, trainer.byte_fallback())?;

    let variants = [
        (trainer.treat_whitespace_as_suffix(), PieceVariant::WhitespaceAsSuffix),
        (!normalizer.escape_whitespaces(), PieceVariant::UnescapedWhitespace),
        (denormalizer.is_some(), PieceVariant::Denormalizer),
    ];
    let model = match trainer.model_type() {
        ModelType::Unigram => Model::Unigram,
        ModelType::Bpe => Model::ScoredBpe,
        ModelType::Word => Model::Word,
        ModelType::Char => Model::Character,
    };
    let mut pipeline = Pipeline::new(vocab, model, Alphabet::Pieces);
    pipeline.unknowns.byte_fallback = trainer.byte_fallback();
    pipeline.set_piece_rules(PieceRules {
        add_dummy_prefix: normalizer.add_dummy_prefix(),
        remove_extra_whitespaces: normalizer.remove_extra_whitespaces(),
        charsmap: Charsmap::parse(normalizer.precompiled_charsmap.unwrap_or_default().into())?,
        splits_words: false,
        variant: variants.into_iter().find_map(|(is_set, variant)| is_set.then_some(variant)),
    });
    pipeline.roles = specs::reported_roles(&pipeline.vocab, &trainer);
    let mut reading = Reading::new(pipeline, &super::READER, Vec::new());
    reading.origin = crate::format::Origin::SentencePiece(stored.into());
    Ok(Stated { reading, detail: Detail::Steps })
}

fn check_types(vocab: &Vocab, byte_fallback: bool) -> Result<()> {
    let unknowns = vocab.ids_of(Kind::Unknown).count();
    if unknowns != 1 {
        return Err(broken(format!("it has {unknowns} UNKNOWN pieces instead of one")));
    }
    let mut bytes: Vec<&[u8]> = vocab.ids_of(Kind::Byte).map(|id| vocab.text(id)).collect();
    bytes.sort_unstable();
    if !bytes.into_iter().eq((0..=u8::MAX).filter(|_| byte_fallback).map(byte_token_name)) {
        return Err(broken("its BYTE pieces do not agree with its byte_fallback setting"));
    }
    Ok(())
}
