//! The report that an earlier run left at this run's `--report` path.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde_json::{Map, Value};

use crate::io::output::resolved;
use crate::io::start_of;

/// How each line starts.
const START: &[u8] = br#"{"input":"#;
const FIELDS: [&str; 7] = ["input", "status", "outputs", "fingerprint", "findings", "error", "alias"];

#[derive(Default)]
pub(crate) struct EarlierReport {
    /// The real path of each output.
    outputs: HashSet<PathBuf>,
    /// `None` if there is no report.
    metadata: Option<Metadata>,
}

impl EarlierReport {
    /// `None` if `path` is a file with anything but lines as a batch writes them.
    pub(crate) fn read(path: &Path) -> Option<Self> {
        match &start_of(path, START.len())[..] {
            [] => return Some(Self::default()),
            START => {}
            _ => return None,
        }
        let file = File::open(path).ok()?;
        let mut report = Self { metadata: file.metadata().ok(), ..Self::default() };
        for line in BufReader::new(file).lines() {
            let line = line.ok()?;
            let row: Map<String, Value> = serde_json::from_str(&line).ok()?;
            if !row.keys().eq(FIELDS) || serde_json::to_string(&row).ok()? != line {
                return None;
            }
            for output in row["outputs"].as_array()? {
                report.outputs.insert(resolved(output.as_str()?.as_ref()));
            }
        }
        Some(report)
    }

    /// Whether the report lists the file, and the file has been neither written nor put there since.
    /// Nothing else tells an output of version 0.2, which has no record of checksums beside it.
    pub(crate) fn lists_unchanged(&self, path: &Path) -> bool {
        let (Some(report), Ok(file)) = (&self.metadata, path.symlink_metadata()) else { return false };
        file.is_file()
            && self.outputs.contains(&resolved(path))
            && file.modified().ok().zip(report.modified().ok()).is_some_and(|(file, report)| file <= report)
            && !has_arrived_later(&file, report)
    }
}

/// A move, and some ways to copy, keep the time at which a file was written. They renew that of its last change.
#[cfg(unix)]
fn has_arrived_later(file: &Metadata, report: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec()) > (report.ctime(), report.ctime_nsec())
}

/// A copy keeps the time at which the file was written, and has a new time of creation.
#[cfg(not(unix))]
fn has_arrived_later(file: &Metadata, report: &Metadata) -> bool {
    file.created().ok() > report.modified().ok()
}
