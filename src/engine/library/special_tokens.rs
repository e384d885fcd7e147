//! Special tokens for a SentencePiece model, which sentencepiece itself spells out in pieces.
//!
//! They are cut out of a text as the `tokenizers` library cuts them. SentencePiece then encodes each part between
//! them as a text of its own.

use super::SentencePiece;
use super::added_tokens::{AddedTokens, Part};
use super::sentencepiece::drafts;
use crate::error::Result;
use crate::tokenizer::{AddedToken, Id, Kind, Pipeline, Role};

pub(crate) struct SpecialTokens {
    added: AddedTokens,
    /// In id order.
    texts: Vec<(Id, String)>,
    bos: Option<Id>,
    eos: Option<Id>,
}

/// The added tokens, without the ordinary USER_DEFINED pieces, which SentencePiece matches by itself.
fn unmatched(pipeline: &Pipeline) -> impl Iterator<Item = &AddedToken> {
    let pieces = (pipeline.vocab.len() - pipeline.tokens_after_model) as Id;
    let is_piece = move |id| id < pieces && pipeline.vocab.kind(id) == Kind::UserDefined;
    pipeline.added.iter().filter(move |added| added.special || !is_piece(added.id))
}

impl SpecialTokens {
    /// Whether none of the tokens has a flag that only `tokenizers` follows.
    pub(crate) fn can_match(pipeline: &Pipeline) -> bool {
        !unmatched(pipeline).any(|added| added.normalized || added.single_word)
    }

    pub(crate) fn new(pipeline: &Pipeline) -> Result<Self> {
        let tokens = || unmatched(pipeline).map(|&added| (added, pipeline.vocab.str(added.id)));
        Ok(Self {
            added: AddedTokens::new(tokens())?,
            texts: tokens().filter(|(_, text)| !text.is_empty()).map(|(added, text)| (added.id, text.into())).collect(),
            bos: pipeline.roles.get(Role::Bos),
            eos: pipeline.roles.get(Role::Eos),
        })
    }

    /// From now on only the added tokens that are not special are cut out.
    pub(crate) fn spell_out(&mut self) {
        self.added.spells_out = true;
    }

    pub(super) fn encode(&self, model: &SentencePiece, text: &str) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        self.added.split(text, |part| {
            match part {
                Part::Token(id) => ids.push(id),
                Part::Text(place) if ids.is_empty() => ids = model.encode(&text[place])?,
                Part::Text(place) => ids.extend(model.encode(&text[place])?),
            }
            Ok(())
        })?;
        Ok(ids)
    }

    /// Like [`encode`](Self::encode), for a window under a unigram model.
    pub(super) fn draft(&self, model: &SentencePiece, text: &str, draft: &mut Vec<u32>) -> Result<()> {
        self.added.split(text, |part| {
            match part {
                Part::Token(id) => draft.push(drafts::added(id)),
                Part::Text(place) => model.draft(&text[place], draft)?,
            }
            Ok(())
        })
    }

    /// A BOS at the start and an EOS at the end are around the text, and no part of it.
    pub(super) fn decode(&self, model: &SentencePiece, ids: &[Id]) -> Result<String> {
        let ids = self.bos.and_then(|bos| ids.strip_prefix(&[bos])).unwrap_or(ids);
        let ids = self.eos.and_then(|eos| ids.strip_suffix(&[eos])).unwrap_or(ids);
        model.decode(ids, |id| {
            let at = self.texts.binary_search_by_key(&id, |&(id, _)| id).ok()?;
            Some(&self.texts[at].1)
        })
    }
}
