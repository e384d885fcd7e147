//! tokenizers 1.0 refuses some steps that 0.23 runs. These are rewritten into steps that give the same ids in both.
//!
//! What it refuses is taken from its crates tk-convert, tk-serialize and tk-encode.

mod digits;
mod splitters;

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::stages;
use crate::finding::{Code, Finding};
use crate::tokenizer::{Merge, Pipeline, byte_alphabet, byte_token_name};

/// Names a part that tokenizers 1.0 refuses, and that has no exact equivalent.
type Refused = &'static str;

/// The parts of a tokenizer.json that can be rewritten.
pub(super) struct Parts<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) stages: Map<String, Value>,
    pub(super) model: Map<String, Value>,
    pub(super) merges: Cow<'a, [Merge]>,
}

impl Parts<'_> {
    /// Rewrites what tokenizers 1.0 refuses, and returns whether that changed anything. If some part has no
    /// equivalent, the steps stay as they are, with a warning.
    pub(super) fn make_portable(&mut self, findings: &mut Vec<Finding>) -> bool {
        // The merges need no copy, because only those that the old steps never apply are left out.
        let (stages, model) = (self.stages.clone(), self.model.clone());
        if let Err(part) = splitters::rewrite(self).and_then(|()| self.post_processor()).and_then(|()| self.bpe()) {
            (self.stages, self.model) = (stages, model);
            let message = format!(
                "tokenizers 1.0 does not load this tokenizer, because it has {part} and no other steps give the same \
                 ids; use tokenizers 0.23"
            );
            findings.push(Finding::warning(Code::EnginesDiffer, message));
            return false;
        }
        if stages::strips_before_first_prefix(&self.stages) {
            let message = "tokenizers 1.0 gives other ids to a text that starts with a space, because it puts \
                           Metaspace's prefix there after the normalizer has removed that space; use tokenizers 0.23";
            findings.push(Finding::warning(Code::EnginesDiffer, message));
        }
        self.spell_defaults();
        self.stages != stages || self.model != model
    }

    fn spell_defaults(&mut self) {
        stages::edit_steps(&mut self.stages["normalizer"], &mut |step| {
            if step["type"] == "BertNormalizer" && step.get("strip_accents").is_none() {
                step["strip_accents"] = Value::Null;
            }
        });
    }

    fn post_processor(&mut self) -> Result<(), Refused> {
        let stage = &mut self.stages["post_processor"];
        let steps = stages::steps(stage);
        let names = |parts: &Value| -> String {
            parts.as_array().into_iter().flatten().filter_map(|part| part["Sequence"]["id"].as_str()).collect()
        };
        let mut templates = steps.iter().filter(|step| step["type"] == "TemplateProcessing");
        if templates.any(|step| names(&step["single"]) != "A" || names(&step["pair"]) != "AB") {
            return Err("a post-processor that repeats a text, leaves one out or swaps a pair");
        }
        let adds_tokens = |step: &&&Value| stages::wrappers(step) != (None, None);
        if steps.iter().filter(adds_tokens).count() > 1 {
            return Err("several post-processors that add tokens");
        }
        if steps.is_empty() {
            stage.take();
        }
        Ok(())
    }

    fn bpe(&mut self) -> Result<(), Refused> {
        let vocab = &self.pipeline.vocab;
        let field = |name: &str| self.model.get(name).unwrap_or(&Value::Null);
        if field("type") != "BPE" {
            return Ok(());
        }
        if field("dropout").as_f64().is_some_and(|share| share > 0.0) {
            return Err("dropout");
        }
        let lacks_unknown = field("unk_token").as_str().is_some_and(|text| vocab.find(text).is_none());
        let is_byte_level = self.pipeline.is_byte_level();
        let mut falls_back = false;
        if field("byte_fallback") == true && !is_byte_level {
            // For each byte: whether it is a token as a character, and as `<0xHH>`. Either will do.
            let mut has = [[false; 2]; 256];
            for text in vocab.ids().map(|id| vocab.text(id)) {
                match text {
                    &[byte] => has[usize::from(byte)][0] = true,
                    [b'<', b'0', b'x', _, _, b'>'] => {
                        let byte = (0..=u8::MAX).position(|byte| byte_token_name(byte) == text);
                        byte.into_iter().for_each(|byte| has[byte][1] = true);
                    }
                    _ => {}
                }
            }
            falls_back = has.iter().any(|&[_, by_name]| by_name);
            if falls_back && has.contains(&[false; 2]) {
                return Err("byte fallback without a token for each byte");
            }
        }
        if lacks_unknown && !(is_byte_level && byte_alphabet::describe_missing(vocab, vocab.ids()).is_none()) {
            if !falls_back {
                return Err("an unk_token that is not in its vocabulary");
            }
            self.model.insert("unk_token".into(), Value::Null);
        }
        Ok(())
    }
}
