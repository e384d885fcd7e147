//! Writing a model with its tokenizer mended. `check` finds the keys; this copies the rest.

mod choices;
mod repair;

use std::path::{Path, PathBuf};

use serde::Serialize;

use choices::Choices;
pub(crate) use repair::{Repair, unchanged};

use super::cancel::Cancel;
use super::check::{Cause, Fault, Goal, OllamaModel, Remedy, check_with_reference, find_faults};
use super::input::Input;
use super::model::Model;
use crate::engine::llama_cpp::Runtimes;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, check_strict};
use crate::format::gguf::shard::ShardName;
use crate::format::gguf::{Edit, Header, Item};
use crate::options::Options;

/// What [`fix`](crate::fix) puts into a model, beyond what it can restore by itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FixOptions {
    /// The tokenizer that the model was trained with, in any form that [`Tokenizer::open`](crate::Tokenizer::open) takes.
    pub from: Option<PathBuf>,
    /// A text file with the chat template to put in.
    pub chat_template: Option<PathBuf>,
    /// The token to stop on: its text, or its id in digits.
    pub eos: Option<String>,
    /// Roles, such as `pad` or `fim_pre`, each with its token's text or id.
    pub tokens: Vec<(String, String)>,
    /// Reserved tokens, by text or id, each with its new text. They are renamed before any role is set.
    pub renames: Vec<(String, String)>,
    /// Check everything and report what would change, but write nothing.
    pub dry_run: bool,
    /// Write what can be mended although a fault remains. Otherwise that is an error.
    pub partial: bool,
    /// They apply to the tokenizer in `from`, or without it to the one that is restored from the model.
    pub overrides: Options,
    /// Stops the work, and leaves no output.
    pub cancel: Cancel,
}

/// What [`fix`](crate::fix) did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fixed {
    /// What messages call the model: its path, or its URL without user, password and query.
    pub input: String,
    /// What messages call the tokenizer in [`FixOptions::from`].
    #[serde(skip)]
    pub original: Option<String>,
    /// The keys that are not as they were.
    pub changes: Vec<Change>,
    /// Whether a file was written. With nothing to change or in a dry run, none is.
    pub written: bool,
    /// Whether [`check`](crate::check) calls the result sound. Only [`FixOptions::partial`] allows one that is not.
    pub sound: bool,
    /// The size of the file that was written, or that a dry run would write. It is 0 with nothing to change.
    pub bytes: u64,
    /// For a split model: what to do with the other shards, which do not change.
    pub other_shards: Option<String>,
    /// What was assumed, and the faults that remain.
    pub findings: Vec<Finding>,
}

/// A key that [`fix`](crate::fix) changed. Its values are described for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The key's name.
    pub key: String,
    /// `None` if the key is new.
    pub before: Option<String>,
    /// `None` if the key was removed.
    pub after: Option<String>,
}

impl Fixed {
    /// The JSON object that `gguf2spm fix --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}", crate::report::json(self))
    }
}

/// The repair, unless the model stays as it is, and the report but for what concerns the output.
/// `original` and `template` are what the options name, and `ollama` is what will lie beside the output.
pub(crate) fn fix(
    mut model: Model,
    original: Option<&Input>,
    template: Option<&str>,
    ollama: Option<&OllamaModel>,
    options: &FixOptions,
) -> Result<(Option<Repair>, Fixed)> {
    let (name, old) = (model.first.name.clone(), model.first.header.clone());
    let choices = Choices::new(&old, template, options).map_err(|error| error.in_file(&name))?;
    let renamed = original.and_then(|original| choices.in_original(original));
    let goal = Goal {
        template,
        eos: choices.eos.as_deref(),
        ollama,
        only_faults: true,
        ..Goal::new(renamed.as_ref().or(original), &options.overrides, &options.cancel)
    };
    if !choices.edits.is_empty() {
        model.first.header = old.edited(&choices.edits)?;
    }
    let runtimes = Runtimes::default();
    let mut checker = find_faults(&model, goal, &runtimes)?;
    checker.note_edits(&choices.edits);
    let keys = checker.changed_keys(&old);
    let edits = keys.iter().map(|key| Edit { key: key.clone(), item: checker.header.item(key) }).collect();
    let mut changes: Vec<Change> = keys.into_iter().map(|key| change(key, &old, &checker.header)).collect();
    choices.name_renamed(&mut changes);
    let in_model = |error: Error| error.in_file(&name);
    let about_reference = |error: Error| error.in_file(original.map_or(&name, |it| &it.name));
    if let Some(fault) = checker.faults.iter().find(|fault| fault.cause == Cause::OtherTokens) {
        return Err(about_reference(refusal(fault)));
    }
    choices.check_kept(&checker.header).map_err(in_model)?;
    checker.prove_harmless().map_err(in_model)?;
    checker.findings.extend(choices.warn_of_pad(&checker.header).map_err(in_model)?);
    check_strict(&checker.findings, options.overrides.strict).map_err(about_reference)?;

    // A big-endian file or one of version 1 changes although no key does.
    let is_changed = !changes.is_empty() || checker.header.bytes()[..8] != old.bytes()[..8];
    let mut findings = checker.findings;
    model.first.header = checker.header;
    let remaining = check_with_reference(&model, goal, &runtimes)?.0.faults().to_vec();
    if let Some(fault) = remaining.first().filter(|_| !(options.partial && is_changed) || options.overrides.strict) {
        let error = refusal(fault);
        return Err(in_model(if is_changed { error.or("pass --partial to mend the rest") } else { error }));
    }
    let remains = |fault| Finding::warning(Code::FaultRemains, format!("not mended: {}", refusal(fault)));
    findings.extend(remaining.iter().map(remains));

    let fixed = Fixed {
        input: name.clone(),
        original: original.map(|original| original.name.clone()),
        changes,
        written: false,
        sound: remaining.is_empty(),
        bytes: 0,
        other_shards: None,
        findings,
    };
    Ok((is_changed.then(|| Repair::new(&old, edits)), fixed))
}

/// The error for a fault that is not mended.
fn refusal(fault: &Fault) -> Error {
    let remedy = match fault.remedy {
        Remedy::Fix => "pass --from ORIGINAL".to_owned(),
        Remedy::Flag(flag) => format!("pass {flag}"),
        Remedy::Pre(name) => format!("pass --pre {name} to change it, or its present name if that is meant"),
        Remedy::Other(text) => text.to_owned(),
    };
    Error::unsupported(fault, remedy)
}

fn change(key: String, old: &Header, new: &Header) -> Change {
    let items = [old, new].map(|header| header.item(&key));
    let [mut before, mut after] = items.each_ref().map(|item| item.as_ref().map(Item::describe));
    if let [Some(old), Some(new)] = &items
        && before == after
    {
        match old.differences(new) {
            Some(count) => after = after.map(|all| format!("{all}, {} changed", crate::text::grouped(count))),
            None => [before, after] = [old, new].map(|item| Some(item.describe_with_type())),
        }
    }
    Change { key: crate::text::printable(&key), before, after }
}

/// The chat template in a file with this text. transformers opens it in text mode, which reads CRLF and CR as LF.
pub(crate) fn template_in(text: &str) -> Result<String> {
    crate::limits::TEMPLATE_BYTES.check(text.len() as u64)?;
    if serde_json::from_str::<serde_json::Map<_, _>>(text).is_ok() {
        return Err(Error::invalid("it is JSON, not a template", "pass its folder with --from, or a .jinja file here"));
    }
    if !text.contains("{{") && !text.contains("{%") {
        return Err(Error::invalid("it has no Jinja tag, so it is no chat template", "pass a .jinja file"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// What to do with the shards after `first`, which llama.cpp finds by the name of the first.
pub(crate) fn advice(first: &Header, output: &Path) -> Option<String> {
    let count = Some(first.shards()).filter(|&count| count > 1)?;
    let (own, ending) =
        (output.file_name().unwrap_or_default().to_string_lossy(), format!("-00001-of-{count:05}.gguf"));
    let rest = match ShardName::parse(&own).filter(|_| own.ends_with(&ending)) {
        Some(name) if count == 2 => format!("link or move the other beside it, as {}", name.numbered(2)),
        Some(name) => format!("link or move the others beside it, as {} to {}", name.numbered(2), name.numbered(count)),
        None => format!("put it in the place of the old first shard, under that one's name, which ends in {ending}"),
    };
    Some(format!("only the first of the {count} shards changes: {rest}"))
}
