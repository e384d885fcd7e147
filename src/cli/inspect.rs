//! `gguf2spm inspect INPUT`.

use std::ffi::OsString;

use super::SUCCESS;
use super::console::print;
use super::overrides::Overrides;
use crate::ops::assumed;
use crate::ops::inspect::{Summary, text_handling};
use crate::text::{counted, grouped, printable, quoted};
use crate::tokenizer::Kind;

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
    let summary = Summary::of(&input);
    print(if args.json { format!("{:#}", summary.to_json()) } else { readable(&summary) })?;
    Ok(SUCCESS)
}

fn readable(summary: &Summary) -> String {
    let pipeline = &summary.input.main.pipeline;
    let vocab = &pipeline.vocab;
    let counts = Kind::ALL.map(|kind| (vocab.ids_of(kind).count(), kind.name().replace('_', "-")));
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("{} {name}", grouped(count)))
        .collect();
    let templates = pipeline
        .chat_templates
        .iter()
        .map(|template| format!("{} ({})", quoted(&template.name), counted(template.text.len(), "byte")));
    let outputs = summary.outputs.iter().flat_map(|(format, outcome)| {
        let verdict = outcome.as_ref().map_or_else(|error| format!("no: {}", error.message()), |_| "yes".into());
        let own = outcome.iter().flatten().filter(|finding| !summary.findings.contains(finding));
        let own = own.map(|finding| format!("     {}: {finding}", finding.level()));
        std::iter::once(format!("{:<4} {verdict}", format.name())).chain(own)
    });
    let token = |id| format!("{id} {}", quoted(vocab.text(id)));
    let sections: [(&str, Vec<String>); _] = [
        ("input", vec![format!("{} ({})", summary.input.name, summary.input.format.name)]),
        ("family", vec![pipeline.family().name().chars().take(60).collect()]),
        (
            "vocabulary",
            vec![
                assumed::describe(&summary.input.main, crate::Format::Json)
                    .unwrap_or("as the file spells it out".into()),
            ],
        ),
        ("fingerprint", vec![summary.fingerprint.clone()]),
        ("tokens", vec![format!("{}: {}", grouped(vocab.len()), counts.join(", "))]),
        ("merges", pipeline.model.merges().iter().map(|merges| grouped(merges.list.len())).collect()),
        (
            "special tokens",
            pipeline
                .roles
                .iter()
                .map(|(role, id)| format!("{:<5}{id} {}", role.name(), quoted(vocab.text(id))))
                .collect(),
        ),
        ("stop tokens", summary.stop_tokens.iter().copied().map(token).collect()),
        (
            "fill in middle",
            summary.input.main.fill_tokens().into_iter().map(|(role, id)| format!("{role} {}", token(id))).collect(),
        ),
        (
            "text handling",
            text_handling(&summary.input.main).iter().map(|(name, value)| format!("{name} = {value}")).collect(),
        ),
        ("max length", pipeline.max_length.iter().map(grouped).collect()),
        ("chat templates", templates.collect()),
        ("outputs", outputs.collect()),
        ("findings", summary.findings.iter().map(|finding| format!("{}: {finding}", finding.level())).collect()),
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
