//! Chats with a tool: its description, a call and its answer.

use serde_json::json;

use super::compile::Compiled;
use super::{Failure, Template, either, on_large_stack};
use crate::limits;

/// Mistral's templates take only ids of nine letters or digits.
const CALL_ID: &str = "call00001";

/// The form in which a caller passes a chat. Templates differ in what they take.
#[derive(Clone, Copy)]
struct ChatForm {
    /// A message's content is a list of parts, and no string.
    has_parts: bool,
    /// A call's arguments are JSON in a string, and no object.
    has_text_arguments: bool,
}

impl Template<'_> {
    /// The texts of a question with a tool on offer, and of that chat after the tool's answer.
    /// `None` if the template takes no tools.
    pub(crate) fn tool_chats(self) -> Result<Option<[String; 2]>, Failure> {
        if !self.source.contains("tools") || self.source.len() > limits::TEMPLATE_BYTES.max {
            return Ok(None);
        }
        on_large_stack(self.source, || {
            // A template that does not compile is reported where a plain chat is rendered.
            let Ok(compiled) = Compiled::of(self.source) else { return Ok(None) };
            let offer = self.in_any_form(&compiled, 1, true);
            if offer == self.in_any_form(&compiled, 1, false) {
                return Ok(None);
            }
            Ok(Some([offer?, self.in_any_form(&compiled, 3, true)?]))
        })
    }

    /// The text of the chat's first `messages`, in the first form that the template takes.
    fn in_any_form(self, compiled: &Compiled, messages: usize, has_tools: bool) -> Result<String, Failure> {
        let globals = [("bos_token".into(), self.bos.into()), ("eos_token".into(), self.eos.into())];
        let attempt = |has_parts, has_text_arguments| {
            let messages = json!(chat(ChatForm { has_parts, has_text_arguments })[..messages]);
            let variables = [("messages".into(), messages), ("tools".into(), json!(has_tools.then(tools)))];
            compiled.render_chat(variables.into_iter().collect(), &globals, true)
        };
        let with = |has_parts| either(attempt(has_parts, false), || attempt(has_parts, true));
        either(with(false), || with(true))
    }
}

fn tools() -> serde_json::Value {
    let city = json!({"type": "string", "description": "The name of the city"});
    let parameters = json!({"type": "object", "properties": {"city": city}, "required": ["city"]});
    let function = json!({"name": "get_weather", "description": "Tells the weather", "parameters": parameters});
    json!([{"type": "function", "function": function}])
}

fn chat(form: ChatForm) -> [serde_json::Value; 3] {
    let content = |text| if form.has_parts { json!([{"type": "text", "text": text}]) } else { json!(text) };
    let arguments = json!({"city": "Oslo"});
    let arguments = if form.has_text_arguments { arguments.to_string().into() } else { arguments };
    let call = json!({"id": CALL_ID, "type": "function", "function": {"name": "get_weather", "arguments": arguments}});
    [
        json!({"role": "user", "content": content("Hi")}),
        // Some templates refuse an answer without reasoning.
        json!({"role": "assistant", "content": content(""), "reasoning_content": "Look it up", "tool_calls": [call]}),
        json!({"role": "tool", "name": "get_weather", "tool_call_id": CALL_ID, "content": content("Rain")}),
    ]
}
