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
}

impl Normalizer {
    pub(super) fn new(spec: NormalizerSpec, space_is_suffix: bool) -> Result<Self> {
        Ok(Self {
            adds_space: spec.add_dummy_prefix(),
            space_is_suffix,
            removes_extra_spaces: spec.remove_extra_whitespaces(),
            space: if spec.escape_whitespaces() { SPACE.as_bytes() } else { b" " },
            charsmap: Charsmap::parse(spec.precompiled_charsmap.unwrap_or_default().into())?,
        })
    }

    /// `user_defined_at` gives the length of a USER_DEFINED piece at the start of a text, which no rule changes.
    pub(super) fn apply(&self, text: &str, user_defined_at: impl Fn(&[u8]) -> Option<usize>) -> Result<String> {
        let mut rest = text.as_bytes();
        let parts = std::iter::from_fn(|| {
            let first = *rest.first()?;
            let kept = |len| (len, &rest[..len]);
            let (len, part) =
                match user_defined_at(rest).map(kept).or_else(|| self.charsmap.as_ref()?.longest_rule(rest)) {
                    Some(found) => found,
                    // A rule has taken the start of this character.
                    None if first & 0xc0 == 0x80 => (1, "\u{fffd}".as_bytes()),
                    None => kept(character_len(first)),
                };
            rest = &rest[len..];
            Some(part)
        });
        let mut normalized = Vec::with_capacity(text.len() * 3 / 2 + self.space.len());
        if self.adds_space && !self.space_is_suffix {
            normalized.extend_from_slice(self.space);
        }
        let (mut is_blank, mut follows_space) = (true, true);
        for mut part in parts {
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
            return Ok(String::new());
        }
        while self.removes_extra_spaces && normalized.ends_with(self.space) {
            normalized.truncate(normalized.len() - self.space.len());
        }
        if self.adds_space && self.space_is_suffix {
            normalized.extend_from_slice(self.space);
        }
        String::from_utf8(normalized).map_err(|_| Error::damaged("its charsmap gives text that is not UTF-8"))
    }
}
