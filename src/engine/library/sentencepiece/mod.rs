//! SentencePiece's encoder and decoder, with the ids and the text of sentencepiece 0.2.3.
//!
//! tests/python/test_engine.py holds them equal to that library on generated models of every type.

mod bpe;
mod decode;
mod normalizer;
mod trie;
mod unigram;

use std::sync::OnceLock;

use foldhash::HashSet;
use prost::Message;

use self::normalizer::Normalizer;
use self::trie::Trie;
use self::unigram::Unigram;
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
    /// Each two characters that are neighbours in some piece. Between any others, no token can span.
    neighbours: OnceLock<HashSet<(char, char)>>,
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
        let (specs, index) = (Specs::parse(&specs)?, OnceLock::new());
        let byte_piece = |byte| {
            let index = index.get_or_init(|| Index::new(&vocab));
            index.get(&vocab, &byte_token_name(byte)).ok_or_else(|| Error::damaged("it lacks some of its byte pieces"))
        };
        let unknown = vocab.ids_of(Kind::Unknown).next().unwrap_or_default();
        Ok(Self {
            byte_pieces: specs.byte_fallback.then(|| (0..=u8::MAX).map(byte_piece).collect()).transpose()?,
            user_defined: Trie::new(&vocab, vocab.ids_of(Kind::UserDefined)),
            unknown,
            vocab,
            index,
            specs,
            neighbours: OnceLock::new(),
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

    /// The piece that a text can yield. Control, byte and unknown pieces are only names.
    #[inline]
    fn piece(&self, text: TokenText) -> Option<Id> {
        let index = self.index.get_or_init(|| Index::new(&self.vocab));
        index.get(&self.vocab, text).filter(|&id| is_matched(self.vocab.kind(id)))
    }

    pub(crate) fn normalize(&self, text: &str) -> Result<String> {
        self.specs.normalizer.apply(text, |rest| self.user_defined_at(rest))
    }

    /// Cuts normalized text wherever no piece can span.
    pub(crate) fn segments<'t>(&self, mut rest: &'t str) -> impl Iterator<Item = &'t str> {
        let neighbours = self.neighbours.get_or_init(|| {
            let pieces = self.vocab.ids().filter(|&id| is_matched(self.vocab.kind(id))).map(|id| self.vocab.str(id));
            pieces.flat_map(|text| text.chars().zip(text.chars().skip(1))).collect()
        });
        let is_cut = move |before, after| match self.specs.model_type {
            ModelType::Word => SPACE.starts_with(after),
            _ => !neighbours.contains(&(before, after)),
        };
        std::iter::from_fn(move || {
            let mut characters = rest.char_indices();
            let (_, mut before) = characters.next()?;
            let cut = characters.find(|&(_, after)| is_cut(std::mem::replace(&mut before, after), after));
            let segment;
            (segment, rest) = rest.split_at(cut.map_or(rest.len(), |(at, _)| at));
            Some(segment)
        })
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

    pub(crate) fn encode_normalized(&self, text: &str) -> Result<Vec<Id>> {
        let mut ids = Vec::with_capacity(text.len() / 3);
        let mut emit = |id: Option<Id>, text: &[u8]| match (id, &self.byte_pieces) {
            (Some(id), _) => ids.push(id),
            (None, Some(pieces)) => ids.extend(text.iter().map(|&byte| pieces[usize::from(byte)])),
            // A run of unknown characters gets one id.
            (None, None) => ids.extend((ids.last() != Some(&self.unknown)).then_some(self.unknown)),
        };
        let used = |text: &[u8]| self.piece(text.into()).filter(|&id| self.vocab.kind(id) != Kind::Unused);
        match self.specs.model_type {
            ModelType::Unigram => self.unigram().encode(&self.vocab, text, emit),
            ModelType::Bpe => bpe::encode(self, text, emit),
            ModelType::Word => self.segments(text).for_each(|word| emit(used(word.as_bytes()), word.as_bytes())),
            ModelType::Char => {
                let mut rest = text.as_bytes();
                while let Some(&first) = rest.first() {
                    let symbol;
                    (symbol, rest) = rest.split_at(self.user_defined_at(rest).unwrap_or(character_len(first)));
                    emit(used(symbol), symbol);
                }
            }
        }
        Ok(ids)
    }

    pub(super) fn encode(&self, text: &str) -> Result<Vec<Id>> {
        self.encode_normalized(&self.normalize(text)?)
    }
}

fn is_matched(kind: Kind) -> bool {
    matches!(kind, Kind::Normal | Kind::UserDefined | Kind::Unused)
}

/// The length of the UTF-8 character that starts with this byte.
#[inline]
fn character_len(first: u8) -> usize {
    first.leading_ones().max(1) as usize
}
