//! `gguf2spm check MODEL... [--against ORIGINAL]`.

use std::ffi::OsString;

use serde_json::Value;

use super::console::{self, Console};
use super::overrides::Overrides;
use super::{SUCCESS, TROUBLE, check_one_stdin};
use crate::api::support::{Batch, Cause, Checks, Location, Remedy, Status, check_each};
use crate::finding::Code;
use crate::report::json;
use crate::text::{counted, printable};
use crate::{CheckOptions, Checked, CheckedRow, Fault};

const FAULTY: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  gguf2spm check model.gguf
  gguf2spm check model.gguf --against original/
  gguf2spm check quants/ --against original/ --strict
  gguf2spm check ollama://llama3.2
  gguf2spm check ~/.ollama/models hf://org/repo --json

Exit status: 0 if all are sound, 1 if one is faulty, 2 on trouble.";

/// Tell whether llama.cpp tokenizes a GGUF file as its model was trained
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// GGUF files or URLs, or folders, lists and repositories as `batch` takes them; - for a GGUF on standard input
    #[arg(required = true, value_name = "MODEL", value_hint = clap::ValueHint::AnyPath)]
    models: Vec<OsString>,
    /// The tokenizer that the model was trained with [default: the one restored from MODEL]
    #[arg(long, value_name = "ORIGINAL", value_hint = clap::ValueHint::AnyPath)]
    against: Option<OsString>,
    /// Before an upload: also fail on quants that disagree, a pad token that is the EOS, and missing added tokens
    #[arg(long)]
    strict: bool,
    /// Print one line of JSON for each model
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    console: Console,
    #[command(flatten)]
    overrides: Overrides,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    check_one_stdin(args.models.iter().chain(&args.against).map(OsString::as_os_str))?;
    let against = args.against.as_ref().map(Into::into);
    let options =
        CheckOptions { against, strict: args.strict, overrides: args.overrides.options(), ..CheckOptions::default() };
    let checks = Checks::new(&options, Location::from_argument)?;
    let sources: Vec<Location> = args.models.iter().map(|model| Location::from_argument(model)).collect();
    let batch = (sources != [Location::Stdin]).then(|| Batch::discover(&sources));
    // The JSON of an Ollama model is a row, which has its name.
    let is_named = matches!(sources[..], [Location::Ollama(_)]) && !args.json;
    if let Some(batch) = batch.filter(|batch| !is_named && (sources.len() > 1 || !batch.models().eq(&sources))) {
        return several(&args, check_each(batch, &checks));
    }
    let checked = checks.run(&sources[0])?;
    let name = if is_named { sources[0].to_string() } else { checked.name().to_owned() };
    show_findings(args.console, &checked, &name, Some(checks.original().unwrap_or(&name)));
    let report = if args.json { checked.to_json() } else { in_full(&name, &checked) };
    console::ignore_closed_pipe(console::print(report))?;
    Ok(if checked.is_sound() { SUCCESS } else { FAULTY })
}

/// Many users run an older llama.cpp, so where it differs on `model` is said without `--verbose`. The other findings
/// are about the `reference` that the model was held to, and are left out without one.
fn show_findings(console: Console, checked: &Checked, model: &str, reference: Option<&str>) {
    for finding in checked.findings() {
        if finding.is(Code::OlderLlamaCpp) {
            console.note(model, finding);
        } else if let Some(reference) = reference {
            console.findings(reference, std::slice::from_ref(finding));
        }
    }
}

/// A line for each model, and then their totals.
fn several(args: &Args, rows: impl Iterator<Item = CheckedRow>) -> anyhow::Result<u8> {
    let mut counts = [Status::Sound, Status::Faulty, Status::Failed, Status::Skipped].map(|status| (status, 0));
    let word = |status: Status| json(&status).as_str().unwrap_or_default().to_owned();
    for row in rows {
        let checked = &row.checked;
        counts.iter_mut().for_each(|(status, count)| *count += usize::from(*status == checked.status));
        let name = row.name.as_deref().unwrap_or(checked.name());
        show_findings(args.console, checked, name, args.against.is_none().then_some(name));
        // A check of this file alone would not show how it differs from the others.
        let faults = checked.faults().iter().map(|it| match it.cause {
            Cause::QuantsDiffer => format!("{it} [{}]", it.code()),
            _ => format!("{} [{}]", it.key().unwrap_or("the file"), it.code()),
        });
        let detail = faults.chain(checked.error.clone()).collect::<Vec<_>>().join(", ");
        let line = format!("{:<8}{name}{}{detail}", word(checked.status), if detail.is_empty() { "" } else { ": " });
        console::ignore_closed_pipe(console::print(if args.json { row.to_json() } else { printable(&line) }))?;
    }
    args.console.summary(counts.map(|(status, count)| format!("{count} {}", word(status))).join(", "));
    Ok(match counts.map(|(_, count)| count) {
        [sound, 0, 0, _] if sound > 0 => SUCCESS,
        [_, faulty, 0, _] if faulty > 0 => FAULTY,
        _ => TROUBLE,
    })
}

fn in_full(name: &str, checked: &Checked) -> String {
    let mut lines = vec![match checked.faults().len() {
        0 => {
            let unchecked = checked.not_counted().iter().filter(|it| it.cause == Cause::Unchecked).count();
            let rest =
                if unchecked > 0 { format!("; {} not checked", counted(unchecked, "part")) } else { String::new() };
            format!("sound: {name}: no fault found in {}{rest}", counted(checked.texts_tried(), "text"))
        }
        count => format!("faulty: {name}: {}", counted(count, "fault")),
    }];
    for fault in checked.faults() {
        lines.extend(shown("fault", fault));
        lines.extend(fault.fix().map(|command| format!("  fix:       {command}")));
        if let Remedy::Other(remedy) = fault.remedy {
            lines.push(format!("  no key mends it: {remedy}"));
        }
    }
    lines.extend(checked.not_counted().iter().flat_map(|difference| {
        shown(if difference.cause == Cause::Unchecked { "not checked" } else { "not counted" }, difference)
    }));
    console::joined(&lines)
}

fn shown(label: &str, fault: &Fault) -> Vec<String> {
    let mut lines = vec![format!("{label}: {fault} [{}]", fault.code())];
    if let Some((example, tokens)) = fault.example.as_ref().map(|shown| (&shown.example, &shown.tokens)) {
        lines.push(format!("  text:      {}", Value::from(&*example.text)));
        let sides = ["llama.cpp:", "expected: "].into_iter().zip(&example.ids).zip(tokens);
        // A marker that is no token has no right ids to show.
        let sides = sides.take(if fault.cause == Cause::TemplateMarker { 1 } else { 2 });
        lines.extend(sides.map(|((side, ids), tokens)| format!("  {side} {ids:?} {tokens}").trim_end().to_owned()));
    }
    lines
}
