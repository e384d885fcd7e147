//! Normalization settings that a GGUF leaves out or gets wrong.

use super::Repair;
use super::padding::is_xlm_roberta;
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::tokenizer::{Casing, Charsmap, Family, Kind};

/// The size of XLM-R's vocabulary without `<mask>`.
const XLM_ROBERTA_PIECES: usize = 250_001;

/// Common letters that stripping accents would change.
const ACCENTED: &str = "àáâãäåçèéêëìíîïñòóôõöùúûüйά";

/// The converter records the dummy prefix for some architectures only, and no `llama` file's normalizer.
pub(super) fn assume_dummy_prefix(repair: &mut Repair) -> Result<()> {
    let stated = repair.clues.add_space_prefix;
    let (prefix, flag) = (repair.options.add_dummy_prefix, "--add-dummy-prefix");
    match &repair.tokenizer.family {
        Family::Pieces(pieces) => {
            if stated.or(prefix).is_none() {
                let message = format!(
                    "the file does not say whether a space is put before the text; assuming {}",
                    pieces.add_dummy_prefix
                );
                repair.findings.push(Finding::note(Code::DummyPrefixAssumed, message).with_flag(flag));
            }
            let says_nothing = pieces.charsmap.is_none() && !pieces.remove_extra_whitespaces;
            if repair.clues.label == "llama" && says_nothing && repair.options.remove_extra_whitespaces.is_none() {
                let message = "the file records no normalizer; assuming none, with spaces kept as they are";
                repair
                    .findings
                    .push(Finding::note(Code::NormalizerAssumed, message).with_flag("--remove-extra-whitespaces"));
            }
        }
        Family::ByteLevel(_) if stated == Some(true) && prefix.is_none() => {
            let message =
                "add_space_prefix is set, which llama.cpp ignores for byte-level BPE; no space is put before the text";
            repair.findings.push(Finding::warning(Code::DummyPrefixAssumed, message).with_flag(flag));
        }
        _ => {}
    }
    Ok(())
}

/// T5's and XLM-R's tokenizer.json cut at whitespace. A GGUF made from XLM-R's has the flag for
/// that filled from an unrelated setting.
pub(super) fn restore_whitespace_rules(repair: &mut Repair) -> Result<()> {
    let Some(pieces) = repair.tokenizer.family.pieces_mut().filter(|_| repair.clues.label == "t5") else {
        return Ok(());
    };
    let vocab = &repair.tokenizer.vocab;
    pieces.splits_words = pieces.charsmap.as_ref().is_some_and(Charsmap::unifies_whitespace);
    let is_lost = !pieces.remove_extra_whitespaces && is_xlm_roberta(vocab) && vocab.len() >= XLM_ROBERTA_PIECES;
    if is_lost && repair.options.remove_extra_whitespaces.is_none() {
        pieces.remove_extra_whitespaces = true;
        let message = "the file keeps extra spaces, but this is XLM-R's vocabulary, whose tokenizer removes them; they are removed";
        repair
            .findings
            .push(Finding::warning(Code::WhitespaceRestored, message).with_flag("--remove-extra-whitespaces"));
    }
    Ok(())
}

/// Older WordPiece files do not record case. An uncased vocabulary has no capitals, and a stripped one no accents.
pub(super) fn infer_case(repair: &mut Repair) -> Result<()> {
    let Family::WordPiece(casing) = &mut repair.tokenizer.family else { return Ok(()) };
    let vocab = &repair.tokenizer.vocab;
    let has_capital = |id| vocab.text(id).iter().any(u8::is_ascii_uppercase) && !vocab.looks_special(id);
    let lowercase = repair.clues.lowercase.unwrap_or_else(|| !vocab.ids_of(Kind::Normal).any(has_capital));
    let has_accent = |id| vocab.str(id).contains(|c| ACCENTED.contains(c));
    let keeps_accents = lowercase && repair.clues.strip_accents.is_none() && vocab.ids_of(Kind::Normal).any(has_accent);
    *casing = Casing { lowercase, strip_accents: repair.clues.strip_accents.unwrap_or(lowercase && !keeps_accents) };
    if keeps_accents {
        repair.warn(Code::CaseInferred, "lowercasing usually strips accents, but tokens have them, so they are kept");
    }
    if repair.clues.lowercase.is_none() {
        let evidence = if lowercase {
            "no token has a capital, so text is lowercased"
        } else {
            "tokens have capitals, so case is kept"
        };
        repair.note(Code::CaseInferred, format!("the file does not record case; {evidence}"));
    }
    Ok(())
}
