//! Special tokens for a SentencePiece model, which sentencepiece itself spells out in pieces.
//!
//! They are cut out of a text by the rules of `AddedVocabulary::find_matches` in the `tokenizers` library.
//! SentencePiece then encodes each part between them as a text of its own.

use aho_corasick::{AhoCorasick, MatchKind};

use super::SentencePiece;
use crate::error::{Error, Result};
use crate::tokenizer::{AddedToken, Id, Kind, Pipeline, Role};

pub(crate) struct SpecialTokens {
    /// In id order, each with its text. A token's place here is its pattern's number in `finder`.
    tokens: Vec<(AddedToken, String)>,
    finder: AhoCorasick,
    bos: Option<Id>,
    eos: Option<Id>,
    /// Only the added tokens that are not special are cut out.
    pub(crate) spells_out: bool,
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
        let tokens = unmatched(pipeline).map(|&added| (added, pipeline.vocab.str(added.id).to_owned()));
        let tokens: Vec<_> = tokens.filter(|(_, text)| !text.is_empty()).collect();
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // A DFA is slow to build for long tokens, and takes far more memory than they do.
            .kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA))
            .build(tokens.iter().map(|(_, text)| text))
            .map_err(|error| {
                let cause = format!("its special tokens are too many to search for ({error})");
                Error::unsupported(cause, "pass --engine sentencepiece, which spells them out")
            })?;
        Ok(Self {
            tokens,
            finder,
            bos: pipeline.roles.get(Role::Bos),
            eos: pipeline.roles.get(Role::Eos),
            spells_out: false,
        })
    }

    pub(super) fn encode(&self, model: &SentencePiece, text: &str) -> Result<Vec<Id>> {
        let (mut ids, mut done) = (Vec::new(), 0);
        for found in self.finder.find_iter(text) {
            let (token, _) = &self.tokens[found.pattern().as_usize()];
            if self.spells_out && token.special {
                continue;
            }
            // A token can start in the whitespace that the one before it took in.
            let before = &text[done.min(found.start())..found.start()];
            ids.extend(model.encode(if token.lstrip { before.trim_end() } else { before })?);
            ids.push(token.id);
            done = if token.rstrip { text.len() - text[found.end()..].trim_start().len() } else { found.end() };
        }
        if ids.is_empty() {
            return model.encode(text);
        }
        ids.extend(model.encode(&text[done..])?);
        Ok(ids)
    }

    /// A BOS at the start and an EOS at the end are around the text, and no part of it.
    pub(super) fn decode(&self, model: &SentencePiece, ids: &[Id]) -> Result<String> {
        let ids = self.bos.and_then(|bos| ids.strip_prefix(&[bos])).unwrap_or(ids);
        let ids = self.eos.and_then(|eos| ids.strip_suffix(&[eos])).unwrap_or(ids);
        model.decode(ids, |id| {
            let at = self.tokens.binary_search_by_key(&id, |(token, _)| token.id).ok()?;
            Some(&self.tokens[at].1)
        })
    }
}
