//! The ids of texts: under the reference, under the file's keys, and under the best keys that there are.
//!
//! A text that the best keys get right and the file's do not is a fault. The keys to blame are those
//! that cannot be left as the file has them.

use rayon::prelude::*;

use super::align::{Authority, add_special, align};
use super::cases::{Case, Judge, ordinary_texts, special_cases};
use super::{Cause, Checker, Fault, Remedy};
use crate::engine::llama_cpp::{Runtime, older, stated_vocab, stripping_name, unknown_pre};
use crate::error::Result;
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::gguf::target::Target;
use crate::format::gguf::{Edit, Header, Item, names, pre_names};
use crate::format::{Format, Reading};
use crate::known::llama_cpp::is_recent;
use crate::known::model_labels::GPT2;
use crate::known::pre_tokenizers::PreTokenizer;
use crate::ops::compare::{probes, sample};
use crate::options::Library;
use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{Id, Role, Vocab};

impl Checker<'_> {
    /// Returns false if the reference is another model's.
    pub(super) fn ids(&mut self, reference: &Reading, restored: Option<&Reading>) -> Result<bool> {
        self.findings.extend(self.before.iter().flat_map(|runtime| older::notes(&self.header, runtime)));
        let stated = [names::PRE, names::MODEL].map(|key| self.header.text(key).ok().flatten());
        let known = [reference.provenance.pre, restored.and_then(|reading| reading.provenance.pre)];
        let hints: Vec<&str> = known.into_iter().chain(stated.iter().map(Option::as_deref)).flatten().collect();
        let mut target = Target::new(&reference.pipeline, &hints).map_err(|error| self.about_reference(error))?;
        if let Some(chosen) =
            self.goal.overrides.pre.as_deref().and_then(PreTokenizer::named).filter(|_| target.label.is(&GPT2))
        {
            self.findings.retain(|finding| !finding.is_unused_override("--pre"));
            target.pre = Some(chosen);
        }
        let file = stated_vocab(&self.header)?;
        let Some(mut vocab) = self.aligned(&file, &target, reference) else { return Ok(false) };
        if !self.knows_pre(&target, reference) {
            return Ok(true);
        }
        let longer =
            restored.map(|reading| &reading.pipeline).filter(|own| own.vocab.len() > reference.pipeline.vocab.len());
        if let Some(own) = longer.and_then(|own| Target::new(own, &hints).ok()) {
            add_special(&mut vocab, &own.vocab(), reference.pipeline.vocab.len());
        }

        let judge = Judge::new(reference, &vocab).map_err(|error| self.about_reference(error))?;
        let mut cases = judge.cases([ordinary_texts(), sample::texts()].concat(), self.goal.cancel)?;
        let mut gaps = Vec::new();
        if target.lacks_pre() {
            target.pre = self.nearest_pre(&target, &vocab, &hints, &cases)?;
            gaps.push("has no pre-tokenizer that is known to cut a text as this one does".to_owned());
        }
        gaps.extend(target.gaps());
        let edits = target.lacking_id_keys(&vocab, &self.header);
        // A misleading name is dealt with later, and must not keep the best keys from loading.
        let unnamed = self.before.is_none().then(|| Edit::remove(names::NAME));
        let base = self.header.edited(&unnamed)?;
        let Some(best) = self.runtimes.load(&base.edited(&edits)?)? else { return Ok(true) };
        // `fix` has no use for a text that the edits cannot change, since that could show only what is not counted.
        let file = self.before.as_ref().filter(|_| self.goal.only_faults);
        if !(self.goal.only_faults && edits.is_empty() || file.is_some_and(|file| file.encodes_as(&best))) {
            let mut probes = self.probes(reference, restored, &edits);
            if let Some(file) = file.filter(|file| file.plain_rules == best.plain_rules) {
                probes = probes
                    .into_par_iter()
                    .filter(|text| file.finds_special(text) || best.finds_special(text))
                    .collect();
            }
            cases.extend(judge.cases(probes, self.goal.cancel)?);
        }
        cases.extend(special_cases(&best, reference));
        self.texts_tried = cases.len();

        let (mut needed, mut faults) = self.blame(&base, &edits, &cases, &best, &judge)?;
        let mut outcome = self.runtimes.load(&base.edited(&needed)?)?.unwrap_or(best);
        if let Some(file) = self.runtimes.load(&base)?.filter(|_| !needed.is_empty())
            && judge.harmed(&cases, &file, &outcome).is_some()
        {
            (needed, faults, outcome) = (Vec::new(), Vec::new(), file);
        }
        self.faults.append(&mut faults);
        self.withhold_guesses(&mut needed, reference);
        self.apply(&needed)?;
        self.apply_overrides(edits)?;
        self.decoding(&vocab, &reference.pipeline)?;
        if let Some(case) = judge.misread_prompt(&outcome) {
            cases.push(case);
            self.texts_tried += 1;
        }
        if target.strips_as_phi3() && stripping_name(&self.header).is_none() {
            gaps.push(format!(
                "drops the whitespace after a special token only if {} has \"Phi-3\" in it",
                names::NAME
            ));
        }
        self.report_unmendable(&outcome, &cases, &gaps, &judge);
        self.tried = Some((judge, cases));
        Ok(true)
    }

    /// Whether the texts can be tried: both how llama.cpp cuts them and how they should be cut is more than a guess.
    fn knows_pre(&mut self, target: &Target, reference: &Reading) -> bool {
        let is_chosen = self.goal.overrides.pre.is_some() && target.pre.is_some();
        if let Some(name) = unknown_pre(&self.header).filter(|_| !is_chosen) {
            let message = format!(
                "no text was tried, because {} is a name that is not known here, though a later llama.cpp may know it; \
                 if it is a mistake, pass the right one with --pre",
                quoted(name)
            );
            self.not_counted.push(Fault::new(Cause::Unchecked, names::PRE, message));
            return false;
        }
        let is_guess = reference.provenance.evidence.get(Setting::Pre) == Some(Evidence::Guessed);
        if self.goal.original.is_some() || reference.provenance.is_embedded || !(is_guess || target.lacks_pre()) {
            return true;
        }
        let hint = reference.provenance.pre.filter(|&name| name != "default").map_or_else(
            || "--pre NAME serves too, if you know the right one".to_owned(),
            |name| format!("--pre {name} serves too, if that guess is right"),
        );
        let message =
            format!("it names no pre-tokenizer, so llama.cpp takes `default`, which matches no known model; {hint}");
        self.faults.push(Fault::new(Cause::PreUnknown, names::PRE, message).needing(Remedy::ORIGINAL));
        false
    }

    /// Lost scores or merges are a fault in any case, but only the original mends them if their order is a guess.
    fn withhold_guesses(&mut self, edits: &mut Vec<Edit>, reference: &Reading) {
        let is_guess = reference.provenance.evidence.get(Setting::MergeOrder) == Some(Evidence::Guessed);
        if is_guess && self.goal.original.is_none() {
            let is_order = |key: &str| [names::SCORES, names::MERGES].contains(&key);
            let is_withheld = |key: &str| is_order(key) && edits.iter().any(|edit| edit.key == key);
            let faults = self.faults.iter_mut().filter(|fault| fault.key().is_some_and(is_withheld));
            faults.for_each(|fault| fault.remedy = Remedy::ORIGINAL);
            edits.retain(|edit| !is_order(&edit.key));
        }
    }

    fn aligned(&mut self, file: &Vocab, target: &Target, reference: &Reading) -> Option<Vocab> {
        let authority = match (self.goal.original, reference.format.library) {
            (None, _) => Authority::Restored,
            (_, Some(Library::SentencePiece)) => Authority::TrainedTokens,
            _ if [Format::Tekken, Format::Tiktoken].map(Format::name).contains(&reference.format.name) => {
                Authority::TrainedTokens
            }
            _ => Authority::Whole,
        };
        let (pipeline, wanted) = (&reference.pipeline, target.vocab());
        let beyond: Vec<Id> = wanted.ids().skip(file.len()).filter(|&id| !wanted.is_padding(id)).collect();
        let aligned = align(file, &wanted, pipeline, authority).and_then(|aligned| {
            match beyond.iter().find(|&&id| pipeline.roles.has(id) && authority != Authority::Restored) {
                Some(&id) => Err(format!("the model lacks its special token {id} {}", quoted(wanted.text(id)))),
                None => Ok(aligned),
            }
        });
        match &aligned {
            Ok(_) if beyond.is_empty() => {}
            Ok(_) => {
                let message = format!("{} left out, because the model has no row for them", wanted.describe(&beyond));
                self.findings.push(Finding::warning(Code::TokensLeftOut, message));
            }
            Err(why) => {
                let name = self.goal.original.map_or("", |original| &original.name);
                let message = format!("{name} is another model's tokenizer: {why}");
                let fault = Fault::new(Cause::OtherTokens, names::TOKENS, message);
                self.faults.push(fault.needing(Remedy::Other("pass the tokenizer that this model was trained with")));
            }
        }
        aligned.ok()
    }

    /// Texts that are made of the tokens, and aimed at where the file and the reference differ.
    fn probes(&self, reference: &Reading, restored: Option<&Reading>, edits: &[Edit]) -> Vec<String> {
        let is_alike = |other: &&Reading| other.pipeline.alphabet == reference.pipeline.alphabet;
        let mut other = restored.filter(is_alike).unwrap_or(reference).clone();
        if let Some(merges) = other.pipeline.model.merges_mut() {
            merges.ignore_merges = self.before.as_deref().is_some_and(Runtime::ignores_merges);
        }
        let tables = [names::MODEL, names::TOKENS, names::TYPES, names::SCORES, names::MERGES];
        probes::texts([reference, &other], !edits.iter().any(|edit| tables.contains(&&*edit.key)))
    }

    /// The name under which most of the built-in texts get the right ids.
    fn nearest_pre(
        &self,
        target: &Target,
        vocab: &Vocab,
        hints: &[&str],
        cases: &[Case],
    ) -> Result<Option<PreTokenizer>> {
        let usable = || {
            PreTokenizer::all().filter(|&pre| (!is_recent(pre) || hints.contains(&pre.name)) && !pre.steps().is_empty())
        };
        let names = usable().filter_map(|pre| {
            pre_names::best_of(usable().filter(|other| other.shape == pre.shape), target.pipeline, hints)
        });
        let mut names: Vec<PreTokenizer> = names.collect();
        names.dedup_by_key(|pre| pre.name);
        let header = self.header.edited(&target.lacking_id_keys(vocab, &self.header))?;
        let mut scored = Vec::new();
        for pre in names {
            self.goal.cancel.check()?;
            let runtime = self.runtimes.load(&header.edited([&Edit::set(names::PRE, pre.name)])?)?;
            let misses = cases.par_iter().filter(|case| runtime.as_ref().is_none_or(|it| !case.is_met_by(it))).count();
            scored.push((misses, !hints.contains(&pre.name), pre));
        }
        Ok(scored.into_iter().min_by_key(|&(misses, is_new, _)| (misses, is_new)).map(|row| row.2))
    }

    /// Those of `edits` without which one of the cases that `best` meets goes wrong, and the faults that they mend.
    fn blame(
        &self,
        base: &Header,
        edits: &[Edit],
        cases: &[Case],
        best: &Runtime,
        judge: &Judge,
    ) -> Result<(Vec<Edit>, Vec<Fault>)> {
        if edits.is_empty() {
            return Ok(Default::default());
        }
        let (met, unmet): (Vec<&Case>, Vec<&Case>) = cases.par_iter().partition(|case| case.is_met_by(best));
        let file = self.runtimes.load(base)?;
        let misses = |case: &Case| file.as_ref().is_none_or(|file| !case.is_met_by(file));
        let mut order: Vec<(bool, &Case)> = met.into_par_iter().map(|case| (!misses(case), case)).collect();
        let mended = order.iter().filter(|(was_met, _)| !was_met).count();
        // If llama.cpp cannot run this tokenizer exactly, the file's own algorithm may give more right ids than the one
        // that we would choose.
        if file.is_some() && mended <= unmet.par_iter().filter(|case| !misses(case)).count() {
            return Ok(Default::default());
        }
        order.sort_by_key(|&(was_met, case)| (was_met, case.obscurity()));

        let (mut needed, mut faults, mut at) = (edits.to_vec(), Vec::new(), 0);
        while let Some(edit) = needed.get(at) {
            self.goal.cancel.check()?;
            let others = needed.iter().filter(|other| other.key != edit.key);
            let Some(without) = self.runtimes.load(&base.edited(others)?)? else {
                at += 1;
                continue;
            };
            let is_about_tokens = [names::TOKENS, names::TYPES].contains(&&*edit.key);
            let wrong: Vec<&(bool, &Case)> = order.par_iter().filter(|(_, case)| !case.is_met_by(&without)).collect();
            let clearest = wrong.iter().min_by_key(|(was_met, case)| (was_met, case.is_special != is_about_tokens));
            let Some(&&(was_met, case)) = clearest else {
                // llama.cpp's default unknown token depends on the algorithm, so its key stays if that changes.
                if needed[0].key == names::MODEL && edit.key == names::role(Role::Unk) {
                    at += 1;
                } else {
                    needed.remove(at);
                }
                continue;
            };
            // Some keys must change only because another key is mended. Those are not reported as faults.
            let follows_model = needed[0].key == names::MODEL && at > 0 && !base.has(&edit.key);
            if !was_met && !follows_model {
                let shows = |case: &Case| case.is_met_by(best) && !case.is_met_by(&without) && misses(case);
                let case = judge.shrink(case, shows);
                let wrong = wrong.iter().filter(|(was_met, _)| !was_met).count();
                let ids = file.as_ref().unwrap_or(&without).encode(&case.text);
                let outcome = if ids.is_some() { "get other ids" } else { "get other ids or crash llama.cpp" };
                let message = format!(
                    "{}; {} of {} {outcome}",
                    describe(edit, base, best),
                    grouped(wrong),
                    counted(self.texts_tried, "text")
                );
                let cause = if case.is_special && is_about_tokens { Cause::MarkerSplit } else { Cause::IdsDiffer };
                faults.push(Fault::new(cause, &edit.key, message).showing(
                    &case.text,
                    [ids.unwrap_or_default(), case.ids],
                    &best.vocab,
                ));
            }
            at += 1;
        }
        Ok((needed, faults))
    }

    /// A key that the caller has asked for is written, also where no text shows a difference.
    fn apply_overrides(&mut self, mut edits: Vec<Edit>) -> Result<()> {
        let overrides = self.goal.overrides;
        edits.retain(|edit| match &*edit.key {
            names::PRE => overrides.pre.is_some(),
            names::PREFIX => overrides.add_dummy_prefix.is_some(),
            names::EXTRA_SPACES => overrides.remove_extra_whitespaces.is_some(),
            _ => false,
        });
        self.apply(&edits)
    }
}

/// What is wrong with the key that `edit` mends.
fn describe(edit: &Edit, file: &Header, best: &Runtime) -> String {
    let (stated, wanted) = (file.item(&edit.key), &edit.item);
    let short = |item: &Option<Item>| item.as_ref().map_or(Some("missing".to_owned()), Item::short);
    let differing = |differs: &dyn Fn(&Vocab, Id) -> bool| {
        let own = stated_vocab(file).unwrap_or_default();
        let ids: Vec<Id> = own.ids().filter(|&id| differs(&own, id)).collect();
        if ids.is_empty() { "some tokens".to_owned() } else { best.vocab.describe(&ids) }
    };
    match (&*edit.key, &stated, short(&stated), short(wanted)) {
        (_, _, Some(stated), Some(wanted)) => format!("it is {stated} and should be {wanted}"),
        (_, None, ..) => "it is missing".into(),
        (names::SCORES, Some(Item::Numbers(_, scores)), ..) if scores.iter().all(|score| *score == scores[0]) => {
            "the scores are lost: all are equal".into()
        }
        (names::SCORES, ..) => "the scores do not give the order that the model was trained with".into(),
        (names::MERGES, ..) => "the merges are not those that the model was trained with".into(),
        (names::TOKENS, ..) => {
            format!("it lacks or misspells {}", differing(&|own, id| own.text(id) != best.vocab.text(id)))
        }
        (names::TYPES, ..) => {
            format!("it has the wrong type for {}", differing(&|own, id| own.kind(id) != best.vocab.kind(id)))
        }
        _ => "it is not what the model was trained with".into(),
    }
}
