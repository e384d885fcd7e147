//! What a regular expression looks for: texts that take each of its branches, and the characters that it tells apart.

use fancy_regex::Expr;
use regex_syntax::hir::{Class, HirKind};

/// Bounds on the texts for one expression.
const MOST_TEXTS: usize = 400;
const MOST_REPEATS: usize = 600;
const MOST_TEXT_BYTES: usize = 2000;
/// Bounds the sets of characters, of which a real pattern has about ten.
const MOST_SETS: usize = 64;
/// The characters that stand for a set if it has them, since vocabularies have many tokens with them.
const COMMON: &str = "ae1 \nA.'é中";

/// Ranges of characters, in order.
type CharSet = Vec<(char, char)>;

/// What some patterns and literal texts look for.
#[derive(Default)]
pub(super) struct PatternSamples {
    pub(super) texts: Vec<String>,
    sets: Vec<CharSet>,
}

impl PatternSamples {
    /// A pattern that cannot be parsed adds nothing. The engine has refused it by now.
    pub(super) fn add_pattern(&mut self, pattern: &str) {
        if let Ok(tree) = Expr::parse_tree(pattern) {
            let texts = self.texts_of(&tree.expr);
            self.texts.extend(texts);
        }
    }

    /// For each set, whether it has `c`. The patterns treat characters of the same kind alike, except in literals.
    pub(super) fn kind(&self, c: char) -> u64 {
        self.sets.iter().fold(0, |kind, set| kind << 1 | u64::from(contains(set, c)))
    }

    /// A character or two of each kind.
    pub(super) fn alphabet(&self) -> Vec<char> {
        let edges =
            self.sets.iter().flatten().flat_map(|&(first, last)| [Some(first), char::from_u32(last as u32 + 1)]);
        let mut kinds: Vec<u64> = COMMON.chars().map(|c| self.kind(c)).collect();
        let is_new = |&c: &char| {
            c != '\0' && !kinds.contains(&self.kind(c)) && {
                kinds.push(self.kind(c));
                true
            }
        };
        COMMON.chars().chain(edges.flatten().filter(is_new)).take(MOST_SETS).collect()
    }

    /// At least one text. The first is the plainest, and each other departs from it in one place.
    fn texts_of(&mut self, expr: &Expr) -> Vec<String> {
        let mut texts = match expr {
            Expr::Literal { val, casei: false } => vec![val.clone()],
            Expr::Literal { val, casei: true } => vec![val.to_lowercase(), val.to_uppercase()],
            Expr::Any { .. } => vec!["a".to_owned(), " ".to_owned()],
            Expr::Delegate { inner, .. } => self.members_of(inner),
            Expr::Group(inner) => self.texts_of(inner),
            Expr::AtomicGroup(inner) => self.texts_of(inner),
            Expr::LookAround(inner, _) => [vec![String::new()], self.texts_of(inner)].concat(),
            Expr::Alt(branches) => branches.iter().flat_map(|branch| self.texts_of(branch)).collect(),
            Expr::Concat(parts) => {
                let parts: Vec<Vec<String>> = parts.iter().map(|part| self.texts_of(part)).collect();
                let plain: Vec<&str> = parts.iter().map(|texts| texts[0].as_str()).collect();
                let variants =
                    parts.iter().enumerate().flat_map(|(at, texts)| texts[1..].iter().map(move |text| (at, text)));
                let varied = variants.map(|(at, text)| plain[..at].concat() + text + &plain[at + 1..].concat());
                [plain.concat()].into_iter().chain(varied).take(MOST_TEXTS).collect()
            }
            Expr::Repeat { child, lo, hi, .. } => {
                let (once, beyond) = (self.texts_of(child), [Some(*hi), hi.checked_add(1)]);
                let counts = [*lo, lo.saturating_add(1)].into_iter().chain(beyond.into_iter().flatten());
                let counts = counts.filter(|&count| count <= MOST_REPEATS && count * once[0].len() <= MOST_TEXT_BYTES);
                let repeated: Vec<String> = counts.map(|count| once[0].repeat(count)).collect();
                [repeated, once].concat()
            }
            _ => Vec::new(),
        };
        texts.retain(|text| text.len() <= MOST_TEXT_BYTES);
        texts.truncate(MOST_TEXTS);
        if texts.is_empty() { vec![String::new()] } else { texts }
    }

    /// Notes the set that a class such as `\p{L}` or `[^\r\n]` stands for, and returns a few of its characters.
    fn members_of(&mut self, class: &str) -> Vec<String> {
        let set: CharSet = match regex_syntax::parse(class).map(|parsed| parsed.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(set))) => set.iter().map(|range| (range.start(), range.end())).collect(),
            Ok(HirKind::Literal(text)) => return vec![String::from_utf8_lossy(&text.0).into_owned()],
            _ => return Vec::new(),
        };
        let common = COMMON.chars().filter(|&c| contains(&set, c)).take(3);
        let edges = set.iter().flat_map(|&(first, last)| [first, last]).filter(|&c| c != '\0').take(4);
        let members = common.chain(edges).map(String::from).collect();
        if self.sets.len() < MOST_SETS && !self.sets.contains(&set) {
            self.sets.push(set);
        }
        members
    }
}

fn contains(set: &CharSet, c: char) -> bool {
    set.get(set.partition_point(|&(_, last)| last < c)).is_some_and(|&(first, _)| first <= c)
}

#[cfg(test)]
mod tests {
    use super::PatternSamples;

    #[test]
    fn each_branch_and_each_bound_gets_a_text() {
        let mut samples = PatternSamples::default();
        samples.add_pattern(r"(?i:'s|'re)|\p{N}{1,3}|z[e]bu|[α-ω]+(?!x)");
        for text in ["'s", "'re", "'Re", "1", "111", "1111", "zebu", "αα", "αx"] {
            assert!(samples.texts.contains(&text.to_owned()), "{text} {:?}", samples.texts);
        }
        assert_eq!(samples.kind('1'), samples.kind('٣'));
        assert!(samples.alphabet().iter().any(|&c| samples.kind(c) == samples.kind('ω')));
    }
}
