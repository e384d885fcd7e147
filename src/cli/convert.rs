//! `gguf2spm INPUT -o OUTPUT`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::SUCCESS;
use super::destination::{check_destination, destination, is_stdout, written};
use super::overrides::{Common, format_parser};
use crate::api::support::{is_tekken_name, usual_meaning};
use crate::text::counted;
use crate::{Error, ErrorKind, Format};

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
    let output = input
        .convert(format, destination(path, &mut std::io::stdout()))
        .map_err(|error| if args.to.is_some() { error } else { with_meant_way(error, path, format) })?;
    args.common.console.findings(input.name(), &output.findings);
    let family = &output.family;
    let known = output.recognition.describe().map_or(String::new(), |known| format!("; {known}"));
    let (tokens, remark) = (counted(output.tokens, "token"), remark_on_name(path, format).unwrap_or_default());
    args.common.console.summary(format!("{}: {family}, {tokens}{known}{remark}", written(path, &output.replaced)));
    Ok(SUCCESS)
}

/// For a name that usually means another kind of file: what was written, and how to get the other.
fn remark_on_name(path: &Path, format: Format) -> Option<String> {
    if format == Format::Tekken && !is_tekken_name(path) && !is_stdout(path) {
        return Some("; mistral-common opens it only under a name like tekken.json".to_owned());
    }
    let (usual, way) = usual_meaning(path, format)?;
    let written = match format {
        Format::SentencePiece => "SentencePiece model",
        _ => format.file_name(),
    };
    Some(format!("; despite its name it is a {written}, not {usual}; for that, {way}"))
}

/// Where no `--to` chose the format that cannot hold the tokenizer: the way to what `path` seems to ask for.
fn with_meant_way(error: Error, path: &Path, format: Format) -> Error {
    let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    match usual_meaning(path, format) {
        _ if error.kind() != ErrorKind::Unsupported => error,
        _ if is_folder => error.or("pass --to hf to write a folder"),
        Some((usual, way)) => error.or(&format!("for {usual}, {way}")),
        None => error,
    }
}
