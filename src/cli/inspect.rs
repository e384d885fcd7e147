//! `gguf2spm inspect INPUT`.

use std::ffi::OsString;

use super::SUCCESS;
use super::console::print;
use super::overrides::Overrides;
use crate::api::support::{Inspection, Token};
use crate::text::{counted, grouped, printable, quoted};

/// Show what a tokenizer is, which outputs are possible, and all findings
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gguf2spm inspect model.gguf\n  gguf2spm inspect model.gguf --json | jq .special_tokens.eos.id"
)]
pub(super) struct Args {
    #[arg(help = super::overrides::INPUT, value_hint = clap::ValueHint::AnyPath)]
    input: OsString,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let input = args.overrides.open(&args.input)?;
    print(if args.json { input.inspect() } else { readable(&input.inspection()) })?;
    Ok(SUCCESS)
}

fn readable(report: &Inspection) -> String {
    let types = report.token_types.iter().filter(|(_, count)| *count > 0);
    let types: Vec<String> =
        types.map(|(name, count)| format!("{} {}", grouped(count), name.replace('_', "-"))).collect();
    let templates =
        report.chat_templates.iter().map(|(name, text)| format!("{} ({})", quoted(name), counted(text.len(), "byte")));
    let outputs = report.outputs.iter().flat_map(|(format, prospect)| {
        let verdict = prospect.reason.as_ref().map_or("yes".into(), |reason| format!("no: {reason}"));
        let own = prospect.findings.iter().filter(|finding| !report.findings.contains(finding));
        let own = own.map(|finding| format!("     {}: {finding}", finding.level()));
        std::iter::once(format!("{format:<4} {verdict}")).chain(own)
    });
    let token = |Token { id, text }: &Token| format!("{id} {}", quoted(text));
    let sections: [(&str, Vec<String>); _] = [
        ("input", vec![format!("{} ({})", report.input, report.format)]),
        ("family", vec![report.family.chars().take(60).collect()]),
        ("vocabulary", vec![report.recognition.describe().unwrap_or("as the file spells it out".into())]),
        ("fingerprint", vec![report.fingerprint.clone()]),
        ("tokens", vec![format!("{}: {}", grouped(report.tokens), types.join(", "))]),
        ("merges", report.merges.iter().map(grouped).collect()),
        ("special tokens", report.special_tokens.iter().map(|(role, it)| format!("{role:<5}{}", token(it))).collect()),
        ("stop tokens", report.stop_tokens.iter().map(token).collect()),
        (
            "fill in middle",
            report.fill_in_the_middle.iter().map(|(role, it)| format!("{role} {}", token(it))).collect(),
        ),
        ("text handling", report.text_handling.iter().map(|(name, value)| format!("{name} = {value}")).collect()),
        ("max length", report.max_length.iter().map(grouped).collect()),
        ("chat templates", templates.collect()),
        ("outputs", outputs.collect()),
        ("findings", report.findings.iter().map(|finding| format!("{}: {finding}", finding.level())).collect()),
    ];
    let mut lines = Vec::new();
    for (title, rows) in sections {
        let rows = if rows.is_empty() { vec!["none".to_owned()] } else { rows };
        lines.extend(
            rows.iter()
                .enumerate()
                .map(|(at, row)| format!("{:<16}{}", if at == 0 { title } else { "" }, printable(row))),
        );
    }
    lines.join("\n")
}
