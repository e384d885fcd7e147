//! What is still wrong once every key that helps is mended, and the proof that the mending harms nothing.

use rayon::prelude::*;

use super::cases::{Case, Judge};
use super::{Cause, Checker, Fault, Remedy, ordinary};
use crate::engine::llama_cpp::Runtime;
use crate::error::{Error, Result};
use crate::text::{counted, grouped, quoted};

const OTHER_RUNTIME: Remedy =
    Remedy::Other("convert the tokenizer, encode with that, and pass llama.cpp the ids in the place of text");

impl Checker<'_> {
    /// A crash is a fault, and so are other ids for ordinary text. Other ids for unusual text are only shown.
    /// `gaps` are the known causes, each the end of a sentence that starts with "llama.cpp".
    pub(super) fn report_unmendable(&mut self, runtime: &Runtime, cases: &[Case], gaps: &[String], judge: &Judge) {
        let wrong: Vec<&Case> = cases.par_iter().filter(|case| !case.is_met_by(runtime)).collect();
        let shown = |fault: Fault, cases: &[&Case], shows: &dyn Fn(&Case) -> bool| {
            let case = judge.shrink(cases.iter().min_by_key(|case| case.obscurity())?, shows);
            let ids = [runtime.encode(&case.text).unwrap_or_default(), case.ids];
            Some(fault.showing(&case.text, ids, &runtime.vocab))
        };
        let causes = if gaps.is_empty() { String::new() } else { format!("; llama.cpp {}", gaps.join("; it ")) };

        let crashes = |case: &Case| runtime.encode(&case.text).is_none();
        let (crashing, wrong): (Vec<&Case>, Vec<&Case>) = wrong.into_iter().partition(|case| crashes(case));
        let of_all = |some: &[&Case]| format!("{} of {}", grouped(some.len()), counted(cases.len(), "text"));
        let message = format!("llama.cpp aborts on {}, which have a character without a token", of_all(&crashing));
        let crash = shown(Fault::new(Cause::Crash, "", message).needing(OTHER_RUNTIME), &crashing, &crashes);

        let is_faulty = |case: &Case| judge.is_ordinary(case) && !judge.accepts(runtime, case) && !crashes(case);
        let is_built_in = |case: &&Case| ordinary::TEXTS.contains(&&*case.text);
        let ordinary: Vec<&Case> = wrong.iter().copied().filter(is_built_in).filter(|case| is_faulty(case)).collect();
        let message = format!(
            "{} of {} samples of ordinary prose and code get other ids, and no key mends that without harm{causes}",
            ordinary.len(),
            ordinary::TEXTS.len()
        );
        let differing = shown(Fault::new(Cause::IdsDiffer, "", message).needing(OTHER_RUNTIME), &ordinary, &is_faulty);

        if differing.is_none() {
            let message = format!("{} get other ids whatever the keys say{causes}", of_all(&wrong));
            let differs = |case: &Case| !case.is_met_by(runtime) && !crashes(case);
            self.not_counted.extend(shown(Fault::new(Cause::Unmendable, "", message), &wrong, &differs));
        }
        self.faults.extend(crash.into_iter().chain(differing));
    }

    /// Fails if llama.cpp gets a text right under the file's keys, and wrong under all the mended ones together.
    pub(crate) fn prove_harmless(&self) -> Result<()> {
        let (Some(old), Some((judge, cases)), false) = (&self.before, &self.tried, self.edited.is_empty()) else {
            return Ok(());
        };
        let new = self.runtime()?;
        let Some(case) = crate::ops::cores::on_all_cores(|| Ok(judge.harmed(cases, old, &new)))? else { return Ok(()) };
        let cause = format!("the mended keys would make llama.cpp get the text {} wrong", quoted(&case.text));
        Err(Error::unsupported(cause, "keep the model as it is, or pass other overrides"))
    }
}
