//! Reading a corpus, and cutting it into jobs of a bounded size.

use std::path::Path;
use std::sync::Arc;

use super::PruneOptions;
use crate::error::Result;
use crate::format::text::{Lines, TextFile, unless_records};
use crate::limits;
use crate::ops::files::{Progress, TextFiles};

/// How much text a worker takes at once.
const JOB_BYTES: usize = 64 << 10;
/// How many lines with text a window shares with the one before, so that each line break is inside some window.
const SHARED_LINES: usize = 3;
/// How much each part of a very long text shares with the one before, at least.
const SHARED_BYTES: usize = 4 << 10;

/// Consecutive lines of a file, texts of its records, or texts that the caller passed.
pub(super) struct Job {
    /// Each text, with its number in messages.
    pub(super) texts: Vec<(usize, String)>,
    /// What stands before that number.
    pub(super) place: String,
    /// The texts are lines of JSON Lines, which the worker parses.
    pub(super) has_records: bool,
    /// For a file's lines: the same as one text with its line breaks.
    pub(super) window: Option<Window>,
}

pub(super) struct Window {
    pub(super) text: String,
    /// How many bytes at its start the window before has too.
    pub(super) shared: usize,
}

pub(super) type Jobs<'a> = Box<dyn Iterator<Item = Result<Job>> + Send + 'a>;

/// The caller's `texts`, and then the corpus files. Each file is opened when its turn comes.
pub(super) fn all<'a>(
    texts: impl Iterator<Item = String> + Send + 'a,
    files: &'a dyn TextFiles,
    options: &'a PruneOptions,
    progress: Progress,
) -> Result<Jobs<'a>> {
    let open = |path: &Path, progress: Progress| {
        let file = files.open_watched(path, progress)?;
        if options.jsonl.is_some() { Ok(of_records(file)) } else { of_lines(file, path) }
    };
    // A wrong file is reported before the work on those ahead of it.
    options
        .corpus_files
        .iter()
        .filter(|path| files.can_reopen(path))
        .try_for_each(|path| open(path, Arc::new(drop)).map(drop))?;
    let or_error =
        move |path: &Path| open(path, progress.clone()).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
    let texts = (1..).zip(texts).map(|(number, text)| Ok((number, text.len() + 1, text)));
    let files = options.corpus_files.iter().flat_map(move |path| or_error(path));
    Ok(Box::new(grouped(texts, "the corpus, text".into()).chain(files)))
}

/// Makes jobs of texts that each come with their number and their length in the input.
fn grouped(
    mut texts: impl Iterator<Item = Result<(usize, usize, String)>>,
    place: String,
) -> impl Iterator<Item = Result<Job>> {
    let mut next = move || {
        let (mut job, mut size) =
            (Job { texts: Vec::new(), place: place.clone(), has_records: false, window: None }, 0);
        while size < JOB_BYTES
            && let Some((number, bytes, text)) = texts.next().transpose()?
        {
            size += bytes;
            job.texts.push((number, text));
        }
        Ok(Some(job).filter(|job| !job.texts.is_empty()))
    };
    std::iter::from_fn(move || next().transpose()).fuse()
}

fn of_records(file: TextFile) -> Jobs<'static> {
    Box::new(Lines::of_records(file).chunks(JOB_BYTES).map(|chunk| {
        chunk.map(|it| Job {
            texts: (it.first..).zip(it.lines).collect(),
            place: format!("{}, line", it.name),
            has_records: true,
            window: None,
        })
    }))
}

fn of_lines(file: TextFile, path: &Path) -> Result<Jobs<'static>> {
    let lines = Lines::of(file).keeping_ends();
    let place = format!("{}, line", lines.name());
    let lines = (1..).zip(unless_records(lines, path)?).map(|(number, line)| line.map(|it| (number, it.len(), it)));
    let joined = |lines: &[(usize, String)]| lines.iter().map(|(_, line)| &**line).collect::<String>();
    let mut last_lines = String::new();
    Ok(Box::new(grouped(lines, place).map(move |job| {
        let mut job = job?;
        let with_text = job.texts.iter().enumerate().rev().filter(|(_, (_, line))| !line.trim().is_empty());
        let first_shared = with_text.take(SHARED_LINES).last().map_or(0, |(at, _)| at);
        let shared = std::mem::replace(&mut last_lines, joined(&job.texts[first_shared..]));
        job.window = Some(Window { shared: shared.len(), text: shared + &joined(&job.texts) });
        for (_, line) in &mut job.texts {
            line.truncate(line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line).len());
        }
        Ok(job)
    })))
}

/// `text`, or overlapping parts of it if an engine would need too much memory for the whole.
/// A part starts at a line or a word where it can, so that its first tokens are the text's own.
pub(super) fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let part = &text[..text.floor_char_boundary(limits::LINE_BYTES.max)];
        rest = (part.len() < text.len()).then(|| {
            let [earliest, latest] = [2, 1].map(|times| part.floor_char_boundary(part.len() - times * SHARED_BYTES));
            let stretch = &part[earliest..latest];
            let start = stretch.rfind('\n').map(|at| at + 1).or_else(|| stretch.rfind(' '));
            &text[start.map_or(latest, |at| earliest + at)..]
        });
        Some(part)
    })
}
