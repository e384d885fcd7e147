//! Counting the tokens of a corpus: streamed, on all cores, in memory that does not grow with it.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;

use super::PruneOptions;
use super::jobs::{self, Job, Window};
use crate::engine::llama_cpp::Runtime;
use crate::engine::{Engine, SentencePiece};
use crate::error::Result;
use crate::format::Reading;
use crate::ops::cores::on_all_cores;
use crate::ops::dataset::Records;
use crate::ops::files::{Progress, TextFiles};
use crate::options::Library;
use crate::tokenizer::{Id, Kind, Pipeline, Role};

/// How many segments a worker remembers the tokens of, and how long they may be.
const CACHED_SEGMENTS: usize = 28_000;
const CACHED_SEGMENT_BYTES: usize = 48;
/// sentencepiece sums a line's scores in `f32`, so rounding can pick any path this close to the best.
const NEAR_TIE: f64 = 0.005;
/// Without `whole_files`, only this many windows are encoded, for the count of the tokens that it would have kept.
const SAMPLED_WINDOWS: usize = 4;

/// The texts that a caller passes, which come before those of [`PruneOptions::corpus_files`].
pub(crate) struct Corpus<'a> {
    pub(crate) texts: &'a mut (dyn Iterator<Item = String> + Send),
    pub(crate) files: &'a dyn TextFiles,
    /// How the files are read, if they are JSON Lines.
    pub(crate) records: Option<&'a Records>,
    pub(crate) progress: Progress,
}

/// The programs whose tokens are to stay.
pub(super) struct Encoders<'a> {
    pipeline: &'a Pipeline,
    reading: &'a Reading,
    libraries: Vec<Library>,
    /// Loading takes long, and some prunings encode nothing.
    engines: OnceLock<Result<Vec<Engine>>>,
    llama_cpp: Option<&'a Runtime>,
}

/// How often each token occurs, in whichever program uses it most. Without any text there are no counts.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) by_line: Vec<u64>,
    /// In the files as wholes. Without `whole_files`, only in their first windows.
    pub(super) across_lines: Vec<u64>,
}

impl<'a> Encoders<'a> {
    pub(super) fn new(reading: &'a Reading, libraries: Vec<Library>, llama_cpp: Option<&'a Runtime>) -> Self {
        Self { pipeline: &reading.pipeline, reading, libraries, engines: OnceLock::new(), llama_cpp }
    }

    fn counters(&self) -> Result<Vec<Counter<'_>>> {
        let load = || self.libraries.iter().map(|&library| Engine::new(self.reading, library)).collect();
        let engines = self.engines.get_or_init(load).as_ref().map_err(Clone::clone)?;
        let programs = engines.iter().map(Program::Library).chain(self.llama_cpp.map(Program::LlamaCpp));
        Ok(programs.map(|program| Counter::new(self.pipeline, program)).collect())
    }

    /// For each token, the highest sum that any program has over all `workers`.
    fn most<'c>(&self, workers: impl Iterator<Item = &'c Vec<Counter<'c>>>) -> Vec<u64> {
        let workers: Vec<_> = workers.collect();
        let total = |program: usize, id: usize| workers.iter().map(|counters| counters[program].counts[id]).sum();
        let most = |id| (0..workers[0].len()).map(|program| total(program, id)).max().unwrap_or(0);
        (0..self.pipeline.vocab.len()).map(most).collect()
    }

    pub(super) fn count(&self, texts: &[String]) -> Result<Vec<u64>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let mut counters = self.counters()?;
        texts.iter().try_for_each(|text| add(&mut counters, text))?;
        Ok(self.most([&counters].into_iter()))
    }
}

fn add(counters: &mut [Counter], text: &str) -> Result<()> {
    jobs::parts(text).try_for_each(|part| counters.iter_mut().try_for_each(|counter| counter.add(part)))
}

/// One worker's counters.
struct Tally<'a> {
    by_line: Vec<Counter<'a>>,
    windows: Vec<Counter<'a>>,
    /// The lines that two windows share, which `windows` counts twice.
    shared: Vec<Counter<'a>>,
}

impl Tally<'_> {
    fn add(&mut self, job: Job, records: Option<&Records>, whole_files: bool) -> Result<()> {
        for (number, text) in &job.texts {
            let added = match records.filter(|_| job.has_records) {
                Some(records) => {
                    records.text_on(text).and_then(|it| it.map_or(Ok(()), |it| add(&mut self.by_line, &it.text)))
                }
                None => add(&mut self.by_line, text),
            };
            added.map_err(|error| error.in_file(format!("{} {number}", job.place)))?;
        }
        let Some(Window { text, shared }) = job.window else { return Ok(()) };
        match add(&mut self.windows, &text).and_then(|()| add(&mut self.shared, &text[..shared])) {
            Err(error) if whole_files => Err(error.in_file(format!("{} {} and on", job.place, job.texts[0].0))),
            // Without `whole_files` the windows serve only a hint in the summary, so an error in one is ignored.
            _ => Ok(()),
        }
    }
}

impl Corpus<'_> {
    pub(super) fn count(self, encoders: &Encoders, options: &PruneOptions) -> Result<Counts> {
        let mut windows = 0;
        let sampled = |job: Result<Job>| {
            let mut job = job?;
            windows += usize::from(job.window.is_some());
            job.window.take_if(|_| !options.whole_files && windows > SAMPLED_WINDOWS);
            Ok(job)
        };
        let mut jobs = jobs::all(self.texts, self.files, options, self.progress)?.map(sampled).peekable();
        if jobs.peek().is_none() {
            return Ok(Counts::default());
        }
        let new_tally =
            || Ok(Tally { by_line: encoders.counters()?, windows: encoders.counters()?, shared: encoders.counters()? });
        let add = |tally: Option<_>, job: Result<Job>| {
            options.cancel.check()?;
            let (mut tally, job): (Tally, _) = (tally.map_or_else(new_tally, Ok)?, job?);
            tally.add(job, self.records, options.whole_files)?;
            Ok(Some(tally))
        };
        let tallies: Vec<Option<Tally>> = on_all_cores(|| {
            // Loading can use rayon itself, so it happens before any worker can wait for it.
            encoders.counters()?;
            jobs.par_bridge().try_fold(|| None, add).collect()
        })?;
        let tallies: Vec<Tally> = tallies.into_iter().flatten().collect();
        let by_line = encoders.most(tallies.iter().map(|tally| &tally.by_line));
        let windows = encoders.most(tallies.iter().map(|tally| &tally.windows));
        let shared = encoders.most(tallies.iter().map(|tally| &tally.shared));
        // A token that any window has occurs at least once.
        let once = |(&all, twice): (&u64, u64)| all.saturating_sub(twice).max(all.min(1));
        Ok(Counts { by_line, across_lines: windows.iter().zip(shared).map(once).collect() })
    }
}

#[derive(Clone, Copy)]
enum Program<'a> {
    Library(&'a Engine),
    LlamaCpp(&'a Runtime),
}

/// One worker's counts for one program.
struct Counter<'a> {
    program: Program<'a>,
    /// WordPiece's unknown token.
    unknown_word: Option<Id>,
    counts: Vec<u64>,
    /// The ids to count for each segment. For unigram they include the near ties, which the engine's own cache lacks.
    cache: HashMap<Box<str>, Box<[Id]>>,
}

impl<'a> Counter<'a> {
    fn new(pipeline: &Pipeline, program: Program<'a>) -> Self {
        let unknown_word = pipeline.roles.get(Role::Unk).filter(|_| pipeline.model.is_wordpiece());
        // One more, for the unknown piece that a SentencePiece model may have been given.
        Self { program, unknown_word, counts: vec![0; pipeline.vocab.len() + 1], cache: HashMap::default() }
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let known = self.counts.len();
        let mut tally = |ids: &[Id]| ids.iter().for_each(|&id| self.counts[id as usize] += 1);
        match self.program {
            Program::LlamaCpp(runtime) => {
                // The padding that the reading has dropped stays dropped.
                let mut ids = runtime.encode(line).unwrap_or_default();
                ids.retain(|&id| (id as usize) < known);
                tally(&ids);
            }
            Program::Library(Engine::Tokenizers(engine)) => {
                let mut ids = engine.encode(line)?;
                if self.unknown_word.is_some_and(|unknown| ids.contains(&unknown)) {
                    ids = [engine.wordpiece_matches(line)?, self.unknown_word.into_iter().collect()].concat();
                }
                tally(&ids);
            }
            Program::Library(Engine::SentencePiece(engine)) => {
                for segment in engine.segments(engine.normalize(line).text()?) {
                    if let Some(ids) = self.cache.get(segment) {
                        tally(ids);
                        continue;
                    }
                    let mut ids = engine.encode_normalized(segment);
                    if engine.is_unigram() {
                        add_near_ties(engine, segment, &mut ids);
                    }
                    tally(&ids);
                    if self.cache.len() == CACHED_SEGMENTS {
                        self.cache.clear();
                    }
                    if segment.len() <= CACHED_SEGMENT_BYTES {
                        self.cache.insert(segment.into(), ids.into());
                    }
                }
            }
        }
        Ok(())
    }
}

/// Adds the pieces of every path through `segment` that scores nearly as well as the best.
fn add_near_ties(engine: &SentencePiece, segment: &str, ids: &mut Vec<Id>) {
    let (vocab, edges) = (engine.vocab(), engine.occurrences(segment));
    let score =
        |id| if vocab.kind(id) == Kind::UserDefined { vocab.user_defined_score(id) } else { vocab.score(id).into() };
    // The best score of a path up to each position, and from each position on.
    let (mut before, mut after) =
        (vec![f64::NEG_INFINITY; segment.len() + 1], vec![f64::NEG_INFINITY; segment.len() + 1]);
    (before[0], after[segment.len()]) = (0.0, 0.0);
    for &(start, end, id) in &edges {
        before[end] = before[end].max(before[start] + score(id));
    }
    for &(start, end, id) in edges.iter().rev() {
        after[start] = after[start].max(after[end] + score(id));
    }
    for (start, end, id) in edges {
        // Without a whole path the best score is -inf, and every piece is kept to be safe.
        if before[start] + score(id) + after[end] >= after[0] - NEAR_TIE && !ids.contains(&id) {
            ids.push(id);
        }
    }
}
