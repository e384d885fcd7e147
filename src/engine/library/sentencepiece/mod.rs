//! SentencePiece's encoder and decoder, with the ids and the text of sentencepiece 0.2.3.
//!
//! tests/python/test_engine.py holds them equal to that library on generated models of every type.

mod bpe;
mod decode;
pub(super) mod drafts;
mod normalizer;
mod trie;
mod unigram;

use std::ops::Range;
use std::sync::OnceLock;

use prost::Message;

use self::normalizer::{Normalized, Normalizer};
use self::trie::Trie;
use self::unigram::Unigram;
use super::segments::{Neighbours, each_segment};
use super::word_cache::{PerThread, WordCache};
use crate::error::{Error, Result};
use crate::format::Reading;
use crate::format::sentencepiece::ModelFile;
use crate::format::sentencepiece::proto::ModelProto;
use crate::format::sentencepiece::proto::trainer_spec::ModelType;
use crate::text::quoted;
use crate::tokenizer::{Id, Index, Kind, SPACE, TokenText, Vocab, byte_token_name};

pub(crate) struct SentencePiece {
    vocab: Vocab,
    /// Built at its first use, since unigram finds its pieces in a trie.
    index: OnceLock<Index>,
    specs: Specs,
    unknown: Id,
    /// With byte fallback, the piece of each byte.
    byte_pieces: Option<Vec<Id>>,
    /// The USER_DEFINED pieces, which are neither normalized nor merged.
    user_defined: Trie,
    neighbours: OnceLock<Neighbours>,
    caches: PerThread<WordCache>,
    unigram: OnceLock<Unigram>,
}

/// What a model's specs say about encoding and decoding.
struct Specs {
    model_type: ModelType,
    byte_fallback: bool,
    /// What the unknown piece decodes to.
    unknown_surface: String,
    normalizer: Normalizer,
    denormalizer: Option<Normalizer>,
}

impl Specs {
    fn parse(encoded: &[u8]) -> Result<Self> {
        let model = ModelProto::decode(encoded).map_err(Error::damaged)?;
        let trainer = model.trainer_spec.unwrap_or_default();
        let normalizers = [&model.normalizer_spec, &model.denormalizer_spec].into_iter().flatten();
        let samples = model.self_test_data.iter().flat_map(|data| &data.samples);
        [trainer.unk_piece(), trainer.bos_piece(), trainer.eos_piece(), trainer.pad_piece()]
            .into_iter()
            .chain(normalizers.map(|spec| spec.name()))
            .chain(samples.flat_map(|sample| [sample.input(), sample.expected()]))
            .try_for_each(|text| spec_text(text).map(drop))?;
        let denormalizer = model.denormalizer_spec.filter(|spec| !spec.precompiled_charsmap().is_empty());
        Ok(Self {
            model_type: trainer.model_type(),
            byte_fallback: trainer.byte_fallback(),
            unknown_surface: spec_text(trainer.unk_surface())?.to_owned(),
            normalizer: Normalizer::new(
                model.normalizer_spec.unwrap_or_default(),
                trainer.treat_whitespace_as_suffix(),
            )?,
            denormalizer: denormalizer.map(|spec| Normalizer::new(spec, false)).transpose()?,
        })
    }
}

fn spec_text(text: &[u8]) -> Result<&str> {
    std::str::from_utf8(text).map_err(|_| Error::damaged(format!("its setting {} is not valid UTF-8", quoted(text))))
}

/// Refuses the specs of a tokenizer.model unless they can be run.
pub(super) fn check_specs(reading: &Reading) -> Result<()> {
    let Ok(model) = ModelFile::new(reading, false, &mut Vec::new()) else { return Ok(()) };
    Specs::parse(&model.specs).map(drop)
}

impl SentencePiece {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let ModelFile { vocab, len, specs } = ModelFile::new(reading, false, &mut Vec::new())?;
        let mut vocab = vocab.into_owned();
        vocab.truncate(len);
        let (mut specs, index) = (Specs::parse(&specs)?, OnceLock::new());
        let byte_piece = |byte| {
            let index = index.get_or_init(|| Index::new(&vocab));
            index.get(&vocab, &byte_token_name(byte)).ok_or_else(|| Error::damaged("it lacks some of its byte pieces"))
        };
        let unknown = vocab.ids_of(Kind::Unknown).next().unwrap_or_default();
        vocab.ids_of(Kind::UserDefined).for_each(|id| specs.normalizer.watch_for(vocab.text(id)));
        Ok(Self {
            byte_pieces: specs.byte_fallback.then(|| (0..=u8::MAX).map(byte_piece).collect()).transpose()?,
            user_defined: Trie::new(&vocab, vocab.ids_of(Kind::UserDefined)),
            unknown,
            vocab,
            index,
            specs,
            neighbours: OnceLock::new(),
            caches: PerThread::default(),
            unigram: OnceLock::new(),
        })
    }

    /// Stops matching the USER_DEFINED pieces among `special`. It must come before the first text.
    pub(super) fn spell_out(&mut self, special: &[Id]) {
        for &id in special {
            if self.vocab.ids().contains(&id) && self.vocab.kind(id) == Kind::UserDefined {
                self.vocab.set_kind(id, Kind::Control);
            }
        }
        self.user_defined = Trie::new(&self.vocab, self.vocab.ids_of(Kind::UserDefined));
    }

    pub(crate) fn vocab(&self) -> &Vocab {
        &self.vocab
    }

    pub(crate) fn is_unigram(&self) -> bool {
        self.specs.model_type == ModelType::Unigram
    }

    fn unigram(&self) -> &Unigram {
        self.unigram.get_or_init(|| Unigram::new(&self.vocab))
    }

    /// The length of the USER_DEFINED piece that `text` starts with.
    /// sentencepiece takes the longest, but looks no further than the 64 shortest.
    #[inline(always)]
    fn user_defined_at(&self, text: &[u8]) -> Option<usize> {
        let (mut longest, mut count) = (None, 0);
        self.user_defined.each_prefix(&self.vocab, text, |len, _| {
            count += 1;
            if count <= 64 {
                longest = Some(len);
            }
        });
        longest
    }

    /// The piece that a text can yield.
    #[inline]
    fn piece(&self, text: TokenText) -> Option<Id> {
        let index = self.index.get_or_init(|| Index::new(&self.vocab));
        index.get(&self.vocab, text).filter(|&id| self.vocab.kind(id).is_matched())
    }

    pub(crate) fn normalize(&self, text: &str) -> Normalized {
        self.specs.normalizer.apply(text, |rest| self.user_defined_at(rest))
    }

    /// Cuts normalized text wherever no piece can span, and hands `take` the place of each segment.
    #[inline(always)]
    fn each_segment(&self, text: &str, take: impl FnMut(Range<usize>)) {
        let neighbours = self.neighbours.get_or_init(|| {
            Neighbours::new(
                self.vocab.ids().filter(|&id| self.vocab.kind(id).is_matched()).map(|id| self.vocab.str(id)),
            )
        });
        let has_words = self.specs.model_type == ModelType::Word;
        each_segment(
            text,
            |before, after| if has_words { SPACE.starts_with(after) } else { !neighbours.has(before, after) },
            take,
        );
    }

    pub(crate) fn segments<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let mut segments = Vec::new();
        self.each_segment(text, |place| segments.push(&text[place]));
        segments
    }

    /// Each piece that occurs in a segment, with its start and end, in the order of their starts.
    pub(crate) fn occurrences(&self, segment: &str) -> Vec<(usize, usize, Id)> {
        let (pieces, mut found) = (&self.unigram().pieces, Vec::new());
        for (start, _) in segment.char_indices() {
            pieces
                .each_prefix(&self.vocab, &segment.as_bytes()[start..], |len, id| found.push((start, start + len, id)));
        }
        found
    }

    /// Appends the id of a piece, or with `None` those of an unknown text.
    #[inline]
    fn push(&self, ids: &mut Vec<Id>, piece: Option<Id>, text: &[u8]) {
        match (piece, &self.byte_pieces) {
            (None, Some(pieces)) => ids.extend(text.iter().map(|&byte| pieces[usize::from(byte)])),
            _ => ids.push(piece.unwrap_or(self.unknown)),
        }
    }

    pub(crate) fn encode_normalized(&self, text: &str) -> Vec<Id> {
        let mut ids = Vec::with_capacity(text.len() / 3);
        let used = |text: &[u8]| self.piece(text.into()).filter(|&id| self.vocab.kind(id) != Kind::Unused);
        match self.specs.model_type {
            ModelType::Unigram => {
                self.caches.with(WordCache::new, |cache| unigram::encode(self, text, cache, &mut ids))
            }
            ModelType::Bpe => self.caches.with(WordCache::new, |cache| bpe::encode(self, text, cache, &mut ids)),
            ModelType::Word => self.each_segment(text, |place| {
                let word = &text.as_bytes()[place];
                self.push(&mut ids, used(word), word);
            }),
            ModelType::Char => {
                let mut rest = text.as_bytes();
                while let Some(&first) = rest.first() {
                    let symbol;
                    (symbol, rest) = rest.split_at(self.user_defined_at(rest).unwrap_or(character_len(first)));
                    self.push(&mut ids, used(symbol), symbol);
                }
            }
        }
        // A run of unknown characters gets one id.
        if self.byte_pieces.is_none() {
            ids.dedup_by(|next, last| *next == self.unknown && *last == self.unknown);
        }
        ids
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<Id>> {
        Ok(self.encode_normalized(self.normalize(text).text()?))
    }
}

/// The length of the UTF-8 character that starts with this byte.
#[inline]
fn character_len(first: u8) -> usize {
    first.leading_ones().max(1) as usize
}
