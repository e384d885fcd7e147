//! XLM-R's `sentencepiece.bpe.model`, whose ids are not the model's.
//!
//! The slow class shifts them back, and so does llama.cpp's converter (`_xlmroberta_set_vocab`). Without this
//! file the converter takes the handling of whitespace from an unrelated setting, and gets it wrong.

use crate::format::{Format, Reading};
use crate::known::layouts::UnigramLayout;
use crate::options::Options;
use crate::tokenizer::{Id, Role, Roles};

/// The tokenizer with the ids of that file, if it has XLM-R's layout and no token that the file would lose.
pub(super) fn unshifted(reading: &Reading) -> Option<Reading> {
    let vocab = &reading.pipeline.vocab;
    UnigramLayout::of(vocab).filter(|layout| layout.name == "XLM-R" && reading.pipeline.model.is_unigram())?;
    let mask = vocab.ids().last().filter(|&last| vocab.has_at(last, "<mask>"))?;
    if reading.pipeline.added.iter().any(|added| (4..mask).contains(&added.id)) {
        return None;
    }
    let mut pipeline = reading.pipeline.clone();
    pipeline.vocab.select(&[3, 0, 2].into_iter().chain(4..mask).collect::<Vec<Id>>());
    (pipeline.added, pipeline.tokens_after_model, pipeline.roles) = (Vec::new(), 0, Roles::default());
    for (role, id) in [(Role::Unk, 0), (Role::Bos, 1), (Role::Eos, 2)] {
        pipeline.roles.set(role, Some(id));
    }
    Some(Reading::new(pipeline, reading.format, Vec::new()))
}

pub(super) fn model_file(reading: &Reading) -> Option<Vec<u8>> {
    let (unshifted, mut file) = (unshifted(reading)?, Vec::new());
    let plan = (Format::SentencePiece.writer().plan)(&unshifted, &Options::default(), &mut Vec::new()).ok()?;
    plan.files[0].1.write(&mut file).ok()?;
    Some(file)
}
