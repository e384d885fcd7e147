//! The table of tensors, which follows the keys.

use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;

use super::cursor::Cursor;
use super::header::Header;
use super::names;
use crate::error::{Error, Result};
use crate::format::Source;
use crate::limits;
use crate::text::quoted;

const DEFAULT_ALIGNMENT: u64 = 32;

/// For each of ggml's types: its code, the values in a block, and the bytes of a block.
#[rustfmt::skip]
const BLOCKS: [(u32, u64, u64); 36] = [
    (0, 1, 4), (1, 1, 2), (2, 32, 18), (3, 32, 20), (6, 32, 22), (7, 32, 24), (8, 32, 34), (9, 32, 36),
    (10, 256, 84), (11, 256, 110), (12, 256, 144), (13, 256, 176), (14, 256, 210), (15, 256, 292),
    (16, 256, 66), (17, 256, 74), (18, 256, 98), (19, 256, 50), (20, 32, 18), (21, 256, 110), (22, 256, 82),
    (23, 256, 136), (24, 1, 1), (25, 1, 2), (26, 1, 4), (27, 1, 8), (28, 1, 8), (29, 256, 56), (30, 1, 2),
    (34, 256, 54), (35, 256, 66), (39, 32, 17), (40, 64, 36), (41, 128, 18), (42, 64, 18), (43, 1, 1),
];

#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub(crate) name: Vec<u8>,
    /// The first size is that of a row.
    pub(crate) shape: Vec<u64>,
    pub(crate) type_code: u32,
    /// From the start of the data.
    pub(crate) offset: u64,
}

impl Tensor {
    /// The bytes of a tensor of this type with that shape. `None` for an unknown type, or rows that are not whole blocks.
    pub(crate) fn bytes_of(&self, shape: &[u64]) -> Option<u64> {
        let &(_, values, bytes) = BLOCKS.iter().find(|row| row.0 == self.type_code)?;
        let row = Some(*shape.first().unwrap_or(&1)).filter(|row| row % values == 0)?;
        Some(shape.iter().skip(1).fold((row / values).saturating_mul(bytes), |all, &size| all.saturating_mul(size)))
    }

    pub(crate) fn len(&self) -> Option<u64> {
        self.bytes_of(&self.shape)
    }

    /// Where its data ends, or for an unknown type where its first byte does.
    pub(crate) fn end(&self) -> u64 {
        self.offset.saturating_add(self.len().unwrap_or(1))
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let name = cursor.string().map(|span| cursor.bytes(span).to_vec())?;
        let dimensions = limits::TENSOR_DIMENSIONS.check(cursor.unsigned(4)?)?;
        let shape = (0..dimensions).map(|_| cursor.length()).collect::<Result<_>>()?;
        Ok(Self { name, shape, type_code: cursor.unsigned(4)? as u32, offset: cursor.unsigned(8)? })
    }
}

/// All that comes before the data of a file's tensors.
pub(crate) struct Front {
    pub(crate) header: Header,
    pub(crate) tensors: Arc<[Tensor]>,
    /// Where the table ends.
    pub(crate) len: u64,
    /// The file from there on.
    pub(crate) rest: Box<dyn Read>,
}

impl Front {
    /// Reads a source that starts with the magic.
    pub(crate) fn read(source: Source) -> Result<Self> {
        let (mut header, mut cursor) = Header::walk(source)?;
        let keys_end = cursor.at;
        let count = limits::TENSORS.check(header.tensor_count)?;
        let tensors = (0..count).map(|_| Tensor::read(&mut cursor)).collect::<Result<_>>()?;
        let (at_hand, unread): (Bytes, Box<dyn Read>) = match cursor.source {
            Source::Whole(bytes) => (bytes, Box::new(io::empty())),
            Source::Stream { reader, buffer, filled } => (Bytes::from(buffer).slice(..filled), reader),
        };
        header.file = at_hand.slice(..keys_end);
        let rest = Box::new(io::Cursor::new(at_hand.slice(cursor.at..)).chain(unread));
        Ok(Self { header, tensors, len: cursor.at as u64, rest })
    }
}

impl Header {
    /// What the start of the data and of each tensor is a multiple of.
    pub(crate) fn alignment(&self) -> Result<u64> {
        let Some(stated) = self.number(names::ALIGNMENT)? else { return Ok(DEFAULT_ALIGNMENT) };
        let alignment = stated.whole().filter(|&alignment| alignment > 0);
        let alignment =
            alignment.ok_or_else(|| Error::damaged(format!("its {} is {stated}", quoted(names::ALIGNMENT))))?;
        limits::ALIGNMENT.check(alignment).map(|_| alignment)
    }

    /// The bytes of a file with these keys and `tensors`, up to their data. The keys come from [`edited`](Self::edited).
    pub(crate) fn front_bytes(&self, tensors: &[Tensor]) -> Result<Vec<u8>> {
        let (layout, mut out) = (self.layout, self.file[..8].to_vec());
        layout.put(tensors.len() as u64, 8, &mut out);
        out.extend_from_slice(&self.file[16..]);
        for tensor in tensors {
            layout.put_string(&tensor.name, &mut out);
            layout.put(tensor.shape.len() as u64, 4, &mut out);
            tensor.shape.iter().for_each(|&size| layout.put(size, 8, &mut out));
            layout.put(tensor.type_code.into(), 4, &mut out);
            layout.put(tensor.offset, 8, &mut out);
        }
        out.resize(out.len().next_multiple_of(self.alignment()? as usize), 0);
        Ok(out)
    }
}
