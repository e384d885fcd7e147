//! JSON Lines: the text or chat in each record, and telling such a file from a plain one.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::Lines;
use super::chat::{self, Chat};
use crate::error::{Error, ErrorKind, Result};
use crate::text::quoted;

/// How many of a record's fields a message lists.
const FIELDS_SHOWN: usize = 8;
/// How many lines at the start of a file tell whether it is JSON Lines.
const SAMPLED_LINES: usize = 20;

/// The usual names of a field that holds a chat.
const CHAT_FIELDS: [&str; 3] = ["messages", "conversations", "conversation"];

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// What a field of one line of a JSON Lines file holds.
pub(crate) enum Record {
    Text(String),
    Chat(Chat),
}

impl Record {
    /// `None` for a blank line. A dotted `field` reaches into objects, unless a field has that very name.
    pub(crate) fn on(line: &str, field: &str) -> Result<Option<Self>> {
        let Some(record) = record_on(line) else { return Ok(None) };
        let (mut fields, mut rest) = (fields_of(record)?, field);
        let mut tools = fields.get("tools").copied();
        while !fields.contains_key(rest)
            && let Some((outer, inner)) = rest.split_once('.')
            && let Some(Ok(object)) = fields.get(outer).map(|value| serde_json::from_str(value.get()))
        {
            (fields, rest) = (object, inner);
            tools = fields.get("tools").copied().or(tools);
        }
        let Some(value) = fields.get(rest) else {
            let outer = &field[..field.len() - rest.len()];
            let names: Vec<String> = fields.keys().map(|name| format!("{outer}{name}")).collect();
            let remedy = if names.is_empty() { "remove it".into() } else { format!("it has {}", listed(names.iter())) };
            return Err(Error::invalid(format!("the record has no field {}", quoted(field)), remedy));
        };
        if starts_list_of_objects(value.get()) {
            return Ok(Some(Self::Chat(chat::of(value, tools)?)));
        }
        let text = text_of(value, field)?;
        // Datasets keep chats as JSON in a string, because Arrow wants one schema for all rows.
        let may_be_chat = CHAT_FIELDS.contains(&rest) && starts_list_of_objects(text.trim_start());
        Ok(Some(match may_be_chat.then(|| serde_json::from_str(&text)) {
            Some(Ok(messages)) => Self::Chat(chat::of(messages, tools)?),
            _ => Self::Text(text),
        }))
    }
}

fn starts_list_of_objects(json: &str) -> bool {
    json.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(['{', ']']))
}

/// `None` for a blank line.
fn record_on(line: &str) -> Option<&str> {
    // Files that were joined with `cat` have a byte-order mark at the start of each.
    Some(line.trim_start_matches('\u{feff}').trim()).filter(|record| !record.is_empty())
}

fn listed<'a>(fields: impl Iterator<Item = &'a String>) -> String {
    fields.take(FIELDS_SHOWN).map(quoted).collect::<Vec<_>>().join(", ")
}

fn fields_of(record: &str) -> Result<Fields<'_>> {
    serde_json::from_str(record).map_err(|error| {
        let cause = match error.classify() {
            Category::Data => "the record is no JSON object".to_owned(),
            Category::Eof => "the record is no JSON object: the line ends before it does".to_owned(),
            _ => format!("the record is no JSON object: it goes wrong at column {}", error.column()),
        };
        let rest = record.as_bytes().get(error.column().saturating_sub(1)..).unwrap_or_default();
        let remedy = if rest.starts_with(b"NaN") || rest.starts_with(b"Infinity") {
            "JSON has no NaN or Infinity, which Python writes all the same, so write null there"
        } else if record.starts_with('[') {
            "--jsonl takes one whole object on each line; `jq -c '.[]' FILE` makes that of a JSON array"
        } else {
            "--jsonl takes one whole object on each line, and lines that end in LF or CRLF"
        };
        Error::invalid(cause, remedy)
    })
}

fn text_of(value: &RawValue, field: &str) -> Result<String> {
    serde_json::from_str(value.get()).map_err(|_| {
        let (what, remedy) = match value.get().as_bytes().first() {
            Some(b'"') => ("has half of a surrogate pair, which is no character", "mend or remove the record"),
            Some(b'n') => ("is null", "mend or remove the record"),
            _ => ("is no string and no list of messages", "give --jsonl a field that holds text or a chat"),
        };
        Error::invalid(format!("the field {} {what}", quoted(field)), remedy)
    })
}

/// All of `lines`, unless the first of them show that the file at `path` is JSON Lines.
pub(crate) fn unless_records(mut lines: Lines, path: &Path) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let (mut sample, mut failure) = (Vec::new(), None);
    for line in lines.by_ref().take(SAMPLED_LINES) {
        match line {
            Ok(line) => sample.push(line),
            Err(error) => {
                failure = Some(error);
                break;
            }
        }
    }
    let fields: Vec<Vec<String>> = sample.iter().filter_map(|line| record_on(line)).map(fields_with_text).collect();
    let count = fields.iter().filter(|fields| !fields.is_empty()).count();
    let name = path.to_string_lossy().to_ascii_lowercase();
    let unpacked = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let is_named = [".jsonl", ".ndjson"].iter().any(|end| unpacked.ends_with(end));
    // One object alone can be an ordinary JSON file. A dataset can have a damaged line, and a record can be
    // longer than a line of text may be.
    let is_jsonl = if is_named {
        count > 0 || fields.is_empty() && failure.as_ref().is_some_and(|error| error.kind() == ErrorKind::TooLarge)
    } else {
        count >= 2 && 10 * count >= 9 * fields.len()
    };
    if is_jsonl {
        let first = fields.iter().find(|fields| !fields.is_empty());
        let choice = first.map_or(String::new(), |fields| format!(" (the first record has {})", listed(fields.iter())));
        let remedy = format!("pass --jsonl FIELD to name the field with the text{choice}");
        return Err(
            Error::invalid("it is JSON Lines, whose escaped text has other tokens", remedy).in_file(lines.name())
        );
    }
    Ok(sample.into_iter().map(Ok).chain(failure.map(Err)).chain(lines))
}

/// The fields that hold a string at any depth. A line that is no JSON object has none.
fn fields_with_text(line: &str) -> Vec<String> {
    fn has_text(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_text),
            Value::Object(fields) => fields.values().any(has_text),
            _ => value.is_string(),
        }
    }
    let fields: serde_json::Map<String, Value> = serde_json::from_str(line).unwrap_or_default();
    fields.into_iter().filter(|(_, value)| has_text(value)).map(|(name, _)| name).collect()
}
