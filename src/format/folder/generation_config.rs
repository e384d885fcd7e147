//! `generation_config.json`, which tells a runtime where to stop.

use serde_json::Value;

use super::side_files::{Object, object};
use crate::finding::Finding;
use crate::format::Reading;
use crate::tokenizer::{Id, Role};

pub(super) const GENERATION_CONFIG: &str = "generation_config.json";
const STOPS: &str = "eos_token_id";

/// The stop tokens that the file lists, in id order.
pub(crate) fn stop_ids(settings: &Object) -> Vec<Id> {
    let stated =
        settings.get(STOPS).map_or(&[][..], |ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
    let mut ids: Vec<Id> = stated.iter().filter_map(|id| Some(id.as_f64().filter(|&id| id >= 0.0)? as Id)).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// `None` for a tokenizer without stop tokens.
pub(super) fn write(reading: &Reading, findings: &mut Vec<Finding>) -> Option<Vec<u8>> {
    let mut settings = reading.configs.generation.clone().unwrap_or_default();
    let stops = match reading.stop_tokens(findings)[..] {
        [] => return None,
        [only] => Value::from(only),
        ref all => Value::from(all),
    };
    for (key, role) in [("bos_token_id", Role::Bos), ("pad_token_id", Role::Pad)] {
        if let Some(id) = reading.pipeline.roles.get(role) {
            settings.entry(key).or_insert(id.into());
        }
    }
    settings.insert(STOPS.into(), stops);
    Some(format!("{:#}\n", Value::Object(settings)).into_bytes())
}

/// Whether somebody else's file has the same stop tokens.
pub(super) fn agrees(content: &[u8], reading: &Reading) -> bool {
    object(content).is_ok_and(|settings| stop_ids(&settings) == reading.stop_tokens(&mut Vec::new()))
}
