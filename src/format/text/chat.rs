//! A chat in JSON, as the variables that its template gets.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::text::quoted;

/// ShareGPT's speakers, and their roles.
const SPEAKERS: [(&str, &str); 8] = [
    ("human", "user"),
    ("user", "user"),
    ("gpt", "assistant"),
    ("chatgpt", "assistant"),
    ("assistant", "assistant"),
    ("system", "system"),
    ("tool", "tool"),
    ("observation", "tool"),
];

/// It has `messages`, a list of objects that each have a `role`. If it has `tools`, they are null or a list of objects.
pub(crate) type Chat = Map<String, Value>;

fn bad(cause: impl std::fmt::Display) -> Error {
    Error::invalid(cause, "mend or remove the chat")
}

/// The chat of a record.
pub(super) fn of(messages: &RawValue, tools: Option<&RawValue>) -> Result<Chat> {
    let tools = tools.map_or(Ok(Value::Null), |tools| parsed(tools.get()))?;
    checked(Chat::from_iter([("messages".into(), parsed(messages.get())?), ("tools".into(), tools)]))
}

/// The chat in a list of messages, or in an object that has `messages` and any other variables.
pub(crate) fn chat_in(json: &str) -> Result<Chat> {
    checked(match parsed(json)? {
        Value::Object(chat) => chat,
        messages => Chat::from_iter([("messages".into(), messages)]),
    })
}

fn checked(mut chat: Chat) -> Result<Chat> {
    let messages = chat.get_mut("messages").and_then(Value::as_array_mut).filter(|messages| !messages.is_empty());
    for (number, message) in (1..).zip(messages.ok_or_else(|| bad("the chat has no messages"))?) {
        let message = message.as_object_mut().ok_or_else(|| bad(format!("message {number} is no JSON object")))?;
        if !message.get("role").is_some_and(Value::is_string) {
            from_share_gpt(message, number)?;
        }
        // Many templates would write an empty turn. Other roles can have tools or tool calls in the place of content.
        if message["role"] == "user" && message.get("content").is_none_or(Value::is_null) {
            return Err(bad(format!("message {number} is the user's and has no \"content\"")));
        }
    }
    if let Some(tools) = chat.get_mut("tools") {
        // Datasets keep them as JSON in a string, because Arrow wants one schema for all rows.
        if let Some(json) = tools.as_str() {
            *tools = if json.trim().is_empty() {
                Value::Null
            } else {
                parsed(json).map_err(|error| error.within("in \"tools\""))?
            };
        }
        if !tools.is_null() && !tools.as_array().is_some_and(|tools| tools.iter().all(Value::is_object)) {
            return Err(bad("\"tools\" is no list of objects"));
        }
    }
    Ok(chat)
}

/// Many templates leave out a message whose role they do not know, so an unknown speaker is refused.
fn from_share_gpt(message: &mut Map<String, Value>, number: usize) -> Result<()> {
    let (Some(Value::String(speaker)), Some(content)) = (message.shift_remove("from"), message.shift_remove("value"))
    else {
        return Err(bad(format!("message {number} has neither a \"role\" nor \"from\" and \"value\"")));
    };
    let Some(&(_, role)) = SPEAKERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&speaker)) else {
        let cause = format!("message {number} is from {}, which is no known speaker", quoted(speaker));
        return Err(Error::invalid(cause, "use system, human, gpt or tool, or give it a \"role\" and \"content\""));
    };
    message.shift_insert(0, "role".into(), role.into());
    message.shift_insert(1, "content".into(), content);
    Ok(())
}

fn parsed(json: &str) -> Result<Value> {
    let mut value = serde_json::from_str(json).map_err(|error| {
        let reason = error.to_string();
        bad(format!("the chat's JSON cannot be read ({})", reason.split(" at line ").next().unwrap_or_default()))
    })?;
    read_numbers_exactly(&mut value, json).map(|()| value)
}

/// serde_json can round a long number otherwise than Python does, and a template would then write other digits.
fn read_numbers_exactly(value: &mut Value, json: &str) -> Result<()> {
    fn has_float(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_float),
            Value::Object(fields) => fields.values().any(has_float),
            _ => value.is_f64(),
        }
    }
    match value {
        _ if !has_float(value) => Ok(()),
        Value::Array(items) => {
            let sources: Vec<&RawValue> = serde_json::from_str(json).map_err(bad)?;
            items.iter_mut().zip(sources).try_for_each(|(item, source)| read_numbers_exactly(item, source.get()))
        }
        Value::Object(fields) => {
            let sources: BTreeMap<String, &RawValue> = serde_json::from_str(json).map_err(bad)?;
            fields.iter_mut().try_for_each(|(name, field)| read_numbers_exactly(field, sources[name].get()))
        }
        _ => {
            let is_float = json.contains(['.', 'e', 'E']);
            let exact = if is_float {
                json.parse::<f64>().ok().map(Value::from)
            } else {
                json.parse::<i64>().ok().map(Value::from)
            };
            let too_long = || {
                Error::unsupported(
                    format!("the number {} needs more than 64 bits", quoted(json)),
                    "write it as a string",
                )
            };
            exact.map(|exact| *value = exact).ok_or_else(too_long)
        }
    }
}
