//! tokenizer.json's added tokens, whose list and flags the other formats do not hold.

use super::Repair;
use crate::error::Result;
use crate::finding::Code;
use crate::tokenizer::{Added, Algorithm, Family, Id, Kind};

/// The score that the converter gives to tokens from outside the SentencePiece model.
const ADDED_SCORE: f32 = -1000.0;

/// Lists the CONTROL and UNKNOWN tokens, and each USER_DEFINED one that acts as an added token does.
pub(super) fn list(repair: &mut Repair) -> Result<()> {
    let (vocab, family) = (&repair.tokenizer.vocab, &repair.tokenizer.family);
    let user_defined = |id: Id| {
        let plain = Added { id, ..Added::default() };
        let Family::Pieces(pieces) = family else {
            return Some(Added { normalized: matches!(family, Family::WordPiece(_)), ..plain });
        };
        match pieces.algorithm {
            // A unigram model's own pieces compete in its lattice instead.
            Algorithm::Unigram => (vocab.score(id) == ADDED_SCORE).then_some(plain),
            // The text after an added token would get a prefix, or lose spaces, which it does not in SentencePiece.
            _ if pieces.add_dummy_prefix || pieces.remove_extra_whitespaces => None,
            // Spaces are escaped before pieces are matched, so a piece that has one never is.
            _ if vocab.text(id).contains(&b' ') => None,
            _ => Some(Added { normalized: true, ..plain }),
        }
    };
    // A character model never produces a longer token, so one such as SpeechT5's `<mask>` is special.
    let is_char = matches!(family.algorithm(), Some(Algorithm::Char));
    let bracketed =
        vocab.ids().take_while(|_| is_char).filter(|&id| vocab.kind(id) == Kind::Normal && vocab.looks_special(id));
    let special = vocab.ids_of(Kind::Control).chain(vocab.ids_of(Kind::Unknown)).chain(bracketed).map(|id| Added {
        id,
        special: true,
        ..Added::default()
    });
    let mut added: Vec<Added> = special.chain(vocab.ids_of(Kind::UserDefined).filter_map(user_defined)).collect();
    added.sort_by_key(|added| added.id);
    repair.tokenizer.added = added;
    Ok(())
}

/// `lstrip` and `rstrip` are lost. These are the models that are known to have them.
pub(super) fn restore_strip(repair: &mut Repair) -> Result<()> {
    let clues = &repair.clues;
    let (name, pre) =
        (clues.name.to_ascii_lowercase().replace([' ', '_'], "-"), clues.pre.as_deref().unwrap_or_default());
    let is_phi3 =
        clues.label == "llama" && (clues.architecture == "phi3" || name.contains("phi-3") || name.contains("phi3"));
    let stripping_mask = if pre == "modern-bert" || name.contains("modern-bert") {
        Some("[MASK]")
    } else {
        let by_pre = matches!(pre, "roberta-bpe" | "jina-v2-de" | "jina-v2-es" | "jina-v2-code");
        (by_pre || matches!(clues.architecture.as_str(), "nomic-bert-moe" | "jina-bert-v3")).then_some("<mask>")
    };
    let vocab = &repair.tokenizer.vocab;
    // Mistral encodes the text after a control token with a prefix. Its templates write that space
    // out, for a tokenizer.json that adds none there, so it must not come twice.
    let has_prefix = repair.tokenizer.family.pieces().is_some_and(|pieces| pieces.add_dummy_prefix);
    let writes_prefix = repair.tokenizer.chat_templates.iter().any(|template| template.text.contains("[INST] "));
    let is_mistral = has_prefix && writes_prefix && vocab.has_at(3, "[INST]");
    let mut restored = Vec::new();
    for added in &mut repair.tokenizer.added {
        let text = vocab.str(added.id);
        added.lstrip = Some(text) == stripping_mask;
        added.rstrip = added.special
            && (is_phi3 && !matches!(text, "<unk>" | "<s>" | "<|endoftext|>") || is_mistral && text.starts_with('['));
        if added.lstrip || added.rstrip {
            restored.push(added.id);
        }
    }
    if !restored.is_empty() {
        let message = format!(
            "in tokenizer.json, {} take in the whitespace beside them, as this model needs",
            vocab.describe(&restored)
        );
        repair.note(Code::StripRestored, message);
    }
    Ok(())
}
