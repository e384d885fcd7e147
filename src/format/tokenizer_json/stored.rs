//! The fields of a tokenizer.json as it had them, so that writing it back changes nothing.
//!
//! The writer uses them only while they still describe the pipeline.

use std::mem::{Discriminant, discriminant};

use bytes::Bytes;
use serde_json::{Map, Value};

use super::steps::write_normalizer;
use super::{is_berts_wordpiece, stages};
use crate::tokenizer::{Id, Model, Normalizer, Pipeline, Splitter};

#[derive(Clone)]
pub(crate) struct StoredJson {
    /// The top-level fields other than `added_tokens` and `model`.
    pub(crate) stages: Map<String, Value>,
    /// The fields of `model` other than `vocab` and `merges`.
    pub(super) model: Map<String, Value>,
    /// What `stages` and `model` were read as.
    pub(super) meaning: (Vec<Normalizer>, Vec<Splitter>, Discriminant<Model>),
    /// How many tokens are in `model.vocab`. The rest are only in `added_tokens`.
    pub(super) model_tokens: usize,
    /// A unigram model's scores, with all their digits.
    pub(super) scores: Vec<f64>,
    /// The merges were written as pairs, not as strings.
    pub(super) merge_pairs: bool,
    /// The file was in format 2.0, and `stages` spell it in format 1.0.
    pub(crate) is_respelled: bool,
    /// The whole text, for a file that is to come out byte for byte.
    pub(crate) text: Option<Bytes>,
}

impl StoredJson {
    /// Whether the settings that the pipeline does not hold are those that any other format implies.
    pub(crate) fn has_usual_settings(&self) -> bool {
        !self.has_unusual_wordpiece() && stages::adds_one_token_a_side(&self.stages["post_processor"])
    }

    pub(in crate::format) fn has_unusual_wordpiece(&self) -> bool {
        self.model["type"] == "WordPiece" && !is_berts_wordpiece(&self.model)
    }

    pub(super) fn describes(&self, pipeline: &Pipeline) -> bool {
        let (normalizer, splitter, model) = &self.meaning;
        *normalizer == pipeline.normalizer && *splitter == pipeline.splitter && *model == discriminant(&pipeline.model)
    }

    /// The fields for a pipeline whose BERT normalizer or byte-level prefix was changed, if that is what happened.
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
                let mut step = stages::steps(&self.stages["pre_tokenizer"]).pop()?.clone();
                step["add_prefix_space"] = (*prefix_space).into();
                new.stages["pre_tokenizer"] = step;
            }
            _ => return None,
        }
        (new.meaning.0, new.meaning.1) = (pipeline.normalizer.clone(), pipeline.splitter.clone());
        Some(new)
    }

    /// The steps of a stage, with sequences opened.
    pub(crate) fn steps(stage: &Value) -> Vec<&Value> {
        stages::steps(stage)
    }

    /// The fields of `model` that are set, other than those that `compare` reports under names of their own.
    pub(crate) fn model_settings(&self) -> Map<String, Value> {
        let is_set = |value: &Value| *value != false && *value != "";
        let fields = self
            .model
            .iter()
            .filter(|&(name, value)| is_set(value) && !["dropout", "ignore_merges"].contains(&name.as_str()));
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The literal texts that the steps look for.
    pub(crate) fn literal_patterns(&self) -> impl Iterator<Item = &str> {
        let all = ["normalizer", "pre_tokenizer"].into_iter().flat_map(|name| stages::steps(&self.stages[name]));
        all.filter_map(|step| step["pattern"]["String"].as_str())
    }

    /// Its share of the fingerprint.
    pub(crate) fn fingerprint_text(&self) -> String {
        let (normalizer, pre_tokenizer) = (self.stages["normalizer"].clone(), self.stages["pre_tokenizer"].clone());
        let mut stages = Value::Array(vec![normalizer, pre_tokenizer, self.model.clone().into()]);
        stages.sort_all_objects();
        stages.to_string()
    }

    /// The ids that its steps refer to, which pruning must keep.
    pub(crate) fn held_ids(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        stages::visit_ids(&mut self.stages.clone(), &mut |id, _| ids.extend(id.as_u64().map(|id| id as Id)));
        ids
    }

    /// The fields for a vocabulary that has only the tokens `old_ids`.
    pub(crate) fn renumbered(&self, old_ids: &[Id]) -> Self {
        let mut new = self.clone();
        let mut follow = |id: &mut Value, _: &str| {
            if let Some(old) = id.as_u64() {
                *id = old_ids.partition_point(|&id| u64::from(id) < old).into();
            }
        };
        stages::visit_ids(&mut new.stages, &mut follow);
        if let Some(id) = new.model.get_mut("unk_id") {
            follow(id, "");
        }
        new.model_tokens = old_ids.partition_point(|&id| (id as usize) < self.model_tokens);
        new.scores = old_ids.iter().filter_map(|&id| self.scores.get(id as usize).copied()).collect();
        new.text = None;
        new
    }
}
