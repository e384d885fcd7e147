//! The texts of tokens.

use super::Repair;
use super::alphabet::{WordMark, word_mark};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::model_labels::LLAMA;
use crate::tokenizer::{Id, Kind, Role, SPACE, flaws};

/// llama.cpp's converter (`BertModel.set_vocab`) strips `##` from WordPiece's continuing tokens and puts `▁` before the others.
pub(super) fn unmark_wordpiece(repair: &mut Repair) -> Result<()> {
    let vocab = &mut repair.pipeline.vocab;
    let is_marked = |id| vocab.text(id).len() > SPACE.len() && vocab.text(id).starts_with(SPACE.as_bytes());
    // Other writers store the tokens as they are.
    if !repair.pipeline.model.is_wordpiece()
        || word_mark(vocab) == Some(WordMark::Continuation)
        || !vocab.ids().any(is_marked)
    {
        return Ok(());
    }
    for id in vocab.ids() {
        let original = match (vocab.kind(id), vocab.text(id)) {
            (_, text) if text.starts_with(SPACE.as_bytes()) && text.len() > SPACE.len() => text[SPACE.len()..].to_vec(),
            (Kind::Control | Kind::Unknown, _) | (_, []) => continue,
            // Older converters leave every bracketed token as it is.
            (_, [b'[', .., b']']) | (Kind::UserDefined, _) => continue,
            (_, text) => [b"##", text].concat(),
        };
        vocab.set_text(id, &original);
    }
    Ok(())
}

/// llama.cpp's converter (`get_vocab_base`) encodes and decodes each added token. A tokenizer that adds its BOS
/// even then leaves that text before every one of them, which shows in the BOS itself being doubled.
pub(super) fn strip_glued_bos(repair: &mut Repair) -> Result<()> {
    let vocab = &mut repair.pipeline.vocab;
    let Some(id) = repair.pipeline.roles.get(Role::Bos).filter(|&id| vocab.looks_special(id)) else { return Ok(()) };
    let (bos, again) = vocab.text(id).split_at(vocab.text_len(id) / 2);
    if bos != again {
        return Ok(());
    }
    let bos = bos.to_vec();
    let is_glued = |&id: &Id| vocab.text_len(id) > bos.len() && vocab.text(id).starts_with(&bos);
    let glued: Vec<Id> = vocab.ids_of_other_kinds().filter(is_glued).collect();
    if glued.is_empty() {
        return Ok(());
    }
    let message = format!("the text of the BOS is removed from the start of {}", vocab.describe(&glued));
    for &id in &glued {
        let text = vocab.text(id)[bos.len()..].to_vec();
        vocab.set_text(id, &text);
    }
    let finding = Finding::believed(Evidence::Proven, Code::TokensRestored, message);
    repair.findings.push(finding.with_key(names::TOKENS).with_ids(glued));
    Ok(())
}

/// A token that a library would refuse keeps its slot under another name.
pub(super) fn retire_flawed(repair: &mut Repair) -> Result<()> {
    let as_pieces = repair.pipeline.has_pieces();
    repair.index = flaws::retire(&mut repair.pipeline.vocab, as_pieces, repair.findings);
    Ok(())
}

/// llama.cpp's converter hides some NUL pieces behind an emoji, which must not match it.
/// sentencepiece refuses a NUL, so the piece cannot be put back.
pub(super) fn retire_nul_stand_ins(repair: &mut Repair) -> Result<()> {
    let stand_in = repair.architecture.nul_stand_in.filter(|_| repair.is_labelled(&LLAMA));
    if let Some(id) = stand_in.and_then(|text| repair.index.get(&repair.pipeline.vocab, text)) {
        repair.index.retire(&mut repair.pipeline.vocab, id);
        let message = format!("token {id} stood for NUL; it is now unused, and NUL is spelled as a byte");
        let finding = Finding::believed(Evidence::Known, Code::NulStandIn, message);
        repair.findings.push(finding.with_key(names::TOKENS).with_ids([id]));
    }
    Ok(())
}

/// llama.cpp's converter turns `▁` into a space in USER_DEFINED tokens, where it would never match.
pub(super) fn escape_spaces(repair: &mut Repair) -> Result<()> {
    if repair.pipeline.has_pieces() {
        flaws::escape_spaces(&mut repair.pipeline.vocab, &mut repair.index, repair.findings);
    }
    Ok(())
}
