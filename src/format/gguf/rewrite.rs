//! A header with some keys changed. Every other key keeps its type, its value and its place.

use foldhash::{HashMap, HashSet};

use super::cursor::Cursor;
use super::header::{Header, start_file};
use super::item::{Edit, Item};
use super::names;
use super::value::{Layout, Type, Value};
use crate::error::Result;
use crate::format::Source;

/// Most edits add less, so the keys need not be moved while they are written.
const ROOM_FOR_EDITS: usize = 1 << 16;

impl Header {
    fn decode(&self, value: Value) -> Result<Item> {
        Item::read(&mut Cursor { source: Source::Whole(self.file.clone()), layout: self.layout, at: 0 }, value)
    }

    pub(crate) fn item(&self, key: &str) -> Option<Item> {
        self.decode(self.value(key)?).ok()
    }

    /// The bytes from the magic to the end of the last key, which are a GGUF to our own reader.
    pub(crate) fn bytes(&self) -> bytes::Bytes {
        self.file.clone()
    }

    pub(crate) fn version(&self) -> u32 {
        self.version
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        self.layout.big_endian
    }

    /// How many files the model has.
    pub(crate) fn shards(&self) -> u32 {
        self.number(names::SHARD_COUNT).ok().flatten().and_then(|count| count.whole::<u16>()).unwrap_or(1).max(1).into()
    }

    /// Whether there are tensors, in this file or in others.
    pub(crate) fn has_tensors(&self) -> bool {
        self.tensor_count > 0 || self.shards() > 1
    }

    /// The first key that comes twice, and the first that holds arrays in an array.
    pub(crate) fn repeated_and_nested_keys(&self) -> [Option<&[u8]>; 2] {
        let (mut entries, mut seen) = (self.entries.iter(), HashSet::default());
        let repeated = entries.clone().find(|(name, _)| !seen.insert(&self.file[name.range()]));
        let nested = entries.find(|(_, value)| matches!(value, Value::Array { item: Type::Array, .. }));
        [repeated, nested].map(|entry| Some(&self.file[entry?.0.range()]))
    }

    /// Of several edits of one key, the last counts. New keys go to the end.
    ///
    /// Version 1, which llama.cpp no longer reads, becomes version 3. The byte order becomes
    /// little-endian unless there are tensors, whose bytes stay as they are.
    pub(crate) fn edited<'e>(&self, edits: impl IntoIterator<Item = &'e Edit>) -> Result<Self> {
        let edits: Vec<&Edit> = edits.into_iter().collect();
        let mut pending: HashMap<&[u8], &Edit> = edits.iter().map(|&edit| (edit.key.as_bytes(), edit)).collect();
        let layout = Layout { big_endian: self.layout.big_endian && self.has_tensors(), length_size: 8 };
        if edits.is_empty() && layout == self.layout {
            return Ok(self.clone());
        }
        let version = if self.version == 1 { 3 } else { self.version };
        let start = |keys| start_file(layout, version, self.tensor_count, keys);
        let (mut file, mut count) = (start(0), 0);
        file.reserve(self.file.len() + ROOM_FOR_EDITS);
        for &(span, value) in self.entries.iter() {
            let name = &self.file[span.range()];
            match pending.remove(name).map(|edit| &edit.item) {
                Some(None) => continue,
                Some(Some(item)) => item.write_key(name, layout, &mut file),
                None if layout == self.layout => {
                    let (start, end) = (span.range().start - layout.length_size, value.span().range().end);
                    file.extend_from_slice(&self.file[start..end]);
                }
                None => self.decode(value)?.write_key(name, layout, &mut file),
            }
            count += 1;
        }
        for edit in edits {
            if let Some(Edit { key, item: Some(item) }) = pending.remove(edit.key.as_bytes()) {
                item.write_key(key.as_bytes(), layout, &mut file);
                count += 1;
            }
        }
        let start = start(count);
        file[..start.len()].copy_from_slice(&start);
        Self::read(Source::Whole(file.into()))
    }
}
