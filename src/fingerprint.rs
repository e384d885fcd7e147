//! A hash that is equal for equal tokenizers. Users store it, so its recipe is frozen;
//! docs/zoos.md spells it out.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::tokenizer::pre_tokenizers::{NFC, Step};
use crate::tokenizer::{Algorithm, ByteLevel, Family, Id, Kind, Role, Splitting, Tokenizer};

/// Feeds the hash in large pieces, which is several times faster than field by field.
struct Recipe {
    hash: Sha256,
    pending: Vec<u8>,
}

impl Recipe {
    fn number(&mut self, number: u32) {
        self.pending.extend_from_slice(&number.to_le_bytes());
        if self.pending.len() >= 32 << 10 {
            self.hash.update(&self.pending);
            self.pending.clear();
        }
    }

    fn text(&mut self, text: impl AsRef<[u8]>) {
        self.number(text.as_ref().len() as u32);
        self.pending.extend_from_slice(text.as_ref());
    }

    /// The first flag is the lowest bit.
    fn flags(&mut self, flags: &[bool]) {
        self.number(flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u32::from(flag)));
    }
}

/// 64 hexadecimal digits.
pub(crate) fn fingerprint(tokenizer: &Tokenizer) -> String {
    let (vocab, family) = (&tokenizer.vocab, &tokenizer.family);
    let mut recipe = Recipe { hash: Sha256::new(), pending: Vec::with_capacity(33 << 10) };
    recipe.text("gguf2spm fingerprint 1");
    recipe.text(family.name());

    let len =
        vocab.ids().rev().find(|&id| vocab.kind(id) != Kind::Unused || !vocab.is_padding(id)).map_or(0, |id| id + 1);
    let uses_scores = family.is_unigram() || matches!(family.algorithm(), Some(Algorithm::ScoredBpe));
    recipe.number(len);
    for id in 0..len {
        let score = if uses_scores && vocab.kind(id) == Kind::Normal { vocab.score(id) + 0.0 } else { 0.0 };
        recipe.text(vocab.text(id));
        recipe.number(vocab.kind(id) as u32);
        recipe.number(score.to_bits());
    }
    let merges = family.merges().map_or(&[][..], |merges| &merges.list);
    recipe.number(merges.len() as u32);
    for merge in merges {
        recipe.number(merge.left);
        recipe.number(merge.right);
    }
    recipe.number(tokenizer.added.len() as u32);
    for added in &tokenizer.added {
        recipe.number(added.id);
        recipe.flags(&[added.special, added.normalized, added.lstrip, added.rstrip, added.single_word]);
    }
    for role in [Role::Unk, Role::Bos, Role::Eos, Role::Pad] {
        recipe.number(tokenizer.roles.get(role).unwrap_or(Id::MAX));
    }
    let (bos, eos) = tokenizer.wrappers();
    recipe.flags(&[bos.is_some(), eos.is_some(), family.merges().is_some_and(|merges| merges.ignore_merges)]);
    text_handling(&mut recipe, tokenizer);

    recipe.hash.update(&recipe.pending);
    recipe.hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn text_handling(recipe: &mut Recipe, tokenizer: &Tokenizer) {
    match &tokenizer.family {
        Family::Pieces(pieces) => {
            recipe.flags(&[pieces.byte_fallback, pieces.add_dummy_prefix, pieces.remove_extra_whitespaces]);
            recipe.text(pieces.charsmap.as_ref().map_or(&[][..], |charsmap| charsmap.as_bytes()));
        }
        Family::ByteLevel(ByteLevel { splitting: Splitting::Named(pre), add_prefix_space, .. }) => {
            recipe.flags(&[pre.has(NFC), *add_prefix_space]);
            for step in pre.steps() {
                recipe.text(match step {
                    Step::Split(pattern) => pattern,
                    Step::Digits => "Digits",
                    Step::Punctuation => "Punctuation",
                    Step::Bytes => "ByteLevel",
                    Step::Gpt2 => "ByteLevel(regex)",
                });
            }
        }
        Family::WordPiece(casing) => recipe.flags(&[casing.lowercase, casing.strip_accents]),
        Family::Words { lowercase, .. } => recipe.flags(&[*lowercase]),
        Family::ByteLevel(_) | Family::Custom(_) | Family::Unsupported { .. } => {}
    }
    if let Some(obstacle) = tokenizer.carried.model.as_ref().and_then(|rest| rest.obstacle) {
        recipe.text(obstacle);
    }
    if let Some(json) = &tokenizer.carried.json {
        let mut stages = Value::Array(vec![
            json.stages["normalizer"].clone(),
            json.stages["pre_tokenizer"].clone(),
            json.model.clone().into(),
        ]);
        stages.sort_all_objects();
        recipe.text(stages.to_string());
    }
}
