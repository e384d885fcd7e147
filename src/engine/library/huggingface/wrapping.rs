//! The post-processor: the special tokens that go around a text or a pair.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::stages::ByteLevel;
use crate::tokenizer::Id;

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum PostProcessor {
    BertProcessing { cls: (String, Id), sep: (String, Id) },
    RobertaProcessing { cls: (String, Id), sep: (String, Id) },
    ByteLevel(#[expect(dead_code, reason = "it changes only offsets")] ByteLevel),
    TemplateProcessing { single: Vec<Piece>, pair: Vec<Piece>, special_tokens: BTreeMap<String, SpecialToken> },
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the library refuses a piece without its type")]
pub(super) enum Piece {
    Sequence { id: Sequence, type_id: u32 },
    SpecialToken { id: String, type_id: u32 },
}

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Sequence {
    A,
    B,
}

#[derive(Deserialize)]
#[expect(dead_code, reason = "the library refuses an entry without its texts")]
pub(super) struct SpecialToken {
    id: String,
    ids: Vec<Id>,
    tokens: Vec<String>,
}

impl PostProcessor {
    /// Adds this step's tokens to some lists of ids. `None` where the library fails.
    pub(super) fn wrap(&self, parts: Vec<Vec<Id>>) -> Option<Vec<Vec<Id>>> {
        let around = |cls: Id, between: &[Id], sep: Id| {
            let starts = std::iter::once(vec![cls]).chain(std::iter::repeat(between.to_vec()));
            starts.zip(&parts).map(|(start, ids)| [&start, ids, &[sep][..]].concat()).collect()
        };
        match self {
            Self::BertProcessing { cls, sep } => Some(around(cls.1, &[], sep.1)),
            Self::RobertaProcessing { cls, sep } => Some(around(cls.1, &[sep.1], sep.1)),
            Self::ByteLevel(_) => Some(parts),
            Self::TemplateProcessing { single, pair, special_tokens } => {
                let ids = |piece: &Piece| match piece {
                    Piece::Sequence { id, .. } => parts.get(*id as usize).cloned(),
                    Piece::SpecialToken { id, .. } => Some(special_tokens.get(id)?.ids.clone()),
                };
                [single, pair].get(parts.len().checked_sub(1)?)?.iter().map(ids).collect()
            }
        }
    }
}
