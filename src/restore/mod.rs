//! What a file lost or damaged, put back by one small rule for each loss.
//!
//! No rule ever shifts an id. Each reports what it did as a finding. To add a repair, write a
//! function that takes a [`Repair`] and name it in the list of the formats that need it.

mod added;
mod bytes;
mod merges;
mod overrides;
mod padding;
mod pre;
mod scores;
mod special;
mod spelling;
mod text_handling;

use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::options::Options;
use crate::tokenizer::{Clues, Index, Tokenizer};

/// A tokenizer under repair, and all that a rule can know about it.
struct Repair<'a> {
    tokenizer: &'a mut Tokenizer,
    clues: Clues,
    options: &'a Options,
    findings: &'a mut Vec<Finding>,
    /// Empty until `spelling::retire_flawed` has run. From then on, tokens are renamed through it.
    index: Index,
}

impl Repair<'_> {
    fn note(&mut self, code: Code, message: impl AsRef<str>) {
        self.findings.push(Finding::note(code, message));
    }

    fn warn(&mut self, code: Code, message: impl AsRef<str>) {
        self.findings.push(Finding::warning(code, message));
    }
}

type Rule = fn(&mut Repair) -> Result<()>;

/// The order matters: the family first, then texts, then types, then what follows from those.
const GGUF_RULES: &[Rule] = &[
    pre::resolve_name,
    spelling::unmark_wordpiece,
    padding::restore_sentinels,
    padding::drop_trailing,
    spelling::retire_flawed,
    spelling::retire_nul_stand_ins,
    bytes::restore_fallback,
    special::infer_roles,
    special::keep_one_unknown,
    special::type_as_control,
    spelling::escape_spaces,
    scores::make_finite,
    scores::infer_model_type,
    scores::rebuild_lost,
    scores::restore_user_defined,
    merges::resolve,
    merges::restore_unmerged,
    text_handling::assume_dummy_prefix,
    text_handling::restore_whitespace_rules,
    text_handling::infer_case,
    overrides::apply,
    special::infer_wrapping,
    added::list,
    added::restore_strip,
];

const SENTENCEPIECE_RULES: &[Rule] =
    &[spelling::retire_flawed, scores::make_finite, overrides::apply, special::assume_wrapping, added::list];

const JSON_RULES: &[Rule] = &[overrides::apply];

fn run(
    rules: &[Rule],
    tokenizer: &mut Tokenizer,
    clues: Clues,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let mut repair = Repair { tokenizer, clues, options, findings, index: Index::default() };
    rules.iter().try_for_each(|rule| rule(&mut repair))
}

pub(crate) fn gguf(
    tokenizer: &mut Tokenizer,
    clues: Clues,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    if matches!(tokenizer.family, crate::tokenizer::Family::Unsupported { .. }) {
        return Ok(());
    }
    run(GGUF_RULES, tokenizer, clues, options, findings)
}

pub(crate) fn sentencepiece(tokenizer: &mut Tokenizer, options: &Options, findings: &mut Vec<Finding>) -> Result<()> {
    run(SENTENCEPIECE_RULES, tokenizer, Clues::default(), options, findings)
}

pub(crate) fn json(tokenizer: &mut Tokenizer, options: &Options, findings: &mut Vec<Finding>) -> Result<()> {
    run(JSON_RULES, tokenizer, Clues::default(), options, findings)
}
