//! `gguf2spm compare A B`.

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::Value;

use super::console::{self, Console};
use super::overrides::Overrides;
use super::{SUCCESS, check_one_stdin, encode};
use crate::api::support::{Contrast, Location, compare_draft_at};
use crate::text::{counted, grouped, quoted};
use crate::{CompareOptions, Comparison};

const DIFFERENT: u8 = 1;
/// How many differing tokens are listed.
const TOKENS_SHOWN: usize = 10;
/// How much of a long value is shown before the place where it starts to differ, and in all.
const CHARS_BEFORE: usize = 20;
const CHARS_SHOWN: usize = 120;

const EXAMPLES: &str = "\
Examples:
  gguf2spm compare model.gguf original/tokenizer.json
  gguf2spm compare draft.gguf target.gguf --text prompts.txt
  gguf2spm compare --draft draft.gguf target.gguf

Exit status: 0 if they tokenize alike, 1 if they differ, 2 on trouble.";

/// Tell whether two tokenizers give the same ids
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A GGUF model, a tokenizer's file or folder, or a URL; the overrides apply to this one
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    a: OsString,
    /// The tokenizer to compare it with
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    b: OsString,
    /// Also encode each line of this UTF-8 file; can be repeated
    #[arg(long, value_name = "FILE")]
    text: Vec<PathBuf>,
    /// Also count what Metaspace does differently at a leading space, and other spaces in decoded text
    #[arg(long)]
    strict: bool,
    /// Tell instead whether llama.cpp accepts two GGUF models as draft and target
    #[arg(long, conflicts_with_all = ["text", "strict", "Overrides"])]
    draft: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    console: Console,
    #[command(flatten)]
    overrides: Overrides,
}

pub(super) fn run(args: Args) -> anyhow::Result<u8> {
    let arguments = [&*args.a, &args.b].into_iter().chain(args.text.iter().map(|path| path.as_os_str()));
    check_one_stdin(arguments)?;
    if args.draft {
        return draft(&args);
    }
    let inputs = [args.overrides.open(&args.a)?, Overrides::default().open(&args.b)?];
    let options = CompareOptions { text_files: args.text, strict: args.strict, ..CompareOptions::default() };
    let comparison = inputs[0].compare(&inputs[1], &options)?;
    for side in &comparison.sides {
        args.console.findings(&side.name, &side.findings);
    }
    let report = if args.json { comparison.to_json() } else { readable(&comparison, !options.text_files.is_empty()) };
    console::ignore_closed_pipe(console::print(report))?;
    Ok(if comparison.is_same() { SUCCESS } else { DIFFERENT })
}

fn draft(args: &Args) -> anyhow::Result<u8> {
    let pair = compare_draft_at(&Location::from_argument(&args.a), &Location::from_argument(&args.b))?;
    let verdict = if pair.accepted { "accepted: llama.cpp takes" } else { "refused: llama.cpp does not take" };
    let mut lines =
        vec![format!("{verdict} A and B as draft and target"), format!("A: {}", pair.a), format!("B: {}", pair.b)];
    lines.extend(pair.broken.iter().map(|broken| format!("rule: {} [{}]", broken.message, broken.rule)));
    let report = if args.json { pair.to_json() } else { console::joined(&lines) };
    console::ignore_closed_pipe(console::print(report))?;
    Ok(if pair.accepted { SUCCESS } else { DIFFERENT })
}

fn readable(comparison: &Comparison, has_text_files: bool) -> String {
    let verdict =
        if comparison.is_same() { "same: A and B tokenize alike" } else { "different: A and B do not tokenize alike" };
    let mut lines = vec![verdict.to_owned()];
    for (side, label) in comparison.sides.iter().zip(["A", "B"]) {
        lines.push(format!(
            "{label}: {} ({}, run by {})",
            side.name,
            counted(side.tokens, "token"),
            side.library.name()
        ));
    }
    if !comparison.tokens.is_empty() {
        lines.push(format!("tokens: {} different", grouped(comparison.tokens.len())));
    }
    for token in comparison.tokens.iter().take(TOKENS_SHOWN) {
        let [a, b] = token.texts.each_ref().map(|text| text.as_ref().map_or("missing".to_owned(), quoted));
        lines.push(match token.scores {
            Some([in_a, in_b]) => format!("  {} {a} scores {in_a} in A and {in_b} in B", token.id),
            None => format!("  {} is {a} in A and {b} in B", token.id),
        });
    }
    for (kind, contrasts, caveat) in [
        ("special id", &comparison.special_ids, " (not counted: one side does not state it)"),
        ("setting", &comparison.settings, ""),
        ("chat template", &comparison.chat_templates, " (not counted: it changes the ids of no text)"),
    ] {
        for Contrast { name, values, counts } in contrasts {
            let [a, b] = excerpts(values);
            let caveat = if *counts {
                ""
            } else if comparison.is_same() && caveat.is_empty() {
                " (not counted: no text that was tried shows it)"
            } else {
                caveat
            };
            lines.push(format!("{kind}: {name} is {a} in A and {b} in B{caveat}"));
        }
    }
    let built_in = comparison.texts.built_in;
    let origin =
        format!(" ({} built in, {} from --text)", grouped(built_in), grouped(comparison.texts_tried() - built_in));
    lines.push(format!(
        "texts: {} of {} get other ids{}",
        grouped(comparison.texts_differing()),
        grouped(comparison.texts_tried()),
        if has_text_files { &origin } else { "" }
    ));
    if let Some(example) = comparison.shortest() {
        lines.push(format!("  shortest: {}", Value::from(example.text.as_str())));
        for (at, label) in ["A", "B"].into_iter().enumerate() {
            lines.push(format!(
                "  {label}: {}",
                encode::show(&example.ids[at], comparison.texts.shortest_tokens[at].iter().map(Option::as_deref))
            ));
        }
    }
    let not_counted = comparison.texts.not_counted.iter();
    lines.extend(
        not_counted.map(|(cause, count)| format!("  {} more are not counted: {}", grouped(count), cause.describe())),
    );
    if let Some(example) = comparison.shortest_decoded() {
        lines.push(format!(
            "decoding: {} with the same ids come back differently",
            counted(comparison.decoded_differing(), "text")
        ));
        lines.push(format!("  shortest: {}", Value::from(example.text.as_str())));
        for (decoded, label) in example.decoded.iter().zip(["A", "B"]) {
            let shown = decoded.as_deref().map_or("its decoder fails".to_owned(), |text| Value::from(text).to_string());
            lines.push(format!("  {label}: {shown}"));
        }
    }
    for (side, label) in comparison.sides.iter().zip(["A", "B"]).filter(|(side, _)| !side.repairs.is_empty()) {
        lines.push(format!(
            "{label} was compared after repairs that change ids ({}); `gguf2spm check {}` tells what llama.cpp makes of the file as it is",
            side.repairs.join(", "),
            side.name
        ));
    }
    console::joined(&lines)
}

/// Both values as JSON. Of a long one, such as a pattern or a template, the stretch where they start to differ.
fn excerpts(values: &[Value; 2]) -> [String; 2] {
    let texts = values.each_ref().map(|value| if value.is_null() { "unset".to_owned() } else { value.to_string() });
    if texts.iter().all(|text| text.chars().count() <= CHARS_SHOWN) {
        return texts;
    }
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let skipped = common.saturating_sub(CHARS_BEFORE);
    texts.map(|text| {
        let mut rest = text.chars().skip(skipped);
        let shown: String = rest.by_ref().take(CHARS_SHOWN / 2).collect();
        let cut = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{}{shown}{}", cut(skipped > 0), cut(rest.next().is_some()))
    })
}
