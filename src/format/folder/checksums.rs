//! The checksums in `tokenizer_config.json`, by which a later conversion tells the files that it may replace.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::side_files::object;

/// The setting that holds a checksum for each file that a conversion wrote. The config's own is that of its
/// text without this setting.
pub(super) const RECORD: &str = "gguf2spm_files";

/// How the text of a config ends.
const END: &str = "\n}\n";

/// The checksums that a conversion left in `config`.
pub(crate) fn recorded(config: &[u8]) -> BTreeMap<String, u32> {
    let record = object(config).ok().and_then(|mut config| config.remove(RECORD));
    record.and_then(|record| serde_json::from_value(record).ok()).unwrap_or_default()
}

/// Adds those checksums to a config from [`write`](super::config::write).
pub(crate) fn with_record(mut config: Vec<u8>, record: &BTreeMap<&str, u32>) -> Vec<u8> {
    config.truncate(config.len() - END.len());
    config.extend(format!("{}{}{END}", record_start(), json!(record)).as_bytes());
    config
}

/// Undoes [`with_record`]. `None` if the config has checksums that are not as that function put them.
pub(crate) fn without_record(config: Vec<u8>) -> Option<Vec<u8>> {
    let config = String::from_utf8(config).ok()?;
    let Some((settings, rest)) = config.rsplit_once(&record_start()) else { return Some(config.into()) };
    let record = rest.strip_suffix(END).filter(|record| !record.contains('\n'))?;
    serde_json::from_str::<BTreeMap<String, u32>>(record).is_ok().then(|| [settings, END].concat().into())
}

fn record_start() -> String {
    format!(",\n  \"{RECORD}\": ")
}

/// Whether a config without its checksums is laid out as [`write`](super::config::write) does it.
pub(crate) fn has_own_layout(config: &[u8]) -> bool {
    let spelled = |settings| format!("{:#}\n", Value::Object(settings));
    object(config).is_ok_and(|settings| !settings.contains_key(RECORD) && spelled(settings).as_bytes() == config)
}
