//! The text files that a command's options name. The work reads them through this trait, and `io` opens them.

use std::path::Path;

use crate::error::Result;
use crate::format::text::TextFile;

pub(crate) trait TextFiles: Sync {
    /// Opens a file to be read as it is needed. An error names the file.
    fn open(&self, path: &Path) -> Result<TextFile>;

    /// The whole text of a small file, and what messages call it.
    fn read(&self, path: &Path) -> Result<(String, String)>;

    /// Whether opening it now uses nothing up. A pipe can be read only once.
    fn can_reopen(&self, path: &Path) -> bool;
}
