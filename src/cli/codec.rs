//! What `encode` and `decode` share: an engine, and one answer for each line.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Usage;
use super::console::print;
use super::overrides::{Common, parsed};
use crate::api::support::answer_lines;
use crate::{ChatOptions, Encoder, Error, Library};

#[derive(clap::Args)]
pub(super) struct CodecArgs {
    /// The library to run; sentencepiece spells special tokens out [default: the one that the tokenizer was made for,
    /// and for any GGUF special tokens are matched]
    #[arg(long, value_name = "LIBRARY", ignore_case = true, value_parser = parsed::<Library>(&Library::ALL.map(Library::name)))]
    pub(super) engine: Option<Library>,
    #[command(flatten)]
    pub(super) common: Common,
}

/// How `count`, `encode` and `prune` turn the chats of a dataset into text.
#[derive(clap::Args)]
pub(super) struct ChatArgs {
    /// End each chat with the start of the assistant's turn
    #[arg(long, requires = "jsonl", help_heading = "Chats")]
    generation_prompt: bool,
    /// Use this Jinja file for chats, and not the model's template
    #[arg(long, value_name = "FILE", requires = "jsonl", help_heading = "Chats")]
    chat_template: Option<PathBuf>,
}

impl ChatArgs {
    pub(super) fn into_options(self) -> ChatOptions {
        ChatOptions { generation_prompt: self.generation_prompt, template_file: self.chat_template }
    }
}

pub(super) struct Codec {
    name: String,
    pub(super) encoder: Encoder,
}

impl Codec {
    /// `reads_lines` says that standard input is taken. With `is_plain`, special tokens are ordinary text.
    pub(super) fn open(
        argument: &OsString,
        args: &CodecArgs,
        reads_lines: bool,
        is_plain: bool,
    ) -> anyhow::Result<Self> {
        if reads_lines && argument == "-" {
            return Err(
                Usage("standard input cannot be both the tokenizer and the lines; pass one as an argument").into()
            );
        }
        let input = args.common.open(argument)?;
        let encoder = if is_plain { input.plain_encoder(args.engine) } else { input.encoder(args.engine) }?;
        args.common.console.findings(input.name(), encoder.findings());
        Ok(Self { name: input.name().to_owned(), encoder })
    }

    /// Prints the answer to `argument`, or without one to each line of standard input.
    pub(super) fn answer(
        &self,
        argument: Option<&str>,
        answer: impl Fn(&str) -> Result<String, Error> + Sync,
    ) -> anyhow::Result<()> {
        if let Some(text) = argument {
            return print(answer(text).map_err(|error| error.in_file(&self.name))?);
        }
        answer_lines(answer, |answers| print(answers))
    }
}
