//! The texts of tokens.

use super::Repair;
use crate::error::Result;
use crate::finding::Code;
use crate::tokenizer::{Family, Kind, SPACE, flaws};

/// The converter strips `##` from WordPiece's continuing tokens and puts `▁` before the others.
pub(super) fn unmark_wordpiece(repair: &mut Repair) -> Result<()> {
    if !matches!(repair.tokenizer.family, Family::WordPiece(_)) {
        return Ok(());
    }
    let vocab = &mut repair.tokenizer.vocab;
    for id in vocab.ids() {
        let original = match (vocab.kind(id), vocab.text(id)) {
            (Kind::Control | Kind::Unknown, _) | (_, []) => continue,
            (_, text) if text.starts_with(SPACE.as_bytes()) && text.len() > SPACE.len() => text[SPACE.len()..].to_vec(),
            // Older converters leave every bracketed token as it is.
            (_, [b'[', .., b']']) | (Kind::UserDefined, _) => continue,
            (_, text) => [b"##", text].concat(),
        };
        vocab.set_text(id, &original);
    }
    Ok(())
}

/// A token that a library would refuse keeps its slot under another name.
pub(super) fn retire_flawed(repair: &mut Repair) -> Result<()> {
    let as_pieces = repair.tokenizer.family.pieces().is_some();
    repair.index = flaws::retire(&mut repair.tokenizer.vocab, as_pieces, repair.findings);
    Ok(())
}

/// The converter hides InternLM2's NUL piece behind an emoji, which must not match it.
/// sentencepiece refuses a NUL, so the piece cannot be put back.
pub(super) fn retire_nul_stand_ins(repair: &mut Repair) -> Result<()> {
    let vocab = &mut repair.tokenizer.vocab;
    let stand_in = repair.index.get(vocab, "🐉".as_bytes()).filter(|_| repair.clues.architecture == "internlm2");
    if let Some(id) = stand_in.filter(|_| repair.clues.label == "llama") {
        repair.index.retire(vocab, id);
        repair.note(
            Code::NulStandIn,
            format!("token {id} stood for NUL; it is now unused, and NUL is spelled as a byte"),
        );
    }
    Ok(())
}

/// The converter turns `▁` into a space in USER_DEFINED tokens, where it would never match.
pub(super) fn escape_spaces(repair: &mut Repair) -> Result<()> {
    if repair.tokenizer.family.pieces().is_some() {
        flaws::escape_spaces(&mut repair.tokenizer.vocab, &mut repair.index, repair.findings);
    }
    Ok(())
}
