//! `[PAD123]` tokens, which fill the ids that the converter found no token for.

use super::Repair;
use crate::error::Result;
use crate::finding::{Code, Finding, Level};
use crate::text::counted;
use crate::tokenizer::{Id, Kind, Vocab};

/// How many `<extra_id_N>` T5 has, and where the first stands.
const T5_SENTINELS: Id = 100;
const T5_PIECES: Id = 32_000;

fn first_trailing(vocab: &Vocab) -> Id {
    vocab.ids().rev().find(|&id| !vocab.is_padding(id)).map_or(0, |id| id + 1)
}

fn starts_with(vocab: &Vocab, texts: &[&str]) -> bool {
    texts.iter().zip(0..).all(|(text, id)| vocab.has_at(id, text))
}

/// Whether the special tokens are in the order that fairseq gave XLM-R.
pub(super) fn is_xlm_roberta(vocab: &Vocab) -> bool {
    starts_with(vocab, &["<s>", "<pad>", "</s>", "<unk>"])
}

/// T5's `<extra_id_N>` and XLM-R's `<mask>` are not in their SentencePiece files, so they became padding.
pub(super) fn restore_sentinels(repair: &mut Repair) -> Result<()> {
    if repair.clues.label != "t5" {
        return Ok(());
    }
    let vocab = &mut repair.tokenizer.vocab;
    let first = first_trailing(vocab);
    let is_t5 = starts_with(vocab, &["<pad>", "</s>", "<unk>"]) && first + T5_SENTINELS <= vocab.len() as Id;
    let (names, what, level): (Vec<String>, _, _) =
        if is_t5 && vocab.find("<extra_id_0>").or_else(|| vocab.find("▁<extra_id_0>")).is_none() {
            let level = if first == T5_PIECES { Level::Note } else { Level::Warning };
            (
                (0..T5_SENTINELS).rev().map(|n| format!("<extra_id_{n}>")).collect(),
                "T5's <extra_id_99> to <extra_id_0>",
                level,
            )
        } else if is_xlm_roberta(vocab)
            && (first as usize) < vocab.len()
            && !vocab.ids_of_other_kinds().any(|id| vocab.has_at(id, "<mask>"))
        {
            (vec!["<mask>".to_owned()], "XLM-R's <mask>", Level::Note)
        } else {
            return Ok(());
        };
    for (name, id) in names.iter().zip(first..) {
        vocab.set_text(id, name.as_bytes());
        vocab.set_score(id, 0.0);
        vocab.set_kind(id, Kind::Control);
    }
    if !repair.options.keep_padding {
        repair.tokenizer.supplement = names.len();
    }
    let message = format!("{what} restored from id {first} on, in tokenizer.json");
    repair.findings.push(Finding::new(level, Code::TokensRestored, message));
    Ok(())
}

/// Drops the padding at the end, and types the rest UNUSED: older files have it as USER_DEFINED or UNKNOWN.
pub(super) fn drop_trailing(repair: &mut Repair) -> Result<()> {
    let (vocab, roles) = (&mut repair.tokenizer.vocab, repair.tokenizer.roles);
    // Early Phi-3 files stop on a token that became padding.
    let keep = roles.iter().map(|(_, id)| id + 1).fold(first_trailing(vocab).max(1), Id::max) as usize;
    let dropped = vocab.len() - keep;
    if dropped > 0 && !repair.options.keep_padding {
        vocab.truncate(keep);
        let message = format!("{} dropped from the end", counted(dropped, "[PAD…] token"));
        repair.findings.push(Finding::note(Code::PaddingDropped, message).with_flag("--keep-padding"));
    }
    let inner = vocab.ids_of_other_kinds().filter(|&id| (id as usize) < keep && vocab.kind(id) != Kind::Control);
    let untyped = vocab.ids().skip(if repair.clues.has_types { keep } else { 0 });
    let kept: Vec<Id> = inner.chain(untyped).filter(|&id| vocab.is_padding(id)).collect();
    for &id in &kept {
        vocab.set_kind(id, Kind::Unused);
    }
    if !kept.is_empty() {
        repair.note(Code::PaddingKept, format!("{} kept, typed UNUSED", counted(kept.len(), "[PAD…] token")));
    }
    Ok(())
}
