//! Chats with a tool: its description, a call and its answer.

use minijinja::{Value, context};
use serde_json::json;

use super::{Failure, Template, either, run};

/// Mistral's templates take only ids of nine letters or digits.
const CALL_ID: &str = "call00001";

/// The filters and tests of Jinja. A template that fails for want of one of these here does not fail in transformers.
const JINJA_NAMES: &str = "abs attr batch capitalize center count d default dictsort e escape filesizeformat first \
    float forceescape format groupby indent int items join last length list lower map max min pprint random reject \
    rejectattr replace reverse round safe select selectattr slice sort string striptags sum title tojson trim truncate \
    unique upper urlencode urlize wordcount wordwrap xmlattr boolean callable divisibleby escaped mapping sameas";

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
        if !self.source.contains("tools") {
            return Ok(None);
        }
        let (plain, offer) = (self.in_any_form(1, false), self.in_any_form(1, true));
        if plain == offer && !matches!(offer, Err(Failure::NotRun(_))) {
            return Ok(None);
        }
        Ok(Some([offer?, self.in_any_form(3, true)?]))
    }

    /// The text of the chat's first `messages`, in the first form that the template takes.
    fn in_any_form(self, messages: usize, has_tools: bool) -> Result<String, Failure> {
        let attempt = |has_parts, has_text_arguments| {
            let messages = Value::from_serialize(&chat(ChatForm { has_parts, has_text_arguments })[..messages]);
            let tools = Value::from_serialize(has_tools.then(tools));
            let (bos_token, eos_token) = (self.bos, self.eos);
            run(
                self.source,
                context! {messages, tools, bos_token, eos_token, add_generation_prompt => true, documents => ()},
            )
        };
        let with = |has_parts| either(attempt(has_parts, false), || attempt(has_parts, true));
        either(with(false), || with(true))
    }
}

impl Failure {
    /// Whether the template is to blame. It is not for a limit, or for something that only this engine lacks.
    pub(crate) fn is_of_template(&self) -> bool {
        let Self::Stopped(why) = self else { return matches!(self, Self::Syntax(_)) };
        let lacked = why.strip_suffix(" is unknown").and_then(|start| start.rsplit(' ').next());
        let is_lacked = lacked.is_some_and(|name| JINJA_NAMES.split_whitespace().any(|known| known == name));
        !is_lacked
            && !["no method named", "keyword argument", "limit", "fuel", "internal"]
                .iter()
                .any(|sign| why.contains(sign))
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
