//! Pieces back to text.

use super::SentencePiece;
use crate::error::Result;
use crate::tokenizer::{Id, Kind, SPACE};

impl SentencePiece {
    /// `special` gives the text of the special tokens that are to show. Any other decodes to nothing,
    /// as do ids beyond the model.
    pub(crate) fn decode<'a>(&self, ids: &[Id], special: impl Fn(Id) -> Option<&'a str>) -> Result<String> {
        let (vocab, normalizer) = (&self.vocab, &self.specs.normalizer);
        let (mut text, mut bytes) = (String::new(), Vec::new());
        // The space that normalizing put first is dropped. Where it removes extra spaces, so are any further ones.
        let mut drops_space = normalizer.adds_space || normalizer.removes_extra_spaces;
        for &id in ids {
            if let Some(special) = special(id) {
                append_bytes(&mut text, &mut bytes);
                text += special;
                continue;
            }
            if !vocab.ids().contains(&id) {
                continue;
            }
            if vocab.kind(id) == Kind::Byte {
                bytes.extend(vocab.byte_value(id));
                continue;
            }
            append_bytes(&mut text, &mut bytes);
            if vocab.kind(id) == Kind::Control {
                continue;
            }
            let stripped = vocab.str(id).strip_prefix(SPACE).filter(|_| drops_space && text.is_empty());
            drops_space &= stripped.is_none() || normalizer.removes_extra_spaces;
            if vocab.kind(id) == Kind::Unknown {
                text += &self.specs.unknown_surface;
            } else {
                text.extend(
                    stripped.unwrap_or(vocab.str(id)).chars().map(|c| if SPACE.starts_with(c) { ' ' } else { c }),
                );
            }
        }
        append_bytes(&mut text, &mut bytes);
        match &self.specs.denormalizer {
            Some(denormalizer) => denormalizer.apply(&text, |_| None).text().map(str::to_owned),
            None => Ok(text),
        }
    }
}

/// Moves `bytes` to `text`. Each byte that is no part of a character becomes a U+FFFD of its own.
fn append_bytes(text: &mut String, bytes: &mut Vec<u8>) {
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    bytes.clear();
}
