//! `gguf2spm encode INPUT [TEXT]`.

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::SUCCESS;
use super::codec::{Codec, CodecArgs};
use super::console::Console;
use crate::text::{printable, quoted};

const EXAMPLES: &str = "\
Examples:
  gguf2spm encode model.gguf \"how tall is obama\"
  gguf2spm encode model.gguf --bos --pieces < prompts.txt";

/// Print the token ids of a text
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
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
    #[command(flatten)]
    codec: CodecArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let codec = Codec::open(&args.input, &args.codec, args.text.is_none())?;
    let encoder = codec.encoder.wrapping(args.bos, args.eos)?;
    let may_hint = AtomicBool::new(args.codec.common.console.shows_hints());
    if let Some(name) = args.text.as_ref().filter(|text| may_hint.load(Relaxed) && Path::new(text).is_file()) {
        Console::hint(format!("these are the ids of the name {}; `gguf2spm count` reads the file", quoted(name)));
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
        Ok(show(&ids, ids.iter().take_while(|_| args.pieces).map(|&id| encoder.token(id))))
    })?;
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
