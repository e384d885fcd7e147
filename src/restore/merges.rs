//! The merge list, and the tokens that it does not account for.

use std::ops::Range;

use super::Repair;
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::MergeTexts;
use crate::format::gguf::names;
use crate::known::pre_tokenizers::IDS_ARE_RANKS;
use crate::parallel;
use crate::text::grouped;
use crate::tokenizer::{
    Id, Index, Kind, Merge, Merges, Span, TokenText, Vocab, byte_alphabet, byte_token_value, derive,
};

/// In a sound vocabulary, merges make all but a few ordinary tokens. Command R has the most others, 1 in 180.
const UNMADE_WORTH_A_WARNING: f64 = 0.05;
/// Nobody removes this many merges on purpose.
const UNMADE_IF_LOST: f64 = 0.5;

/// Takes the file's merges, or derives them if they are lost.
pub(super) fn resolve(repair: &mut Repair) -> Result<()> {
    if repair.pipeline.model.merges().is_none() {
        return Ok(());
    }
    let Some(texts) = &repair.labels.merges else { return derive_lost(repair, "it is BPE without merges") };
    look_up(repair, texts)?;
    repair.evidence.set(Setting::MergeOrder, Evidence::Stated);

    let (vocab, Some(merges)) = (&repair.pipeline.vocab, repair.pipeline.model.merges()) else { return Ok(()) };
    let is_originals = repair.original.as_ref().and_then(|row| row.has_merges(&merges.list));
    if is_originals == Some(true) {
        return Ok(());
    }
    let (unmade, share) = unmade_tokens(repair, merges);
    let finding = if share > UNMADE_IF_LOST {
        return derive_lost(
            repair,
            &format!("most of its merges are lost, so that none makes {} tokens", grouped(unmade.len())),
        );
    } else if is_originals == Some(false) {
        repair.contradiction("the list of merges", "other merges")
    } else if share > UNMADE_WORTH_A_WARNING && !merges.ignore_merges {
        let message = format!("no merge makes {}, so some merges may be lost", vocab.describe(&unmade));
        Finding::warning(Code::TokensUnreachable, message).with_evidence(Evidence::Stated).with_ids(unmade)
    } else {
        return Ok(());
    };
    repair.findings.push(finding.with_key(names::MERGES));
    Ok(())
}

/// Whether a token needs a merge to be made: it is ordinary, longer than one character, and no byte's name.
fn needs_merge(vocab: &Vocab, id: Id) -> bool {
    vocab.kind(id) == Kind::Normal
        && vocab.str(id).chars().nth(1).is_some()
        && !vocab.looks_special(id)
        && byte_token_value(vocab.text(id)).is_none()
}

/// The tokens that need a merge and have none, and their share of all that need one. The words that were appended
/// to a known vocabulary do not count.
fn unmade_tokens(repair: &Repair, merges: &Merges) -> (Vec<Id>, f64) {
    let vocab = &repair.pipeline.vocab;
    let known = repair.original.as_ref().or(repair.extended.as_ref());
    let mut is_made = vec![false; vocab.len()];
    merges.list.iter().for_each(|merge| is_made[merge.result as usize] = true);
    let made = is_made.iter().filter(|&&is_made| is_made).count();
    let is_unmade =
        |&id: &Id| !is_made[id as usize] && needs_merge(vocab, id) && known.is_none_or(|row| row.is_trained(id));
    let unmade: Vec<Id> = vocab.ids().filter(is_unmade).collect();
    // In a tiny vocabulary, a few tokens are no sign of anything.
    let share = unmade.len() as f64 / (made + unmade.len()).max(64) as f64;
    (unmade, share)
}

/// Turns the merges' texts into ids. tokenizers refuses a merge whose half or result is no token.
fn look_up(repair: &mut Repair, texts: &MergeTexts) -> Result<()> {
    let spaces_are_mapped = !repair.pipeline.is_byte_level();
    let Some(merges) = repair.pipeline.model.merges_mut() else { return Ok(()) };
    let (vocab, index) = (&repair.pipeline.vocab, &repair.index);
    let resolve = |block: Range<usize>| {
        let mut part = Merges { list: Vec::with_capacity(block.len()), ..Merges::default() };
        let (file, spans, mut dropped) = (&texts.file[..], (texts.spans)(block), Vec::new());
        let halves: Vec<_> = spans.iter().map(|span| split(TokenText::within(file, span.range()))).collect();
        let ids = index.get_all(vocab, halves.as_flattened());
        for ((&span, [left, right]), ids) in spans.iter().zip(halves).zip(ids.as_chunks().0) {
            if let &[Some(left_id), Some(right_id)] = ids
                && part.push_tokens(vocab, index, [(left_id, left), (right_id, right)]).is_some()
            {
                continue;
            }
            if !spaces_are_mapped || push_with_spaces(&mut part, vocab, index, [left, right]).is_none() {
                dropped.push(span);
            }
        }
        (part.list, dropped)
    };
    let mut dropped: Vec<Span> = Vec::new();
    merges.list = Vec::with_capacity(texts.count);
    parallel::in_blocks(texts.count, resolve, |block| -> Result<()> {
        merges.list.extend(block.0);
        dropped.extend(block.1);
        Ok(())
    })?;
    if let Some(first) = dropped.first() {
        repair.findings.push(Merges::dropped(dropped.len(), &texts.file[first.range()]).with_key(names::MERGES));
    }
    Ok(())
}

/// The halves of a merge's text. Without a space the right one is empty, which no token is.
#[inline(always)]
fn split(text: TokenText) -> [TokenText; 2] {
    // The first byte can itself be a space.
    let cut = text.slice(text.len().min(1)..text.len()).position(b' ').map_or(text.len(), |at| at + 1);
    [text.slice(0..cut), text.slice(text.len().min(cut + 1)..text.len())]
}

/// llama.cpp's converter (`SpecialVocab` in gguf-py) spells a space inside a half as `Ġ`, whatever the alphabet.
#[cold]
fn push_with_spaces(merges: &mut Merges, vocab: &Vocab, index: &Index, halves: [TokenText; 2]) -> Option<()> {
    let [left, right] = halves.map(|half| String::from_utf8_lossy(half.bytes()).replace(byte_alphabet::SPACE, " "));
    merges.push(vocab, index, (&left).into(), (&right).into())
}

/// Where ids are ranks, as in a tiktoken vocabulary, they give the merges. Elsewhere lost merges are lost for good.
/// `loss` says how the loss shows.
fn derive_lost(repair: &mut Repair, loss: &str) -> Result<()> {
    let vocab = &repair.pipeline.vocab;
    let needed: Vec<Id> = vocab.ids().filter(|&id| needs_merge(vocab, id)).collect();
    if needed.is_empty() {
        return Ok(());
    }
    let known_order = repair.original.as_ref().map(|row| row.merge_order);
    let evidence = if repair.labels.is_rank_file || repair.pre_has(IDS_ARE_RANKS) {
        Evidence::Stated
    } else if known_order.flatten().is_some() && repair.has_only_original_tokens() {
        Evidence::Known
    } else {
        Evidence::Guessed
    };
    let is_guess = evidence == Evidence::Guessed;
    let vocab = &mut repair.pipeline.vocab;
    let list = derive::merges_from_ids(vocab, &repair.index)?;
    if is_guess && (known_order == Some(None) || !follow_their_parts(&needed, &list, vocab.len())) {
        let cause = format!("{loss} ({}), and its ids are not in their order", names::MERGES);
        let remedy = "convert the model again, or use its own tokenizer.json";
        return Err(Error::invalid(cause, remedy).about("lost merges").with_lost_key(names::MERGES));
    }
    if let Some(merges) = repair.pipeline.model.merges_mut() {
        merges.list = list;
    }
    let verb = if is_guess { "seem to be" } else { "are" };
    let message = format!("{loss}; merges are derived from the ids, which {verb} their ranks");
    repair.findings.push(Finding::believed(evidence, Code::MergesDerived, message).with_key(names::MERGES));
    repair.evidence.set(Setting::MergeOrder, evidence);
    Ok(())
}

/// Whether nearly all of `tokens` can be merged from two with lower ids, as they can in the order of training.
fn follow_their_parts(tokens: &[Id], merges: &[Merge], size: usize) -> bool {
    let mut follows = vec![false; size];
    for merge in merges {
        follows[merge.result as usize] |= merge.left.max(merge.right) < merge.result;
    }
    tokens.iter().filter(|&&id| !follows[id as usize]).count() * 100 <= tokens.len()
}

/// A NORMAL token that no merge yields was once an added token.
/// Early converters typed no token as special, and Gemma 4's lose the mark on runs of newlines.
pub(super) fn restore_unmerged(repair: &mut Repair) -> Result<()> {
    let has_pieces = repair.pipeline.has_pieces();
    let (vocab, Some(merges)) = (&repair.pipeline.vocab, repair.pipeline.model.merges()) else { return Ok(()) };
    let (kind, mut candidates): (Kind, Vec<Id>) = if has_pieces {
        let is_newline_run = |text: &[u8]| text.len() > 1 && text.iter().all(|&byte| byte == b'\n');
        (Kind::UserDefined, vocab.ids_of(Kind::Normal).filter(|&id| is_newline_run(vocab.text(id))).collect())
    } else if !repair.labels.has_types {
        (Kind::Control, vocab.ids_of(Kind::Normal).filter(|&id| vocab.looks_special(id)).collect())
    } else {
        return Ok(());
    };
    candidates.retain(|&id| !repair.is_in_original(id));
    if candidates.is_empty() {
        return Ok(());
    }
    let ranks = merges.first_ranks(vocab.len());
    let unmerged: Vec<Id> = candidates.into_iter().filter(|&id| ranks[id as usize].is_none()).collect();
    let vocab = &mut repair.pipeline.vocab;
    for &id in &unmerged {
        vocab.set_kind(id, kind);
    }
    if !unmerged.is_empty() {
        let message = format!("no merge yields {}; such tokens are taken for added ones", vocab.describe(&unmerged));
        let finding = Finding::warning(Code::ControlsRestored, message).with_evidence(Evidence::Proven);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(unmerged));
    }
    Ok(())
}
