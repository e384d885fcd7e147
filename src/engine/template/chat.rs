//! A user's chats, rendered as transformers' `apply_chat_template` renders them.

use std::sync::{Arc, OnceLock};

use minijinja::Value;
use serde_json::Map;

use super::budget::Allowance;
use super::compile::Compiled;
use super::python::invalid;
use super::{Failure, on_large_stack};
use crate::engine::guarded;
use crate::error::{Error, Result};
use crate::parallel::MORE_RESOURCES;
use crate::tokenizer::{ChatTemplate, Pipeline, Role};

/// The template that transformers takes for a chat with tools, if the model has one of this name.
const TOOL_USE: &str = "tool_use";
/// Templates read a model's reasoning under any of these names.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

/// Writes the date in a `strftime` format. `None` for a format that it does not know.
pub(crate) type Clock = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// A template, which is compiled at its first use.
struct Source {
    text: String,
    compiled: OnceLock<Result<Compiled, Failure>>,
}

/// A model's templates. Threads can share it.
pub(crate) struct Renderer {
    default: Option<Source>,
    tool_use: Option<Source>,
    /// The special tokens and the clock.
    globals: Vec<(String, Value)>,
}

impl Renderer {
    /// `chosen` takes the place of all the model's templates.
    pub(crate) fn new(pipeline: &Pipeline, chosen: Option<&str>, clock: Clock) -> Self {
        let named = |name| pipeline.chat_templates.iter().find(|it| it.name == name).map(|it| &*it.text);
        let source = |text: &str| Source { text: text.to_owned(), compiled: OnceLock::new() };
        let token = |role: Role| {
            Some((format!("{}_token", role.name()), Value::from(pipeline.vocab.str(pipeline.roles.get(role)?))))
        };
        let now = Value::from_function(move |format: &str| clock(format).ok_or_else(|| invalid("bad date format")));
        Self {
            default: chosen.or(named(ChatTemplate::DEFAULT)).map(source),
            tool_use: named(TOOL_USE).filter(|_| chosen.is_none()).map(source),
            globals: Role::COMMON.into_iter().filter_map(token).chain([("strftime_now".into(), now)]).collect(),
        }
    }

    /// `chat` has `messages`, and can have `tools` and any other variable of the template.
    pub(crate) fn render(&self, mut chat: Map<String, serde_json::Value>, generation_prompt: bool) -> Result<String> {
        let has_tools = chat.get("tools").is_some_and(|tools| !tools.is_null());
        let Some(source) = self.tool_use.as_ref().filter(|_| has_tools).or(self.default.as_ref()) else {
            let cause = "this is a chat, but the model has no default chat template";
            return Err(Error::unsupported(cause, "pass one with --chat-template"));
        };
        let compile = || on_large_stack(&source.text, || Ok(Compiled::of(&source.text)?));
        let compiled = source.compiled.get_or_init(compile).as_ref().map_err(unusable)?;

        let messages = chat.get_mut("messages").and_then(|messages| messages.as_array_mut());
        messages.into_iter().flatten().filter_map(|message| message.as_object_mut()).for_each(normalize);
        let turns = chat.values().filter_map(|value| value.as_array()).map(Vec::len).sum();
        let defaults =
            [("tools", ().into()), ("documents", ().into()), ("add_generation_prompt", generation_prompt.into())];
        let given = chat.iter().map(|(name, value)| (&**name, Value::from_serialize(value)));
        let globals = self.globals.iter().map(|(name, value)| (&**name, value.clone()));
        let variables: Value = globals.chain(defaults).chain(given).collect();

        let allowance = Allowance::for_chat(&variables, turns);
        guarded(|| compiled.render(variables, allowance).map_err(|error| Failure::from(error).into_cause())).map_err(
            |why| {
                Error::invalid(
                    format!("the chat template rejects it ({why})"),
                    "mend or remove the chat, or pass another template",
                )
            },
        )
    }
}

fn unusable(failure: &Failure) -> Error {
    match failure {
        Failure::NotRun(why) => Error::io(format!("cannot start a thread: {why}"), MORE_RESOURCES),
        Failure::Syntax(why) | Failure::Stopped(why) => {
            Error::invalid(format!("the chat template does not compile ({why})"), "pass another with --chat-template")
        }
    }
}

/// As `_normalize_chat_messages` and `_alias_reasoning_fields` in transformers do.
fn normalize(message: &mut Map<String, serde_json::Value>) {
    message.retain(|_, value| !value.is_null());
    let found = REASONING.iter().find_map(|&name| message.get(name));
    if let Some(reasoning) = found.cloned() {
        let (first, last) = (("thinking".into(), reasoning.clone()), ("reasoning_content".into(), reasoning));
        *message = [first].into_iter().chain(std::mem::take(message)).chain([last]).collect();
    }
}
