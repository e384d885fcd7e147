//! The pattern that cuts SentencePiece's USER_DEFINED pieces out of a text, both ways.

use crate::tokenizer::{Kind, Vocab};

/// Escaping any other character is an error or an anchor in one of the two regex engines.
const META: &str = r"\.+*?()|[]{}^$";

/// `ignore_merges` is set for the user-defined pieces' sake, and would also emit a byte token or padding for a word that is just
/// its name. This pattern cuts the first character off such a word.
pub(super) const WHOLE_NAMES: &str = r"\A<(?=0x[0-9A-F]{2}>\z)|\A\[(?=PAD[0-9]+\]\z)";

/// Whether there are such tokens, and whether that cut then leaves all other ids as they are.
pub(super) fn can_cut_names(vocab: &Vocab) -> Option<bool> {
    let has_padding = vocab.ids_of(Kind::Unused).any(|id| vocab.is_padding(id));
    let has_bytes = vocab.ids_of(Kind::Byte).next().is_some();
    let spans_the_cut = |id| match vocab.text(id) {
        b"<0" | [b'<', b'0', b'x', ..] => has_bytes,
        b"[P" | b"[PA" | [b'[', b'P', b'A', b'D', ..] => has_padding,
        _ => false,
    };
    (has_bytes || has_padding).then(|| !vocab.ids_of(Kind::Normal).any(spans_the_cut))
}

/// Matches the longest of `texts`.
pub(super) fn pattern(mut texts: Vec<&str>) -> String {
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let mut pattern = String::new();
    for text in texts {
        if !pattern.is_empty() {
            pattern.push('|');
        }
        for c in text.chars() {
            pattern.extend(META.contains(c).then_some('\\'));
            pattern.push(c);
        }
    }
    pattern
}

/// The texts of a pattern that [`pattern`] could have made.
pub(super) fn texts(pattern: &str) -> Option<Vec<String>> {
    let (mut texts, mut chars) = (vec![String::new()], pattern.chars());
    while let Some(c) = chars.next() {
        match c {
            '|' => texts.push(String::new()),
            '\\' => texts.last_mut()?.push(chars.next().filter(|&c| META.contains(c))?),
            _ if META.contains(c) => return None,
            _ => texts.last_mut()?.push(c),
        }
    }
    (texts.is_sorted_by(|a, b| a.len() >= b.len()) && !texts.last()?.is_empty()).then_some(texts)
}
