//! The bytes of an input, as far as a reader has asked for them.

use std::io::{self, Read};

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::limits;
use crate::text::without_bom;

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

    /// The whole of a UTF-8 file, without its byte-order mark.
    pub(crate) fn into_text(self) -> Result<Bytes> {
        self.into_whole().map(|bytes| bytes.slice_ref(without_bom(&bytes)))
    }
}
