//! `gguf2spm check MODEL... [--against ORIGINAL]`.

use std::ffi::OsString;

use serde_json::{Value, json};

use super::compare::TROUBLE;
use super::console::{self, Console};
use super::overrides::Overrides;
use super::{SUCCESS, check_one_stdin};
use crate::error::{Error, ErrorKind};
use crate::ops::batch::Zoo;
use crate::ops::cancel::Cancel;
use crate::ops::check::{Cause, Checked, Fault, Goal, Remedy, check};
use crate::source::Location;
use crate::source::ollama::Manifest;
use crate::text::{counted, printable};

const FAULTY: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  gguf2spm check model.gguf
  gguf2spm check model.gguf --against original/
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
    let original = args.against.as_deref().map(|original| args.overrides.open(original)).transpose()?;
    let (overrides, cancel) = (args.overrides.options(), Cancel::default());
    let goal = Goal::new(original.as_ref(), &overrides, &cancel);
    let sources: Vec<Location> = args.models.iter().map(|model| Location::from_argument(model)).collect();
    let zoo = (sources != [Location::Stdin]).then(|| Zoo::discover(&sources));
    match (&sources[..], zoo) {
        (_, Some(zoo)) if sources.len() > 1 || zoo.models.len() != 1 || zoo.models[0].location != sources[0] => {
            several(&args, zoo, goal)
        }
        _ => {
            let checked = check(&sources[0], goal)?;
            args.console
                .findings(original.as_ref().map_or(checked.name(), |original| &original.name), checked.findings());
            let report = if args.json { checked.to_json() } else { in_full(&checked) };
            console::ignore_closed_pipe(console::print(report))?;
            Ok(if checked.is_sound() { SUCCESS } else { FAULTY })
        }
    }
}

/// One model that cannot be read does not stop the others. A file without a tokenizer is skipped.
fn several(args: &Args, zoo: Zoo, goal: Goal) -> anyhow::Result<u8> {
    let empty = |source| (source, None, Err(Error::invalid("no model was found in it", "check the path")));
    let models = zoo.models.into_iter().map(|model| (model.location, model.alias, model.folder.map(drop)));
    let mut counts = [("sound", 0), ("faulty", 0), ("failed", 0), ("skipped", 0)];
    for (location, alias, readable) in models.chain(zoo.empty_sources.into_iter().map(empty)) {
        let (status, detail, mut row) = match readable.and_then(|()| check(&location, goal)) {
            Ok(checked) => {
                if args.against.is_none() {
                    args.console.findings(checked.name(), checked.findings());
                }
                let faults = checked
                    .faults()
                    .iter()
                    .map(|fault| format!("{} [{}]", fault.key().unwrap_or("the file"), fault.code()));
                (usize::from(!checked.is_sound()), faults.collect::<Vec<_>>().join(", "), checked.row())
            }
            Err(error) => {
                // Ollama's safetensors models are named by their manifests, and llama.cpp does not run them.
                let is_safetensors =
                    alias.is_some() && error.kind() == ErrorKind::Unsupported && is_manifest(&location);
                let status = if error.kind() == ErrorKind::NoTokenizer || is_safetensors { 3 } else { 2 };
                let row = json!({
                    "input": location.to_string(), "status": counts[status].0, "sound": null, "faults": [],
                    "not_counted": [], "texts_tried": 0, "findings": [], "error": error.message(),
                });
                (status, error.message(), row)
            }
        };
        counts[status].1 += 1;
        row["name"] = json!(alias);
        let name = alias.unwrap_or_else(|| location.to_string());
        let line = format!("{:<8}{name}{}{detail}", counts[status].0, if detail.is_empty() { "" } else { ": " });
        console::ignore_closed_pipe(console::print(if args.json { row.to_string() } else { printable(&line) }))?;
    }
    args.console.summary(counts.map(|(status, count)| format!("{count} {status}")).join(", "));
    Ok(match counts.map(|(_, count)| count) {
        [sound, 0, 0, _] if sound > 0 => SUCCESS,
        [_, faulty, 0, _] if faulty > 0 => FAULTY,
        _ => TROUBLE,
    })
}

fn is_manifest(location: &Location) -> bool {
    matches!(location, Location::Path(path) if Manifest::at(path).is_some())
}

fn in_full(checked: &Checked) -> String {
    let mut lines = vec![match checked.faults().len() {
        0 => {
            let unchecked = checked.not_counted().iter().filter(|it| it.cause == Cause::Unchecked).count();
            let rest =
                if unchecked > 0 { format!("; {} not checked", counted(unchecked, "part")) } else { String::new() };
            format!("sound: {}: no fault found in {}{rest}", checked.name(), counted(checked.texts_tried(), "text"))
        }
        count => format!("faulty: {}: {}", checked.name(), counted(count, "fault")),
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
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn shown(label: &str, fault: &Fault) -> Vec<String> {
    let mut lines = vec![format!("{label}: {fault} [{}]", fault.code())];
    if let Some((example, tokens)) = &fault.example {
        lines.push(format!("  text:      {}", Value::from(&*example.text)));
        let sides = ["llama.cpp:", "expected: "].into_iter().zip(&example.ids).zip(tokens);
        lines.extend(sides.map(|((side, ids), tokens)| format!("  {side} {ids:?} {tokens}").trim_end().to_owned()));
    }
    lines
}
