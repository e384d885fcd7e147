//! The texts that a check tries, each with the ids that the reference gives it.

use std::sync::{Mutex, PoisonError};

use aho_corasick::AhoCorasick;
use rayon::prelude::*;

use super::align::is_ordinary;
use super::ordinary::{self, is_ordinary_text};
use crate::engine::llama_cpp::Runtime;
use crate::engine::{Engine, SpecialTokens, own_library};
use crate::error::{Error, Result};
use crate::format::Reading;
use crate::ops::cancel::Cancel;
use crate::options::Library;
use crate::tokenizer::{Id, Kind, Model, Pipeline, Role, Vocab};

/// How many special tokens are tried, and how many characters of a text are tried for removal.
const MOST_SPECIAL_TOKENS: usize = 20_000;
const MOST_SHRINKING: usize = 300;

/// A text and its right ids.
pub(super) struct Case {
    pub(super) text: String,
    pub(super) ids: Vec<Id>,
    /// The text is one special token.
    pub(super) is_special: bool,
    /// For each [`Runtime::plain_rules`] that has been tried on it as plain text: whether the ids were right.
    outcomes: Mutex<Vec<(u64, bool)>>,
}

impl Case {
    fn new(text: String, ids: Vec<Id>, is_special: bool) -> Self {
        Self { text, ids, is_special, outcomes: Mutex::default() }
    }

    /// A check tries many sets of keys, and most of them treat most texts alike, so each outcome is worked out once.
    pub(super) fn is_met_by(&self, runtime: &Runtime) -> bool {
        let is_met = || runtime.encode(&self.text).is_some_and(|ids| ids == self.ids);
        if runtime.finds_special(&self.text) {
            return is_met();
        }
        let mut outcomes = self.outcomes.lock().unwrap_or_else(PoisonError::into_inner);
        let known = outcomes.iter().find(|(rules, _)| *rules == runtime.plain_rules);
        known.map(|&(_, is_met)| is_met).unwrap_or_else(|| outcomes.push_mut((runtime.plain_rules, is_met())).1)
    }

    /// Orders the cases so that the best one to show comes first.
    pub(super) fn obscurity(&self) -> (bool, usize) {
        let bytes = || self.text.bytes();
        let is_readable = bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
            && bytes().any(|byte| byte.is_ascii_alphanumeric());
        (!is_readable, self.text.len())
    }
}

/// The library that gives the right ids.
pub(super) struct Judge {
    engine: Engine,
    pipeline: Pipeline,
    /// The special tokens that it does not look for in a text, as llama.cpp does.
    unmatched: AhoCorasick,
    /// For a SentencePiece model in a GGUF: what matches its special tokens, as `encode` does.
    special: Option<SpecialTokens>,
}

impl Judge {
    /// `file` has the model's tokens, of which the reference can lack the added ones.
    pub(super) fn new(reference: &Reading, file: &Vocab) -> Result<Self> {
        let mut reference = reference.clone();
        if matches!(reference.pipeline.model, Model::ScoredBpe) {
            // Only the newest sentencepiece puts 0 before -0. Older ones, and llama.cpp, take them for equal.
            let vocab = &mut reference.pipeline.vocab;
            Vec::from_iter(vocab.ids_scoring(-0.0)).into_iter().for_each(|id| vocab.set_score(id, 0.0));
        }
        let preferred = own_library(&reference).unwrap_or(Library::SentencePiece);
        let (engine, vocab) = (Engine::exact(&reference, preferred)?, &reference.pipeline.vocab);
        let added = reference.pipeline.added.iter().map(|added| added.id).filter(|_| engine.library() != preferred);
        let special = vocab.ids_of(Kind::Control).chain(vocab.ids_of(Kind::Unknown)).chain(added);
        let unmatched =
            special.filter(|_| engine.library() == Library::SentencePiece).map(|id| vocab.str(id).to_owned());
        let is_added = |&id: &Id| matches!(file.kind(id), Kind::Control | Kind::UserDefined) && !file.is_padding(id);
        let lacking =
            file.ids().skip(vocab.len()).filter(is_added).take(MOST_SPECIAL_TOKENS).map(|id| file.str(id).to_owned());
        let unmatched =
            AhoCorasick::new(unmatched.chain(lacking).filter(|text| !text.is_empty())).map_err(|error| {
                Error::unsupported(format!("its special tokens are too many to search for ({error})"), "")
            })?;
        let matches_special = own_library(&reference).is_none() && SpecialTokens::can_match(&reference.pipeline);
        let special = matches_special.then(|| SpecialTokens::new(&reference.pipeline)).transpose()?;
        Ok(Self { engine, pipeline: reference.pipeline, unmatched, special })
    }

    fn case(&self, text: String) -> Option<Case> {
        if text.is_empty() || self.unmatched.is_match(&text) {
            return None;
        }
        self.engine.encode(&text).ok().map(|ids| Case::new(text, ids, false))
    }

    pub(super) fn cases(&self, texts: Vec<String>, cancel: &Cancel) -> Result<Vec<Case>> {
        texts.into_par_iter().filter_map(|text| cancel.check().map(|()| self.case(text)).transpose()).collect()
    }

    /// A special token with whitespace and a word after it, as prompts have, for which `runtime` gives other ids.
    /// The other cases have no such text where sentencepiece is the judge, because it matches no special token.
    pub(super) fn misread_prompt(&self, runtime: &Runtime) -> Option<Case> {
        let (special, pipeline) = (self.special.as_ref()?, &self.pipeline);
        let tokens = pipeline.added.iter().filter(|added| added.special && runtime.is_special(added.id));
        let texts = tokens.take(MOST_SPECIAL_TOKENS).map(|added| format!("{} a", pipeline.vocab.str(added.id)));
        let case =
            |text: String| self.engine.encode_with(Some(special), &text).ok().map(|ids| Case::new(text, ids, true));
        texts.filter_map(case).find(|case| !case.is_met_by(runtime))
    }

    /// Takes characters out of a text for as long as it still `shows` what it is to show.
    pub(super) fn shrink(&self, case: &Case, shows: impl Fn(&Case) -> bool) -> Case {
        let mut best = Case::new(case.text.clone(), case.ids.clone(), case.is_special);
        for (at, _) in case.text.char_indices().rev().take(if case.is_special { 0 } else { MOST_SHRINKING }) {
            let mut shorter = best.text.clone();
            shorter.remove(at);
            best = self.case(shorter).filter(&shows).unwrap_or(best);
        }
        best
    }

    /// Whether a case is ordinary text. One that spells a special token is not, because a prefix may follow that or not.
    pub(super) fn is_ordinary(&self, case: &Case) -> bool {
        let (pipeline, vocab) = (&self.pipeline, &self.pipeline.vocab);
        let is_whole = |&id: &Id| {
            let is_cut_out = vocab.kind(id) == Kind::UserDefined || pipeline.added(id).is_some();
            is_cut_out && vocab.looks_special(id) && case.text.contains(vocab.str(id))
        };
        !case.is_special && is_ordinary_text(&case.text) && !case.ids.iter().any(is_whole)
    }

    /// Whether `runtime` gives the right ids, or a unigram path that scores the same, where rounding picks one.
    pub(super) fn accepts(&self, runtime: &Runtime, case: &Case) -> bool {
        case.is_met_by(runtime) || runtime.encode(&case.text).is_some_and(|ids| self.pipeline.is_tie(&ids, &case.ids))
    }

    /// A case that `new` harms: ordinary text that `old` got right, or any text that had ids and now has none.
    pub(super) fn harmed<'c>(&self, cases: &'c [Case], old: &Runtime, new: &Runtime) -> Option<&'c Case> {
        let unknown = self.pipeline.roles.get(Role::Unk);
        let has_ids = |runtime: &Runtime, case: &Case| {
            let is_unknown = |id: &Id| runtime.roles.get(Role::Unk) == Some(*id);
            runtime.encode(&case.text).is_some_and(|ids| !ids.iter().any(is_unknown))
        };
        let is_harmed = |case: &&Case| {
            !self.accepts(new, case)
                && (self.is_ordinary(case) && self.accepts(old, case)
                    || unknown.is_none_or(|id| !case.ids.contains(&id)) && has_ids(old, case) && !has_ids(new, case))
        };
        cases.par_iter().filter(is_harmed).min_by_key(|case| case.obscurity())
    }
}

/// The built-in ordinary texts.
pub(super) fn ordinary_texts() -> Vec<String> {
    ordinary::TEXTS.iter().map(|&text| text.to_owned()).collect()
}

/// Each token that the reference keeps whole must be found in a text, if any key makes llama.cpp find it.
pub(super) fn special_cases(best: &Runtime, reference: &Reading) -> Vec<Case> {
    let own = &reference.pipeline.vocab;
    let is_special = |id: Id| match own.ids().contains(&id) {
        true => matches!(own.kind(id), Kind::Control | Kind::UserDefined) || reference.pipeline.added(id).is_some(),
        false => best.vocab.kind(id) == Kind::Control && !best.vocab.is_padding(id),
    };
    let is_kept_whole = |&id: &Id| is_special(id) && best.is_special(id) && !is_ordinary(&best.vocab, id);
    let specials = best.vocab.ids().filter(is_kept_whole).take(MOST_SPECIAL_TOKENS);
    let cases = specials.map(|id| Case::new(best.vocab.str(id).to_owned(), vec![id], true));
    cases.filter(|case| case.is_met_by(best)).collect()
}
