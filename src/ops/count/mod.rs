//! How many tokens some files have: streamed, on all cores, in memory that does not grow with them.
//!
//! `texts` reads files and records, `windows` cuts a long text up and adds its parts' counts together.

mod texts;
mod windows;

use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::cancel::Cancel;
use super::encode::Encoder;
use super::files::TextFiles;
use crate::error::Result;
use crate::finding::Finding;
use crate::ops::cores::on_all_cores;
use crate::ops::input::Input;
use crate::options::Library;
pub(crate) use texts::Progress;
use windows::{Sum, WINDOW_BYTES, Window};

/// How many windows' worth of text each core gets between two reads.
const WINDOWS_PER_CORE: usize = 16;

/// How [`Tokenizer::count`](crate::Tokenizer::count) reads and encodes its files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CountOptions {
    /// The files are JSON Lines, and this field of each record is a text. Without it each file is one text.
    pub jsonl: Option<String>,
    /// The library to run. The default is the one that the tokenizer was made for.
    pub library: Option<Library>,
    /// Stops the counting.
    pub cancel: Cancel,
}

/// The tokens of some files, with no BOS or EOS.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// In the order in which they were passed.
    pub files: Vec<FileCount>,
    total: u64,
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

/// `progress` is told how many more bytes of the files have been read.
pub(crate) fn count(
    input: &Input,
    paths: &[PathBuf],
    opener: &dyn TextFiles,
    options: &CountOptions,
    progress: Progress,
) -> Result<Counts> {
    on_all_cores(|| count_in_pool(input, paths, opener, options, progress))
}

fn count_in_pool(
    input: &Input,
    paths: &[PathBuf],
    opener: &dyn TextFiles,
    options: &CountOptions,
    progress: Progress,
) -> Result<Counts> {
    let encoder = Encoder::new(input, options.library)?;
    let mut files: Vec<FileCount> =
        paths.iter().map(|path| FileCount { path: path.clone(), ..FileCount::default() }).collect();
    let (mut windows, mut sum) =
        (texts::windows(paths, opener, options.jsonl.as_deref(), progress), Sum::new(&encoder));
    loop {
        let (round, outcome) = next_round(&mut windows);
        let measure = |window: Window| options.cancel.check().and_then(|()| window.measure(&encoder));
        let measured: Vec<_> = round.into_par_iter().map(measure).collect();
        if measured.is_empty() {
            let total = files.iter().map(|file| file.tokens).sum();
            return outcome.map(|()| Counts { files, total, findings: encoder.findings().to_vec() });
        }
        for window in measured {
            if let Some(text) = sum.add(window?)? {
                let file = &mut files[text.file];
                (file.tokens, file.bytes, file.texts) =
                    (file.tokens + text.tokens, file.bytes + text.bytes, file.texts + 1);
            }
        }
        outcome?;
    }
}

/// The windows to encode next, and the error that reading met after them.
fn next_round(windows: &mut impl Iterator<Item = Result<Window>>) -> (Vec<Window>, Result<()>) {
    let (mut round, mut bytes) = (Vec::new(), 0);
    while bytes < rayon::current_num_threads() * WINDOWS_PER_CORE * WINDOW_BYTES {
        match windows.next() {
            Some(Ok(window)) => {
                bytes += window.text.len() + size_of::<Window>();
                round.push(window);
            }
            Some(Err(error)) => return (round, Err(error)),
            None => break,
        }
    }
    (round, Ok(()))
}
