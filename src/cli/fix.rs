//! `gguf2spm fix MODEL -o FIXED`.

use std::ffi::OsString;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::{self, Console};
use super::destination::is_stdout;
use super::overrides::Common;
use super::{FAILURE, SUCCESS, Usage, check_one_stdin};
use crate::api::support::{Location, fix_with};
use crate::text::{counted, grouped};
use crate::{Change, FixOptions};

const EXAMPLES: &str = "\
Examples:
  gguf2spm fix model.gguf -o fixed.gguf
  gguf2spm fix model.gguf -o fixed.gguf --from original/
  gguf2spm fix model.gguf -o fixed.gguf --chat-template chat.jinja --eos '<|im_end|>'

The tensors and all other keys stay as they are. `gguf2spm check` tells what is wrong.
Exit status: 0 if the result is sound, or MODEL was already; otherwise 1.";

/// Write a GGUF model with its tokenizer mended
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A GGUF file or URL; - for standard input
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    model: OsString,
    /// The file to write, which cannot be MODEL
    #[arg(short, long, value_name = "FIXED")]
    output: PathBuf,
    /// The tokenizer that the model was trained with [default: the one restored from MODEL]
    #[arg(long, value_name = "ORIGINAL", value_hint = clap::ValueHint::AnyPath)]
    from: Option<PathBuf>,
    /// Put in the chat template from this Jinja file
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
    /// Stop on this token: its text or its id
    #[arg(long, value_name = "TOKEN")]
    eos: Option<String>,
    /// Write what can be mended although a fault remains; the exit status is then 1
    #[arg(long)]
    partial: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    if is_stdout(&args.output) {
        return Err(Usage("a model cannot go to standard output; pass -o FILE").into());
    }
    check_one_stdin(args.from.iter().chain(&args.chat_template).map(|path| path.as_os_str()).chain([&*args.model]))?;
    let console = args.common.console;
    let options = FixOptions {
        from: args.from,
        chat_template: args.chat_template,
        eos: args.eos,
        partial: args.partial,
        overrides: args.common.options(),
        ..FixOptions::default()
    };
    let fixed = fix_with(&args.model, &args.output, &options, Location::from_argument, &writing_bar(console))?;
    for finding in &fixed.findings {
        let original = fixed.original.as_ref().filter(|_| finding.code() != "fault-remains");
        console.findings(original.unwrap_or(&fixed.input), std::slice::from_ref(finding));
    }
    let line = |Change { key, before, after }: &Change| {
        format!("{key}: {} -> {}", before.as_deref().unwrap_or("missing"), after.as_deref().unwrap_or("removed"))
    };
    let lines: Vec<String> = if args.json { vec![fixed.to_json()] } else { fixed.changes.iter().map(line).collect() };
    console::ignore_closed_pipe(lines.into_iter().try_for_each(console::print))?;
    if !fixed.written {
        console.summary(format!("nothing to change: {} is sound, so no copy was written", fixed.input));
        return Ok(SUCCESS);
    }
    let changed = counted(fixed.changes.len(), "key");
    console.summary(format!("wrote {}: {changed} changed, {} bytes", args.output.display(), grouped(fixed.bytes)));
    fixed.other_shards.iter().for_each(Console::warning);
    Ok(if fixed.sound { SUCCESS } else { FAILURE })
}

/// Shows the progress of writing a model, from the first call on. indicatif draws only on a terminal.
pub(super) fn writing_bar(console: Console) -> impl Fn(u64, u64) + Sync {
    let bar = std::sync::OnceLock::new();
    move |done, total| {
        let start = || {
            let style = ProgressStyle::with_template("writing {wide_bar} {bytes}/{total_bytes}, {eta} left");
            let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(total) };
            bar.with_style(style.expect("the template is valid")).with_finish(ProgressFinish::AndClear)
        };
        bar.get_or_init(start).set_position(done);
    }
}
