//! Which tokens stop a generation, and which fill in the middle.
//!
//! They are worked out when an output asks for them, because that renders the chat template.

use crate::engine::template::{Failure, Template};
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::known::token_names::{FILL_ROLES, NO_STOP_BESIDE, STOPS};
use crate::tokenizer::{ChatTemplate, Id, Pipeline};

impl Reading {
    /// Every token that ends a generation, in id order. An encoder such as BERT has none.
    /// If the chat template cannot tell its own, `findings` gets a warning.
    pub(crate) fn stop_tokens(&self, findings: &mut Vec<Finding>) -> Vec<Id> {
        let (pipeline, stated) = (&self.pipeline, &self.generation);
        if pipeline.model.is_wordpiece() {
            return Vec::new();
        }
        let mut stops: Vec<Id> = pipeline.roles.stops().collect();
        stops.extend(stated.stops.iter().filter(|id| pipeline.vocab.ids().contains(id)));
        if !stated.is_complete {
            let (ambiguous, sign) = NO_STOP_BESIDE;
            let names = STOPS.iter().filter(|&&name| name != ambiguous || pipeline.find_added(sign).is_none());
            stops.extend(names.filter_map(|name| pipeline.find_added(name)));
        }
        match closing_token(pipeline) {
            Ok(token) => stops.extend(token),
            Err(failure) => {
                let message =
                    format!("a stop token may be missing, because the chat template was not rendered: {failure}");
                findings.push(Finding::warning(Code::TemplateNotRendered, message));
            }
        }
        stops.sort_unstable();
        stops.dedup();
        stops
    }

    /// The fill-in-the-middle tokens, each with the name of its role.
    pub(crate) fn fill_tokens(&self) -> Vec<(&'static str, Id)> {
        let found = FILL_ROLES.iter().zip(self.generation.fill).filter_map(|(role, stated)| {
            let by_name = || role.texts.iter().find_map(|text| self.pipeline.find_added(text));
            Some((role.name, stated.filter(|id| self.pipeline.vocab.ids().contains(id)).or_else(by_name)?))
        });
        found.collect()
    }
}

/// The token with which the chat template ends a final assistant turn.
fn closing_token(pipeline: &Pipeline) -> Result<Option<Id>, Failure> {
    // A text that never reads `messages`, such as the name of one of llama.cpp's own templates, ends no turn.
    let is_default =
        |template: &&ChatTemplate| template.name == ChatTemplate::DEFAULT && template.text.contains("messages");
    let Some(template) = pipeline.chat_templates.first().filter(is_default) else { return Ok(None) };
    let closing = Template::new(&template.text, &pipeline.vocab, pipeline.roles).closing_text()?;
    let whole = pipeline.added.iter().map(|added| added.id).chain(pipeline.unlisted_user_defined());
    let opening = whole.filter(|&id| closing.trim_start().as_bytes().starts_with(pipeline.vocab.text(id)));
    Ok(opening.max_by_key(|&id| pipeline.vocab.text(id).len()))
}
