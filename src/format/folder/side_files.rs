//! Reads `tokenizer_config.json` and the other files that transformers keeps beside a tokenizer.
//! `restore/side_files` decides what they mean.

use serde_json::{Map, Value};

use super::generation_config::GENERATION_CONFIG;
use crate::error::{Error, Result};
use crate::format::Siblings;
use crate::known::classes::Class;
use crate::limits;
use crate::tokenizer::ChatTemplate;

pub(crate) const CONFIG: &str = "tokenizer_config.json";
pub(crate) const TEMPLATE: &str = "chat_template.jinja";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub(crate) const ADDED_TOKENS: &str = "added_tokens.json";
pub(crate) const MODEL_CONFIG: &str = "config.json";
/// Holds a `<name>.jinja` for each named template.
pub(crate) const TEMPLATE_FOLDER: &str = "additional_chat_templates";
pub(crate) const SIDE_FILES: [&str; 4] = [CONFIG, TEMPLATE, SPECIAL_TOKENS, ADDED_TOKENS];

/// The settings that list further special tokens, in transformers 4 and 5.
pub(crate) const EXTRA_TOKENS: [&str; 2] = ["additional_special_tokens", "extra_special_tokens"];

pub(crate) type Object = Map<String, Value>;

/// What the files beside a tokenizer say.
#[derive(Default)]
pub(crate) struct SideFiles {
    /// Null if there is none.
    pub(crate) config: Value,
    pub(crate) special_tokens: Object,
    pub(crate) added_tokens: Object,
    /// The class that transformers would choose, as the files spell it, and its row.
    pub(crate) class_name: Option<String>,
    pub(crate) class: Option<&'static Class>,
    pub(crate) model_type: String,
    pub(crate) generation: Option<Object>,
    templates: Vec<ChatTemplate>,
    /// The files of the model that were passed over, and why.
    pub(crate) unreadable: Vec<(&'static str, Error)>,
}

impl SideFiles {
    pub(crate) fn read(siblings: &mut dyn Siblings) -> Result<Self> {
        let templates = siblings.list(TEMPLATE_FOLDER).into_iter().filter(|name| name.ends_with(".jinja"));
        let templates = templates.map(|name| (format!("{TEMPLATE_FOLDER}/{name}"), name));
        let mut side_files = Self::default();
        for (path, name) in SIDE_FILES.map(|name| (name.to_owned(), name.to_owned())).into_iter().chain(templates) {
            siblings.read(&path, &mut |source| side_files.add(&name, &source.into_text()?))?;
        }
        side_files.generation = side_files.read_model_file(GENERATION_CONFIG, siblings)?;
        let mut class = side_files.config["tokenizer_class"].clone();
        // Kimi's class has only a general name, so its model type is needed too.
        if class.as_str().and_then(Class::named).is_none() {
            let model = Value::from(side_files.read_model_file(MODEL_CONFIG, siblings)?.unwrap_or_default());
            side_files.model_type = model["model_type"].as_str().unwrap_or_default().to_owned();
            if !class.is_string() {
                class = model["tokenizer_class"].clone();
            }
        }
        side_files.class_name = class.as_str().map(str::to_owned);
        side_files.class = class.as_str().map_or_else(|| Class::for_model_type(&side_files.model_type), Class::named);
        Ok(side_files)
    }

    /// Takes in one of [`SIDE_FILES`], or a file from [`TEMPLATE_FOLDER`].
    fn add(&mut self, file_name: &str, bytes: &[u8]) -> Result<()> {
        match file_name {
            CONFIG => self.config = object(bytes)?.into(),
            SPECIAL_TOKENS => self.special_tokens = object(bytes)?,
            ADDED_TOKENS => self.added_tokens = object(bytes)?,
            _ => {
                limits::SETTINGS_BYTES.check(bytes.len() as u64)?;
                let name =
                    if file_name == TEMPLATE { ChatTemplate::DEFAULT } else { file_name.trim_end_matches(".jinja") };
                // transformers opens these in text mode, which reads CRLF as LF.
                let text = std::str::from_utf8(bytes).map_err(malformed)?.replace("\r\n", "\n");
                self.templates.push(ChatTemplate::new(name, text));
            }
        }
        Ok(())
    }

    /// A file of the model and not of its tokenizer is no reason to fail. Python writes `Infinity` into some.
    fn read_model_file(&mut self, name: &'static str, siblings: &mut dyn Siblings) -> Result<Option<Object>> {
        let mut found = None;
        siblings.read(name, &mut |source| {
            match source.into_text().and_then(|bytes| object(&bytes)) {
                Ok(object) => found = Some(object),
                Err(error) => self.unreadable.push((name, error)),
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The chat templates: those in files of their own, or else the config's.
    pub(crate) fn take_templates(&mut self) -> Vec<ChatTemplate> {
        let mut templates = std::mem::take(&mut self.templates);
        if templates.is_empty() {
            let stated = &self.config["chat_template"];
            let entries = stated.as_array().into_iter().flatten();
            let named = entries.filter_map(|entry| Some((entry["name"].as_str()?, entry["template"].as_str()?)));
            let default = stated.as_str().map(|text| (ChatTemplate::DEFAULT, text));
            templates.extend(default.into_iter().chain(named).map(|(name, text)| ChatTemplate::new(name, text.into())));
        }
        ChatTemplate::arrange(&mut templates);
        templates
    }
}

fn malformed(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("it is malformed: {error}"), "mend it or move it away")
}

pub(super) fn object(bytes: &[u8]) -> Result<Object> {
    limits::SETTINGS_BYTES.check(bytes.len() as u64)?;
    serde_json::from_slice(bytes).map_err(malformed)
}

/// A config spells a token as a string, or as an object with its flags.
pub(crate) fn token_text(entry: &Value) -> Option<&str> {
    entry.as_str().or(entry["content"].as_str()).filter(|text| !text.is_empty())
}
