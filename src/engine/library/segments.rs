//! Cutting a text where no token can span. Each segment then has the same tokens in any text, so they can be cached.

use std::ops::Range;

use foldhash::HashSet;

/// The characters that have a place in the table: ASCII, and `▁` after it.
const COMMON: usize = 129;

#[inline(always)]
fn place(c: char) -> Option<usize> {
    if c.is_ascii() { Some(c as usize) } else { (c == '▁').then_some(COMMON - 1) }
}

/// Each two characters that stand side by side in some token.
pub(super) struct Neighbours {
    common: Box<[[bool; COMMON]; COMMON]>,
    rare: HashSet<(char, char)>,
}

impl Neighbours {
    pub(super) fn new<'a>(tokens: impl Iterator<Item = &'a str>) -> Self {
        let mut neighbours = Self { common: Box::new([[false; COMMON]; COMMON]), rare: HashSet::default() };
        for (before, after) in tokens.flat_map(|text| text.chars().zip(text.chars().skip(1))) {
            match (place(before), place(after)) {
                (Some(row), Some(column)) => neighbours.common[row][column] = true,
                _ => _ = neighbours.rare.insert((before, after)),
            }
        }
        neighbours
    }

    #[inline(always)]
    pub(super) fn has(&self, before: char, after: char) -> bool {
        match (place(before), place(after)) {
            (Some(row), Some(column)) => self.common[row][column],
            _ => self.rare.contains(&(before, after)),
        }
    }
}

/// Hands `take` the place of each segment. `is_cut` is asked about each two characters in a row.
#[inline(always)]
pub(super) fn each_segment(text: &str, is_cut: impl Fn(char, char) -> bool, mut take: impl FnMut(Range<usize>)) {
    let mut characters = text.char_indices();
    let Some((mut start, mut before)) = characters.next() else { return };
    while start < text.len() {
        let cut = characters.find(|&(_, after)| is_cut(std::mem::replace(&mut before, after), after));
        let end = cut.map_or(text.len(), |(at, _)| at);
        take(std::mem::replace(&mut start, end)..end);
    }
}
