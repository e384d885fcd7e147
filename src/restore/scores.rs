//! Scores: what they say about the algorithm and the types, and what to do when they are gone.

use std::mem::discriminant;

use super::Repair;
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::vocabularies::{Algorithm, MergeOrder};
use crate::options::ModelType;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Kind, Merges, Model, SPACE, Vocab};

/// What Llama's and Mistral's runs of spaces score, so that they merge last.
const MERGES_LAST: f32 = -1e9;

/// How many tokens are enough to tell log-probabilities from ranks.
const SAMPLE: usize = 512;

pub(super) fn normal_scores(vocab: &Vocab) -> impl Iterator<Item = f32> + Clone + '_ {
    vocab.ids_of(Kind::Normal).map(|id| vocab.score(id))
}

/// Why the scores say nothing of the merge order, if so.
pub(super) fn loss(repair: &Repair) -> Option<&'static str> {
    let scores = normal_scores(&repair.pipeline.vocab);
    let mut pairs = scores.clone().zip(scores.skip(1)).peekable();
    pairs.peek()?;
    if !repair.labels.has_scores {
        Some("absent")
    } else if pairs.clone().all(|(a, b)| a == b) {
        Some("all equal")
    } else {
        // Ollama's converter writes each token's id in the place of its score.
        pairs.all(|(a, b)| a < b).then_some("rising with the id")
    }
}

/// BPE's scores are whole ranks, and other models' are not.
pub(super) fn are_log_probabilities(vocab: &Vocab) -> bool {
    let sample: Vec<f32> = normal_scores(vocab).filter(|&score| score != 0.0).take(SAMPLE).collect();
    let fractional = sample.iter().filter(|&&score| score < 0.0 && score != score as i64 as f32).count();
    fractional * 4 > sample.len() * 3 && sample.iter().any(|&score| score != sample[0])
}

/// Whether most scores are one less than the score before.
fn are_ranks(vocab: &Vocab) -> bool {
    let sample: Vec<f32> = normal_scores(vocab).take(SAMPLE).collect();
    sample.len() > 4 && sample.windows(2).filter(|pair| pair[1] == pair[0] - 1.0).count() * 4 > sample.len() * 3
}

/// sentencepiece refuses a unigram model with such a score, and JSON cannot spell it.
pub(super) fn make_finite(repair: &mut Repair) -> Result<()> {
    let (has_pieces, vocab) = (repair.pipeline.has_pieces(), &mut repair.pipeline.vocab);
    if !has_pieces || vocab.scores().iter().fold(true, |all, score| all & score.is_finite()) {
        return Ok(());
    }
    let (finite, broken): (Vec<Id>, Vec<Id>) = vocab.ids().partition(|&id| vocab.score(id).is_finite());
    let lowest = finite.iter().map(|&id| vocab.score(id)).fold(-1.0, f32::min);
    for &id in &broken {
        vocab.set_score(id, if vocab.score(id) == f32::INFINITY { 0.0 } else { lowest });
    }
    let message = format!("{} had no finite score and got one from the end of the range", vocab.describe(&broken));
    let finding = Finding::believed(Evidence::Guessed, Code::ScoresNotFinite, message);
    repair.findings.push(finding.with_key(names::SCORES).with_ids(broken));
    Ok(())
}

/// llama.cpp's converter labels every SentencePiece model `llama`. The original or the scores show its type.
pub(super) fn infer_model_type(repair: &mut Repair) -> Result<()> {
    if !repair.pipeline.has_pieces() {
        return Ok(());
    }
    let in_original = repair.original.as_ref().map(|row| match row.family {
        Algorithm::Unigram => ModelType::Unigram,
        Algorithm::Char => ModelType::Char,
        _ => ModelType::Bpe,
    });
    let (model, vocab) = (&repair.pipeline.model, &repair.pipeline.vocab);
    if let Some(model_type) = repair.options.model_type.or(in_original) {
        let other = super::overrides::other_model(model_type, model);
        if repair.options.model_type.is_some() {
            repair.evidence.set(Setting::ModelType, Evidence::Given);
        } else if other.as_ref().is_some_and(|other| discriminant(other) != discriminant(model)) {
            repair.evidence.set(Setting::ModelType, Evidence::Known);
        }
        other.into_iter().for_each(|other| repair.pipeline.model = other);
        return Ok(());
    }
    let is_character = |id| vocab.str(id).chars().count() == 1 || vocab.looks_special(id);
    let says_bpe = |kind| {
        format!("the file says BPE, but its scores are those of a {kind} model; any charsmap that it had is lost")
    };
    let (shown, evidence, message) = match model {
        Model::Unigram if are_ranks(vocab) => (
            Model::ScoredBpe,
            Evidence::Proven,
            "the file says unigram, but its scores are the ranks of BPE".to_owned(),
        ),
        Model::ScoredBpe if are_log_probabilities(vocab) => match vocab.ids_of(Kind::Normal).all(is_character) {
            true => (Model::Character, Evidence::Proven, says_bpe("character")),
            false if are_beyond_bpe(repair) => (Model::Unigram, Evidence::Proven, says_bpe("unigram")),
            false => (Model::Unigram, Evidence::Guessed, says_bpe("unigram")),
        },
        _ => return Ok(()),
    };
    if repair.acts_on(evidence) {
        repair.pipeline.model = shown;
        repair.evidence.set(Setting::ModelType, evidence);
        let finding = Finding::warning(Code::ModelTypeInferred, message).with_evidence(evidence);
        repair.findings.push(finding.with_key(names::MODEL).with_flag("--model-type"));
    }
    Ok(())
}

/// Whether merging fails to reach many of the tokens. Training with BPE makes every token by merging.
fn are_beyond_bpe(repair: &Repair) -> bool {
    let vocab = &repair.pipeline.vocab;
    let sample: Vec<Id> = vocab.ids_of(Kind::Normal).step_by(vocab.len().div_ceil(SAMPLE)).collect();
    let mut tracer = Tracer::new(vocab, &repair.index, None);
    sample.iter().filter(|&&id| !tracer.trace(id).reached).count() * 20 > sample.len()
}

/// A file made from tokenizer.json has no scores. Its merges give the order, or else its ids do.
pub(super) fn rebuild_lost(repair: &mut Repair) -> Result<()> {
    let has_merges = repair.labels.merges.is_some();
    let loss = loss(repair);
    let known_order = repair.original.as_ref().or(repair.extended.as_ref()).and_then(|row| row.merge_order);
    let is_certain = known_order.is_some() && repair.has_only_original_tokens();
    if !repair.pipeline.has_pieces() {
        return Ok(());
    }
    let model = &mut repair.pipeline.model;
    if matches!(*model, Model::ListedBpe(_)) && !has_merges {
        *model = Model::ScoredBpe;
    }
    let Some(loss) = loss else {
        if model.is_bpe() {
            repair.evidence.set(Setting::MergeOrder, Evidence::Stated);
        }
        return Ok(());
    };
    match *model {
        Model::ScoredBpe if has_merges => {
            *model = Model::ListedBpe(Merges::default());
            let message = format!("the scores are {loss}; the merge order is rebuilt from the file's merges");
            repair
                .findings
                .push(Finding::believed(Evidence::Stated, Code::ScoresFromMerges, message).with_key(names::SCORES));
        }
        Model::ScoredBpe => {
            let vocab = &mut repair.pipeline.vocab;
            for id in vocab.ids() {
                let text = vocab.text(id);
                let only_spaces = text.chunks(SPACE.len()).all(|chunk| chunk == SPACE.as_bytes());
                let score =
                    if only_spaces && known_order != Some(MergeOrder::Ids) { MERGES_LAST } else { -(id as f32) };
                vocab.set_score(id, if matches!(vocab.kind(id), Kind::Normal | Kind::Unused) { score } else { 0.0 });
            }
            let worth = if is_certain {
                "as the original has it"
            } else {
                "which is right unless the vocabulary was extended or reordered"
            };
            let message = format!("the scores are {loss}; the merge order is rebuilt from the ids, {worth}");
            let evidence = if is_certain { Evidence::Known } else { Evidence::Guessed };
            repair.findings.push(Finding::believed(evidence, Code::ScoresRebuilt, message).with_key(names::SCORES));
            repair.evidence.set(Setting::MergeOrder, evidence);
        }
        Model::Unigram => {
            let cause = format!("its scores are {loss}, and a unigram model's cannot be rebuilt");
            let remedy = "use the model's own tokenizer files, or --model-type bpe if it is BPE";
            return Err(Error::unsupported(cause, remedy).with_lost_key(names::SCORES));
        }
        _ => {}
    }
    Ok(())
}
