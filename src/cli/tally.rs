//! The totals of a batch.

use foldhash::{HashMap, HashSet};

use crate::{BatchRow, BatchStatus};

#[derive(Default)]
pub(super) struct Tally {
    pub(super) converted: usize,
    /// Among the converted.
    pub(super) unchanged: usize,
    /// Among the converted: those with an output that was there with other content.
    pub(super) replaced: usize,
    pub(super) skipped: Causes,
    pub(super) failed: Causes,
    /// Of the converted.
    fingerprints: HashSet<String>,
}

/// Models, grouped by what stopped them.
#[derive(Default)]
pub(super) struct Causes(HashMap<String, Cause>);

pub(super) struct Cause {
    pub(super) count: usize,
    /// The first model with this cause, and its message.
    pub(super) model: String,
    pub(super) message: String,
}

impl Tally {
    pub(super) fn add(&mut self, row: &BatchRow) {
        let Some(error) = &row.error else {
            self.converted += 1;
            self.unchanged += usize::from(row.was_up_to_date);
            self.replaced += usize::from(!row.replaced.is_empty());
            return self.fingerprints.extend(row.fingerprint.clone());
        };
        let causes = if row.status == BatchStatus::Skipped { &mut self.skipped } else { &mut self.failed };
        let first = || Cause { count: 0, model: row.label().to_owned(), message: error.cause().to_owned() };
        causes.0.entry(error.topic().to_owned()).or_insert_with(first).count += 1;
    }

    pub(super) fn distinct(&self) -> usize {
        self.fingerprints.len()
    }
}

impl Causes {
    pub(super) fn models(&self) -> usize {
        self.0.values().map(|cause| cause.count).sum()
    }

    pub(super) fn commonest_first(&self) -> Vec<&Cause> {
        let mut causes: Vec<&Cause> = self.0.values().collect();
        causes.sort_by_key(|cause| (std::cmp::Reverse(cause.count), &cause.model, &cause.message));
        causes
    }
}
