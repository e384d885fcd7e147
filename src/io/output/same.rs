//! Whether a file has some content already.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

/// Whether the file at `path` has exactly what `content` writes.
pub(crate) fn holds(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> bool {
    let compare = || {
        let mut existing = Comparison(BufReader::with_capacity(64 << 10, File::open(path)?));
        content(&mut existing)?;
        io::Result::Ok(existing.0.fill_buf()?.is_empty())
    };
    compare().unwrap_or(false)
}

/// Takes only the bytes that a file has next, so that neither side is held in memory.
struct Comparison(BufReader<File>);

impl Write for Comparison {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let next = self.0.fill_buf()?;
        let count = next.len().min(bytes.len());
        if next[..count] != bytes[..count] {
            return Err(io::ErrorKind::InvalidData.into());
        }
        self.0.consume(count);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
