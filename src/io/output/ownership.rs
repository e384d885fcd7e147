//! Tells which files of a folder a conversion wrote, and nobody has changed since.
//!
//! A folder for transformers has their checksums in its config. Any other output of a batch has its checksum in
//! a hidden file beside it. docs/formats.md describes both, and users store them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::format::Format;
use crate::format::folder::{self, CONFIG};
use crate::limits;

/// The name of a [`BatchRecord`] in a model's folder.
pub(crate) const BATCH_RECORD: &str = ".gguf2spm.json";
const BATCH_RECORD_VERSION: u32 = 1;

/// The longest time between the writing of two files of one folder. It is also the step of FAT's clock.
const SAME_RUN: Duration = Duration::from_secs(2);

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct BatchRecord {
    version: u32,
    pub(super) files: BTreeMap<String, RecordedFile>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct RecordedFile {
    pub(super) crc32: u32,
    /// Of the tokenizer that it was written from.
    pub(super) fingerprint: String,
}

impl Default for BatchRecord {
    fn default() -> Self {
        Self { version: BATCH_RECORD_VERSION, files: BTreeMap::new() }
    }
}

/// What a folder's records say.
pub(super) struct Ownership<'a> {
    folder: &'a Path,
    /// The checksums in the config.
    in_config: BTreeMap<String, u32>,
    /// The config without them, if they stand as a conversion wrote them.
    pub(super) bare_config: Option<Vec<u8>>,
    pub(super) batch_record: Option<BatchRecord>,
}

impl<'a> Ownership<'a> {
    pub(super) fn read(folder: &'a Path) -> Self {
        let config = content_of(&folder.join(CONFIG));
        let batch_record = content_of(&folder.join(BATCH_RECORD)).and_then(|text| serde_json::from_slice(&text).ok());
        Self {
            folder,
            in_config: config.as_deref().map(folder::recorded).unwrap_or_default(),
            bare_config: config.and_then(folder::without_record),
            batch_record: batch_record.filter(|record: &BatchRecord| record.version == BATCH_RECORD_VERSION),
        }
    }

    pub(super) fn is_ours(&self, name: &str) -> bool {
        self.matches_config(name) || self.in_batch_record(name).is_some() || self.is_dated_with_companions(name)
    }

    /// Whether a record would have the file's checksum if it were ours.
    pub(super) fn has_record_for(&self, name: &str) -> bool {
        self.batch_record.is_some() || self.in_config.contains_key(CONFIG) || self.in_config.contains_key(name)
    }

    /// Whether the file has the checksum that the config gives for it.
    pub(super) fn matches_config(&self, name: &str) -> bool {
        self.in_config.get(name).is_some_and(|&recorded| self.checksum(name) == Some(recorded))
    }

    /// The file's entry, if it still has that checksum.
    pub(super) fn in_batch_record(&self, name: &str) -> Option<&RecordedFile> {
        self.batch_record.as_ref()?.files.get(name).filter(|file| self.checksum(name) == Some(file.crc32))
    }

    /// A link has none, because no conversion makes one.
    fn checksum(&self, name: &str) -> Option<u32> {
        let path = Some(self.folder.join(name)).filter(|path| !path.is_symlink())?;
        if name == CONFIG {
            return self.bare_config.as_deref().map(crc32fast::hash);
        }
        // An output can be larger than any input, so it is not read whole.
        let mut checksum = Checksum::default();
        io::copy(&mut fs::File::open(Some(&path).filter(|path| path.is_file())?).ok()?, &mut checksum).ok()?;
        Some(checksum.0.finalize())
    }

    /// Version 0.2 has checksums only for the companions. It writes the tokenizer.json, the tokenizer.model, the
    /// companions and the config in this order, so the times of the others show whether they were changed later.
    fn is_dated_with_companions(&self, name: &str) -> bool {
        if self.in_config.contains_key(CONFIG) || !self.bare_config.as_deref().is_some_and(folder::has_own_layout) {
            return false;
        }
        let follows = |earlier: &str, later: &str| {
            let times = self.modified(earlier).zip(self.modified(later));
            times.is_some_and(|(earlier, later)| later.duration_since(earlier).is_ok_and(|gap| gap <= SAME_RUN))
        };
        let (json, model) = (Format::Json.file_name(), Format::SentencePiece.file_name());
        let is_in_order = match name {
            CONFIG => true,
            _ => follows(name, CONFIG) && (name == json || (name == model && follows(json, model))),
        };
        is_in_order && self.in_config.keys().any(|other| self.is_unchanged_companion(other) && follows(other, CONFIG))
    }

    fn is_unchanged_companion(&self, name: &str) -> bool {
        folder::COMPANIONS.contains(&name) && self.matches_config(name)
    }

    fn modified(&self, name: &str) -> Option<SystemTime> {
        self.folder.join(name).symlink_metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()
    }
}

/// The content of a regular file of a size that a tokenizer's can have.
pub(super) fn content_of(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= limits::HEADER_BYTES.max as u64)?;
    fs::read(path).ok()
}

#[derive(Default)]
struct Checksum(crc32fast::Hasher);

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
