//! `gguf2spm prune INPUT --corpus FILE... -o OUTPUT`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, ArgGroup};

use super::codec::ChatArgs;
use super::destination::{check_destination, destination, is_stdout, written};
use super::overrides::{Common, format_parser};
use super::progress::{reading_bar, writing_bar};
use super::{SUCCESS, Usage, check_one_stdin};
use crate::Format;
use crate::text::{counted, grouped};
use crate::{PruneOptions, Pruned};

const KEEP: &str = "What to keep";

const EXAMPLES: &str = "\
Examples:
  gguf2spm prune model.gguf --corpus train.txt -o small/tokenizer.json --map small/ids.json
  gguf2spm prune tokenizer.model --corpus a.txt b.txt --size 8000 -o small.model
  gguf2spm prune model.gguf --corpus train.jsonl --jsonl text --to hf -o small
  gguf2spm prune model.gguf --corpus train.txt -o small.gguf    the whole model, with its tensors cut to fit

Special and added tokens, byte tokens, and the tokens that kept ones are merged from are always kept.";

/// Shrink a vocabulary without changing how the kept text is tokenized
#[derive(clap::Args)]
#[command(mut_arg("force", super::overrides::listed), after_help = EXAMPLES, group = ArgGroup::new("keep").required(true).multiple(true))]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// The file or folder to write; - for standard output
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// The format to write [default: by the name of PATH, else spm]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser())]
    to: Option<Format>,
    /// Write a JSON array that has, for each new id, the old one
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Keep the tokens of these UTF-8 files, whole and line by line; - for standard input
    #[arg(long, value_name = "FILE", num_args = 1.., group = "keep", help_heading = KEEP)]
    corpus: Vec<PathBuf>,
    /// Read the corpus as JSON Lines, and take this field of each record for a text or a chat
    #[arg(long, value_name = "FIELD", requires = "corpus", help_heading = KEEP)]
    jsonl: Option<String>,
    /// Keep the corpus's tokens that span line breaks
    #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true", num_args = 0..=1, require_equals = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = KEEP)]
    whole_files: bool,
    /// Keep the tokens of the chat template's own text, if there is one
    #[arg(long, value_name = "BOOL", default_value_t = true, default_missing_value = "true", num_args = 0..=1, require_equals = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = KEEP)]
    keep_template: bool,
    /// Keep only the corpus's tokens that occur N times or more
    #[arg(long, value_name = "N", requires = "corpus", value_parser = clap::value_parser!(u64).range(1..), help_heading = KEEP)]
    min_count: Option<u64>,
    /// Keep at most N tokens in all, the corpus's most frequent first
    #[arg(long, value_name = "N", help_heading = KEEP)]
    size: Option<usize>,
    /// Keep these ids: one a line, or a JSON array; can be repeated
    #[arg(long, value_name = "FILE", group = "keep", help_heading = KEEP)]
    keep_ids: Vec<PathBuf>,
    /// Keep these tokens: one a line, a JSON array, or the keys of a JSON object; can be repeated
    #[arg(long, value_name = "FILE", group = "keep", help_heading = KEEP)]
    keep_tokens: Vec<PathBuf>,
    /// Do not keep the tokens that kept ones are merged from, which leaves some unreachable
    #[arg(long, help_heading = KEEP)]
    exact: bool,
    #[command(flatten)]
    chat: ChatArgs,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let format = args.to.unwrap_or(Format::for_path(&args.output));
    check_destination(&args.output, format)?;
    let lists = args.corpus.iter().chain(&args.keep_ids).chain(&args.keep_tokens);
    check_one_stdin(lists.map(|path| path.as_os_str()).chain([&*args.input]))?;
    if args.map.as_deref().is_some_and(is_stdout) {
        return Err(Usage("--map needs a file").into());
    }
    let (input, bar) =
        (args.common.open(&args.input)?, reading_bar(args.common.console, "reading the corpus", &args.corpus));
    let options = PruneOptions {
        corpus_files: args.corpus,
        jsonl: args.jsonl,
        chat: args.chat.into_options(),
        min_count: args.min_count,
        size: args.size,
        id_files: args.keep_ids,
        token_files: args.keep_tokens,
        exact: args.exact,
        whole_files: args.whole_files,
        keep_template: args.keep_template,
        map: args.map,
        ..PruneOptions::default()
    };
    let writing = writing_bar(args.common.console);
    let progress = |done, total| {
        bar.finish_and_clear();
        writing(done, total);
    };
    let (mut stdout, shared_bar) = (std::io::stdout(), bar.clone());
    let reading = Arc::new(move |bytes| shared_bar.inc(bytes));
    let destination = destination(&args.output, &mut stdout);
    let pruned = input.prune_with(&mut std::iter::empty(), destination, format, &options, (reading, &progress))?;
    drop((bar, writing));
    args.common.console.findings(input.name(), &pruned.findings);
    args.common.console.summary(format!(
        "{}: {}",
        written(&args.output, &pruned.replaced),
        changes(&pruned, args.exact)
    ));
    for (count, what, flag) in [
        (pruned.dropped_across_lines, "the corpus has only with its line breaks", "--whole-files"),
        (pruned.dropped_from_template, "the chat template's own text has", "--keep-template"),
    ] {
        if count > 0 {
            args.common.console.summary(format!("{flag}=false dropped {} that {what}", counted(count, "token")));
        }
    }
    Ok(SUCCESS)
}

fn changes(pruned: &Pruned, exact: bool) -> String {
    let parts = [
        Some(format!("{} -> {} tokens", grouped(pruned.tokens_before), grouped(pruned.old_ids.len()))),
        pruned.merges.map(|(before, after)| format!("{} -> {} merges", grouped(before), grouped(after))),
        exact.then(|| format!("{} unreachable", counted(pruned.unreachable, "token"))),
        (pruned.left_out > 0).then(|| format!("{} of the corpus left out", counted(pruned.left_out, "token"))),
        pruned.bytes.map(|(before, after)| {
            format!("{} -> {} bytes ({} saved)", grouped(before), grouped(after), grouped(before.saturating_sub(after)))
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
