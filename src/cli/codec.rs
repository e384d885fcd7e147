//! What `encode` and `decode` share: an engine, and one answer for each line.

use std::ffi::OsString;
use std::path::Path;

use clap::ValueEnum;

use super::Usage;
use super::console::print;
use super::overrides::Common;
use crate::engine::{Engine, Library};
use crate::error::Result;
use crate::input::Input;
use crate::options::Format;
use crate::output::{Output, approximated};
use crate::source::Lines;
use crate::tokenizer::Tokenizer;

#[derive(Clone, Copy, ValueEnum)]
enum EngineName {
    Sentencepiece,
    Tokenizers,
}

#[derive(clap::Args)]
pub(super) struct CodecArgs {
    /// The library to run [default: the one that the tokenizer was made for]
    #[arg(long, value_name = "LIBRARY", ignore_case = true)]
    engine: Option<EngineName>,
    #[command(flatten)]
    common: Common,
}

pub(super) struct Codec {
    input: Input,
    format: Format,
    pub(super) engine: Engine,
}

impl Codec {
    /// `reads_lines` says that standard input is taken.
    pub(super) fn open(argument: &OsString, args: &CodecArgs, reads_lines: bool) -> anyhow::Result<Self> {
        if reads_lines && argument == "-" {
            return Err(
                Usage("standard input cannot be both the tokenizer and the lines; pass one as an argument").into()
            );
        }
        let input = approximated(args.common.open(argument)?)?;
        let library = match args.engine {
            Some(EngineName::Sentencepiece) => Library::SentencePiece,
            Some(EngineName::Tokenizers) => Library::Tokenizers,
            None => Library::bound_to(&input.main.tokenizer).unwrap_or(Library::SentencePiece),
        };
        let format = if library == Library::SentencePiece { Format::SentencePiece } else { Format::Json };
        let output = Output::new(&input, format)?;
        output.check_strict()?;
        args.common.console.findings(&input.name, &output.findings);
        let engine =
            Engine::new(&input.reading(format).tokenizer, library).map_err(|error| error.in_file(&input.name))?;
        Ok(Self { input, format, engine })
    }

    pub(super) fn name(&self) -> &str {
        &self.input.name
    }

    pub(super) fn tokenizer(&self) -> &Tokenizer {
        &self.input.reading(self.format).tokenizer
    }

    /// Prints the answer to `argument`, or without one to each line of standard input.
    pub(super) fn answer(&self, argument: Option<&str>, answer: impl Fn(&str) -> Result<String>) -> anyhow::Result<()> {
        if let Some(text) = argument {
            return print(answer(text).map_err(|error| error.in_file(self.name()))?);
        }
        let mut lines = Lines::open(Path::new("-"))?;
        while let Some(line) = lines.next() {
            print(answer(&line?).map_err(|error| error.in_file(lines.place()))?)?;
        }
        Ok(())
    }
}
