//! The keys of a GGUF. Reading stops after the last one, so tensors cost nothing.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;

use super::cursor::Cursor;
use super::names;
use super::value::{Layout, Number, Scalar, Type, Value};
use crate::error::{Error, Result};
use crate::format::{MergeTexts, Source};
use crate::limits::{self, Limit};
use crate::text::quoted;
use crate::tokenizer::{Kind, Span, Vocab};

pub(crate) const MAGIC: &[u8] = b"GGUF";

/// Every key of a file, with its type and in its order. Nothing changes it once it is read.
#[derive(Clone)]
pub(crate) struct Header {
    /// From the magic to the end of the last key.
    pub(super) file: Bytes,
    pub(super) layout: Layout,
    pub(super) version: u32,
    pub(super) tensor_count: u64,
    /// Where each key's name lies, and its value.
    pub(super) entries: Arc<[(Span, Value)]>,
    /// The places in `entries` of the keys that every conversion looks up.
    places: Arc<HashMap<Box<[u8]>, usize>>,
}

/// Whether a key is indexed. A file may have millions of others, which are only listed.
fn is_looked_up(name: &[u8]) -> bool {
    name.starts_with(names::TOKENIZER.as_bytes())
        || name.ends_with(names::CONTEXT_LENGTH.as_bytes())
        || [names::ARCHITECTURE, names::SHARD_NUMBER].iter().any(|key| key.as_bytes() == name)
}

/// The bytes of a file before its first key.
pub(super) fn start_file(layout: Layout, version: u32, tensors: u64, keys: u64) -> Vec<u8> {
    let mut file = MAGIC.to_vec();
    for (number, size) in [(version.into(), 4), (tensors, layout.length_size), (keys, layout.length_size)] {
        layout.put(number, size, &mut file);
    }
    file
}

impl Header {
    /// Walks every key of a source that starts with [`MAGIC`].
    pub(crate) fn read(source: Source) -> Result<Self> {
        let (header, cursor) = Self::walk(source)?;
        Ok(Self { file: cursor.source.into_prefix(cursor.at), ..header })
    }

    /// The header, still without its `file`, and a cursor behind the last key.
    pub(super) fn walk(source: Source) -> Result<(Self, Cursor)> {
        let layout = Layout { big_endian: false, length_size: 8 };
        let mut cursor = Cursor { source, layout, at: MAGIC.len() };
        let mut version = cursor.unsigned(4)? as u32;
        // No flag gives the byte order; a small version number does.
        if version & 0xffff == 0 {
            cursor.layout.big_endian = true;
            version = version.swap_bytes();
        }
        match version {
            1 => cursor.layout.length_size = 4,
            2 | 3 => {}
            _ => {
                return Err(Error::invalid(
                    format!("it says GGUF version {version}, and only versions 1 to 3 are known"),
                    "download it again or look for a newer gguf2spm",
                ));
            }
        }
        let tensor_count = cursor.length()?;
        let (mut entries, mut places) = (Vec::new(), HashMap::default());
        for _ in 0..limits::KEYS.check(cursor.length()?)? {
            let len = limits::KEY_BYTES.check(cursor.length()?)?;
            let name = cursor.take(len as u64)?;
            let value_type = cursor.value_type()?;
            let value = cursor.value(value_type, 0)?;
            entries.push((name, value));
            let name = cursor.bytes(name);
            if is_looked_up(name) {
                if places.insert(name.into(), entries.len() - 1).is_some() {
                    return Err(Error::damaged(format!("it has the key {} twice", quoted(name))));
                }
                limits::TOKENIZER_KEYS.check_so_far(places.len())?;
            }
        }
        let (entries, places) = (entries.into(), places.into());
        Ok((Self { file: Bytes::new(), layout: cursor.layout, version, tensor_count, entries, places }, cursor))
    }

    /// The names that are UTF-8, in the file's order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|(name, _)| std::str::from_utf8(&self.file[name.range()]).ok())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    pub(crate) fn value(&self, key: &str) -> Option<Value> {
        if is_looked_up(key.as_bytes()) {
            return self.places.get(key.as_bytes()).map(|&at| self.entries[at].1);
        }
        self.entries.iter().find(|(name, _)| &self.file[name.range()] == key.as_bytes()).map(|entry| entry.1)
    }

    /// A key's type in words, and its value as the file spells it.
    pub(crate) fn value_bytes(&self, key: &str) -> Option<(String, &[u8])> {
        self.value(key).map(|value| (value.type_name(), &self.file[value.span().range()]))
    }

    /// `None` if the key is absent, and an error if `pick` finds it of the wrong type.
    fn get<T>(&self, key: &str, expected: &str, pick: impl FnOnce(Value) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.value(key) else { return Ok(None) };
        let wrong = || Error::damaged(format!("its key {} is {}, not {expected}", quoted(key), value.describe()));
        pick(value).map(Some).ok_or_else(wrong)
    }

    pub(crate) fn number(&self, key: &str) -> Result<Option<Scalar>> {
        self.get(key, "a number", |value| match value {
            Value::Number(number, bytes) => Some(number.decode(self.layout, &self.file[bytes.range()])),
            _ => None,
        })
    }

    pub(crate) fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(self.number(key)?.map(|number| number.to_f64() != 0.0))
    }

    pub(super) fn string(&self, key: &str) -> Result<Option<Bytes>> {
        self.get(key, "a string", |value| match value {
            Value::String(span) => Some(self.file.slice(span.range())),
            _ => None,
        })
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.string(key)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// An array of bytes. A string is taken for one.
    pub(crate) fn blob(&self, key: &str) -> Result<Option<Bytes>> {
        self.get(key, "an array of bytes", |value| match value {
            Value::Array { item: Type::Number(number), bytes, .. } if number.size() == 1 => {
                Some(self.file.slice(bytes.range()))
            }
            Value::String(span) => Some(self.file.slice(span.range())),
            Value::Array { count: 0, .. } => Some(Bytes::new()),
            _ => None,
        })
    }

    /// The first `most` numbers of an array of any numeric type.
    pub(crate) fn numbers<T>(&self, key: &str, most: usize, convert: impl FnMut(f64) -> T) -> Result<Option<Vec<T>>> {
        let decode = |number: Number, bytes: Span| {
            let bytes = &self.file[bytes.range()];
            number.decode_all(self.layout, &bytes[..bytes.len().min(most * number.size())], convert)
        };
        self.get(key, "an array of numbers", |value| match value {
            Value::Array { item: Type::Number(number), bytes, .. } => Some(decode(number, bytes)),
            _ => None,
        })
    }

    /// How many items an array has. Anything else has none.
    pub(crate) fn array_len(&self, key: &str) -> usize {
        let count = |value| if let Value::Array { count, .. } = value { Some(count) } else { None };
        self.get(key, "an array", count).ok().flatten().unwrap_or(0)
    }

    /// Where the first string of an array starts, and how many it has.
    fn string_array(&self, key: &str, limit: Limit) -> Result<Option<(usize, usize)>> {
        let array = self.get(key, "an array of strings", |value| match value {
            Value::Array { item, count, bytes } if item == Type::String || count == 0 => Some((count, bytes)),
            _ => None,
        })?;
        array.map(|(count, bytes)| Ok((bytes.range().start, limit.check(count as u64)?))).transpose()
    }

    /// Where each string of an array lies in [`file`](Self::file).
    pub(super) fn strings(&self, key: &str, limit: Limit) -> Result<Option<Vec<Span>>> {
        let array = self.string_array(key, limit)?;
        Ok(array.map(|(start, count)| self.layout.strings_from(&self.file, start, count).collect()))
    }

    /// The merges, if there are any. Only the start of every `STRIDE`th is kept, and the others are found from there.
    pub(super) fn merge_texts(&self, key: &str) -> Result<Option<MergeTexts>> {
        const STRIDE: usize = 256;
        let Some((first, count @ 1..)) = self.string_array(key, limits::MERGES)? else { return Ok(None) };
        let (file, layout) = (self.file.clone(), self.layout);
        let ends = layout.strings_from(&file, first, count).map(|span| span.range().end);
        let starts: Vec<usize> = std::iter::once(first).chain(ends).step_by(STRIDE).collect();
        let spans = move |run: Range<usize>| {
            let (start, before) = (starts[run.start / STRIDE], run.start % STRIDE);
            layout.strings_from(&file, start, before + run.len()).skip(before).collect()
        };
        Ok(Some(MergeTexts { file: self.file.clone(), count, spans: Box::new(spans) }))
    }

    /// The strings of an array, as tokens without scores or types.
    pub(crate) fn texts(&self, key: &str, limit: Limit) -> Result<Vocab> {
        let spans = self.strings(key, limit)?.unwrap_or_default();
        let (scores, kinds) = (vec![0.0; spans.len()], vec![Kind::Normal; spans.len()]);
        Ok(Vocab::in_file(self.file.clone(), spans, scores, kinds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_keeps_its_place_its_type_and_its_exact_value() {
        let keys: [(&str, u32, &[u8]); 4] = [
            ("z.other", 7, &[1]),
            ("tokenizer.large", 10, &(u64::MAX - 1).to_le_bytes()),
            ("a.other", 0, &[1]),
            ("tokenizer.negative", 3, &(-2i16).to_le_bytes()),
        ];
        let mut file = [MAGIC, &3u32.to_le_bytes(), &0u64.to_le_bytes(), &4u64.to_le_bytes()].concat();
        for (name, code, value) in keys {
            file.extend([&(name.len() as u64).to_le_bytes(), name.as_bytes(), &code.to_le_bytes(), value].concat());
        }
        let header = Header::read(Source::Whole(file.into())).unwrap();
        assert_eq!(header.names().collect::<Vec<_>>(), keys.map(|key| key.0));
        for (&(_, value), (_, code, bytes)) in header.entries.iter().zip(keys) {
            let Value::Number(number, span) = value else { panic!("{value:?}") };
            assert_eq!((Some(Type::Number(number)), &header.file[span.range()]), (Type::from_code(code.into()), bytes));
        }
        assert_ne!(Type::from_code(0), Type::from_code(7));
        assert_eq!(header.number("tokenizer.large").unwrap().unwrap().whole(), Some(u64::MAX - 1));
        assert_eq!(header.number("tokenizer.negative").unwrap().unwrap().whole(), Some(-2));
    }

    #[test]
    fn any_run_of_merges_lies_where_the_whole_list_says() {
        let text = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
        for count in [0usize, 1, 255, 256, 257, 512, 700] {
            let mut file = [MAGIC, &3u32.to_le_bytes(), &0u64.to_le_bytes(), &1u64.to_le_bytes()].concat();
            file.extend(text("tokenizer.merges"));
            file.extend([&9u32.to_le_bytes()[..], &8u32.to_le_bytes(), &(count as u64).to_le_bytes()].concat());
            file.extend((0..count).flat_map(|at| text(&"a".repeat(at % 7))));
            let header = Header::read(Source::Whole(file.into())).unwrap();
            let all = header.strings("tokenizer.merges", limits::MERGES).unwrap().unwrap();
            let merges = header.merge_texts("tokenizer.merges").unwrap();
            assert_eq!(merges.as_ref().map(|merges| merges.count), (count > 0).then_some(count));
            for run in (0..count).flat_map(|start| [start..start + 1, start..count]) {
                let spans = (merges.as_ref().unwrap().spans)(run.clone());
                assert!(spans.iter().map(|span| span.range()).eq(all[run].iter().map(|span| span.range())));
            }
        }
    }
}
