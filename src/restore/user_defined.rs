//! SentencePiece's USER_DEFINED pieces, which llama.cpp's converter and Ollama's type as NORMAL.
//!
//! Their score of +0.0 gives them away, because a trained piece scores -0.0 or less. But the scripts that extend a
//! vocabulary, such as Chinese-LLaMA's, append ordinary words with that score too.

use super::{Repair, scores};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Kind, Model, Vocab};

/// How many appended words are tried, to see whether merging reaches them.
const SAMPLE: usize = 512;

/// Whether a token is typed and scored as a converter leaves a USER_DEFINED piece.
pub(super) fn has_their_score(vocab: &Vocab, id: Id) -> bool {
    matches!(vocab.kind(id), Kind::Normal | Kind::UserDefined) && vocab.score(id).to_bits() == 0
}

/// Whether that is a sure sign in this file. CONTROL pieces score +0.0 too, so the file must have kept their type.
pub(super) fn are_shown_by_score(repair: &Repair) -> bool {
    let vocab = &repair.pipeline.vocab;
    repair.pipeline.has_pieces() && vocab.ids_of(Kind::Control).next().is_some() && scores::loss(repair).is_none()
}

pub(super) fn restore_by_score(repair: &mut Repair) -> Result<()> {
    let Some((zeros, first_trained)) = scoring_zero(repair) else { return Ok(()) };
    let vocab = &repair.pipeline.vocab;
    // The trainer puts its user-defined pieces first. Anything later was edited in.
    let (early, late): (Vec<Id>, Vec<Id>) = zeros.into_iter().partition(|&id| id < first_trained);
    let are_all_markers = repair.architecture.late_user_defined.is_some();
    let (markers, words): (Vec<Id>, Vec<Id>) =
        late.into_iter().partition(|&id| are_all_markers || vocab.looks_special(id));
    // A script that appends words can append a `<pad>` in the same way.
    let is_sure = words.is_empty() && !are_all_markers;
    retype(repair, early, Evidence::Proven);
    retype(repair, markers, if is_sure { Evidence::Proven } else { Evidence::Guessed });
    report_extension(repair, words);
    Ok(())
}

/// The tokens that score +0.0 and that no recognised original accounts for, and the first trained token.
fn scoring_zero(repair: &Repair) -> Option<(Vec<Id>, Id)> {
    let (model, vocab) = (&repair.pipeline.model, &repair.pipeline.vocab);
    if !matches!(model, Model::ScoredBpe | Model::Unigram | Model::Character) {
        return None;
    }
    let late_user_defined = repair.architecture.late_user_defined;
    let is_mistyped = |&id: &Id| {
        vocab.kind(id) == Kind::Normal
            || late_user_defined.is_some_and(|start| vocab.text(id).starts_with(start.as_bytes()))
    };
    let mut zeros: Vec<Id> =
        vocab.ids_scoring(0.0).filter(is_mistyped).filter(|&id| !repair.is_in_original(id)).collect();
    if zeros.is_empty() || scores::normal_scores(vocab).any(|score| score > 0.0) {
        return None;
    }
    let first_trained = vocab.ids_of(Kind::Normal).find(|id| zeros.binary_search(id).is_err())?;
    // A writer that stores whole numbers loses the sign of the first merge's -0.0.
    if model.is_bpe() && vocab.ids_scoring(-0.0).all(|id| vocab.kind(id) != Kind::Normal) {
        let precedes_second = |id: Id| (id as usize + 1) < vocab.len() && vocab.score(id + 1) == -1.0;
        let first_merge = zeros.iter().rposition(|&id| vocab.str(id).chars().count() <= 2 && precedes_second(id));
        first_merge.map(|at| zeros.remove(at));
    }
    Some((zeros, first_trained))
}

fn retype(repair: &mut Repair, ids: Vec<Id>, evidence: Evidence) {
    if ids.is_empty() || !repair.acts_on(evidence) {
        return;
    }
    let vocab = &mut repair.pipeline.vocab;
    let message = format!("{} with a score of +0.0 typed USER_DEFINED", vocab.describe(&ids));
    ids.iter().for_each(|&id| vocab.set_kind(id, Kind::UserDefined));
    let finding = Finding::believed(evidence, Code::UserDefinedRestored, message);
    repair.findings.push(finding.with_key(names::TYPES).with_ids(ids));
}

/// The words stay NORMAL, as stated. Nobody appends words that no text reaches, so those get a warning.
fn report_extension(repair: &mut Repair, words: Vec<Id>) {
    if words.is_empty() {
        return;
    }
    let sample = words.iter().step_by(words.len().div_ceil(SAMPLE));
    let unreached = Tracer::of(repair.pipeline, &repair.index)
        .map_or(0, |mut tracer| sample.clone().filter(|&&id| !tracer.trace(id).reached).count());
    let message =
        format!("{} at a score of 0 extend the vocabulary, and stay NORMAL", repair.pipeline.vocab.describe(&words));
    let finding = if unreached * 2 > sample.len() {
        Finding::warning(Code::UserDefinedRestored, message + "; merging misses most, so they may be user-defined")
    } else {
        Finding::note(Code::UserDefinedRestored, message)
    };
    repair.findings.push(finding.with_evidence(Evidence::Stated).with_key(names::TYPES).with_ids(words));
}

/// In InternLM3 every piece is user-defined, with the score that training gave it. Only its row tells.
pub(super) fn restore_trained(repair: &mut Repair) -> Result<()> {
    let Some(original) = repair.original.as_ref().filter(|row| row.trained_are_user_defined) else { return Ok(()) };
    let vocab = &mut repair.pipeline.vocab;
    let ids: Vec<Id> = vocab.ids_of(Kind::Normal).filter(|&id| original.is_trained(id)).collect();
    if !ids.is_empty() {
        ids.iter().for_each(|&id| vocab.set_kind(id, Kind::UserDefined));
        let message = format!("{} typed USER_DEFINED, as in {}'s original", vocab.describe(&ids), original.name);
        let finding = Finding::believed(Evidence::Known, Code::OriginalRestored, message);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(ids));
    }
    Ok(())
}
