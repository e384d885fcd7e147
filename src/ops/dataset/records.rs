//! The text that the model sees for a record.

use std::path::PathBuf;

use crate::engine::template::chat::Renderer;
use crate::error::{Error, Result};
use crate::format::text::Record;
use crate::text::quoted;

/// How the chats of a dataset become text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChatOptions {
    /// End each chat with the start of the assistant's turn.
    pub generation_prompt: bool,
    /// A Jinja file to use in the place of the model's template.
    pub template_file: Option<PathBuf>,
}

/// The reader of records that `count`, `encode` and `prune` share.
pub(crate) struct Records {
    pub(crate) field: String,
    pub(crate) renderer: Renderer,
    pub(crate) options: ChatOptions,
}

pub(crate) struct Text {
    pub(crate) text: String,
    pub(crate) is_chat: bool,
}

impl Records {
    /// `None` for a blank line.
    pub(crate) fn text_on(&self, line: &str) -> Result<Option<Text>> {
        let text = |record| match record {
            Record::Chat(chat) => {
                Ok(Text { text: self.renderer.render(chat, self.options.generation_prompt)?, is_chat: true })
            }
            Record::Text(text) if self.options == ChatOptions::default() => Ok(Text { text, is_chat: false }),
            Record::Text(_) => Err(Error::invalid(
                format!("the field {} is a string, which no chat template is applied to", quoted(&self.field)),
                "name a list of messages, or leave out --generation-prompt and --chat-template",
            )),
        };
        Record::on(line, &self.field)?.map(text).transpose()
    }
}
