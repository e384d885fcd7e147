//! Finds the row of a vocabulary by its trained tokens, whatever their types and scores.

use super::{INDEX, Vocabulary};
use crate::known::model_labels::GEMMA4;
use crate::tokenizer::{Id, Kind, SPACE, Vocab};

/// A fine-tune adds a few ordinary tokens at most. More are the work of another training.
const MOST_APPENDED: usize = 256;

/// How a vocabulary relates to a known one.
pub(crate) enum Likeness {
    /// It is that vocabulary, or a fine-tune of it.
    Same(Vocabulary),
    /// It starts with that vocabulary, and was trained further.
    Extends(Vocabulary),
}

/// Of models with the same trained tokens, the one whose other tokens fit best is taken, and then the one with
/// this `pre`. A rank file has neither, so there it is the model whose makers publish one.
pub(crate) fn recognise(vocab: &Vocab, pre: Option<&str>, is_rank_file: bool) -> Option<Likeness> {
    let candidates = INDEX.iter().filter(|&&(id, text, _)| vocab.has_at(id, text)).map(|row| Vocabulary::parse(row.2));
    // Gemma 4 has Gemma 3's trained tokens and runs them by other rules, which only its name shows.
    let candidates = candidates.filter(|row| (row.pre == Some(GEMMA4.name)) == (pre == Some(GEMMA4.name)));
    let (mut whole, mut extended): (Vec<_>, Vec<_>) =
        candidates.partition(|row| row.appended(vocab).nth(MOST_APPENDED).is_none());
    keep_signed(&mut whole, vocab);
    if whole.is_empty() {
        keep_signed(&mut extended, vocab);
        return extended.into_iter().max_by_key(|row| row.trained.last().copied()).map(Likeness::Extends);
    }
    if whole.len() > 1 {
        let has_pre = |row: &Vocabulary| row.pre.zip(pre).is_some_and(|(own, stated)| own.eq_ignore_ascii_case(stated));
        whole.sort_by_cached_key(|row| (is_rank_file && row.has_rank_file, row.fit(vocab), has_pre(row)));
    }
    whole.pop().map(Likeness::Same)
}

/// Keeps the rows whose trained tokens `vocab` has. Rows that share their ids share one pass over them.
fn keep_signed(rows: &mut Vec<Vocabulary>, vocab: &Vocab) {
    let mut sums: Vec<(Vec<(Id, Id)>, u32)> = Vec::new();
    rows.retain(|row| {
        let at = sums.iter().position(|(ranges, _)| *ranges == row.trained).unwrap_or_else(|| {
            sums.push((row.trained.clone(), checksum(vocab, &row.trained)));
            sums.len() - 1
        });
        sums[at].1 == row.crc32
    });
}

fn checksum(vocab: &Vocab, ranges: &[(Id, Id)]) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for &(start, end) in ranges {
        vocab.join(start..end, 0xff, |texts| sum.update(texts));
    }
    sum.finalize()
}

impl Vocabulary {
    /// The ordinary tokens that `vocab` has after the original's last one.
    pub(crate) fn appended<'a>(&self, vocab: &'a Vocab) -> impl Iterator<Item = Id> + 'a {
        let is_ordinary =
            |&id: &Id| vocab.kind(id) == Kind::Normal && !matches!(vocab.text(id), [b'<' | b'[', _, _, ..]);
        (self.size..vocab.len() as Id).filter(is_ordinary)
    }

    /// How many of the tokens that are not trained `vocab` has, less how many it lacks.
    fn fit(&self, vocab: &Vocab) -> i64 {
        let mut fit = 0;
        self.each_added(|id, text, _| fit += if Self::has_added(vocab, id, text) { 1 } else { -1 });
        fit
    }

    /// Whether `vocab` has `text` at `id`. llama.cpp's converter respells `▁` as a space in USER_DEFINED tokens.
    pub(crate) fn has_added(vocab: &Vocab, id: Id, text: &str) -> bool {
        vocab.has_at(id, text) || text.contains(SPACE) && vocab.has_at(id, &text.replace(SPACE, " "))
    }
}
