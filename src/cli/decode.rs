//! `gguf2spm decode INPUT [ID...]`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use super::SUCCESS;
use super::codec::{Codec, CodecArgs};
use crate::text::printable;

const EXAMPLES: &str = "\
Examples:
  gguf2spm decode model.gguf 910 9369 349
  gguf2spm decode model.gguf \"[910, 9369, 349]\"";

/// Print the text of token ids
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// The ids, separated by spaces or as Python prints a list [default: each line of standard input]
    #[arg(value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<String>,
    #[command(flatten)]
    codec: CodecArgs,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let argument = (!args.ids.is_empty()).then(|| args.ids.join(" "));
    let codec = Codec::open(&args.input, &args.codec, argument.is_none(), false)?;
    let is_terminal = io::stdout().is_terminal();
    codec.answer(argument.as_deref(), |line| {
        let entries = line.split(|c: char| c.is_whitespace() || ",[]()".contains(c)).filter(|entry| !entry.is_empty());
        let ids: Result<Vec<_>, _> = entries.map(|entry| codec.encoder.parse_id(entry)).collect();
        let text = codec.encoder.decode(&ids?)?;
        Ok(if is_terminal { text.split('\n').map(printable).collect::<Vec<_>>().join("\n") } else { text })
    })?;
    Ok(SUCCESS)
}
