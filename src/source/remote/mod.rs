//! Files on a server.

use crate::error::{Error, Result};

pub(super) fn open(_url: &str) -> Result<std::io::Empty> {
    Err(Error::unsupported("URLs cannot be read; download the file first"))
}
