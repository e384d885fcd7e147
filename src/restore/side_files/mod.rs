//! What the files beside a tokenizer mean: whatever transformers' `AutoTokenizer.from_pretrained` makes of them.

mod added_tokens;
mod class_steps;

use serde_json::Value;

use crate::error::Result;
use crate::finding::{Code, Finding, Level};
use crate::format::Reading;
use crate::format::folder::{MODEL_CONFIG, SideFiles, StoredConfigs, stop_ids};
use crate::known::classes::Recipe;
use crate::text::quoted;

/// transformers writes 1e30 for "no limit".
const NO_LIMIT: u64 = 1 << 53;

/// Side files that are being applied to a tokenizer.
#[derive(Default)]
pub(super) struct Folder {
    files: SideFiles,
    /// The settings that are not applied, and what transformers does otherwise. They end up in one warning.
    unheeded: Vec<String>,
}

impl Folder {
    pub(super) fn new(files: SideFiles) -> Self {
        Self { files, unheeded: Vec::new() }
    }

    fn recipe(&self) -> Option<Recipe> {
        self.files.class.map(|class| class.recipe)
    }

    /// Whether the files name a class that has no row. Such a model usually comes with code of its own.
    fn has_unknown_class(&self) -> bool {
        self.files.class.is_none() && self.files.class_name.is_some()
    }

    /// The class or the model type, for a message.
    fn describe_class(&self) -> String {
        match &self.files.class_name {
            Some(name) => format!("the class {}", quoted(name)),
            None => format!("the class for the model type {}", quoted(&self.files.model_type)),
        }
    }

    /// Gives the tokenizer the templates, the tokens and the other settings that are no steps. Returns whether the
    /// files name any special token. `is_whole` says that the tokenizer file has added tokens and wrapping of its own.
    pub(super) fn finish(mut self, reading: &mut Reading, is_whole: bool) -> Result<bool> {
        reading.pipeline.chat_templates = self.files.take_templates();
        let names_any = self.apply_tokens(reading, is_whole)?;
        let length = &self.files.config["model_max_length"];
        let length = length.as_f64().or_else(|| length.as_str()?.trim().parse().ok());
        reading.pipeline.max_length =
            length.map(|length| length as u64).filter(|length| (1..NO_LIMIT).contains(length));
        let stops = self.files.generation.as_ref().map(stop_ids).unwrap_or_default();
        reading.generation.is_complete = !stops.is_empty();
        reading.generation.stops.extend(stops);
        for (name, cause) in &self.files.unreadable {
            // Without a tokenizer.json, the class that config.json chooses can change ids.
            let is_needed = *name == MODEL_CONFIG && !is_whole && self.files.class_name.is_none();
            let level = if is_needed { Level::Warning } else { Level::Note };
            reading.findings.push(Finding::new(level, Code::ConfigIgnored, format!("{name} is not used: {cause}")));
        }
        if !self.unheeded.is_empty() {
            let message = format!(
                "the tokenizer file is followed, and transformers 4, 5 or both give other ids: {}",
                self.unheeded.join("; ")
            );
            reading.findings.push(Finding::warning(Code::ConfigIgnored, message));
        }
        let tokenizer = if let Value::Object(config) = self.files.config { Some(config) } else { None };
        reading.configs = StoredConfigs { tokenizer, generation: self.files.generation };
        Ok(names_any)
    }
}
