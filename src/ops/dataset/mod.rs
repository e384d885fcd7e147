//! From files to ids: streamed, on all cores and in order, in memory that does not grow with the files.
//!
//! `records` gets the text of a record, `windows` cuts a long text up and joins its parts' ids, and `ids` writes them.

mod ids;
mod records;
mod windows;

use std::path::PathBuf;

use rayon::prelude::*;

use super::cancel::Cancel;
use super::cores::on_all_cores;
use super::encode::Encoder;
use super::files::{Progress, TextFiles};
use crate::error::Result;
use crate::format::text::{Chunk, Lines};
use crate::tokenizer::Id;
pub(crate) use ids::{IdFormat, IdWriter};
pub use records::ChatOptions;
pub(crate) use records::Records;
use windows::{Measured, Place, Splicer, WINDOW_BYTES, Window};

/// How many windows' worth of text each core gets between two reads.
const WINDOWS_PER_CORE: usize = 16;
/// How many bytes of records a core takes at once.
const CHUNK_BYTES: usize = 16 << 10;
/// A longer record is encoded in windows, since an engine needs some hundred bytes of memory for each byte.
const WHOLE_RECORD_BYTES: usize = 4 * WINDOW_BYTES;

/// The ids of a record, or the next ones of a whole file.
#[derive(Default)]
pub(crate) struct Part {
    pub(crate) ids: Vec<Id>,
    /// How much more of the text is done.
    pub(crate) bytes: usize,
    /// It ends its text.
    pub(crate) is_last: bool,
    is_chat: bool,
}

pub(crate) struct Dataset<'a> {
    pub(crate) paths: &'a [PathBuf],
    pub(crate) files: &'a dyn TextFiles,
    /// How the files are read if they are JSON Lines. Otherwise each is one text.
    pub(crate) records: Option<&'a Records>,
    pub(crate) encoder: &'a Encoder,
    pub(crate) progress: Progress,
    pub(crate) cancel: &'a Cancel,
}

/// What a core takes at once.
enum Job<'a> {
    Window(Window),
    Records(Chunk, &'a Records),
}

enum Done {
    Window(Measured),
    Records(Vec<Part>),
}

/// Something from the file with this place among all files.
type FromFile<T> = (usize, Result<T>);

impl<'a> Dataset<'a> {
    /// Hands `take` each part, in order, with its file's place among all files.
    pub(crate) fn encode(&self, mut take: impl FnMut(usize, Part) -> Result<()> + Send) -> Result<()> {
        let (bare, Encoder { bos, eos, .. }) = (&self.encoder.wrapping(false, false)?, self.encoder);
        let (mut splicer, mut is_first) = (Splicer::new(bare), true);
        let mut wrap = |file, mut part: Part| {
            if is_first && !(part.is_chat && part.ids.first() == bos.as_ref()) {
                part.ids.splice(..0, *bos);
            }
            if part.is_last && !(part.is_chat && part.ids.last() == eos.as_ref()) {
                part.ids.extend(*eos);
            }
            is_first = part.is_last;
            take(file, part)
        };
        let mut deliver = |(file, done): FromFile<Done>| match done? {
            Done::Window(window) => wrap(file, splicer.add(window)?),
            Done::Records(parts) => parts.into_iter().try_for_each(|part| wrap(file, part)),
        };
        on_all_cores(|| {
            let mut jobs =
                self.paths.iter().enumerate().flat_map(|(at, path)| self.jobs(path).map(move |job| (at, job)));
            let (mut round, mut done) = (next_round(&mut jobs), Vec::new());
            while !(round.is_empty() && done.is_empty()) {
                let has_failed = round.last().is_some_and(|(_, job)| job.is_err());
                let work = |(file, job): FromFile<Job>| (file, job.and_then(|job| self.work(job, bare)));
                // One core writes the last round and reads the next, while the others encode this one.
                let (next, encoded) = rayon::join(
                    || {
                        done.into_iter().try_for_each(&mut deliver)?;
                        Result::<_>::Ok(if has_failed { Vec::new() } else { next_round(&mut jobs) })
                    },
                    || round.into_par_iter().with_max_len(1).map(work).collect(),
                );
                (round, done) = (next?, encoded);
            }
            self.cancel.check()
        })
    }

    /// A file is opened when its turn comes.
    fn jobs(&self, path: &std::path::Path) -> Box<dyn Iterator<Item = Result<Job<'a>>> + Send + 'a> {
        match (self.files.open_watched(path, self.progress.clone()), self.records) {
            (Err(error), _) => Box::new(std::iter::once(Err(error))),
            (Ok(file), Some(records)) => Box::new(
                Lines::of_records(file).chunks(CHUNK_BYTES).map(move |chunk| Ok(Job::Records(chunk?, records))),
            ),
            (Ok(file), None) => {
                let place = Place { name: file.name.into(), line: 1, is_record: false };
                Box::new(Window::all(file.reader, place).map(|window| window.map(Job::Window)))
            }
        }
    }

    fn work(&self, job: Job, encoder: &Encoder) -> Result<Done> {
        self.cancel.check()?;
        let (chunk, records) = match job {
            Job::Window(window) => return window.measure(encoder).map(Done::Window),
            Job::Records(chunk, records) => (chunk, records),
        };
        let part = |at: usize| {
            let Some(records::Text { text, is_chat }) = records.text_on(&chunk.lines[at])? else { return Ok(None) };
            if is_chat {
                encoder.check_chat(&text)?;
            }
            let ids = if text.len() <= WHOLE_RECORD_BYTES {
                encoder.encode(&text)?
            } else {
                self.in_windows(
                    &text,
                    Place { name: chunk.name.as_str().into(), line: chunk.first + at, is_record: true },
                    encoder,
                )?
            };
            Result::<_>::Ok(Some(Part { ids, bytes: text.len(), is_last: true, is_chat }))
        };
        let parts = (0..chunk.lines.len())
            .filter_map(|at| part(at).map_err(|error| error.in_file(chunk.place(at))).transpose());
        parts.collect::<Result<_>>().map(Done::Records)
    }

    fn in_windows(&self, text: &str, place: Place, encoder: &Encoder) -> Result<Vec<Id>> {
        let windows: Vec<Window> = Window::all(text.as_bytes(), place).collect::<Result<_>>()?;
        let measure = |window: Window| self.cancel.check().and_then(|()| window.measure(encoder));
        let (mut splicer, mut ids) = (Splicer::new(encoder), Vec::new());
        for window in windows.into_par_iter().map(measure).collect::<Vec<_>>() {
            ids.extend(splicer.add(window?)?.ids);
        }
        Ok(ids)
    }
}

/// The jobs to do next. An error of reading ends them.
fn next_round<'a>(jobs: &mut impl Iterator<Item = FromFile<Job<'a>>>) -> Vec<FromFile<Job<'a>>> {
    let (mut round, mut room) = (Vec::new(), rayon::current_num_threads() * WINDOWS_PER_CORE * WINDOW_BYTES);
    while room > 0
        && let Some(job) = jobs.next()
    {
        room = room.saturating_sub(match &job.1 {
            Ok(Job::Window(window)) => window.text.len() + size_of::<Window>(),
            Ok(Job::Records(chunk, _)) => chunk.bytes,
            Err(_) => room,
        });
        round.push(job);
    }
    round
}
