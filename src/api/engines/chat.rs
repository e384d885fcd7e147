//! A model's chat template, for one chat or for the records of a dataset.

use std::fmt;

use crate::api::Tokenizer;
use crate::engine::template::chat::Renderer;
use crate::error::{Error, Result};
use crate::format::text::chat_in;
use crate::io::text::Disk;
use crate::io::{Location, clock};
use crate::ops::dataset::{ChatOptions, Records};
use crate::ops::encode::Encoder;
use crate::ops::fix::template_in;

/// Turns chats into the text that a model sees, as transformers' `apply_chat_template` does.
///
/// [`Tokenizer::chat_template`] makes one. It is compiled once, and threads can share it.
pub struct ChatTemplate(Renderer);

impl ChatTemplate {
    /// The text of a chat. `chat` is JSON: a list of messages, or an object with `messages` and any other variables of
    /// the template, such as `tools`. `generation_prompt` adds the start of the assistant's turn.
    ///
    /// # Errors
    ///
    /// If there is no template, `chat` is no chat, or the template rejects it.
    pub fn render(&self, chat: &str, generation_prompt: bool) -> Result<String, Error> {
        self.0.render(chat_in(chat)?, generation_prompt)
    }

    /// The ids of that text. They have the BOS and EOS that the template writes, and no others.
    ///
    /// # Errors
    ///
    /// As for [`render`](Self::render), and if `encoder` would spell the template's special tokens out.
    pub fn encode(&self, encoder: &Encoder, chat: &str, generation_prompt: bool) -> Result<Vec<u32>, Error> {
        let text = self.render(chat, generation_prompt)?;
        encoder.check_chat(&text)?;
        encoder.wrapping(false, false)?.encode(&text)
    }
}

impl fmt::Debug for ChatTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatTemplate").finish_non_exhaustive()
    }
}

impl Tokenizer {
    /// The model's chat template, or the Jinja text `source` with the model's special tokens.
    ///
    /// ```
    /// let tokenizer = gguf2spm::Tokenizer::open("testdata/llama.gguf")?;
    /// let template = tokenizer.chat_template(Some("{{ bos_token + messages[0].content }}"));
    /// let chat = r#"[{"role": "user", "content": "the sea"}]"#;
    /// assert_eq!(template.render(chat, false)?, "<s>the sea");
    /// assert_eq!(template.encode(&tokenizer.encoder(None)?, chat, false)?, [1, 262, 269, 334]);
    /// # Ok::<(), gguf2spm::Error>(())
    /// ```
    pub fn chat_template(&self, source: Option<&str>) -> ChatTemplate {
        ChatTemplate(Renderer::new(&self.0.input.main.pipeline, source, clock::now()))
    }

    /// The reader for `field` of each record. Without a field there are no records.
    pub(super) fn records(&self, field: Option<&str>, options: &ChatOptions) -> Result<Option<Records>> {
        let Some(field) = field else {
            let unused =
                || Error::invalid("the options for chats need records", "name the field with the messages as jsonl");
            return if *options == ChatOptions::default() { Ok(None) } else { Err(unused()) };
        };
        let source =
            options.template_file.as_ref().map(|path| read_template(&Location::new(path.as_os_str()))).transpose()?;
        let renderer = self.chat_template(source.as_deref()).0;
        Ok(Some(Records { field: field.to_owned(), renderer, options: options.clone() }))
    }
}

/// The chat template in a Jinja file.
pub(super) fn read_template(file: &Location) -> Result<String> {
    template_in(&Disk::read_at(file)?).map_err(|error| error.in_file(file))
}
