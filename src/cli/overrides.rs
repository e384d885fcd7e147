//! The flags that every command shares.

use std::ffi::OsStr;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};

use super::console::{Console, MESSAGES};
use crate::api::support;
use crate::{Format, Tokenizer};
use crate::{ModelType, Options};

/// The help text of an argument that names a tokenizer.
pub(super) const INPUT: &str =
    "A GGUF model, a tokenizer's file or folder, a URL, hf://org/repo or ollama://NAME; - for standard input";
const FOR_OUTPUTS: &str = "Overrides for the output";

// A doc comment here would become the help text of each command that has these flags.
#[derive(clap::Args)]
pub(super) struct Common {
    /// Fail instead of warning
    #[arg(long, help_heading = MESSAGES)]
    strict: bool,
    #[command(flatten)]
    pub(super) console: Console,
    #[command(flatten)]
    overrides: Overrides,
    /// Also replace files that gguf2spm did not write, or that were edited; never weights
    #[arg(long, hide = true, help_heading = FOR_OUTPUTS)]
    force: bool,
}

/// Lists `--force` in the help of a command on which it has an effect. The others accept it too.
pub(super) fn listed(force: clap::Arg) -> clap::Arg {
    force.hide(false)
}

impl Common {
    pub(super) fn options(&self) -> Options {
        Options { strict: self.strict, force: self.force, ..self.overrides.options() }
    }

    pub(super) fn open(&self, argument: &OsStr) -> Result<Tokenizer, crate::Error> {
        support::open(argument, &self.options())
    }
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Overrides for what the input leaves out or has wrong")]
pub(super) struct Overrides {
    /// Whether a space is put before the text
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    add_dummy_prefix: Option<bool>,
    /// Whether spaces are trimmed and runs of them collapsed
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    remove_extra_whitespaces: Option<bool>,
    /// Whether the space before a text also follows each special token; false writes transformers' Metaspace form
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    legacy: Option<bool>,
    /// The algorithm of a SentencePiece vocabulary
    #[arg(long, value_name = "TYPE", ignore_case = true, value_parser = parsed::<ModelType>(&["bpe", "unigram", "char"]))]
    model_type: Option<ModelType>,
    /// The pre-tokenizer of a BPE vocabulary, such as gpt-2, llama-bpe or qwen2
    #[arg(long, value_name = "NAME", value_parser = pre_name)]
    pre: Option<String>,
    /// Keep the [PAD…] tokens that fill the vocabulary up to the model's size
    #[arg(long, help_heading = FOR_OUTPUTS)]
    keep_padding: bool,
    /// The class that a folder's config names, such as LlamaTokenizer, for programs that go by it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = FOR_OUTPUTS)]
    tokenizer_class: Option<String>,
    /// Allow other ids on some texts: byte-level BPE as a SentencePiece model, or tied scores as JSON
    #[arg(long, help_heading = FOR_OUTPUTS)]
    approximate: bool,
    /// The version that a tekken.json is written with, such as v3 or v7
    #[arg(long, value_name = "VERSION", value_parser = support::tekken_version, help_heading = FOR_OUTPUTS)]
    tekken_version: Option<&'static str>,
}

impl Overrides {
    pub(super) fn options(&self) -> Options {
        Options {
            add_dummy_prefix: self.add_dummy_prefix,
            remove_extra_whitespaces: self.remove_extra_whitespaces,
            legacy: self.legacy,
            model_type: self.model_type,
            pre: self.pre.clone(),
            keep_padding: self.keep_padding,
            tokenizer_class: self.tokenizer_class.clone(),
            approximate: self.approximate,
            tekken_version: self.tekken_version.map(str::to_owned),
            ..Options::default()
        }
    }

    /// Reads the input that a command-line argument names.
    pub(super) fn open(&self, argument: &OsStr) -> Result<Tokenizer, crate::Error> {
        support::open(argument, &self.options())
    }
}

/// The parser of `--to`.
pub(super) fn format_parser() -> impl TypedValueParser<Value = Format> {
    parsed(&Format::ALL.iter().map(|format| format.name()).collect::<Vec<_>>())
}

pub(super) fn parsed<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: std::str::FromStr<Err = crate::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names.iter().copied()).try_map(|name| name.parse::<T>())
}

fn pre_name(name: &str) -> Result<String, String> {
    support::pre_name(name).map(str::to_owned).map_err(|mut names| {
        names.sort_unstable();
        format!("the known names are {}", names.join(", "))
    })
}
