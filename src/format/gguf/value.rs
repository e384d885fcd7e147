//! Typed values, decoded from bytes whose extent the cursor has checked.

use std::fmt;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::tokenizer::Span;

/// How a file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// Appends the low `size` bytes of a number.
    pub(super) fn put(self, bits: u64, size: usize, out: &mut Vec<u8>) {
        let (big, little) = (bits.to_be_bytes(), bits.to_le_bytes());
        out.extend_from_slice(if self.big_endian { &big[8 - size..] } else { &little[..size] });
    }

    pub(super) fn put_string(self, text: &[u8], out: &mut Vec<u8>) {
        self.put(text.len() as u64, self.length_size, out);
        out.extend_from_slice(text);
    }

    /// The string that starts at `at`, if `file` holds all of it.
    #[inline(always)]
    pub(super) fn string_at(self, file: &[u8], at: usize) -> Option<Span> {
        let rest = file.get(at..)?;
        let (start, len) = match (self.length_size, self.big_endian) {
            (8, false) => (at + 8, u64::from_le_bytes(*rest.first_chunk()?)),
            (size, _) => (at + size, self.unsigned(rest.get(..size)?)),
        };
        (len <= (file.len() - start) as u64).then(|| Span::new(start, len as usize))
    }

    /// `count` strings of an array that has been checked, from the one that starts at `at`.
    #[inline]
    pub(super) fn strings_from(self, file: &[u8], mut at: usize, count: usize) -> impl Iterator<Item = Span> {
        (0..count).map(
            #[inline(always)]
            move |_| {
                let span = self.string_at(file, at).unwrap_or_default();
                at = span.range().end;
                span
            },
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Number(Number),
    String,
    Array,
}

/// A numeric type and its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Unsigned(usize),
    Signed(usize),
    Float(usize),
    Bool,
}

/// A number, exactly as it is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    /// Exact for every score and every token type.
    #[inline]
    pub(super) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    /// The number, if it is whole and fits `T`.
    pub(crate) fn whole<T: TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Integer(number) => number.try_into().ok(),
            Self::Float(number) => (number as i128).try_into().ok().filter(|_| number.fract() == 0.0),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
        }
    }
}

impl Type {
    /// In the order of their codes.
    const ALL: [Self; 13] = {
        use Number::{Bool, Float, Signed, Unsigned};
        [
            Self::Number(Unsigned(1)),
            Self::Number(Signed(1)),
            Self::Number(Unsigned(2)),
            Self::Number(Signed(2)),
            Self::Number(Unsigned(4)),
            Self::Number(Signed(4)),
            Self::Number(Float(4)),
            Self::Number(Bool),
            Self::String,
            Self::Array,
            Self::Number(Unsigned(8)),
            Self::Number(Signed(8)),
            Self::Number(Float(8)),
        ]
    };

    pub(super) fn from_code(code: u64) -> Option<Self> {
        Self::ALL.get(usize::try_from(code).ok()?).copied()
    }

    pub(super) fn code(self) -> u64 {
        Self::ALL.iter().take_while(|&&other| other != self).count() as u64
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(Number::Unsigned(size)) => write!(f, "u{}", size * 8),
            Self::Number(Number::Signed(size)) => write!(f, "i{}", size * 8),
            Self::Number(Number::Float(size)) => write!(f, "f{}", size * 8),
            Self::Number(Number::Bool) => f.write_str("bool"),
            Self::String => f.write_str("string"),
            Self::Array => f.write_str("array"),
        }
    }
}

impl Number {
    pub(super) fn size(self) -> usize {
        match self {
            Self::Unsigned(size) | Self::Signed(size) | Self::Float(size) => size,
            Self::Bool => 1,
        }
    }

    #[inline]
    pub(super) fn decode(self, layout: Layout, bytes: &[u8]) -> Scalar {
        self.value_of(layout.unsigned(bytes))
    }

    /// The number that is stored as `bits`.
    #[inline]
    pub(crate) fn value_of(self, bits: u64) -> Scalar {
        match self {
            Self::Unsigned(_) | Self::Bool => Scalar::Integer(bits.into()),
            Self::Signed(size) => Scalar::Integer(((bits << (64 - size * 8)) as i64 >> (64 - size * 8)).into()),
            Self::Float(4) => Scalar::Float(f32::from_bits(bits as u32).into()),
            Self::Float(_) => Scalar::Float(f64::from_bits(bits)),
        }
    }

    /// How a whole number that fits this type is stored.
    pub(crate) fn bits_of(self, number: u64) -> u64 {
        match self {
            Self::Float(4) => (number as f32).to_bits().into(),
            Self::Float(_) => (number as f64).to_bits(),
            _ => number,
        }
    }

    /// Decodes an array, passing each number through `convert`.
    pub(super) fn decode_all<T>(self, layout: Layout, bytes: &[u8], mut convert: impl FnMut(f64) -> T) -> Vec<T> {
        // Scores and types nearly always come in these two forms, which get loops of their own.
        let words = bytes.as_chunks::<4>().0.iter();
        match (self, layout.big_endian) {
            (Self::Float(4), false) => words.map(|word| convert(f32::from_le_bytes(*word).into())).collect(),
            (Self::Signed(4), false) => words.map(|word| convert(i32::from_le_bytes(*word).into())).collect(),
            _ => bytes.chunks_exact(self.size()).map(|item| convert(self.decode(layout, item).to_f64())).collect(),
        }
    }
}

/// A key's value: its type, and where its bytes lie in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Number(Number, Span),
    String(Span),
    Array { item: Type, count: usize, bytes: Span },
}

impl Value {
    /// Where it lies in the file, without its type and its length.
    pub(super) fn span(self) -> Span {
        let (Self::Number(_, span) | Self::String(span) | Self::Array { bytes: span, .. }) = self;
        span
    }

    /// Its exact type, such as `u32` or `array of string`.
    pub(crate) fn type_name(self) -> String {
        match self {
            Self::Number(number, _) => Type::Number(number).to_string(),
            Self::String(_) => Type::String.to_string(),
            Self::Array { item, .. } => format!("array of {item}"),
        }
    }

    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Number(..) => "a number",
            Self::String(_) => "a string",
            Self::Array { item: Type::Number(_), .. } => "an array of numbers",
            Self::Array { item: Type::String, .. } => "an array of strings",
            Self::Array { item: Type::Array, .. } => "an array of arrays",
        }
    }
}
