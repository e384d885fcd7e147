//! What a file lost or damaged, put back by one small rule for each loss.
//!
//! No rule ever shifts an id. Each reports what it did as a finding, with its [`Evidence`]. To add a repair, write a
//! function that takes a [`Repair`] and name it in the list of the formats that need it.

mod added;
mod alphabet;
mod bytes;
mod embedded;
mod fine_tune;
mod generation;
mod merges;
mod metaspace;
mod original;
mod overrides;
mod padding;
mod pre_tokenizer;
mod roles_by_name;
mod rwkv;
mod scores;
mod settings;
mod side_files;
mod special;
mod text_handling;
mod token_texts;
mod user_defined;

use std::collections::BTreeMap;

use crate::error::Result;
use crate::evidence::{Evidence, SettingEvidence};
use crate::finding::Finding;
use crate::format::folder::SideFiles;
use crate::format::{Contents, Detail, Labels, Reader, Reading, Stated};
use crate::known::architectures::Architecture;
use crate::known::model_labels::{ModelLabel, RWKV};
use crate::known::pre_tokenizers::PreTokenizer;
use crate::known::vocabularies::Vocabulary;
use crate::options::Options;
use crate::tokenizer::{Id, Index, Pipeline};
use original::KnownToken;
use side_files::Folder;

/// A pipeline under repair, and all that a rule can know about it.
struct Repair<'a> {
    pipeline: &'a mut Pipeline,
    /// What the file states. No rule changes it.
    labels: &'a Labels,
    options: &'a Options,
    findings: &'a mut Vec<Finding>,
    evidence: &'a mut SettingEvidence,
    /// The kind of model that the file is taken for.
    label: Option<&'static ModelLabel>,
    /// That is not the kind that the file says.
    is_relabelled: bool,
    architecture: &'static Architecture,
    /// The known vocabulary that this is.
    original: Option<Vocabulary>,
    /// A known vocabulary that this one only starts with.
    extended: Option<Vocabulary>,
    /// The untrained tokens that the original has too, in id order.
    known_tokens: Vec<KnownToken>,
    /// The added tokens beside a SentencePiece model, each with the text that the file gives it.
    fine_tuned: BTreeMap<Id, Vec<u8>>,
    /// The pre-tokenizer that was settled on.
    pre: Option<PreTokenizer>,
    /// Empty until `token_texts::retire_flawed` has run. From then on, tokens are renamed through it.
    index: Index,
}

impl Repair<'_> {
    fn is_labelled(&self, label: &ModelLabel) -> bool {
        self.label.is_some_and(|own| own.is(label))
    }

    /// Whether the file gives that name as its model, its pre-tokenizer or its architecture.
    fn mentions(&self, label: &ModelLabel) -> bool {
        let Labels { model, pre, architecture, .. } = self.labels;
        [model, architecture].into_iter().chain(pre).any(|name| name == label.name)
    }

    fn pre_has(&self, traits: u16) -> bool {
        self.pre.is_some_and(|pre| pre.has(traits))
    }

    /// Whether a repair with this evidence may change what llama.cpp does with the file.
    fn acts_on(&self, evidence: Evidence) -> bool {
        evidence > Evidence::Guessed || !self.options.skips_guesses
    }
}

type Rule = fn(&mut Repair) -> Result<()>;

/// The order matters: the family first, then texts, then types, then what follows from those.
const LABEL_RULES: &[Rule] = &[
    alphabet::choose_model,
    token_texts::unmark_wordpiece,
    token_texts::strip_glued_bos,
    padding::restore_sentinels,
    padding::drop_trailing,
    original::recognise,
    pre_tokenizer::resolve,
    original::add_to_rank_file,
    original::restore_added,
    token_texts::retire_flawed,
    token_texts::retire_nul_stand_ins,
    bytes::respell_merged,
    bytes::restore_fallback,
    special::infer_roles,
    special::keep_one_unknown,
    special::type_as_control,
    fine_tune::find_added,
    token_texts::escape_spaces,
    scores::make_finite,
    scores::infer_model_type,
    original::check_scores,
    scores::rebuild_lost,
    user_defined::restore_by_score,
    merges::resolve,
    merges::restore_unmerged,
    fine_tune::restore_untyped,
    user_defined::restore_trained,
    text_handling::set_piece_rules,
    text_handling::set_splitter,
    text_handling::infer_case,
    text_handling::set_metaspace,
    overrides::apply,
    text_handling::set_nfc,
    special::infer_wrapping,
    added::list,
    added::restore_strip,
];

const STEP_RULES: &[Rule] =
    &[token_texts::retire_flawed, scores::make_finite, overrides::apply, special::assume_wrapping, added::list];

/// The tokenizer that a file in `format` holds. If it embeds a tokenizer.json, that is the first of the two, and the
/// second is the SentencePiece model around it.
pub(crate) fn restore(
    contents: Contents,
    format: &Reader,
    side_files: SideFiles,
    options: &Options,
) -> Result<(Reading, Option<Reading>)> {
    let folder = Folder::new(side_files);
    folder.check_class(format, options)?;
    let outer = contents.stated.and_then(|stated| complete(stated, folder, options));
    match contents.embedded {
        Some(embedded) => embedded::prefer(embedded, outer, options),
        None => Ok((outer?, None)),
    }
}

/// Completes a tokenizer with the rules that its format needs, and with its side files.
fn complete(stated: Stated, mut side_files: Folder, options: &Options) -> Result<Reading> {
    let mut reading = stated.reading;
    match stated.detail {
        Detail::Labels(labels) if !labels.model.is_empty() && ModelLabel::named(&labels.model).is_none() => {}
        Detail::Labels(labels) if labels.model == RWKV.name => run(rwkv::RULES, &mut reading, &labels, options)?,
        Detail::Labels(mut labels) => {
            let has_side_files = reading.format.has_side_files;
            if has_side_files {
                side_files.fill_labels(&mut labels);
            }
            run(LABEL_RULES, &mut reading, &labels, options)?;
            reading.provenance.was_looked_up = true;
            if has_side_files {
                side_files.set_steps(&mut reading, options)?;
                side_files.finish(&mut reading, false)?;
            }
        }
        Detail::Steps => {
            side_files.set_steps(&mut reading, options)?;
            run(STEP_RULES, &mut reading, &Labels::default(), options)?;
            side_files.finish(&mut reading, false)?;
        }
        Detail::Whole => {
            run(&[metaspace::replace_on_bytes], &mut reading, &Labels::default(), options)?;
            side_files.set_steps(&mut reading, options)?;
            if !side_files.finish(&mut reading, true)? {
                roles_by_name::infer_roles(&mut reading.pipeline, &mut reading.findings);
            }
            run(&[overrides::apply], &mut reading, &Labels::default(), options)?;
        }
    }
    crate::engine::check_settings(&reading)?;
    Ok(reading)
}

fn run(rules: &[Rule], reading: &mut Reading, labels: &Labels, options: &Options) -> Result<()> {
    let mut repair = Repair {
        pipeline: &mut reading.pipeline,
        labels,
        options,
        findings: &mut reading.findings,
        evidence: &mut reading.provenance.evidence,
        label: ModelLabel::named(&labels.model),
        architecture: Architecture::named(&labels.architecture),
        is_relabelled: false,
        original: None,
        extended: None,
        known_tokens: Vec::new(),
        fine_tuned: BTreeMap::new(),
        pre: reading.provenance.pre.and_then(PreTokenizer::named),
        index: Index::default(),
    };
    rules.iter().try_for_each(|rule| rule(&mut repair))?;
    reading.provenance.recognised = repair.original.map(|row| row.name);
    reading.provenance.pre = repair.pre.map(|pre| pre.name);
    Ok(())
}
