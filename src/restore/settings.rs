//! Choosing a setting's value from the caller's flag, the file's key and the recognised original, in that order.

use super::Repair;
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::known::vocabularies::Vocabulary;

/// What each source says of a setting that is true or false.
pub(super) struct Sources {
    pub(super) setting: Setting,
    pub(super) key: &'static str,
    /// The command-line flag that gives it.
    pub(super) flag: Option<&'static str>,
    pub(super) given: Option<bool>,
    pub(super) stated: Option<bool>,
    pub(super) in_row: fn(&Vocabulary) -> Option<bool>,
}

impl Sources {
    /// `finding`, with this setting's key and flag.
    pub(super) fn attach(&self, finding: Finding) -> Finding {
        self.flag.into_iter().fold(finding.with_key(self.key), Finding::with_flag)
    }
}

impl Repair<'_> {
    /// The value with the highest evidence. `None` leaves the caller to guess.
    pub(super) fn choose(&mut self, sources: &Sources) -> Option<bool> {
        let known = self.original.as_ref().and_then(sources.in_row);
        let is_void = |row: &Vocabulary| {
            row.is_written_regardless(sources.key, self.labels.converter) && (sources.in_row)(row) != sources.stated
        };
        let stated = sources.stated.filter(|_| !self.original.iter().chain(&self.extended).any(is_void));
        let ranked = [(Evidence::Given, sources.given), (Evidence::Stated, stated), (Evidence::Known, known)];
        let chosen = ranked.into_iter().find_map(|(evidence, value)| Some((evidence, value?)));
        self.evidence.set(sources.setting, chosen.map_or(Evidence::Guessed, |(evidence, _)| evidence));

        let (evidence, value) = chosen?;
        let name = sources.key.rsplit('.').next().unwrap_or_default();
        if evidence == Evidence::Stated && known == Some(!value) {
            let finding = self.contradiction(&format!("{name} = {value}"), &(!value).to_string());
            self.findings.push(sources.attach(finding));
        } else if let (Evidence::Known, Some(row), Some(written)) = (evidence, &self.original, sources.stated) {
            let message = format!(
                "the converter writes {name} = {written} whatever the model has; {}'s original has {value}",
                row.name
            );
            self.findings.push(sources.attach(Finding::believed(evidence, Code::OriginalRestored, message)));
        }
        Some(value)
    }

    /// The warning that `stated`, which is followed, is not what the original has.
    pub(super) fn contradiction(&self, stated: &str, original: &str) -> Finding {
        let name = self.original.as_ref().map_or("", |row| row.name);
        let message = format!("{stated} is followed, but this is {name}'s vocabulary, which has {original}");
        Finding::warning(Code::OriginalContradicted, message).with_evidence(Evidence::Stated)
    }
}
