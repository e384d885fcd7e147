//! Whether llama.cpp tokenizes a file as its model was trained, and which keys would make it.
//!
//! The reference is the original tokenizer, or else the one that is restored without guessing. A difference from it
//! is a fault if other keys mend it, or if it shows on ordinary text. `check` and `fix` share one `Checker`:
//! `container` for what stops llama.cpp from loading, `align`, `cases`, `ids` and `verdict` for the ids of texts,
//! `decoding` for the text of ids, `special` for BOS and EOS, `roles` for the other special tokens, `templates`,
//! `ollama` for the layers beside a model in a store, and `strict` for what is checked only before an upload.

mod align;
mod cases;
mod container;
mod decoding;
mod ids;
mod ollama;
mod ordinary;
mod report;
pub(super) mod roles;
mod special;
mod strict;
mod templates;
mod verdict;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use ollama::OllamaModel;
pub(crate) use report::{Cause, Remedy, Status};
pub use report::{Checked, Fault};
pub(crate) use strict::compare_quants;

use self::cases::{Case, Judge};
use super::cancel::Cancel;
use super::model::Model;
use crate::engine::llama_cpp::{Runtime, Runtimes};
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::format::gguf::{Edit, Header, names};
use crate::ops::cores::on_all_cores;
use crate::ops::input::Input;
use crate::options::Options;

/// What [`check`](crate::check) compares a model with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The tokenizer that the model was trained with, in any form that [`Tokenizer::open`](crate::Tokenizer::open) takes.
    pub against: Option<PathBuf>,
    /// They apply to that tokenizer, or without it to the one that is restored from the model.
    pub overrides: Options,
    /// Also count a pad token that is the EOS, added tokens of the original that the model lacks, and among several
    /// files, quants of one model that disagree on a tokenizer key.
    pub strict: bool,
    /// Stops the check.
    pub cancel: Cancel,
}

/// What a model is checked against, and how.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    pub(crate) original: Option<&'a Input>,
    pub(crate) template: Option<&'a str>,
    /// A token's text or id.
    pub(crate) eos: Option<&'a str>,
    /// The layers beside it, if it is in an Ollama store.
    pub(crate) ollama: Option<&'a OllamaModel>,
    pub(crate) strict: bool,
    /// The differences that are not counted are of no interest.
    pub(crate) only_faults: bool,
    pub(crate) overrides: &'a Options,
    pub(crate) cancel: &'a Cancel,
}

impl<'a> Goal<'a> {
    pub(crate) fn new(original: Option<&'a Input>, overrides: &'a Options, cancel: &'a Cancel) -> Self {
        Self { original, template: None, eos: None, ollama: None, strict: false, only_faults: false, overrides, cancel }
    }
}

/// Finds the faults of one model, and mends its keys on the way.
pub(crate) struct Checker<'a> {
    goal: Goal<'a>,
    /// The file as llama.cpp runs it, if that loads it.
    before: Option<Arc<Runtime>>,
    runtimes: &'a Runtimes,
    /// The keys, with all that has been mended so far.
    pub(crate) header: Header,
    /// The keys that were edited for that.
    edited: Vec<String>,
    pub(crate) faults: Vec<Fault>,
    not_counted: Vec<Fault>,
    pub(crate) findings: Vec<Finding>,
    /// The tensor types that an older llama.cpp does not load.
    tensor_notes: Vec<Finding>,
    texts_tried: usize,
    /// The texts that were tried, and their judge.
    tried: Option<(Judge, Vec<Case>)>,
    /// The tokenizer that the file was held to.
    pub(crate) reference: Option<Reading>,
}

pub(crate) fn check(model: &Model, goal: Goal) -> Result<Checked> {
    Ok(check_with_reference(model, goal, &Runtimes::default())?.0)
}

/// Also returns the tokenizer that the file was held to, if there is one.
pub(crate) fn check_with_reference(
    model: &Model,
    goal: Goal,
    runtimes: &Runtimes,
) -> Result<(Checked, Option<Reading>)> {
    let checker = find_faults(model, goal, runtimes)?;
    let Some((name, pre)) = checker.contradicted_pre() else { return Ok(checked(model, checker)) };
    // A conversion follows a `pre` that contradicts the recognised original, with a warning. A check that did so would
    // compare the file with itself, so it uses the original's `pre`.
    let overrides = Options { pre: Some(pre.to_owned()), ..goal.overrides.clone() };
    let mut checker = find_faults(model, Goal { overrides: &overrides, ..goal }, runtimes)?;
    let message = format!("this is {name}'s vocabulary, so it is held to {pre} and not to the file's pre-tokenizer");
    let finding = Finding::warning(Code::OriginalContradicted, message).with_evidence(Evidence::Known);
    checker.findings.push(finding.with_key(names::PRE).with_flag("--pre"));
    for fault in checker.faults.iter_mut().filter(|fault| fault.key() == Some(names::PRE)) {
        fault.remedy = Remedy::Pre(pre);
    }
    Ok(checked(model, checker))
}

fn checked(model: &Model, checker: Checker) -> (Checked, Option<Reading>) {
    let Checker { goal, mut faults, not_counted, mut findings, tensor_notes, texts_tried, reference, .. } = checker;
    findings.extend(tensor_notes);
    let command = report::fix_command(model, goal, &faults);
    for fault in faults.iter_mut().filter(|fault| !matches!(fault.remedy, Remedy::Other(_))) {
        fault.fix = Some(command.clone());
    }
    let (name, sound) = (model.first.name.clone(), faults.is_empty());
    let status = if sound { Status::Sound } else { Status::Faulty };
    let keys = goal.strict.then(|| strict::KeySummary::of(&model.first.header));
    let sound = Some(sound);
    (Checked { keys, name, status, sound, faults, not_counted, texts_tried, findings, error: None }, reference)
}

/// `runtimes` can hold those of an earlier check of the model.
pub(crate) fn find_faults<'a>(model: &Model, goal: Goal<'a>, runtimes: &'a Runtimes) -> Result<Checker<'a>> {
    let run = || {
        if !model.first.header.has(names::TOKENS) {
            // The reader has the better error for such a file, as for a projector or an adapter.
            Input::from_bytes(model.first.header.bytes(), goal.overrides)?;
            return Err(Error::new(ErrorKind::NoTokenizer, "it has no tokens (tokenizer.ggml.tokens)", ""));
        }
        let mut checker = Checker::of(&model.first.header, goal, runtimes)?;
        checker.container(model)?;
        on_all_cores(|| checker.tokenizer())?;
        // The repairs depend on the algorithm, so under a new one they can find more.
        let is_mended = checker.faults.iter().all(|fault| fault.remedy == Remedy::Fix);
        if is_mended && goal.original.is_none() && checker.edited.iter().any(|key| key == names::MODEL) {
            let mut again = Checker::of(&checker.header, goal, runtimes)?;
            on_all_cores(|| again.tokenizer())?;
            checker.header = again.header;
            checker.edited.append(&mut again.edited);
        }
        if let Some(ollama) = goal.ollama {
            checker.ollama(ollama)?;
        }
        if goal.strict {
            checker.before_upload()?;
        }
        Ok(checker)
    };
    run().map_err(|error| error.in_file(&model.first.name))
}

impl<'a> Checker<'a> {
    fn of(header: &Header, goal: Goal<'a>, runtimes: &'a Runtimes) -> Result<Self> {
        Ok(Self {
            goal,
            before: runtimes.load(header)?,
            runtimes,
            header: header.edited([])?,
            edited: Vec::new(),
            faults: Vec::new(),
            not_counted: Vec::new(),
            findings: Vec::new(),
            tensor_notes: Vec::new(),
            texts_tried: 0,
            tried: None,
            reference: None,
        })
    }

    fn tokenizer(&mut self) -> Result<()> {
        let restored = self.restore(true);
        let reference = match (self.goal.original, &restored) {
            (Some(original), _) => original,
            (None, Ok(restored)) => restored,
            (None, Err(error)) => return self.without_reference(error),
        };
        self.findings.clone_from(&reference.main.findings);
        self.reference = Some(reference.main.clone());
        if self.goal.original.is_none() && !self.goal.only_faults {
            self.name_skipped_guesses(&reference.main);
        }
        let restored: Option<&Reading> = restored.as_ref().ok().map(|input| &input.main);
        let fits = self.ids(&reference.main, restored)?;
        self.settle_refusals()?;
        if fits && self.runtimes.load(&self.header)?.is_some() {
            self.special(&reference.main, restored)?;
            self.roles_on_words(&reference.main)?;
            self.templates()?;
            self.further_stops(&reference.main)?;
        }
        Ok(())
    }

    /// Restores the tokenizer from the file, without a BOS or EOS that cannot be right and without `pre = "default"`.
    fn restore(&self, skips_guesses: bool) -> Result<Input> {
        let mut doubtful = special::implausible_keys(&self.header)?;
        let is_stand_in = self.header.text(names::PRE)?.is_some_and(|pre| pre == "default");
        doubtful.extend(is_stand_in.then(|| Edit::remove(names::PRE)));
        let overrides = if self.goal.original.is_some() { Options::default() } else { self.goal.overrides.clone() };
        Input::from_bytes(self.header.edited(&doubtful)?.bytes(), &Options { skips_guesses, ..overrides })
    }

    /// No tokenizer can be restored. That is a fault of the file if it has lost a key, and otherwise trouble.
    fn without_reference(&mut self, error: &Error) -> Result<()> {
        match error.lost_key() {
            Some(key) if self.faults.iter().all(|fault| fault.key() != Some(key)) => {
                self.faults.push(Fault::new(Cause::IdsDiffer, key, error.cause()).needing(Remedy::ORIGINAL));
            }
            None if self.faults.is_empty() => return Err(error.clone()),
            _ => {}
        }
        self.settle_refusals()
    }

    /// What a conversion would change on a guess is not held against the file, and the report says so.
    fn name_skipped_guesses(&mut self, reference: &Reading) {
        let Ok(guessing) = self.restore(false) else { return };
        let is_skipped = |it: &&Finding| it.evidence() == Some(Evidence::Guessed) && !reference.findings.contains(it);
        for finding in guessing.main.findings.iter().filter(is_skipped) {
            let message = format!("only the original can confirm what a conversion guesses: {}", finding.message());
            self.not_counted.push(Fault::new(Cause::Unchecked, finding.key().unwrap_or_default(), message));
        }
    }

    /// Names the original in an error that the reference caused. Without one, the model is named.
    fn about_reference(&self, error: Error) -> Error {
        self.goal.original.into_iter().fold(error, |error, original| error.in_file(&original.name))
    }

    /// The recognised vocabulary and its pre-tokenizer, if the file names another and there is no original to ask.
    fn contradicted_pre(&self) -> Option<(&'static str, &'static str)> {
        let is_about_pre = |it: &Finding| it.is(Code::OriginalContradicted) && it.key() == Some(names::PRE);
        if self.goal.original.is_some() || !self.findings.iter().any(is_about_pre) {
            return None;
        }
        let unnamed = self.header.edited([&Edit::remove(names::PRE)]).ok()?;
        let provenance = Input::from_bytes(unnamed.bytes(), self.goal.overrides).ok()?.main.provenance;
        provenance.recognised.zip(provenance.pre)
    }

    fn apply(&mut self, edits: &[Edit]) -> Result<()> {
        if !edits.is_empty() {
            self.header = self.header.edited(edits)?;
            self.edited.extend(edits.iter().map(|edit| edit.key.clone()));
        }
        Ok(())
    }

    /// Counts edits that were made before the check among its own.
    pub(crate) fn note_edits(&mut self, earlier: &[Edit]) {
        self.edited.splice(..0, earlier.iter().map(|edit| edit.key.clone()));
    }

    /// The mended keys as llama.cpp runs them.
    fn runtime(&self) -> Result<Arc<Runtime>> {
        self.runtimes
            .load(&self.header)?
            .ok_or_else(|| Error::damaged("llama.cpp would not load it with the mended keys"))
    }

    /// The keys that are not as in `old`, in the order of their first edit.
    pub(crate) fn changed_keys(&self, old: &Header) -> Vec<String> {
        let is_first = |&(at, key): &(usize, &String)| !self.edited[..at].contains(key);
        let keys = self.edited.iter().enumerate().filter(is_first).map(|(_, key)| key.clone());
        keys.filter(|key| self.header.item(key) != old.item(key)).collect()
    }
}
