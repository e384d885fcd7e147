//! Changes a flag in the stages of a tokenizer.json, and leaves the rest of their spelling as it is.

use super::Spelling;
use super::steps::write_normalizer;
use crate::tokenizer::{Normalizer, Pipeline, Splitter};

impl Spelling {
    /// The spelling for a pipeline whose BERT normalizer or byte-level prefix was changed, if that is what happened.
    pub(crate) fn with_flags_of(&self, pipeline: &Pipeline) -> Option<Self> {
        if self.describes(pipeline) {
            return None;
        }
        let mut new = self.clone();
        match (&pipeline.normalizer[..], &pipeline.splitter[..]) {
            ([step @ Normalizer::Bert(_)], _) => new.stages["normalizer"] = write_normalizer(step).ok()?,
            (_, [Splitter::ByteLevel { prefix_space, .. }])
                if matches!(self.meaning.1[..], [Splitter::ByteLevel { .. }]) =>
            {
                let mut step = super::stages::steps(&self.stages["pre_tokenizer"]).pop()?.clone();
                step["add_prefix_space"] = (*prefix_space).into();
                new.stages["pre_tokenizer"] = step;
            }
            _ => return None,
        }
        (new.meaning.0, new.meaning.1) = (pipeline.normalizer.clone(), pipeline.splitter.clone());
        Some(new)
    }
}
