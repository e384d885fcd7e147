//! A hash that is equal for equal tokenizers. Users store it, so its recipe is frozen;
//! docs/formats.md spells it out.

use sha2::{Digest, Sha256};

use crate::format::Reading;
use crate::format::tokenizer_json::StoredJson;
use crate::text::hex;
use crate::tokenizer::{Family, Id, Kind, Model, Normalizer, PieceVariant, Role, Splitter, longest_match};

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
pub(crate) fn fingerprint(reading: &Reading) -> String {
    let (pipeline, vocab) = (&reading.pipeline, &reading.pipeline.vocab);
    let mut recipe = Recipe { hash: Sha256::new(), pending: Vec::with_capacity(33 << 10) };
    recipe.text("gguf2spm fingerprint 1");
    recipe.text(pipeline.family().name());

    let len =
        vocab.ids().rev().find(|&id| vocab.kind(id) != Kind::Unused || !vocab.is_padding(id)).map_or(0, |id| id + 1);
    let uses_scores = matches!(pipeline.model, Model::Unigram | Model::ScoredBpe);
    recipe.number(len);
    for id in 0..len {
        let score = if uses_scores && vocab.kind(id) == Kind::Normal { vocab.score(id) + 0.0 } else { 0.0 };
        match pipeline.model {
            Model::LongestMatch => recipe.text(longest_match::escaped(vocab, id)),
            _ => recipe.text(vocab.text(id)),
        }
        recipe.number(vocab.kind(id) as u32);
        recipe.number(score.to_bits());
    }
    let merges = pipeline.model.merges().map_or(&[][..], |merges| &merges.list);
    recipe.number(merges.len() as u32);
    for merge in merges {
        recipe.number(merge.left);
        recipe.number(merge.right);
    }
    recipe.number(pipeline.added.len() as u32);
    for added in &pipeline.added {
        recipe.number(added.id);
        recipe.flags(&[added.special, added.normalized, added.lstrip, added.rstrip, added.single_word]);
    }
    for role in [Role::Unk, Role::Bos, Role::Eos, Role::Pad] {
        recipe.number(pipeline.roles.get(role).unwrap_or(Id::MAX));
    }
    let (bos, eos) = pipeline.wrappers();
    recipe.flags(&[bos.is_some(), eos.is_some(), pipeline.model.ignores_merges()]);
    text_handling(&mut recipe, reading);

    recipe.hash.update(&recipe.pending);
    hex(&recipe.hash.finalize())
}

fn text_handling(recipe: &mut Recipe, reading: &Reading) {
    let pipeline = &reading.pipeline;
    // A file that spells its steps out is hashed by that spelling, and then its patterns are left out here.
    let spelled = reading.origin.json().map(StoredJson::fingerprint_text);
    let rules = if spelled.is_some() { pipeline.piece_rules() } else { pipeline.piece_rules_beside_nfc() };
    match (rules, pipeline.family()) {
        (Some(rules), _) => {
            let is_metaspace = spelled.is_none() && pipeline.has_metaspace_prefix();
            recipe.flags(&[
                pipeline.has_byte_fallback(),
                rules.add_dummy_prefix,
                rules.remove_extra_whitespaces,
                is_metaspace,
            ]);
            recipe.text(rules.charsmap.as_ref().map_or(&[][..], |charsmap| charsmap.as_bytes()));
            match rules.variant {
                Some(PieceVariant::WhitespaceAsSuffix) => recipe.text("treat_whitespace_as_suffix"),
                Some(PieceVariant::UnescapedWhitespace) => recipe.text("escape_whitespaces = false"),
                Some(PieceVariant::Denormalizer) => recipe.text("a denormalizer"),
                None if pipeline.composes_unicode() => recipe.text("NFC"),
                None => {}
            }
        }
        (_, Family::WordPiece) => recipe.flags(&[pipeline.lowercases(), pipeline.strips_accents()]),
        _ if spelled.is_some() || matches!(pipeline.splitter[..], [Splitter::Unknown { .. }]) => {}
        (_, Family::ByteLevelBpe) => {
            let is_nfkc = pipeline.normalizer.contains(&Normalizer::Nfkc);
            recipe.flags(&[pipeline.composes_unicode(), pipeline.has_prefix_space(), pipeline.lowercases(), is_nfkc]);
            for step in &pipeline.splitter {
                recipe.text(match step {
                    Splitter::Pattern(pattern) => pattern,
                    Splitter::Digits => "Digits",
                    Splitter::Punctuation => "Punctuation",
                    Splitter::ByteLevel { gpt2_pattern: true, .. } => "ByteLevel(regex)",
                    _ => "ByteLevel",
                });
            }
        }
        (_, Family::Bpe) => recipe.flags(&[pipeline.lowercases()]),
        _ => {}
    }
    spelled.iter().for_each(|text| recipe.text(text));
}
