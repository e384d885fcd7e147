//! The chat templates' own text, which every prompt has and no corpus need have.

use crate::engine::template::{Failure, Template};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::limits;
use crate::text::quoted;
use crate::tokenizer::Pipeline;

/// A template takes these from the messages, so its own text may lack them.
const ROLES: [&str; 4] = ["system", "user", "assistant", "tool"];

/// Whole chats, and each fixed text by itself, for the branches that a plain chat does not take.
/// `findings` gets a warning for each template that gives no chat.
pub(super) fn texts(pipeline: &Pipeline, findings: &mut Vec<Finding>) -> Result<Vec<String>> {
    let mut warn = |why: String| {
        findings
            .push(Finding::warning(Code::TemplateNotRendered, format!("prompts may need more tokens, because {why}")))
    };
    let (mut texts, most) = (Vec::new(), limits::TEMPLATES.max);
    for stored in pipeline.chat_templates.iter().take(most) {
        let template = Template::new(&stored.text, &pipeline.vocab, pipeline.roles);
        let unrendered = |failure| format!("the chat template {} was not rendered: {failure}", quoted(&stored.name));
        match template.chats() {
            Ok(chats) => texts.extend(chats),
            Err(failure @ Failure::NotRun(_)) => return Err(Error::io(unrendered(failure), "")),
            Err(failure) => warn(unrendered(failure)),
        }
        texts.extend(template.fixed_texts());
    }
    if pipeline.chat_templates.len() > most {
        warn(format!("only the first {most} chat templates were rendered"));
    }
    if !pipeline.chat_templates.is_empty() {
        texts.extend(ROLES.map(String::from));
    }
    Ok(texts)
}
