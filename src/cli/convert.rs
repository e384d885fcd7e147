//! `gguf2spm INPUT -o OUTPUT`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::console::{Console, STDOUT_FAILED};
use super::overrides::{Overrides, format_parser};
use super::{SUCCESS, Usage};
use crate::options::Format;
use crate::output::Output;
use crate::text::counted;

pub(super) const EXAMPLES: &str = "\
Examples:
  gguf2spm model.gguf -o tokenizer.model     for SentencePiece
  gguf2spm model.gguf -o tokenizer.json      for the tokenizers library
  gguf2spm model.gguf --to hf -o tokenizer   a folder for transformers

Exit status: 0 on success, 1 on failure, 2 on wrong usage.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// A GGUF file, tokenizer.json, tokenizer.model, tokenizer folder or URL; - for standard input
    #[arg(required = true, value_hint = clap::ValueHint::AnyPath)]
    input: Option<OsString>,
    /// The file or folder to write; - for standard output [default: tokenizer.model, tokenizer.json or tokenizer]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The format to write [default: json if PATH ends in .json, else spm]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser())]
    to: Option<Format>,
    /// Fail instead of warning
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    console: Console,
    #[command(flatten)]
    overrides: Overrides,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let format = args.to.or(args.output.as_ref().map(Format::for_path)).unwrap_or(Format::SentencePiece);
    let path = args.output.as_deref().unwrap_or(Path::new(format.file_name()));
    check_destination(path, format)?;
    let input = args.overrides.open(&args.input.unwrap_or_default(), args.strict)?;
    let mut output = Output::new(&input, format)?;
    if args.output.is_none() && path.symlink_metadata().is_ok() {
        bail!("{0}: it exists already; pass -o {0} to replace it, or another path", path.display());
    }
    if is_stdout(path) {
        write_to_stdout(&output)?;
    } else {
        output.save(path)?;
    }
    args.console.findings(&input.name, &output.findings);
    let family = input.reading(format).tokenizer.family.name();
    args.console.summary(format!("wrote {}: {family}, {}", describe(path), counted(output.tokens(), "token")));
    Ok(SUCCESS)
}

pub(super) fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn describe(path: &Path) -> String {
    if is_stdout(path) { "standard output".into() } else { path.display().to_string() }
}

pub(super) fn check_destination(path: &Path, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Folder if is_stdout(path) => Err(Usage("a folder cannot go to standard output; pass -o FOLDER").into()),
        Format::SentencePiece if is_stdout(path) && io::stdout().is_terminal() => {
            bail!("a tokenizer.model is binary and is not written to a terminal; pass -o FILE or redirect the output")
        }
        _ => Ok(()),
    }
}

pub(super) fn write_to_stdout(output: &Output) -> anyhow::Result<()> {
    output.write(&mut io::stdout().lock(), |error| anyhow::Error::new(error).context(STDOUT_FAILED))
}
