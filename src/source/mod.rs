//! Where bytes come from: a mapped file, standard input or a server.

mod file;
#[cfg(feature = "engines")]
mod lines;
mod location;
pub(crate) mod ollama;
#[cfg(feature = "engines")]
mod records;
#[cfg(feature = "remote")]
pub(crate) mod remote;
#[cfg(feature = "engines")]
mod text;

use std::io::{self, Read};

use bytes::Bytes;

#[cfg(feature = "engines")]
pub(crate) use file::if_regular;
pub(crate) use file::{OpenFile, names_in, start_of};
#[cfg(feature = "engines")]
pub(crate) use lines::Lines;
pub(crate) use location::Location;
#[cfg(feature = "batch")]
pub(crate) use location::without_query;
#[cfg(feature = "remote")]
pub(crate) use location::{is_hub_name, with_home};
#[cfg(feature = "engines")]
pub(crate) use records::{Record, records, unless_records};
#[cfg(feature = "batch")]
pub(crate) use text::decoded_bytes;
#[cfg(feature = "engines")]
pub(crate) use text::{not_utf8, open_text, text_of};

use crate::error::{Error, Result};
use crate::limits;

/// The most that a stream is asked for at once.
const READ_BYTES: usize = 64 << 10;

/// The start of an input, which can be made longer on demand.
pub(crate) enum Source {
    Whole(Bytes),
    Stream { reader: Box<dyn Read>, buffer: Vec<u8>, filled: usize },
}

impl Source {
    pub(crate) fn stream(reader: impl Read + 'static) -> Self {
        Self::Stream { reader: Box::new(reader), buffer: Vec::new(), filled: 0 }
    }

    /// The bytes that are here already.
    #[inline]
    pub(crate) fn available(&self) -> &[u8] {
        match self {
            Self::Whole(bytes) => bytes,
            Self::Stream { buffer, filled, .. } => &buffer[..*filled],
        }
    }

    /// Makes the first `len` bytes available, and says whether the input has that many.
    /// A stream is never waited on for more than that.
    pub(crate) fn extend_to(&mut self, len: usize) -> Result<bool> {
        if let Self::Stream { reader, buffer, filled } = self {
            while *filled < len {
                buffer.resize(*filled + READ_BYTES, 0);
                match reader.read(&mut buffer[*filled..]) {
                    Ok(0) => break,
                    Ok(count) => *filled += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(Error::reading(error)),
                }
            }
        }
        Ok(self.available().len() >= len)
    }

    /// The first `len` bytes, which are available. The rest of a stream is left unread.
    pub(crate) fn into_prefix(self, len: usize) -> Bytes {
        match self {
            Self::Whole(bytes) => bytes.slice(..len),
            Self::Stream { buffer, .. } => Bytes::from(buffer).slice(..len),
        }
    }

    /// The whole input, for the formats that have nothing but a tokenizer in them.
    pub(crate) fn into_whole(mut self) -> Result<Bytes> {
        self.extend_to(limits::HEADER_BYTES.max + 1)?;
        let len = self.available().len();
        limits::HEADER_BYTES.check_so_far(len)?;
        Ok(self.into_prefix(len))
    }
}
