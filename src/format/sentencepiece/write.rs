//! Writes a tokenizer.model that every sentencepiece since 0.1.99 loads.

use std::borrow::Cow;
use std::io::{self, Write};

use prost::Message;

use super::proto::model_proto::SentencePiece;
use super::{approximate, specs, tag};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::tokenizer::{Algorithm, Family, Id, Index, Kind, Pieces, Tokenizer, Vocab, flaws, ranks};

/// Small enough to stay in the cache, large enough for few system calls.
const CHUNK_BYTES: usize = 64 << 10;

/// A tokenizer in the shape of a SentencePiece model, ready to be written.
pub(crate) struct Model<'a> {
    pub(crate) vocab: Cow<'a, Vocab>,
    /// How many of the tokens are pieces.
    pub(crate) len: usize,
    /// The encoded fields that follow the pieces.
    pub(crate) specs: Vec<u8>,
}

impl<'a> Model<'a> {
    /// Fails if the tokenizer has no exact form, unless `approximate` allows the one for byte-level BPE.
    pub(crate) fn new(tokenizer: &'a Tokenizer, approximate: bool, findings: &mut Vec<Finding>) -> Result<Self> {
        let (what, alternative) = match &tokenizer.family {
            Family::Pieces(pieces) => return Self::exact(tokenizer, pieces, findings),
            Family::ByteLevel(byte_level) if approximate => {
                return Ok(approximate::model(tokenizer, &byte_level.merges, findings));
            }
            Family::Unsupported { reason, .. } => return Err(Error::unsupported(reason)),
            Family::ByteLevel(_) => {
                ("it is byte-level BPE (ByteLevel)".into(), ", or accept some other ids with --approximate")
            }
            Family::WordPiece(_) => ("it is WordPiece".into(), ""),
            Family::Words { .. } => ("it is BPE over whitespace-separated words".into(), ""),
            Family::Custom(custom) => (format!("it has {}", custom.obstacle), ""),
        };
        Err(Error::unsupported(format!(
            "{what}, which SentencePiece cannot express; use -o tokenizer.json{alternative}"
        )))
    }

    fn exact(tokenizer: &'a Tokenizer, pieces: &Pieces, findings: &mut Vec<Finding>) -> Result<Self> {
        let mut vocab = Cow::Borrowed(&tokenizer.vocab);
        let mut len = vocab.len() - tokenizer.supplement;
        if let Algorithm::RankedBpe(merges) = &pieces.algorithm {
            let unreachable = ranks::scores_from_merges(vocab.to_mut(), &Index::new(&tokenizer.vocab), merges);
            if !unreachable.is_empty() {
                let message = format!("{} that the merges never produce typed UNUSED", vocab.describe(&unreachable));
                let is_inexact = merges.ignore_merges && tokenizer.unlisted_markers().next().is_none();
                findings.push(if is_inexact {
                    Finding::warning(Code::EnginesDiffer, message)
                } else {
                    Finding::note(Code::ScoresFromMerges, message)
                });
            }
        }
        if let Some(json) = &tokenizer.carried.json {
            findings.extend(json.caveats.iter().cloned());
            fit_loader(vocab.to_mut(), findings);
        }
        if vocab.ids_of(Kind::Unknown).all(|id| id as usize >= len) {
            vocab.to_mut().truncate(len);
            append_unknown(vocab.to_mut(), findings);
            len += 1;
        }
        let is_matched = |id: Id| matches!(vocab.kind(id), Kind::Normal | Kind::UserDefined | Kind::Unused);
        if matches!(pieces.algorithm, Algorithm::Unigram) && !(0..len as Id).any(is_matched) {
            return Err(Error::damaged("it has special tokens only"));
        }
        let specs = match &tokenizer.carried.model {
            Some(rest) => specs::carry(rest, pieces),
            None => specs::assemble(&vocab, len, pieces, tokenizer.roles, findings).encode_to_vec(),
        };
        Ok(Self { vocab, len, specs })
    }

    /// One message is reused for every piece, so nothing is allocated per token.
    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES + 1024);
        let mut piece = SentencePiece::default();
        for id in 0..self.len as Id {
            let text = piece.piece.get_or_insert_default();
            text.clear();
            text.extend_from_slice(self.vocab.text(id));
            piece.score = Some(self.vocab.score(id));
            piece.r#type = Some(self.vocab.kind(id)).filter(|&kind| kind != Kind::Normal).map(|kind| kind as i32);
            chunk.push(tag::PIECE);
            piece.encode_length_delimited(&mut chunk)?;
            if chunk.len() >= CHUNK_BYTES {
                out.write_all(&chunk)?;
                chunk.clear();
            }
        }
        chunk.extend_from_slice(&self.specs);
        out.write_all(&chunk)
    }
}

/// tokenizer.json allows texts that a piece cannot have.
fn fit_loader(vocab: &mut Vocab, findings: &mut Vec<Finding>) {
    let mut index = flaws::retire(vocab, true, findings);
    flaws::escape_spaces(vocab, &mut index, findings);
}

/// sentencepiece needs an UNKNOWN piece even where no text produces it.
pub(super) fn append_unknown(vocab: &mut Vocab, findings: &mut Vec<Finding>) {
    let mut name = "<unk>".to_owned();
    while vocab.find(&name).is_some() {
        name.insert(1, '_');
    }
    let id = vocab.push(name.as_bytes(), 0.0, Kind::Unknown);
    findings.push(Finding::note(
        Code::UnknownAdded,
        format!("sentencepiece needs an unknown piece, so {name} is appended as id {id}"),
    ));
}
