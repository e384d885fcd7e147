//! The files that hold a dataset's ids.

use std::fmt;
use std::path::Path;

use super::Part;
use crate::error::{Error, Result};
use crate::ops::count::Named;

/// The header of a `.npy` always has this size, so that it can be written again in place.
const NPY_HEADER_BYTES: usize = 128;

#[derive(Clone, Copy)]
pub(crate) enum IdFormat {
    /// `{"input_ids":[…]}` for each text.
    JsonLines,
    /// All ids in a row, each of `width` bytes, little-endian.
    Array { width: usize, is_npy: bool },
}

impl IdFormat {
    /// The width follows the vocabulary and not the text, so that all files of one model have the same.
    pub(crate) fn for_path(path: &Path, vocab_size: usize) -> Result<Self> {
        let width = if vocab_size <= 1 << 16 { 2 } else { 4 };
        match &*path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            ending @ ("npy" | "bin") => Ok(Self::Array { width, is_npy: ending == "npy" }),
            _ => Err(Error::unsupported("its name does not tell a format for ids", "end it in .jsonl, .npy or .bin")
                .in_file(path.display())),
        }
    }

    /// What comes before `count` ids: for NumPy, the header of its format 1.0.
    pub(crate) fn header(self, count: u64) -> Option<Vec<u8>> {
        let Self::Array { width, is_npy: true } = self else { return None };
        let mut header = b"\x93NUMPY\x01\x00".to_vec();
        header.extend((NPY_HEADER_BYTES as u16 - 10).to_le_bytes());
        header.extend(format!("{{'descr': '<u{width}', 'fortran_order': False, 'shape': ({count},), }}").bytes());
        header.resize(NPY_HEADER_BYTES - 1, b' ');
        header.push(b'\n');
        Some(header)
    }
}

impl fmt::Display for IdFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JsonLines => f.write_str("JSON Lines"),
            Self::Array { width, .. } => write!(f, "uint{}", 8 * width),
        }
    }
}

pub(crate) struct IdWriter<'a> {
    out: Named<'a>,
    format: IdFormat,
    buffer: Vec<u8>,
    /// What comes before the next id of a line. `None` between lines.
    separator: Option<&'static [u8]>,
}

impl<'a> IdWriter<'a> {
    pub(crate) fn new(out: Named<'a>, format: IdFormat) -> Self {
        Self { out, format, buffer: Vec::new(), separator: None }
    }

    pub(crate) fn write(&mut self, part: &Part) -> Result<()> {
        let buffer = &mut self.buffer;
        buffer.clear();
        match self.format {
            IdFormat::Array { width: 2, .. } => {
                buffer.extend(part.ids.iter().flat_map(|&id| (id as u16).to_le_bytes()))
            }
            IdFormat::Array { .. } => buffer.extend(part.ids.iter().flat_map(|id| id.to_le_bytes())),
            IdFormat::JsonLines => {
                let separator = self.separator.get_or_insert_with(|| {
                    buffer.extend(b"{\"input_ids\":[");
                    b""
                });
                let mut digits = itoa::Buffer::new();
                for &id in &part.ids {
                    buffer.extend(std::mem::replace(separator, b","));
                    buffer.extend(digits.format(id).as_bytes());
                }
                if part.is_last {
                    buffer.extend(b"]}\n");
                    self.separator = None;
                }
            }
        }
        let (out, name) = &mut self.out;
        out.write_all(buffer).map_err(|error| Error::writing(error).in_file(name))
    }
}
