//! What the tokens show of the model, which beats the label that the file gives it.

use super::Repair;
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::model_labels::{BERT, GPT2, LLAMA, ModelLabel, T5, WHITESPACE};
use crate::known::pre_tokenizers::Shape;
use crate::text::quoted;
use crate::tokenizer::{Alphabet, SPACE, Vocab};

/// How a vocabulary marks where words start or end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordMark {
    /// `Ġthe`
    ByteSpace,
    /// `▁the`
    PieceSpace,
    /// `##ing`
    Continuation,
    /// `the</w>`
    End,
}

/// How many tokens are looked at, spread over the vocabulary.
const SAMPLE: usize = 512;

/// The mark that many tokens have, if one clearly leads.
pub(super) fn word_mark(vocab: &Vocab) -> Option<WordMark> {
    let sample = vocab.ids().step_by(vocab.len().div_ceil(SAMPLE).max(1));
    let count = |has: fn(&[u8]) -> bool| sample.clone().filter(|&id| has(vocab.text(id))).count();
    let mut counts = [
        (count(|text| text.starts_with("Ġ".as_bytes())), WordMark::ByteSpace),
        (count(|text| text.starts_with(SPACE.as_bytes())), WordMark::PieceSpace),
        (count(|text| matches!(text, [b'#', b'#', next, ..] if *next != b'#')), WordMark::Continuation),
        (count(|text| text.len() > 4 && text.ends_with(b"</w>")), WordMark::End),
    ];
    counts.sort_by_key(|&(count, _)| count);
    let [.., (second, _), (most, mark)] = counts;
    (most >= (sample.len() / 50).max(4) && most > second * 8).then_some(mark)
}

/// Sets the model and the alphabet: by the label, unless it is missing or the tokens contradict it.
pub(super) fn choose_model(repair: &mut Repair) -> Result<()> {
    let stated = repair.label;
    let shown = if repair.is_labelled(&WHITESPACE) { None } else { shown_by_tokens(repair)? };
    let Some(label) = shown.or(stated) else {
        let cause =
            "it holds no tokenizer that can be told: tokenizer.ggml.model is missing, and the tokens do not show it";
        return Err(Error::new(ErrorKind::NoTokenizer, cause, "use the model's own tokenizer files"));
    };
    if stated.is_none_or(|stated| !stated.is(label)) {
        let says = stated.map_or("is missing".to_owned(), |stated| format!("says {}", quoted(stated.name)));
        let message = format!("tokenizer.ggml.model {says}, but the tokens are those of {}", quoted(label.name));
        repair
            .findings
            .push(Finding::believed(Evidence::Proven, Code::FamilyRelabelled, message).with_key(names::MODEL));
        repair.is_relabelled = true;
    }
    repair.evidence.set(Setting::ModelType, if repair.is_relabelled { Evidence::Proven } else { Evidence::Stated });
    take_for(repair, label);
    Ok(())
}

/// Gives the pipeline the model and the alphabet of `label`.
pub(super) fn take_for(repair: &mut Repair, label: &'static ModelLabel) {
    (repair.label, repair.pipeline.model, repair.pipeline.alphabet) = (Some(label), (label.model)(), label.alphabet);
}

/// The label that the tokens call for, where the stated one does not fit them.
fn shown_by_tokens(repair: &Repair) -> Result<Option<&'static ModelLabel>> {
    let (vocab, labels) = (&repair.pipeline.vocab, repair.labels);
    let has_merges = labels.merges.is_some();
    let is_unigram = || super::scores::are_log_probabilities(vocab);
    Ok(match word_mark(vocab) {
        None => None,
        Some(WordMark::End) => {
            let cause = "its tokens end words with </w>, as CLIP's do, and a GGUF does not hold the steps for that";
            return Err(Error::unsupported(cause, "use the model's own tokenizer.json"));
        }
        Some(WordMark::ByteSpace) => Some(&GPT2),
        Some(WordMark::Continuation) => (!has_merges).then_some(&BERT),
        Some(WordMark::PieceSpace) => match repair.label {
            Some(label) if label.alphabet == Alphabet::Pieces => None,
            // Early converters label XLM-R's unigram model by its architecture.
            Some(label) if label.is(&BERT) && is_unigram() => Some(&T5),
            // Only SentencePiece has a token for a space alone.
            Some(label) if label.is(&BERT) => {
                (vocab.find("[UNK]").is_none() && vocab.find(SPACE).is_some()).then_some(&LLAMA)
            }
            // Some pre-tokenizer names, such as gemma4, belong to a model label of their own.
            Some(_) if repair.stated_pre().is_some_and(|pre| !matches!(pre.shape, Shape::ByteLevel(_))) => None,
            _ if labels.charsmap.is_some() && is_unigram() => Some(&T5),
            _ if !has_merges && !is_unigram() && ["[CLS]", "[UNK]"].iter().all(|text| vocab.find(text).is_some()) => {
                Some(&BERT)
            }
            _ => Some(&LLAMA),
        },
    })
}
