//! What is done to a text before it is cut into pieces: the charsmap, and the handling of spaces.

use super::character_len;
use crate::error::{Error, Result};
use crate::format::sentencepiece::proto::NormalizerSpec;
use crate::tokenizer::{Charsmap, SPACE};

pub(super) struct Normalizer {
    charsmap: Option<Charsmap>,
    pub(super) adds_space: bool,
    /// The added space follows the text.
    space_is_suffix: bool,
    pub(super) removes_extra_spaces: bool,
    /// How a space is spelled.
    space: &'static [u8],
    /// For each byte: it is ASCII, and stays as it is wherever ASCII follows it. Most of a text is copied so, without
    /// a search for rules.
    is_plain: [bool; 256],
}

/// A normalized text. A damaged charsmap can make it any bytes.
pub(crate) struct Normalized(Vec<u8>);

impl Normalized {
    pub(crate) fn text(&self) -> Result<&str> {
        simdutf8::basic::from_utf8(&self.0).map_err(|_| Error::damaged("its charsmap gives text that is not UTF-8"))
    }
}

impl Normalizer {
    pub(super) fn new(mut spec: NormalizerSpec, space_is_suffix: bool) -> Result<Self> {
        let charsmap = Charsmap::parse(spec.precompiled_charsmap.take().unwrap_or_default().into())?;
        let is_plain =
            |byte: u8| byte.is_ascii() && !charsmap.as_ref().is_some_and(|rules| rules.applies_in_ascii(byte));
        Ok(Self {
            adds_space: spec.add_dummy_prefix(),
            space_is_suffix,
            removes_extra_spaces: spec.remove_extra_whitespaces(),
            space: if spec.escape_whitespaces() { SPACE.as_bytes() } else { b" " },
            is_plain: std::array::from_fn(|byte| is_plain(byte as u8)),
            charsmap,
        })
    }

    /// Takes note of a USER_DEFINED piece.
    pub(super) fn watch_for(&mut self, piece: &[u8]) {
        piece.first().into_iter().for_each(|&byte| self.is_plain[usize::from(byte)] = false);
    }

    /// `user_defined_at` gives the length of a USER_DEFINED piece at the start of a text, which no rule changes.
    pub(super) fn apply(&self, text: &str, user_defined_at: impl Fn(&[u8]) -> Option<usize>) -> Normalized {
        let mut normalized = Vec::with_capacity(text.len() * 3 / 2 + self.space.len());
        if self.adds_space && !self.space_is_suffix {
            normalized.extend_from_slice(self.space);
        }
        let (mut rest, mut is_blank, mut follows_space) = (text.as_bytes(), true, true);
        while let [first, after @ ..] = rest {
            if self.is_plain[usize::from(*first)] && after.first().is_some_and(u8::is_ascii) {
                if *first != b' ' {
                    normalized.push(*first);
                } else if !(self.removes_extra_spaces && follows_space) {
                    self.space.iter().for_each(|&byte| normalized.push(byte));
                }
                (rest, follows_space) = (after, *first == b' ');
                is_blank &= self.removes_extra_spaces && follows_space;
                continue;
            }
            let kept = |len| (len, &rest[..len]);
            let (len, mut part) =
                match user_defined_at(rest).map(kept).or_else(|| self.charsmap.as_ref()?.longest_rule(rest)) {
                    Some(found) => found,
                    // A rule has taken the start of this character.
                    None if first & 0xc0 == 0x80 => (1, "\u{fffd}".as_bytes()),
                    None => kept(character_len(*first)),
                };
            rest = &rest[len..];
            is_blank &= self.removes_extra_spaces && part == b" ";
            // Spaces in a row are removed between parts, and not inside one.
            while self.removes_extra_spaces
                && follows_space
                && let [b' ', after @ ..] = part
            {
                part = after;
            }
            for &byte in part {
                follows_space = byte == b' ';
                if follows_space { normalized.extend_from_slice(self.space) } else { normalized.push(byte) }
            }
        }
        if is_blank {
            return Normalized(Vec::new());
        }
        while self.removes_extra_spaces && normalized.ends_with(self.space) {
            normalized.truncate(normalized.len() - self.space.len());
        }
        if self.adds_space && self.space_is_suffix {
            normalized.extend_from_slice(self.space);
        }
        Normalized(normalized)
    }
}
