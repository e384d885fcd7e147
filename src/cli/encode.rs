//! `gguf2spm encode INPUT [TEXT]` and `gguf2spm encode INPUT --file FILE... -o OUTPUT`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::codec::{ChatArgs, Codec, CodecArgs};
use super::console::Console;
use super::count::check_lengths;
use super::destination::{describe, is_stdout};
use super::progress::reading_bar;
use super::{SUCCESS, check_one_stdin};
use crate::text::{counted, printable, quoted};
use crate::{CountOptions, EncodeOptions};

const FILES: &str = "Files and datasets";

const EXAMPLES: &str = "\
Examples:
  gguf2spm encode model.gguf \"how tall is obama\"
  gguf2spm encode model.gguf --bos --pieces < prompts.txt
  gguf2spm encode model.gguf --file chats.jsonl --jsonl messages -o ids.jsonl
  gguf2spm encode model.gguf --file train.jsonl.zst --jsonl text --eos -o ids.npy";

/// Print the token ids of a text, or write those of a dataset
#[derive(clap::Args)]
#[command(mut_arg("force", super::overrides::listed), after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// The text [default: each line of standard input]
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// Put the BOS token (BERT's CLS) first
    #[arg(long)]
    bos: bool,
    /// Put the EOS token (BERT's SEP) last
    #[arg(long)]
    eos: bool,
    /// Show each token's text beside its id
    #[arg(long)]
    pieces: bool,
    /// Take special tokens in the text for ordinary text
    #[arg(long)]
    no_special: bool,
    /// Encode these UTF-8 files, each of which is one text with its line breaks; - for standard input
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["text", "pieces"], help_heading = FILES)]
    file: Vec<PathBuf>,
    /// Read the files as JSON Lines, and take this field of each record for a text or a chat; a.b reaches into objects
    #[arg(long, value_name = "FIELD", requires = "file", conflicts_with_all = ["text", "pieces"], help_heading = FILES)]
    jsonl: Option<String>,
    /// The .jsonl, .npy or .bin to write [default: JSON Lines on standard output]
    #[arg(short, long, value_name = "PATH", requires = "file", conflicts_with_all = ["text", "pieces"], help_heading = FILES)]
    output: Option<PathBuf>,
    /// Write the tokens of each record to this file, one number a line
    #[arg(long, value_name = "FILE", requires = "file", conflicts_with_all = ["text", "pieces"], help_heading = FILES)]
    lengths: Option<PathBuf>,
    #[command(flatten)]
    chat: ChatArgs,
    #[command(flatten)]
    codec: CodecArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    if !args.file.is_empty() {
        return encode_files(args);
    }
    let codec = Codec::open(&args.input, &args.codec, args.text.is_none(), args.no_special)?;
    let encoder = codec.encoder.wrapping(args.bos, args.eos)?;
    let may_hint = AtomicBool::new(args.codec.common.console.shows_hints());
    if let Some(name) = args.text.as_ref().filter(|text| may_hint.load(Relaxed) && Path::new(text).is_file()) {
        Console::hint(format!(
            "these are the ids of the name {}; --file or `gguf2spm count` reads the file",
            quoted(name)
        ));
    }
    codec.answer(args.text.as_deref(), |text| {
        let ids = encoder.encode(text)?;
        if may_hint.load(Relaxed)
            && let Some(token) = encoder.spelled_out(text)
            && may_hint.swap(false, Relaxed)
        {
            Console::hint(format!(
                "sentencepiece spells the special token {} out; --engine tokenizers gives its id",
                quoted(token)
            ));
        }
        Ok(show(&ids, ids.iter().take_while(|_| args.pieces).map(|&id| encoder.id_to_token(id))))
    })?;
    Ok(SUCCESS)
}

fn encode_files(args: Args) -> anyhow::Result<u8> {
    check_one_stdin(args.file.iter().map(|path| path.as_os_str()).chain([&*args.input]))?;
    check_lengths(args.lengths.as_deref())?;
    let (input, console) = (args.codec.common.open(&args.input)?, args.codec.common.console);
    let (jsonl, chat, lengths, library) = (args.jsonl, args.chat.into_options(), args.lengths, args.codec.engine);
    let reading = CountOptions { jsonl, chat, lengths, library, ..CountOptions::default() };
    let options = EncodeOptions { reading, bos: args.bos, eos: args.eos, no_special: args.no_special };
    let output = args.output.as_deref().filter(|path| !is_stdout(path));
    let bar = reading_bar(console, "encoding", if output.is_some() { &args.file } else { &[] });
    let (counts, format) =
        input.encode_files_with(&args.file, output, &options, Arc::new(move |bytes| bar.inc(bytes)))?;
    console.findings(input.name(), &counts.findings);
    if let Some(path) = output {
        let texts = counted(counts.files.iter().map(|file| file.texts as usize).sum(), "text");
        console.summary(format!(
            "wrote {}: {} of {texts}, as {format}",
            describe(path),
            counted(counts.total() as usize, "token")
        ));
    }
    Ok(SUCCESS)
}

/// `1 2`, or with their tokens `1="a" 2="b"`.
pub(super) fn show<'a>(ids: &[u32], mut tokens: impl Iterator<Item = Option<&'a str>>) -> String {
    let (mut shown, mut digits) = (String::with_capacity(ids.len() * 6), itoa::Buffer::new());
    for &id in ids {
        shown += digits.format(id);
        if let Some(token) = tokens.next().flatten() {
            shown += &format!("={}", printable(&serde_json::Value::from(token).to_string()));
        }
        shown.push(' ');
    }
    shown.pop();
    shown
}
