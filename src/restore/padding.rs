//! `[PAD123]` tokens, which fill the ids that llama.cpp's converter found no token for.

use super::Repair;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::layouts::UnigramLayout;
use crate::known::model_labels::T5;
use crate::text::counted;
use crate::tokenizer::{Id, Kind, SPACE, Vocab};

/// How far from the end of a vocabulary its appended tokens are looked for.
const MOST_APPENDED: usize = 4096;

fn first_trailing(vocab: &Vocab) -> Id {
    vocab.ids().rev().find(|&id| !vocab.is_padding(id)).map_or(0, |id| id + 1)
}

/// Tokens such as `<extra_id_N>` and `<mask>` are not in the original's SentencePiece file, so they became padding.
pub(super) fn restore_sentinels(repair: &mut Repair) -> Result<()> {
    let Some(layout) = UnigramLayout::of(&repair.pipeline.vocab).filter(|_| repair.is_labelled(&T5)) else {
        return Ok(());
    };
    let (first, texts) = (first_trailing(&repair.pipeline.vocab), (layout.appended)());
    let evidence = if first == layout.usual_pieces { Evidence::Known } else { Evidence::Guessed };
    let acts = repair.acts_on(evidence);
    let (vocab, last) = (&mut repair.pipeline.vocab, &texts[texts.len() - 1]);
    // The end of the vocabulary is where a file has them, if it does.
    let is_last = |id| vocab.str(id).trim_start_matches(SPACE) == last;
    if !acts
        || first as usize + texts.len() > vocab.len()
        || vocab.ids().rev().take(MOST_APPENDED).any(is_last)
        || vocab.ids_of_other_kinds().any(is_last)
    {
        return Ok(());
    }
    let what =
        format!("{}'s {}", layout.name, if texts.len() > 1 { format!("{} to {last}", texts[0]) } else { last.clone() });
    let ids: Vec<Id> = (first..).take(texts.len()).collect();
    for (text, &id) in texts.iter().zip(&ids) {
        vocab.set_text(id, text.as_bytes());
        vocab.set_score(id, 0.0);
        vocab.set_kind(id, Kind::Control);
    }
    if !repair.options.keep_padding {
        repair.pipeline.tokens_after_model = texts.len();
    }
    let message = format!("{what} restored from id {first} on, in tokenizer.json");
    repair
        .findings
        .push(Finding::believed(evidence, Code::TokensRestored, message).with_key(names::TOKENS).with_ids(ids));
    Ok(())
}

/// Drops the padding at the end, and types the rest UNUSED: older files have it as USER_DEFINED or UNKNOWN.
pub(super) fn drop_trailing(repair: &mut Repair) -> Result<()> {
    let (vocab, roles) = (&mut repair.pipeline.vocab, repair.pipeline.roles);
    // Some early files stop on a token that became padding.
    let keep = roles.iter().map(|(_, id)| id + 1).fold(first_trailing(vocab).max(1), Id::max) as usize;
    let dropped = vocab.len() - keep;
    if dropped > 0 && !repair.options.keep_padding {
        vocab.truncate(keep);
        let message = format!("{} dropped from the end", counted(dropped, "[PAD…] token"));
        let finding = Finding::believed(Evidence::Proven, Code::PaddingDropped, message).with_key(names::TOKENS);
        repair
            .findings
            .push(finding.with_ids(Vec::from_iter((keep as Id..).take(dropped))).with_flag("--keep-padding"));
    }
    let inner = vocab.ids_of_other_kinds().filter(|&id| (id as usize) < keep && vocab.kind(id) != Kind::Control);
    let untyped = vocab.ids().skip(if repair.labels.has_types { keep } else { 0 });
    let kept: Vec<Id> = inner.chain(untyped).filter(|&id| vocab.is_padding(id)).collect();
    for &id in &kept {
        vocab.set_kind(id, Kind::Unused);
    }
    if !kept.is_empty() {
        let message = format!("{} kept, typed UNUSED", counted(kept.len(), "[PAD…] token"));
        let finding = Finding::believed(Evidence::Proven, Code::PaddingKept, message);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(kept));
    }
    Ok(())
}
