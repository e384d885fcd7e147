//! The settings that came with an input, which a folder that is written from it keeps.

use serde_json::Value;

use super::side_files::Object;
use crate::tokenizer::Id;

#[derive(Clone, Default)]
pub(crate) struct StoredConfigs {
    /// `tokenizer_config.json`.
    pub(crate) tokenizer: Option<Object>,
    /// `generation_config.json`.
    pub(crate) generation: Option<Object>,
}

impl StoredConfigs {
    /// Whether decoding removes the space before punctuation, if the config says so.
    pub(crate) fn cleans_spaces(&self) -> Option<bool> {
        self.tokenizer.as_ref()?.get("clean_up_tokenization_spaces")?.as_bool()
    }

    /// The settings for a vocabulary that has only the tokens `old_ids`. The writer renews those that are not changed here.
    pub(crate) fn renumbered(&self, old_ids: &[Id]) -> Self {
        let mut new = self.clone();
        for (_, value) in new.tokenizer.iter_mut().flatten().filter(|(key, _)| key.ends_with("_token_id")) {
            let ids = match value {
                Value::Array(ids) => &mut ids[..],
                id => std::slice::from_mut(id),
            };
            for id in ids.iter_mut().filter(|id| id.is_u64()) {
                *id = id.as_u64().and_then(|old| old_ids.binary_search(&old.try_into().ok()?).ok()).into();
            }
        }
        if let Some(settings) = &mut new.generation {
            // Any setting that speaks of tokens may hold ids.
            let endings = ["_id", "_ids", "suppress_tokens", "sequence_bias"];
            settings.retain(|key, _| !endings.iter().any(|end| key.ends_with(end)));
        }
        new
    }
}
