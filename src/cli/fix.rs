//! `gguf2spm fix MODEL... -o FIXED`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::console::{self, Console};
use super::destination::is_stdout;
use super::overrides::Common;
use super::progress::{WRITING, bar, style, writing_bar};
use super::{FAILURE, SUCCESS, Usage, check_one_stdin};
use crate::api::support::{Batch, Fixes, Location, Step, fix_with};
use crate::finding::Code;
use crate::report::json;
use crate::text::{counted, grouped, printable};
use crate::{Change, FixOptions, FixStatus, FixedRow};

const EXAMPLES: &str = "\
Examples:
  gguf2spm fix model.gguf -o fixed.gguf
  gguf2spm fix model.gguf -o fixed.gguf --from original/
  gguf2spm fix model.gguf -o fixed.gguf --chat-template chat.jinja --eos '<|im_end|>'
  gguf2spm fix model.gguf -o fixed.gguf --rename '<unused0>=<think>' --token 'pad=<pad>'
  gguf2spm fix quants/ -o fixed/ --dry-run
  gguf2spm fix ollama://llama3.2 -o ollama://llama3.2-fixed

The tensors and all other keys stay as they are. `gguf2spm check` tells what is wrong.
Exit status: 0 if each result is sound, or its MODEL was already; otherwise 1.";

/// Write a GGUF model with its tokenizer mended
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// GGUF files or URLs, or folders, lists and repositories as `check` takes them; - for a GGUF on standard input
    #[arg(required = true, value_name = "MODEL", value_hint = clap::ValueHint::AnyPath)]
    models: Vec<OsString>,
    /// The file to write, which cannot be MODEL; a folder for several; or a new ollama://NAME for an Ollama model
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
    /// Give a role, such as pad, eot or fim_pre, to a token: its text or its id; can be repeated
    #[arg(long = "token", value_name = "ROLE=TOKEN", value_parser = pair)]
    tokens: Vec<(String, String)>,
    /// Give a reserved token, named by its text or its id, a text that no token has; can be repeated
    #[arg(long = "rename", value_name = "OLD=NEW", value_parser = pair)]
    renames: Vec<(String, String)>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Write what can be mended although a fault remains; the exit status is then 1
    #[arg(long)]
    partial: bool,
    /// Print one JSON object, or with a folder one line of JSON for each model
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    common: Common,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs a = between its two parts")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    if is_stdout(&args.output) {
        return Err(Usage("a model cannot go to standard output; pass -o FILE").into());
    }
    let files = args.from.iter().chain(&args.chat_template).map(|path| path.as_os_str());
    check_one_stdin(files.chain(args.models.iter().map(OsString::as_os_str)))?;
    let console = args.common.console;
    let options = FixOptions {
        from: args.from,
        chat_template: args.chat_template,
        eos: args.eos,
        tokens: args.tokens,
        renames: args.renames,
        dry_run: args.dry_run,
        partial: args.partial,
        overrides: args.common.options(),
        ..FixOptions::default()
    };
    if let Some(batch) = batch_for(&args.models, &args.output)? {
        return several(&batch, &Fixes::new(&options, Location::from_argument)?, &args.output, console, args.json);
    }
    let fixed = fix_with(&args.models[0], &args.output, &options, Location::from_argument, &writing_bar(console))?;
    for finding in &fixed.findings {
        let original =
            fixed.original.as_ref().filter(|_| !finding.is(Code::FaultRemains) && !finding.is(Code::PadIsStop));
        console.findings(original.unwrap_or(&fixed.input), std::slice::from_ref(finding));
    }
    let lines: Vec<String> = if args.json { vec![fixed.to_json()] } else { fixed.changes.iter().map(line).collect() };
    console::ignore_closed_pipe(lines.into_iter().try_for_each(console::print))?;
    if fixed.bytes == 0 {
        console.summary(format!("nothing to change: {} is sound, so no copy was written", fixed.input));
        return Ok(SUCCESS);
    }
    let changed = counted(fixed.changes.len(), "key");
    let wrote = if fixed.written { "wrote" } else { "would write" };
    console.summary(format!("{wrote} {}: {changed} changed, {} bytes", args.output.display(), grouped(fixed.bytes)));
    let is_stored = |name: &std::ffi::OsStr| matches!(Location::from_argument(name), Location::Ollama(_));
    if is_stored(&args.models[0]) && !is_stored(args.output.as_os_str()) {
        console.summary("that is a file; to get a model in Ollama's store, pass -o ollama://NAME");
    }
    fixed.other_shards.iter().for_each(Console::warning);
    Ok(if fixed.sound { SUCCESS } else { FAILURE })
}

fn line(Change { key, before, after }: &Change) -> String {
    format!("{key}: {} -> {}", before.as_deref().unwrap_or("missing"), after.as_deref().unwrap_or("removed"))
}

/// The models, if `output` is a folder for them. It is one model's own file if its name ends in `.gguf`, or if that
/// model is named directly and `output` is not a folder already or spelled as one.
fn batch_for(models: &[OsString], output: &Path) -> Result<Option<Batch>, Usage> {
    let sources: Vec<Location> = models.iter().map(|model| Location::from_argument(model)).collect();
    let is_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
    let is_file = !is_folder && output.extension().is_some_and(|end| end.eq_ignore_ascii_case("gguf"));
    let is_one = is_file || !matches!(Location::new(output.as_os_str()), Location::Path(_));
    match &sources[..] {
        [_, _, ..] if is_one => Err(Usage("several models need a folder; pass -o FOLDER")),
        [Location::Stdin] => Ok(None),
        [_] if is_one => Ok(None),
        // A pipe can be read only once, so it is not tried as a list.
        [Location::Path(path)] if !is_folder && !path.is_file() && !path.is_dir() => Ok(None),
        [Location::Ollama(_)] if !is_folder => Ok(None),
        _ => Ok(Some(Batch::discover(&sources))
            .filter(|batch| is_folder || sources.len() > 1 || !batch.models().eq(&sources))),
    }
}

/// A line for each model with its changes below it, and then their totals.
fn several(batch: &Batch, fixes: &Fixes, folder: &Path, console: Console, as_json: bool) -> anyhow::Result<u8> {
    use FixStatus::{Failed, Fixed, Partial, Skipped, Sound};

    let bar = bar(console, Some(0), "checking {wide_bar} {pos}/{len}");
    let word = |status: FixStatus| match status {
        Fixed if fixes.options.dry_run => "fixable".to_owned(),
        _ => json(&status).as_str().unwrap_or_default().to_owned(),
    };
    let (mut counts, mut bytes, mut printed) = ([Fixed, Partial, Sound, Failed, Skipped].map(|it| (it, 0)), 0, Ok(()));
    let mut show = |row: FixedRow| {
        counts.iter_mut().for_each(|(status, count)| *count += usize::from(*status == row.status));
        bytes += if row.written || fixes.options.dry_run { row.bytes } else { 0 };
        let name = row.name.as_deref().unwrap_or(&row.input);
        console.findings(name, &row.findings);
        let outcome = match (&row.error, row.outputs.first()) {
            (Some(error), _) => format!(": {error}"),
            (_, Some(output)) if row.written || fixes.options.dry_run => format!(" -> {}", output.display()),
            (_, Some(output)) => format!(" -> {}, which was there already", output.display()),
            _ => String::new(),
        };
        let mut lines = vec![printable(&format!("{:<8}{name}{outcome}", word(row.status)))];
        lines.extend(row.changes.iter().filter(|_| row.error.is_none()).map(|change| format!("  {}", line(change))));
        if printed.is_ok() {
            printed = console::print(if as_json { row.to_json() } else { lines.join("\n") });
        }
    };
    let writing = |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    };
    batch.fix(fixes, folder, &writing, |step| match step {
        Step::Checked(done, total) if done < total => writing(done as u64, total as u64),
        Step::Checked(..) => {
            bar.reset();
            bar.set_style(style(WRITING));
        }
        Step::Finished(row) => bar.suspend(|| show(row)),
    })?;
    bar.finish_and_clear();
    console::ignore_closed_pipe(printed)?;
    let totals = counts.iter().filter(|&&(status, count)| count > 0 || status != Partial);
    let totals: Vec<String> = totals.map(|&(status, count)| format!("{count} {}", word(status))).collect();
    let wrote = if fixes.options.dry_run { "a dry run, which would write" } else { "wrote" };
    console.summary(format!("{}; {wrote} {} bytes", totals.join(", "), grouped(bytes)));
    Ok(if matches!(counts.map(|(_, count)| count), [fixed, 0, sound, 0, _] if fixed + sound > 0) {
        SUCCESS
    } else {
        FAILURE
    })
}
