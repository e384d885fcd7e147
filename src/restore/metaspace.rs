//! A tokenizer.json with byte-level tokens and SentencePiece's steps, which transformers 5 saves for some classes.
//!
//! Those steps spell a space as `▁`. The tokens spell it as `Ġ`, so every space would be dropped.

use super::alphabet::{WordMark, word_mark};
use super::{Repair, original, pre_tokenizer, text_handling};
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::known::model_labels::GPT2;
use crate::tokenizer::{Alphabet, Unknowns};

/// Puts the steps of `--pre`, or of the recognised original, in their place.
pub(super) fn replace_on_bytes(repair: &mut Repair) -> Result<()> {
    let pipeline = &mut *repair.pipeline;
    if !pipeline.has_pieces()
        || pipeline.model.merges().is_none()
        || word_mark(&pipeline.vocab) != Some(WordMark::ByteSpace)
    {
        return Ok(());
    }
    (pipeline.alphabet, pipeline.unknowns, pipeline.normalizer) = (Alphabet::Bytes, Unknowns::default(), Vec::new());
    repair.label = Some(&GPT2);
    original::recognise(repair)?;
    pre_tokenizer::resolve(repair)?;

    let fault = "its tokens are byte-level, but its steps spell a space as ▁, which drops every space";
    let is_sure = repair.evidence.get(Setting::Pre) > Some(Evidence::Guessed);
    let Some(pre) = repair.pre.filter(|pre| is_sure && !pre.steps().is_empty()) else {
        let remedy =
            "use the model's first tokenizer.json, or name its steps with --pre (`--pre help` lists the names)";
        return Err(Error::invalid(fault, remedy));
    };
    text_handling::set_splitter(repair)?;
    repair.findings.retain(|finding| !finding.is(Code::OriginalRestored));
    let finding = Finding::warning(Code::JsonRepaired, format!("{fault}; the steps of {} are used", pre.name));
    repair.findings.push(finding.with_evidence(Evidence::Proven).with_flag("--pre"));
    Ok(())
}
