//! Typed values, decoded from bytes whose extent the cursor has checked.

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::tokenizer::Span;

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) big_endian: bool,
    /// The size of a count or a length: 4 bytes in version 1, 8 since.
    pub(super) length_size: usize,
}

impl Layout {
    /// An unsigned number of 1, 2, 4 or 8 bytes.
    #[inline]
    pub(super) fn unsigned(self, bytes: &[u8]) -> u64 {
        match (bytes.len(), self.big_endian) {
            (8, false) => LittleEndian::read_u64(bytes),
            (4, false) => LittleEndian::read_u32(bytes).into(),
            (size, false) => LittleEndian::read_uint(bytes, size),
            (size, true) => BigEndian::read_uint(bytes, size),
        }
    }

    /// The string that starts at `at`, if `file` holds all of it.
    #[inline]
    pub(super) fn string_at(self, file: &[u8], at: usize) -> Option<Span> {
        let rest = file.get(at..)?;
        let (start, len) = match (self.length_size, self.big_endian) {
            (8, false) => (at + 8, u64::from_le_bytes(*rest.first_chunk()?)),
            (size, _) => (at + size, self.unsigned(rest.get(..size)?)),
        };
        (len <= (file.len() - start) as u64).then(|| Span::new(start, len as usize))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Number(Number),
    String,
    Array,
}

/// A numeric type and its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unsigned(usize),
    Signed(usize),
    Float(usize),
}

impl Type {
    pub(super) fn from_code(code: u64) -> Option<Self> {
        use Number::{Float, Signed, Unsigned};
        Some(Self::Number(match code {
            // 7 is a bool.
            0 | 7 => Unsigned(1),
            1 => Signed(1),
            2 => Unsigned(2),
            3 => Signed(2),
            4 => Unsigned(4),
            5 => Signed(4),
            6 => Float(4),
            8 => return Some(Self::String),
            9 => return Some(Self::Array),
            10 => Unsigned(8),
            11 => Signed(8),
            12 => Float(8),
            _ => return None,
        }))
    }
}

impl Number {
    pub(super) fn size(self) -> usize {
        let (Self::Unsigned(size) | Self::Signed(size) | Self::Float(size)) = self;
        size
    }

    /// An `f64` holds every `f32`, and every integer that can be an id or a type, exactly.
    #[inline]
    pub(super) fn decode(self, layout: Layout, bytes: &[u8]) -> f64 {
        let bits = layout.unsigned(bytes);
        match self {
            Self::Unsigned(_) => bits as f64,
            Self::Signed(size) => ((bits << (64 - size * 8)) as i64 >> (64 - size * 8)) as f64,
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
        }
    }

    /// Decodes an array, passing each number through `convert`.
    pub(super) fn decode_all<T>(self, layout: Layout, bytes: &[u8], mut convert: impl FnMut(f64) -> T) -> Vec<T> {
        // Scores and types nearly always come in these two forms, which get loops of their own.
        let words = bytes.as_chunks::<4>().0.iter();
        match (self, layout.big_endian) {
            (Self::Float(4), false) => words.map(|word| convert(f32::from_le_bytes(*word).into())).collect(),
            (Self::Signed(4), false) => words.map(|word| convert(i32::from_le_bytes(*word).into())).collect(),
            _ => bytes.chunks_exact(self.size()).map(|item| convert(self.decode(layout, item))).collect(),
        }
    }
}

/// A key's value. Strings and arrays stay in the file.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Number(f64),
    String(Span),
    Array { item: Type, count: usize, bytes: Span },
}

impl Value {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array { item: Type::Number(_), .. } => "an array of numbers",
            Self::Array { item: Type::String, .. } => "an array of strings",
            Self::Array { item: Type::Array, .. } => "an array of arrays",
        }
    }
}
