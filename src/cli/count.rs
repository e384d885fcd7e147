//! `gguf2spm count INPUT FILE...`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::codec::{ChatArgs, CodecArgs};
use super::console::print;
use super::destination::is_stdout;
use super::progress::reading_bar;
use super::{SUCCESS, Usage, check_one_stdin};
use crate::text::{counted, grouped, printable};
use crate::{CountOptions, Counts, Lengths};

const EXAMPLES: &str = "\
Examples:
  gguf2spm count model.gguf src/*.rs
  gguf2spm count model.gguf train.jsonl --jsonl text
  gguf2spm count model.gguf chats.jsonl.gz --jsonl messages --lengths lengths.txt

No BOS or EOS is counted, but for those that a chat template writes.";

/// Count the tokens of files or of a dataset
#[derive(clap::Args)]
#[command(mut_arg("force", super::overrides::listed), after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// UTF-8 files, each of which is one text with its line breaks; - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read the files as JSON Lines, and take this field of each record for a text or a chat; a.b reaches into objects
    #[arg(long, value_name = "FIELD")]
    jsonl: Option<String>,
    /// Write the tokens of each record to this file, one number a line
    #[arg(long, value_name = "FILE")]
    lengths: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    chat: ChatArgs,
    #[command(flatten)]
    codec: CodecArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    check_one_stdin(args.files.iter().map(|path| path.as_os_str()).chain([&*args.input]))?;
    check_lengths(args.lengths.as_deref())?;
    let (input, console) = (args.codec.common.open(&args.input)?, args.codec.common.console);
    let options = CountOptions {
        jsonl: args.jsonl,
        chat: args.chat.into_options(),
        lengths: args.lengths,
        library: args.codec.engine,
        ..CountOptions::default()
    };
    let bar = reading_bar(console, "counting", &args.files);
    let counts = input.count_with(&args.files, &options, Arc::new(move |bytes| bar.inc(bytes)))?;
    console.findings(input.name(), &counts.findings);
    print(if args.json { counts.to_json() } else { table(&counts) })?;
    if options.jsonl.is_some() && !args.json {
        let records = counted(counts.files.iter().map(|file| file.texts as usize).sum(), "record");
        let Lengths { median, p90, p99, longest } = counts.lengths;
        let [median, p90, p99, longest] = [median, p90, p99, longest].map(grouped);
        console.summary(format!("{records}: median {median}, 90% up to {p90}, 99% up to {p99}, longest {longest}"));
    }
    Ok(SUCCESS)
}

pub(super) fn check_lengths(path: Option<&Path>) -> Result<(), Usage> {
    if path.is_some_and(is_stdout) { Err(Usage("--lengths needs a file")) } else { Ok(()) }
}

/// As `wc` prints it: the numbers flush right, and a total for more than one file.
fn table(counts: &Counts) -> String {
    let width = counts.total().to_string().len();
    let files = counts.files.iter().map(|file| (file.tokens, printable(&file.path.to_string_lossy())));
    let total = (counts.files.len() > 1).then(|| (counts.total(), "total".to_owned()));
    files.chain(total).map(|(tokens, name)| format!("{tokens:>width$} {name}")).collect::<Vec<_>>().join("\n")
}
