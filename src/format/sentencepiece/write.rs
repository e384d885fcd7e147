//! Writes a tokenizer.model that every sentencepiece since 0.1.99 loads.

use std::borrow::Cow;
use std::io::{self, Write};

use prost::Message;

use super::proto::model_proto::SentencePiece;
use super::{approximate, specs, tag};
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::chunks::Chunks;
use crate::format::{Content, Origin, Reading, mistaken};
use crate::tokenizer::{Family, Id, Index, Kind, Model, PieceRules, Vocab, derive, flaws};

/// The longest text with which a piece's length still fits one byte.
const SHORT_BYTES: usize = 120;

/// A tokenizer in the shape of a SentencePiece model, ready to be written.
pub(crate) struct ModelFile<'a> {
    pub(crate) vocab: Cow<'a, Vocab>,
    /// How many of the tokens are pieces.
    pub(crate) len: usize,
    /// The encoded fields that follow the pieces.
    pub(crate) specs: Vec<u8>,
}

impl<'a> ModelFile<'a> {
    /// Fails if the tokenizer has no exact form, unless `approximate` allows the one for byte-level BPE.
    pub(crate) fn new(reading: &'a Reading, approximate: bool, findings: &mut Vec<Finding>) -> Result<Self> {
        let pipeline = &reading.pipeline;
        if let Some(rules) = pipeline.piece_rules() {
            return Self::exact(reading, &rules, findings);
        }
        let mut remedy = mistaken::USE_JSON.to_owned();
        let what = match (pipeline.family(), pipeline.model.merges()) {
            (Family::ByteLevelBpe, Some(merges)) if approximate => {
                let (vocab, specs) = approximate::model(pipeline, merges, findings);
                return Ok(Self { len: vocab.len(), vocab: Cow::Owned(vocab), specs: specs.encode_to_vec() });
            }
            (Family::Other(label), _) => return Err(mistaken::unsupported_model(label)),
            (Family::ByteLevelBpe, _) => {
                remedy += ", or accept some other ids with --approximate";
                "it is byte-level BPE (ByteLevel)".into()
            }
            (Family::WordPiece, _) => "it is WordPiece".into(),
            (Family::LongestMatch, _) => "it is RWKV's longest match over bytes".into(),
            (Family::Word, _) => "it has a WordLevel model".into(),
            _ => format!("it has {}", pipeline.describe_piece_obstacles()),
        };
        Err(Error::unsupported(format!("{what}, which SentencePiece cannot express"), remedy))
    }

    fn exact(reading: &'a Reading, rules: &PieceRules, findings: &mut Vec<Finding>) -> Result<Self> {
        let pipeline = &reading.pipeline;
        let mut vocab = Cow::Borrowed(&pipeline.vocab);
        let mut len = vocab.len() - pipeline.tokens_after_model;
        if let Model::ListedBpe(merges) = &pipeline.model {
            let unreachable = derive::scores_from_merges(vocab.to_mut(), &Index::new(&pipeline.vocab), merges);
            if !unreachable.is_empty() {
                let message = format!("{} that the merges never produce typed UNUSED", vocab.describe(&unreachable));
                let is_inexact = merges.ignore_merges && pipeline.unlisted_user_defined().next().is_none();
                findings.push(if is_inexact {
                    Finding::warning(Code::EnginesDiffer, message)
                } else {
                    Finding::note(Code::ScoresFromMerges, message)
                });
            }
        }
        // A GGUF with scores was made from a tokenizer.model, and this is that file, whatever its tokenizer.json does.
        let is_original = matches!(pipeline.model, Model::ScoredBpe)
            && reading.origin.gguf().is_some()
            && reading.provenance.evidence.get(Setting::Legacy) == Some(Evidence::Stated);
        findings
            .extend(pipeline.piece_differences().into_iter().filter(|it| !(is_original && it.is(Code::LeadingSpace))));
        if !vocab.fits_pieces {
            let mut index = flaws::retire(vocab.to_mut(), true, findings);
            flaws::escape_spaces(vocab.to_mut(), &mut index, findings);
        }
        if vocab.ids_of(Kind::Unknown).all(|id| id as usize >= len) {
            vocab.to_mut().truncate(len);
            flaws::append_unknown(vocab.to_mut(), findings);
            len += 1;
        }
        if pipeline.model.is_unigram() && !(0..len as Id).any(|id| vocab.kind(id).is_matched()) {
            return Err(Error::damaged("it has special tokens only"));
        }
        let is_repaired = reading.findings.iter().any(Finding::is_warning);
        let specs = match &reading.origin {
            Origin::SentencePiece(stored) => specs::carry(stored, &pipeline.model, rules, is_repaired),
            _ => specs::assemble(&vocab, len, &pipeline.model, rules, pipeline.roles, findings).encode_to_vec(),
        };
        Ok(Self { vocab, len, specs })
    }
}

impl Content for ModelFile<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (vocab, mut chunks) = (&*self.vocab, Chunks::new(out));
        for id in 0..self.len as Id {
            if vocab.kind(id) == Kind::Normal && vocab.token_text(id).len() <= SHORT_BYTES {
                encode_short_piece(vocab, id, &mut chunks.buffer);
            } else {
                encode_piece(vocab, id, &mut chunks.buffer)?;
            }
            chunks.send_if_full()?;
        }
        chunks.buffer.extend_from_slice(&self.specs);
        chunks.finish()
    }
}

fn encode_piece(vocab: &Vocab, id: Id, out: &mut Vec<u8>) -> io::Result<()> {
    let r#type = Some(vocab.kind(id)).filter(|&kind| kind != Kind::Normal).map(|kind| kind as i32);
    out.push(tag::PIECE);
    Ok(SentencePiece { piece: Some(vocab.text(id).to_vec()), score: Some(vocab.score(id)), r#type }
        .encode_length_delimited(out)?)
}

/// The bytes that [`encode_piece`] gives for a short NORMAL piece, in a tenth of the instructions
/// and with no allocation. Nearly every piece is one.
#[inline(always)]
fn encode_short_piece(vocab: &Vocab, id: Id, out: &mut Vec<u8>) {
    let (text, [a, b, c, d]) = (vocab.token_text(id), vocab.score(id).to_le_bytes());
    out.extend_from_slice(&[tag::PIECE, text.len() as u8 + 7, tag::PIECE_TEXT, text.len() as u8]);
    text.append_to(out);
    out.extend_from_slice(&[tag::PIECE_SCORE, a, b, c, d]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_gives_prosts_bytes() {
        let (mut vocab, mut short, mut general) = (Vocab::default(), Vec::new(), Vec::new());
        for len in 1..=SHORT_BYTES {
            vocab.push(&vec![b'a' + len as u8 % 26; len], 1.0 - len as f32, Kind::Normal);
        }
        for id in vocab.ids() {
            encode_short_piece(&vocab, id, &mut short);
            encode_piece(&vocab, id, &mut general).unwrap();
        }
        assert_eq!(short, general);
    }
}
