//! Chat templates, rendered as transformers renders them. A template is a program from a download,
//! so its work is bounded.

mod budget;
#[cfg(feature = "engines")]
pub(crate) mod chat;
mod compile;
mod conversation;
mod python;
mod spelling;
mod tools;

use std::fmt;

use minijinja::{ErrorKind, Value, context};

use self::budget::Allowance;
use self::compile::Compiled;
use crate::limits;
use crate::parallel::MORE_RESOURCES;
use crate::tokenizer::{Role, Roles, Vocab};

/// What each message says. No template has these words, and none would change them.
const SYSTEM: (&str, &str) = ("system", "Qzsystemqz");
const USER: (&str, &str) = ("user", "Qzuserqz");
const EARLIER_ANSWER: (&str, &str) = ("assistant", "Qzearlierqz");
const ANSWER: (&str, &str) = ("assistant", "Qzanswerqz");

/// minijinja recurses once for each operator, of which a tag has a limited number, and once for each `elif`.
/// Only the pages that it touches cost memory, but `ulimit -v` counts the whole stack.
const STACK_BYTES: usize = 32 << 20;
const STACK_BYTES_PER_ELIF: usize = 10 << 10;

/// Why a template gave no text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// It is not valid Jinja.
    Syntax(String),
    /// It raised an exception, or did something that Jinja refuses too.
    Stopped(String),
    /// It passed a limit, or uses something that is not provided here. transformers may well render it.
    Unsupported(String),
    /// The system gave no thread to run it on. That says nothing about the template.
    NotRun(String),
}

impl Failure {
    fn into_cause(self) -> String {
        let (Self::Syntax(why) | Self::Stopped(why) | Self::Unsupported(why) | Self::NotRun(why)) = self;
        why
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(why) => write!(f, "it is not valid Jinja ({why})"),
            Self::Stopped(why) | Self::Unsupported(why) => write!(f, "it gives no text for a plain chat ({why})"),
            Self::NotRun(why) => write!(f, "its thread cannot start ({why}); {MORE_RESOURCES}"),
        }
    }
}

impl From<minijinja::Error> for Failure {
    fn from(error: minijinja::Error) -> Self {
        let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        let text = error.line().map(|line| format!("line {line}: {detail}")).unwrap_or(detail);
        match error.kind() {
            ErrorKind::SyntaxError => Self::Syntax(text),
            // Python's values have more methods than ours, and Jinja's filters more arguments.
            budget::PAST_LIMIT | python::LACKING | ErrorKind::TooManyArguments => Self::Unsupported(text),
            _ => Self::Stopped(text),
        }
    }
}

/// A template, with the values of its variables `bos_token` and `eos_token`.
#[derive(Clone, Copy)]
pub(crate) struct Template<'a> {
    source: &'a str,
    bos: &'a str,
    eos: &'a str,
}

impl<'a> Template<'a> {
    pub(crate) fn new(source: &'a str, vocab: &'a Vocab, roles: Roles) -> Self {
        let text = |role| roles.get(role).map_or("", |id| vocab.str(id));
        Self { source, bos: text(Role::Bos), eos: text(Role::Eos) }
    }

    /// What it writes after the content of a final assistant message.
    pub(crate) fn closing_text(self) -> Result<String, Failure> {
        let long = || self.render(&[SYSTEM, USER, EARLIER_ANSWER, USER, ANSWER], false);
        let text = either(self.render(&[USER, ANSWER], false), long)?;
        Ok(text.rsplit(ANSWER.1).next().unwrap_or_default().to_owned())
    }

    /// What it writes between an answer and the next question.
    pub(crate) fn text_between_turns(self) -> Result<String, Failure> {
        let text = self.render(&[USER, EARLIER_ANSWER, USER], false)?;
        let after = text.split_once(EARLIER_ANSWER.1).map_or("", |(_, after)| after);
        Ok(after.split(USER.1).next().unwrap_or_default().to_owned())
    }

    /// The texts of some plain chats, in which each message is `Hi`. A template may refuse a few of them.
    pub(crate) fn chats(self) -> Result<Vec<String>, Failure> {
        let long = [SYSTEM, USER, EARLIER_ANSWER, USER, ANSWER];
        let chats = [&long[1..2], &long[..2], &long[1..], &long];
        let rendered = chats.map(|chat| self.render(chat, chat.last() == Some(&USER)));
        if let Some(Err(failure)) = rendered.iter().find(|text| matches!(text, Err(Failure::NotRun(_)))) {
            return Err(failure.clone());
        }
        let plain = |text: &String| long.iter().fold(text.clone(), |text, (_, content)| text.replace(content, "Hi"));
        let texts: Vec<String> = rendered.iter().flatten().map(plain).collect();
        let [first, ..] = rendered;
        if texts.is_empty() { first.map(|_| texts) } else { Ok(texts) }
    }

    /// The text outside its tags, and each string inside them.
    pub(crate) fn fixed_texts(self) -> Vec<String> {
        if self.source.len() > limits::TEMPLATE_BYTES.max { Vec::new() } else { compile::fixed_texts(self.source) }
    }

    /// The text of a chat, which must show its last message. A template for a model that also sees
    /// images may take a message's content only as a list of parts.
    fn render(self, chat: &[(&str, &str)], add_generation_prompt: bool) -> Result<String, Failure> {
        let attempt = |content: fn(&str) -> Value| {
            let messages: Value = chat.iter().map(|&(role, text)| context! {role, content => content(text)}).collect();
            let text = run(
                self.source,
                context! {
                    messages, add_generation_prompt,
                    bos_token => self.bos, eos_token => self.eos, tools => (), documents => (),
                },
            )?;
            let is_shown = chat.last().is_none_or(|(_, last)| text.contains(last));
            is_shown.then_some(text).ok_or_else(|| Failure::Stopped("it does not write the messages".into()))
        };
        either(attempt(|text| text.into()), || attempt(|text| vec![context! {type => "text", text}].into()))
    }
}

/// The text of the first attempt, or else of the second. One that did not run is never taken for a refusal.
fn either(first: Result<String, Failure>, second: impl FnOnce() -> Result<String, Failure>) -> Result<String, Failure> {
    match first {
        Ok(_) | Err(Failure::NotRun(_)) => first,
        Err(refusal) => second().map_err(|later| if matches!(later, Failure::NotRun(_)) { later } else { refusal }),
    }
}

fn run(source: &str, variables: Value) -> Result<String, Failure> {
    on_large_stack(source, || Ok(Compiled::of(source)?.render(variables, Allowance::BASE)?))
}

/// Runs `work` with enough stack to compile `source`.
fn on_large_stack<T: Send>(source: &str, work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    limits::TEMPLATE_BYTES.check(source.len() as u64).map_err(budget::past_limit)?;
    // WebAssembly has no threads, and a stack overflow there stops only its own instance.
    if cfg!(target_family = "wasm") {
        return work();
    }
    let stack = STACK_BYTES + STACK_BYTES_PER_ELIF * source.matches("elif").count();
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Failure::NotRun(error.to_string()))?;
        thread.join().unwrap_or_else(|_| Err(Failure::Unsupported("an internal check of minijinja failed".into())))
    })
}

#[cfg(test)]
mod tests;
