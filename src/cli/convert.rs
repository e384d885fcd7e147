//! `gguf2spm INPUT -o OUTPUT`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::SUCCESS;
use super::destination::{check_destination, destination, is_stdout, written};
use super::overrides::{Common, format_parser};
use crate::Format;
use crate::text::counted;

pub(super) const EXAMPLES: &str = "\
Examples:
  gguf2spm model.gguf -o tokenizer.model     for SentencePiece
  gguf2spm model.gguf -o tokenizer.json      for the tokenizers library
  gguf2spm model.gguf --to hf -o tokenizer   a folder for transformers
  gguf2spm model.gguf -o model.tiktoken      a rank file for tiktoken
  gguf2spm model.gguf -o tekken.json         for mistral-common
  gguf2spm original/ -o vocab.gguf           a vocabulary for llama.cpp

`gguf2spm COMMAND --help` has the flags and examples of a command.
Exit status: 0 on success, 1 on failure, 2 on wrong usage.";

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, required = true, value_hint = clap::ValueHint::AnyPath)]
    input: Option<OsString>,
    /// The file or folder to write; - for standard output [default: the format's usual name, such as tokenizer.model]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The format to write [default: by the ending of PATH, else spm]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser())]
    to: Option<Format>,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let format = args.to.or(args.output.as_ref().map(Format::for_path)).unwrap_or(Format::SentencePiece);
    let path = args.output.as_deref().unwrap_or(Path::new(format.file_name()));
    check_destination(path, format)?;
    let input = args.common.open(&args.input.unwrap_or_default())?;
    if args.output.is_none() && !args.common.options().force && path.symlink_metadata().is_ok() {
        bail!("{0}: it exists already; pass -o {0} to replace it, or another path", path.display());
    }
    let output = input.convert(format, destination(path, &mut std::io::stdout()))?;
    args.common.console.findings(input.name(), &output.findings);
    let family = &output.family;
    let known = output.recognition.describe().map_or(String::new(), |known| format!("; {known}"));
    let (tokens, remark) = (counted(output.tokens, "token"), remark_on_name(path, format).unwrap_or_default());
    args.common.console.summary(format!("{}: {family}, {tokens}{known}{remark}", written(path, &output.replaced)));
    Ok(SUCCESS)
}

/// For a name that usually means another kind of file: what was written, and how to get the other.
fn remark_on_name(path: &Path, format: Format) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_tekken_name = name.contains("tekken") && name.ends_with(".json");
    let (usual, way) = match name.as_str() {
        _ if format.writer().is_folder => return None,
        _ if format == Format::Tekken => {
            let is_readable = is_tekken_name || is_stdout(path);
            return (!is_readable).then(|| "; mistral-common opens it only under a name like tekken.json".to_owned());
        }
        _ if is_tekken_name => ("Mistral's Tekken format", "pass --to tekken"),
        "vocab.json" => ("a map of tokens to ids", "run `gguf2spm INPUT --to json -o - | jq .model.vocab`"),
        "vocab.txt" => {
            ("a list of tokens", "run `gguf2spm INPUT --to json -o - | jq -r '.model.vocab | keys_unsorted[]'`")
        }
        "merges.txt" => ("a list of merges", "run `gguf2spm INPUT --to json -o - | jq -r '.model.merges[]'`"),
        "tokenizer.bin" => ("llama2.c's format", "write a tokenizer.model and pass it to llama2.c's tokenizer.py"),
        "tokenizer_config.json" => ("transformers' settings", "pass --to hf -o FOLDER"),
        _ if name.ends_with(".jinja") => {
            ("a chat template", "run `gguf2spm inspect INPUT --json | jq -j .chat_templates.default`")
        }
        _ => return None,
    };
    let written = match format {
        Format::SentencePiece => "SentencePiece model",
        _ => format.file_name(),
    };
    Some(format!("; despite its name it is a {written}, not {usual}; for that, {way}"))
}
