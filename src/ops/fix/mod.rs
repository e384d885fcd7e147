//! Writing a model with its tokenizer mended. `check` finds the keys; this copies the rest.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cancel::Cancel;
use super::check::{Cause, Fault, Goal, Remedy, check_model, examine};
use super::model::{ModelFile, Piece, Progress, Rewrite};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, check_strict};
use crate::format::gguf::shard::ShardName;
use crate::format::gguf::{Header, Item};
use crate::input::Input;
use crate::options::Options;
use crate::output::{check_replaceable, is_same_place, target_of};
use crate::source::{Location, text_of};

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
    /// Write what can be mended although a fault remains. Otherwise that is an error.
    pub partial: bool,
    /// They apply to the tokenizer in `from`, or without it to the one that is restored from the model.
    pub overrides: Options,
    /// Stops the work, and leaves no output.
    pub cancel: Cancel,
}

/// What [`fix`](crate::fix) did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// What messages call the model: its path, or its URL without user, password and query.
    pub input: String,
    /// What messages call the tokenizer in [`FixOptions::from`].
    pub original: Option<String>,
    /// The keys that are not as they were.
    pub changes: Vec<Change>,
    /// Whether a file was written. With nothing to change, none is.
    pub written: bool,
    /// Whether [`check`](crate::check) calls the result sound. Only [`FixOptions::partial`] allows one that is not.
    pub sound: bool,
    /// The size of the file that was written, or 0.
    pub bytes: u64,
    /// For a split model: what to do with the other shards, which do not change.
    pub other_shards: Option<String>,
    /// What was assumed, and the faults that remain.
    pub findings: Vec<Finding>,
}

/// A key that [`fix`](crate::fix) changed. Its values are described for people.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        let change = |it: &Change| json!({"key": it.key, "before": it.before, "after": it.after});
        let report = json!({
            "input": self.input,
            "changes": Value::from_iter(self.changes.iter().map(change)),
            "written": self.written,
            "sound": self.sound,
            "bytes": self.bytes,
            "other_shards": self.other_shards,
            "findings": Value::from_iter(self.findings.iter().map(Finding::to_json)),
        });
        format!("{report:#}")
    }
}

/// `locate` turns a path of the options into the place that it names.
pub(crate) fn fix(
    location: &Location,
    output: &Path,
    options: &FixOptions,
    locate: fn(&std::ffi::OsStr) -> Location,
    progress: Progress,
) -> Result<Fixed> {
    let mut model = ModelFile::open(location)?;
    model.check_whole()?;
    let original =
        options.from.as_ref().map(|path| Input::open(&locate(path.as_os_str()), &options.overrides)).transpose()?;
    let template = options.chat_template.as_ref().map(|path| read_template(&locate(path.as_os_str()))).transpose()?;
    let target = target_of(output);
    if model.is_at(&target)
        || original.iter().flat_map(|original| &original.files).any(|file| file.is_at(&target))
        || options.chat_template.iter().any(|path| is_same_place(path, &target))
    {
        let remedy = "fix never writes in place, so choose another output path";
        return Err(Error::io("the output is the same file as an input", remedy).in_file(output.display()));
    }
    check_replaceable(&target)?;

    let goal = Goal {
        template: template.as_deref(),
        eos: options.eos.as_deref(),
        only_faults: true,
        ..Goal::new(original.as_ref(), &options.overrides, &options.cancel)
    };
    let exam = examine(&model, goal)?;
    let changes: Vec<Change> =
        exam.changed_keys(&model.header).into_iter().map(|key| change(key, &model.header, &exam.header)).collect();
    let in_model = |error: Error| error.in_file(location);
    let about_reference =
        |error: Error| error.in_file(original.as_ref().map_or(&model.location.to_string(), |it| &it.name));
    if let Some(fault) = exam.faults.iter().find(|fault| fault.cause == Cause::OtherTokens) {
        return Err(about_reference(refusal(fault)));
    }
    exam.prove_harmless().map_err(in_model)?;
    check_strict(&exam.findings, options.overrides.strict).map_err(about_reference)?;

    // A big-endian file or one of version 1 changes although no key does.
    let is_changed = !changes.is_empty() || exam.header.bytes()[..8] != model.header.bytes()[..8];
    let mut findings = exam.findings;
    model.header = exam.header;
    let remaining = check_model(&model, goal)?.faults().to_vec();
    if let Some(fault) = remaining.first().filter(|_| !(options.partial && is_changed) || options.overrides.strict) {
        let error = refusal(fault);
        return Err(in_model(if is_changed { error.or("pass --partial to mend the rest") } else { error }));
    }
    let remains = |fault| Finding::warning(Code::FaultRemains, format!("not mended: {}", refusal(fault)));
    findings.extend(remaining.iter().map(remains));

    let mut fixed = Fixed {
        input: model.location.to_string(),
        original: original.as_ref().map(|original| original.name.clone()),
        changes,
        written: is_changed,
        sound: remaining.is_empty(),
        bytes: 0,
        other_shards: advice(&model, output).filter(|_| is_changed),
        findings,
    };
    if is_changed {
        let pieces = vec![Piece::New(model.header.front_bytes(&model.tensors)?), Piece::Whole(0)];
        let rewrite = Rewrite { sources: vec![model], pieces };
        fixed.bytes = rewrite.save(output, || Ok(Vec::new()), progress, &options.cancel)?;
    }
    Ok(fixed)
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

/// transformers opens a template in text mode, which reads CRLF and CR as LF.
fn read_template(location: &Location) -> Result<String> {
    let read = || {
        let bytes = location.open_as(true)?.0.into_whole()?;
        crate::limits::TEMPLATE_BYTES.check(bytes.len() as u64)?;
        let text = &text_of(&bytes)?;
        if serde_json::from_str::<serde_json::Map<_, _>>(text).is_ok() {
            return Err(Error::invalid(
                "it is JSON, not a template",
                "pass its folder with --from, or a .jinja file here",
            ));
        }
        if !text.contains("{{") && !text.contains("{%") {
            return Err(Error::invalid("it has no Jinja tag, so it is no chat template", "pass a .jinja file"));
        }
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    };
    read().map_err(|error| error.in_file(location))
}

/// llama.cpp finds the other shards by the name of the first.
fn advice(model: &ModelFile, output: &Path) -> Option<String> {
    let count = Some(model.header.shards()).filter(|&count| count > 1)?;
    let (own, ending) =
        (output.file_name().unwrap_or_default().to_string_lossy(), format!("-00001-of-{count:05}.gguf"));
    let rest = match ShardName::parse(&own).filter(|_| own.ends_with(&ending)) {
        Some(name) if count == 2 => format!("link or move the other beside it, as {}", name.numbered(2)),
        Some(name) => format!("link or move the others beside it, as {} to {}", name.numbered(2), name.numbered(count)),
        None => format!("put it in the place of the old first shard, under that one's name, which ends in {ending}"),
    };
    Some(format!("only the first of the {count} shards changes: {rest}"))
}
