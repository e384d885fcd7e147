//! The pre-tokenizer, which a GGUF only names.

use super::Repair;
use super::alphabet::{WordMark, take_for, word_mark};
use crate::error::Result;
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding, Level};
use crate::format::gguf::names;
use crate::known::layouts;
use crate::known::llama_cpp::INERT_PRES;
use crate::known::model_labels::{GEMMA4, GPT2, LLAMA, WHITESPACE};
use crate::known::pre_tokenizers::{DOUBTFUL, IGNORE_MERGES, NFC, NO_NORMALIZER, PreTokenizer, STAND_IN, Shape};
use crate::known::vocabularies::Vocabulary;
use crate::text::quoted;
use crate::tokenizer::Splitter;

const PRE_FLAG: &str = "--pre";

impl Repair<'_> {
    /// The pre-tokenizer that the caller or the file names.
    pub(super) fn stated_pre(&self) -> Option<PreTokenizer> {
        PreTokenizer::named(self.pre_name()?)
    }

    /// Steps that spell a space as `▁` would drop every space under byte-level tokens, so those disprove such a name.
    fn pre_name(&self) -> Option<&str> {
        let is_disproved = |name: &&str| {
            PreTokenizer::named(name).is_some_and(|pre| pre.shape == Shape::Pieces)
                && word_mark(&self.pipeline.vocab) == Some(WordMark::ByteSpace)
        };
        self.options.pre.as_deref().or(self.labels.pre.as_deref().filter(|name| !is_disproved(name)))
    }

    /// The original, if the pre-tokenizer that was settled on splits as it does. A name tells the patterns and no
    /// more, so the original's normalizer and `ignore_merges` then hold.
    pub(super) fn original_with_same_steps(&self) -> Option<&Vocabulary> {
        self.original.as_ref().filter(|row| row.pre().zip(self.pre).is_some_and(|(own, pre)| own.shape == pre.shape))
    }
}

/// Looks the `pre` name up, or infers a missing one. The name can also change the model.
pub(super) fn resolve(repair: &mut Repair) -> Result<()> {
    repair.pre = if repair.is_labelled(&GPT2) {
        byte_level_pre(repair)
    } else {
        // Ollama's converter labels Gemma 4 `llama`, and only the name tells.
        repair.stated_pre().filter(|pre| repair.is_labelled(&LLAMA) && pre.shape == Shape::Pieces)
    };
    warn_of_unknown_name(repair)?;
    let Some(pre) = repair.pre else { return Ok(()) };
    match pre.shape {
        Shape::ByteLevel(_) if repair.original_with_same_steps().is_some() => {
            repair.evidence.set(Setting::Normalizer, Evidence::Known);
        }
        Shape::ByteLevel(_) => report_doubts(repair, pre),
        Shape::Pieces => {
            let message = format!("the pre-tokenizer {} makes this BPE by merge rank on plain text", pre.name);
            repair
                .findings
                .push(Finding::believed(Evidence::Stated, Code::FamilyRelabelled, message).with_key(names::PRE));
            take_for(repair, &GEMMA4);
        }
        Shape::Words | Shape::Text(_) => take_for(repair, &WHITESPACE),
    }
    let in_original = repair.original_with_same_steps().and_then(|row| row.ignore_merges);
    if let Some(merges) = repair.pipeline.model.merges_mut() {
        merges.ignore_merges = repair.labels.is_rank_file || in_original.unwrap_or(pre.has(IGNORE_MERGES));
    }
    Ok(())
}

/// A name of a later llama.cpp can stand for any steps, also on a vocabulary that is not byte-level.
pub(super) fn warn_of_unknown_name(repair: &mut Repair) -> Result<()> {
    let is_settled = repair.options.pre.is_some() || repair.pre.is_some();
    let is_unknown = |name: &&str| PreTokenizer::named(name).is_none() && !INERT_PRES.contains(name);
    if let Some(name) = repair.labels.pre.as_deref().filter(is_unknown).filter(|_| !is_settled) {
        let message =
            format!("the pre-tokenizer {} is not known, and may stand for steps that change ids", quoted(name));
        repair.findings.push(Finding::believed(Evidence::Guessed, Code::PreUnverified, message).with_key(names::PRE));
    }
    Ok(())
}

fn byte_level_pre(repair: &mut Repair) -> Option<PreTokenizer> {
    let is_given = repair.options.pre.is_some();
    let name = repair.pre_name().filter(|name| is_given || !name.eq_ignore_ascii_case(STAND_IN)).map(str::to_owned);
    let original = repair.original.as_ref().and_then(|row| Some((row.name, row.pre()?)));
    let guessed = |message: String| Some(Finding::believed(Evidence::Guessed, Code::PreInferred, message));
    let (pre, evidence, finding) = match (name.as_deref().map(|name| (name, PreTokenizer::named(name))), original) {
        (Some((_, Some(pre))), _) if is_given => (pre, Evidence::Given, None),
        (Some((_, Some(pre))), original) => {
            let other = original.filter(|(_, own)| own.shape != pre.shape);
            let warn = |(_, own): (_, PreTokenizer)| {
                repair.contradiction(&format!("the pre-tokenizer {}", pre.name), own.name)
            };
            (pre, Evidence::Stated, other.map(warn))
        }
        (Some((unknown, None)), Some((model, own))) if !is_given => {
            let message = format!("the pre-tokenizer {} is unknown; {model}'s {} is used", quoted(unknown), own.name);
            (own, Evidence::Guessed, guessed(message))
        }
        (Some((unknown, None)), _) => return leave_unknown(repair, Some(unknown)),
        (None, Some((model, own))) => {
            let message = format!("the file names no pre-tokenizer that fits; {model}'s {} is used", own.name);
            (own, Evidence::Known, Some(Finding::believed(Evidence::Known, Code::OriginalRestored, message)))
        }
        (None, None) => match (guess(repair), repair.stated_pre()) {
            (Some((pre, sign)), _) => {
                let message = format!("the file names no pre-tokenizer; {} is inferred from its {sign}", pre.name);
                (pre, Evidence::Guessed, guessed(message))
            }
            (None, Some(stand_in)) => (stand_in, Evidence::Guessed, None),
            (None, None) => return leave_unknown(repair, None),
        },
    };
    repair.evidence.set(Setting::Pre, evidence);
    repair.findings.extend(finding.map(|finding| finding.with_key(names::PRE).with_flag(PRE_FLAG)));
    Some(pre)
}

/// An unknown name is not guessed at. The writers refuse such a splitter.
fn leave_unknown(repair: &mut Repair, name: Option<&str>) -> Option<PreTokenizer> {
    let (stated, likely) = (name.map(str::to_owned), guess(repair).map(|(pre, _)| pre.name));
    repair.pipeline.splitter = vec![Splitter::Unknown { stated, likely }];
    None
}

fn guess(repair: &Repair) -> Option<(PreTokenizer, &'static str)> {
    let named = |name, evidence| Some((PreTokenizer::named(name)?, evidence));
    let by_layout = layouts::likely_pre(&repair.pipeline.vocab).and_then(|name| named(name, "vocabulary"));
    let by_architecture = || named(repair.architecture.pre?, "architecture");
    // Many rank files extend cl100k, each with a pattern of its own.
    let extended = repair.extended.as_ref().filter(|_| !repair.labels.is_rank_file);
    by_layout.or_else(by_architecture).or_else(|| Some((extended?.pre()?, "first tokens")))
}

fn report_doubts(repair: &mut Repair, pre: PreTokenizer) {
    let name = pre.name;
    let (level, message) = if repair.options.pre.is_none() && name == STAND_IN {
        (Level::Warning, "the pre-tokenizer is llama.cpp's stand-in `default`, which matches no known original".into())
    } else if repair.options.pre.is_none() && pre.has(DOUBTFUL) {
        (Level::Warning, format!("the patterns of {name} are llama.cpp's, and the original's may be others"))
    } else {
        (Level::Note, format!("the patterns of {name} are llama.cpp's rendering of the original's"))
    };
    if !pre.original {
        let finding = Finding::new(level, Code::PreUnverified, message).with_evidence(Evidence::Guessed);
        repair.findings.push(finding.with_key(names::PRE).with_flag(PRE_FLAG));
    }
    if repair.labels.nfc.is_some() {
        return;
    }
    // A `pre` name fixes only the patterns. Taking the normalizer of other models with that name is a guess.
    repair.evidence.set(Setting::Normalizer, Evidence::Guessed);
    let message = if pre.has(NFC) {
        format!("NFC normalization is restored, as {name} tokenizers have it")
    } else if !pre.has(NO_NORMALIZER) && pre.normalizers().is_empty() {
        format!("the normalizer of {name} tokenizers is not known; none is assumed")
    } else {
        return;
    };
    repair.findings.push(Finding::note(Code::NormalizerAssumed, message).with_evidence(Evidence::Guessed));
}
