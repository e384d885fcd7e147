//! `gguf2spm count INPUT FILE...`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::codec::CodecArgs;
use super::console::print;
use super::{SUCCESS, check_one_stdin};
use crate::text::printable;
use crate::{CountOptions, Counts};

const EXAMPLES: &str = "\
Examples:
  gguf2spm count model.gguf src/*.rs
  gguf2spm count model.gguf train.jsonl --jsonl text

No BOS or EOS is counted.";

/// Count the tokens of files or of a dataset
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// UTF-8 files, each of which is one text with its line breaks; - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read the files as JSON Lines, and take this field of each record for a text
    #[arg(long, value_name = "FIELD")]
    jsonl: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    codec: CodecArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    check_one_stdin(args.files.iter().map(|path| path.as_os_str()).chain([&*args.input]))?;
    let (input, console) = (args.codec.common.open(&args.input)?, args.codec.common.console);
    let options = CountOptions { jsonl: args.jsonl, library: args.codec.engine, ..CountOptions::default() };
    let bar = console.reading_bar("counting", &args.files);
    let counts = input.count_with(&args.files, &options, Arc::new(move |bytes| bar.inc(bytes)))?;
    console.findings(input.name(), &counts.findings);
    print(if args.json { counts.to_json() } else { table(&counts) })?;
    Ok(SUCCESS)
}

/// As `wc` prints it: the numbers flush right, and a total for more than one file.
fn table(counts: &Counts) -> String {
    let width = counts.total().to_string().len();
    let files = counts.files.iter().map(|file| (file.tokens, printable(&file.path.to_string_lossy())));
    let total = (counts.files.len() > 1).then(|| (counts.total(), "total".to_owned()));
    files.chain(total).map(|(tokens, name)| format!("{tokens:>width$} {name}")).collect::<Vec<_>>().join("\n")
}
