//! A user's chats, rendered as transformers' `apply_chat_template` renders them.

use std::sync::{Arc, OnceLock};

use minijinja::Value;
use serde_json::Map;

use super::compile::Compiled;
use super::python::invalid;
use super::{Failure, on_large_stack};
use crate::engine::guarded;
use crate::error::{Error, Result};
use crate::parallel::MORE_RESOURCES;
use crate::tokenizer::{ChatTemplate, Pipeline, Role};

/// The template that transformers takes for a chat with tools, if the model has one of this name.
const TOOL_USE: &str = "tool_use";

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
    pub(crate) fn render(&self, chat: Map<String, serde_json::Value>, generation_prompt: bool) -> Result<String> {
        let has_tools = chat.get("tools").is_some_and(|tools| !tools.is_null());
        let Some(source) = self.tool_use.as_ref().filter(|_| has_tools).or(self.default.as_ref()) else {
            let cause = "this is a chat, but the model has no default chat template";
            return Err(Error::unsupported(cause, "pass one with --chat-template"));
        };
        let compile = || on_large_stack(&source.text, || Ok(Compiled::of(&source.text)?));
        let compiled = source.compiled.get_or_init(compile).as_ref().map_err(unusable)?;

        guarded(|| compiled.render_chat(chat, &self.globals, generation_prompt).map_err(Failure::into_cause)).map_err(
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
        Failure::Syntax(why) | Failure::Stopped(why) | Failure::Unsupported(why) => {
            Error::invalid(format!("the chat template does not compile ({why})"), "pass another with --chat-template")
        }
    }
}
