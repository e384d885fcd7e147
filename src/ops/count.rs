//! How many tokens some files have: streamed, on all cores, in memory that does not grow with them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::cancel::Cancel;
use super::dataset::{ChatOptions, Dataset, IdWriter};
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::options::Library;

/// How [`Tokenizer::count`](crate::Tokenizer::count) reads and encodes its files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CountOptions {
    /// The files are JSON Lines, and this field of each record is a text or a chat. Without it each file is one text.
    pub jsonl: Option<String>,
    /// How a chat becomes a text.
    pub chat: ChatOptions,
    /// Also write the tokens of each text to this file, one number a line.
    pub lengths: Option<PathBuf>,
    /// The library to run. The default is the one that the tokenizer was made for.
    pub library: Option<Library>,
    /// Stops the counting.
    pub cancel: Cancel,
}

/// The tokens of some files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// In the order in which they were passed.
    pub files: Vec<FileCount>,
    total: u64,
    /// Over the texts of all files.
    #[serde(flatten)]
    pub lengths: Lengths,
    /// What was assumed or repaired to get the tokenizer.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// The tokens of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileCount {
    /// The path as it was passed.
    #[serde(rename = "file", serialize_with = "crate::report::as_text")]
    pub path: PathBuf,
    /// The tokens of its texts.
    pub tokens: u64,
    /// 1 for a whole file, otherwise the number of records.
    pub texts: u64,
    /// The length of its texts in UTF-8.
    pub bytes: u64,
    /// Over its texts.
    #[serde(flatten)]
    pub lengths: Lengths,
}

/// How many tokens the texts have. Each figure is the length of some text, or 0 if there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lengths {
    /// The least length that half of the texts do not exceed.
    pub median: u64,
    /// The same for 90% of them.
    pub p90: u64,
    /// The same for 99% of them.
    pub p99: u64,
    /// The length of the longest.
    pub longest: u64,
}

/// How many texts have each length.
type Histogram = BTreeMap<u64, u64>;

impl Lengths {
    fn of(histogram: &Histogram) -> Self {
        let texts: u64 = histogram.values().sum();
        let [median, p90, p99, longest] = [50, 90, 99, 100].map(|percent| {
            let mut seen = 0;
            let reaches = |(_, count): &(&u64, &u64)| {
                seen += **count;
                100 * seen >= percent * texts
            };
            histogram.iter().find(reaches).map_or(0, |(&length, _)| length)
        });
        Self { median, p90, p99, longest }
    }
}

impl Counts {
    /// The tokens of all files.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The JSON object that `gguf2spm count --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}", crate::report::json(self))
    }
}

/// A stream, and what messages call it.
pub(crate) type Named<'a> = (&'a mut (dyn Write + Send), &'a str);

/// Counts the tokens. On the way, `ids` gets them all, and `lengths` a line for each text.
pub(crate) fn count(dataset: &Dataset, mut ids: Option<&mut IdWriter>, mut lengths: Option<Named>) -> Result<Counts> {
    let mut files: Vec<FileCount> =
        dataset.paths.iter().map(|path| FileCount { path: path.clone(), ..FileCount::default() }).collect();
    let (mut histograms, mut overall, mut length) = (vec![Histogram::new(); files.len()], Histogram::new(), 0);
    dataset.encode(|at, part| {
        ids.as_mut().map_or(Ok(()), |ids| ids.write(&part))?;
        files[at].bytes += part.bytes as u64;
        length += part.ids.len() as u64;
        if !part.is_last {
            return Ok(());
        }
        let length = std::mem::take(&mut length);
        files[at].tokens += length;
        files[at].texts += 1;
        for histogram in [&mut histograms[at], &mut overall] {
            *histogram.entry(length).or_default() += 1;
        }
        let Some((out, name)) = &mut lengths else { return Ok(()) };
        writeln!(out, "{length}").map_err(|error| Error::writing(error).in_file(name))
    })?;
    files.iter_mut().zip(&histograms).for_each(|(file, histogram)| file.lengths = Lengths::of(histogram));
    let (total, findings) = (files.iter().map(|file| file.tokens).sum(), dataset.encoder.findings().to_vec());
    Ok(Counts { files, total, lengths: Lengths::of(&overall), findings })
}
