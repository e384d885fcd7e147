//! The variables that transformers' `apply_chat_template` gives a template for one chat.

use minijinja::Value;
use serde_json::Map;

use super::Failure;
use super::budget::Allowance;
use super::compile::Compiled;

/// Templates read a model's reasoning under any of these names.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

impl Compiled {
    /// `chat` has `messages`, and can have `tools` and any other variable. `globals` are those that all chats share.
    pub(super) fn render_chat(
        &self,
        mut chat: Map<String, serde_json::Value>,
        globals: &[(String, Value)],
        generation_prompt: bool,
    ) -> Result<String, Failure> {
        let messages = chat.get_mut("messages").and_then(|messages| messages.as_array_mut());
        messages.into_iter().flatten().filter_map(|message| message.as_object_mut()).for_each(normalize);
        let turns = chat.values().filter_map(|value| value.as_array()).map(Vec::len).sum();
        let defaults =
            [("tools", ().into()), ("documents", ().into()), ("add_generation_prompt", generation_prompt.into())];
        let given = chat.iter().map(|(name, value)| (&**name, Value::from_serialize(value)));
        let globals = globals.iter().map(|(name, value)| (&**name, value.clone()));
        let variables: Value = globals.chain(defaults).chain(given).collect();

        let allowance = Allowance::for_chat(&variables, turns);
        Ok(self.render(variables, allowance)?)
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
