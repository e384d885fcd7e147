//! `gguf2spm batch SOURCE... -o DIR`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use indicatif::ProgressBar;

use super::console::{Console, STDOUT_FAILED, ignore_closed_pipe, print};
use super::destination::is_stdout;
use super::overrides::{Common, format_parser};
use super::progress::bar;
use super::tally::{Causes, Tally};
use super::{FAILURE, SUCCESS, Usage};
use crate::Finding;
use crate::Format;
use crate::api::support::{Batch, Location};
use crate::text::{counted, grouped, printable};
use crate::{BatchOptions, BatchRow, BatchStatus};

/// How many models a kind of warning is spelled out for, and how many causes a row of the table gets.
const SHOWN: usize = 10;

const EXAMPLES: &str = "\
Examples:
  gguf2spm batch models -o tokenizers --report report.jsonl
  gguf2spm batch ~/.ollama/models ~/.cache/huggingface/hub -o tokenizers
  gguf2spm batch hf://org/repo -o tokenizers --to hf

Exit status: 0 if no model failed, 1 if any did, 2 on wrong usage.";

/// Convert every model in folders, stores, lists and Hub repositories
#[derive(clap::Args)]
#[command(mut_arg("force", super::overrides::listed), after_help = EXAMPLES)]
pub(super) struct Args {
    /// A file, a folder, a URL, hf://org/repo, ollama://NAME, or a text file that lists these; - for a list on standard input
    #[arg(required = true, value_name = "SOURCE", value_hint = clap::ValueHint::AnyPath)]
    sources: Vec<OsString>,
    /// The folder in which each model gets a folder of its own
    #[arg(short, long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    output: PathBuf,
    /// The format for all models [default: spm where that is exact, else json]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser())]
    to: Option<Format>,
    /// How many models to convert at a time [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write a line of JSON for each model; - for standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// List what would happen, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    if is_stdout(&args.output) {
        return Err(Usage("a batch cannot go to standard output; pass -o FOLDER").into());
    }
    let reports_to_stdout = args.report.as_deref().is_some_and(is_stdout);
    let options = BatchOptions {
        format: args.to,
        overrides: args.common.options(),
        jobs: args.jobs,
        dry_run: args.dry_run,
        report: args.report.filter(|_| !reports_to_stdout),
        ..BatchOptions::default()
    };
    let zoo = Batch::discover(&args.sources.iter().map(|source| Location::from_argument(source)).collect::<Vec<_>>());
    for source in zoo.empty_sources() {
        Console::warning(format!(
            "{source}: no models were found in it; check that it holds or lists .gguf files, or is a tokenizer folder"
        ));
    }
    let line = if reports_to_stdout {
        Some(BatchRow::to_json as fn(&_) -> _)
    } else {
        args.dry_run.then_some(plan_line as fn(&_) -> _)
    };
    let (mut watch, mut streamed) = (Watch::new(args.common.console, zoo.models().len()), Ok(()));
    let replaced_report = zoo.convert(&args.output, &options, |row| {
        // A failure of standard output does not stop the conversions.
        if let (Some(line), Ok(())) = (line, &streamed) {
            streamed = watch.bar.suspend(|| writeln!(io::stdout(), "{}", line(&row)));
        }
        watch.show(&row, args.dry_run);
    })?;
    watch.finish();
    if let Some(report) = options.report.as_ref().filter(|_| replaced_report) {
        args.common.console.summary(format!("replaced {}", report.display()));
    }
    let table = table(&watch.tally, args.dry_run);
    let shown = if reports_to_stdout || args.common.console.quiet {
        table.iter().for_each(|row| args.common.console.summary(row));
        Ok(())
    } else {
        print(table.join("\n"))
    };
    ignore_closed_pipe(streamed.context(STDOUT_FAILED).and(shown))?;
    Ok(if watch.tally.failed.models() == 0 { SUCCESS } else { FAILURE })
}

fn plan_line(row: &BatchRow) -> String {
    let verb = match row.status {
        BatchStatus::Converted if row.was_up_to_date => "keep",
        BatchStatus::Converted => "convert",
        BatchStatus::Skipped => "skip",
        BatchStatus::Failed => "fail",
    };
    printable(&format!("{verb:<9}{}", describe(row)))
}

fn describe(row: &BatchRow) -> String {
    let outputs: Vec<_> = row.outputs.iter().map(|path| path.to_string_lossy()).collect();
    match &row.cause {
        Some(cause) => format!("{}: {cause}", row.label()),
        None => format!("{} -> {}", row.label(), outputs.join(", ")),
    }
}

/// Follows a run on standard error, and counts.
struct Watch {
    console: Console,
    bar: ProgressBar,
    tally: Tally,
    /// How often each code was warned of.
    warnings: BTreeMap<String, usize>,
}

impl Watch {
    fn new(console: Console, models: usize) -> Self {
        let bar = bar(console, Some(models as u64), "{wide_bar} {human_pos}/{human_len} models, {eta} left");
        bar.tick();
        Self { console, bar, tally: Tally::default(), warnings: BTreeMap::new() }
    }

    fn finish(&self) {
        self.bar.finish_and_clear();
        for (code, count) in self.warnings.iter().filter(|&(_, &count)| count > SHOWN && !self.console.verbose) {
            let more = counted(count - SHOWN, "more warning");
            Console::warning(format!("{more} of this kind; -v or --report lists them all [{code}]"));
        }
    }

    fn show(&mut self, row: &BatchRow, is_dry: bool) {
        self.tally.add(row);
        let (console, is_failed) = (self.console, row.status == BatchStatus::Failed);
        let mut is_news = |finding: &Finding| {
            let count = self.warnings.entry(finding.code().to_owned()).or_default();
            *count += 1;
            *count <= SHOWN
        };
        // A model that failed has no output to warn of.
        let findings = row.findings.iter().filter(|_| !is_failed);
        let findings: Vec<Finding> =
            findings.filter(|finding| console.verbose || (finding.is_warning() && is_news(finding))).cloned().collect();
        if is_failed || console.verbose || !findings.is_empty() {
            self.bar.suspend(|| {
                console.findings(row.label(), &findings);
                if is_failed {
                    Console::error(&anyhow::Error::msg(describe(row)));
                } else if console.verbose && !is_dry {
                    console.summary(plan_line(row));
                }
            });
        }
        self.bar.inc(1);
    }
}

fn table(tally: &Tally, is_dry: bool) -> Vec<String> {
    let row = |title: &str, count: usize, remark: &str| {
        printable(format!("{title:<10}{:>7}  {remark}", grouped(count)).trim_end())
    };
    let with_causes = |title: &str, causes: &Causes| {
        let mut rows = vec![row(title, causes.models(), "")];
        let causes = causes.commonest_first();
        for cause in causes.iter().take(SHOWN) {
            let others = if cause.count > 1 { ", …" } else { "" };
            rows.push(row("", cause.count, &format!("{} [{}{others}]", cause.message, cause.model)));
        }
        let rest = causes.iter().skip(SHOWN).map(|cause| cause.count).sum();
        rows.extend((rest > 0).then(|| row("", rest, "for other causes, which --report lists")));
        rows
    };
    let remarks = [(tally.unchanged, "already up to date"), (tally.replaced, "replaced")];
    let remarks =
        remarks.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("({} {what}) ", grouped(count)));
    let mut rows = Vec::from_iter(is_dry.then(|| "a dry run, so nothing was written".to_owned()));
    rows.push(row("converted", tally.converted, &remarks.collect::<String>()));
    rows.extend(with_causes("skipped", &tally.skipped));
    rows.extend(with_causes("failed", &tally.failed));
    rows.push(row("distinct", tally.distinct(), if tally.distinct() == 1 { "tokenizer" } else { "tokenizers" }));
    rows
}
