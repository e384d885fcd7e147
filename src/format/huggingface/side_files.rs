//! Reads `tokenizer_config.json` and the other files that transformers keeps beside a tokenizer.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::tokens::AddedEntry;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::limits;
use crate::text::{quoted, without_bom};
use crate::tokenizer::{ChatTemplate, Index, Role, Tokenizer};

pub(crate) const CONFIG: &str = "tokenizer_config.json";
pub(crate) const TEMPLATE: &str = "chat_template.jinja";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
const ADDED_TOKENS: &str = "added_tokens.json";
/// Holds a `<name>.jinja` for each named template.
pub(crate) const TEMPLATE_FOLDER: &str = "additional_chat_templates";
pub(crate) const SIDE_FILES: [&str; 4] = [CONFIG, TEMPLATE, SPECIAL_TOKENS, ADDED_TOKENS];

/// transformers writes 1e30 for "no limit".
const NO_LIMIT: u64 = 1 << 53;

/// What the files beside a tokenizer say.
#[derive(Default)]
pub(crate) struct SideFiles {
    config: Option<Map<String, Value>>,
    special_tokens: Map<String, Value>,
    added_tokens: Map<String, Value>,
    templates: Vec<ChatTemplate>,
}

impl SideFiles {
    /// Takes in one of [`SIDE_FILES`], or a file from [`TEMPLATE_FOLDER`].
    pub(crate) fn add(&mut self, file_name: &str, bytes: &[u8]) -> Result<()> {
        limits::SETTINGS_BYTES.check(bytes.len() as u64)?;
        let bytes = without_bom(bytes);
        let malformed = |error: &dyn std::fmt::Display| {
            Error::invalid(format!("it is malformed: {error}; mend it or move it away"))
        };
        let object = || serde_json::from_slice(bytes).map_err(|error| malformed(&error));
        match file_name {
            CONFIG => self.config = Some(object()?),
            SPECIAL_TOKENS => self.special_tokens = object()?,
            ADDED_TOKENS => self.added_tokens = object()?,
            _ => {
                let name =
                    if file_name == TEMPLATE { ChatTemplate::DEFAULT } else { file_name.trim_end_matches(".jinja") };
                // transformers opens these in text mode, which reads CRLF as LF.
                let text = std::str::from_utf8(bytes).map_err(|error| malformed(&error))?.replace("\r\n", "\n");
                self.templates.push(ChatTemplate::new(name, text));
            }
        }
        Ok(())
    }

    /// Gives the tokenizer what the files say, and returns whether they name any special token.
    pub(crate) fn apply(mut self, tokenizer: &mut Tokenizer, findings: &mut Vec<Finding>) -> bool {
        let has_config = self.config.is_some();
        let config = Value::Object(self.config.take().unwrap_or_default());
        if self.templates.is_empty() {
            let named = config["chat_template"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
            let default = config["chat_template"].as_str().map(|text| (ChatTemplate::DEFAULT, text));
            self.templates =
                default.into_iter().chain(named).map(|(name, text)| ChatTemplate::new(name, text.to_owned())).collect();
        }
        ChatTemplate::arrange(&mut self.templates);
        tokenizer.chat_templates = std::mem::take(&mut self.templates);
        if !has_config {
            return false;
        }
        let mut index = Index::new(&tokenizer.vocab);
        self.append_added(&config, tokenizer, &mut index);
        let mut names_any = false;
        for role in Role::COMMON {
            let key = format!("{}_token", role.name());
            let Some(entry) = config.get(&key).or(self.special_tokens.get(&key)) else { continue };
            names_any = true;
            let text = entry.as_str().or(entry["content"].as_str());
            let id = text.and_then(|text| index.get(&tokenizer.vocab, text.as_bytes()));
            if let (Some(text), None) = (text, id) {
                findings.push(Finding::note(
                    Code::SpecialUnset,
                    format!("the config's {key} {} is no token; that role is left unset", quoted(text)),
                ));
            }
            // The model's own unknown token is the one that encoding produces.
            if role != Role::Unk || tokenizer.roles.get(role).is_none() {
                tokenizer.roles.set(role, id);
            }
        }
        // A tokenizer.json has its post-processor for this.
        if tokenizer.carried.json.is_none() {
            let wrapping = &mut tokenizer.wrapping;
            wrapping.add_bos = config["add_bos_token"].as_bool().unwrap_or(wrapping.add_bos);
            wrapping.add_eos = config["add_eos_token"].as_bool().unwrap_or(wrapping.add_eos);
        }
        tokenizer.max_length = config["model_max_length"].as_u64().filter(|&length| length < NO_LIMIT);
        tokenizer.carried.config = config.as_object().cloned();
        names_any
    }

    /// Appends the added tokens that only the side files know, as transformers does on loading.
    fn append_added(&self, config: &Value, tokenizer: &mut Tokenizer, index: &mut Index) {
        let listed = config["added_tokens_decoder"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(id, entry)| (id.parse().ok(), entry.clone()));
        let older = self.added_tokens.iter().map(|(text, id)| (id.as_u64(), json!({"content": text})));
        let mut entries: Vec<(u64, AddedEntry)> =
            listed.chain(older).filter_map(|(id, entry)| Some((id?, AddedEntry::deserialize(entry).ok()?))).collect();
        entries.sort_by_key(|&(id, _)| id);
        for (id, entry) in entries {
            let (vocab, text) = (&mut tokenizer.vocab, entry.content.as_bytes());
            if id == vocab.len() as u64 && !text.is_empty() && index.get(vocab, text).is_none() {
                let id = vocab.push(text, 0.0, entry.kind());
                index.insert(vocab, id);
                tokenizer.added.push(entry.at(id));
                tokenizer.supplement += usize::from(tokenizer.carried.model.is_some());
            }
        }
    }
}
