//! The text files that a command's options name. The work reads them through this trait, and `io` opens them.

use std::path::Path;
use std::sync::Arc;

use crate::error::Result;
use crate::format::text::TextFile;

/// Is told how many more bytes of a file have been read, before any unpacking.
pub(crate) type Progress = Arc<dyn Fn(u64) + Send + Sync>;

pub(crate) trait TextFiles: Sync {
    /// Opens a file to be read as it is needed. An error names the file.
    fn open(&self, path: &Path) -> Result<TextFile> {
        self.open_watched(path, Arc::new(drop))
    }

    fn open_watched(&self, path: &Path, progress: Progress) -> Result<TextFile>;

    /// The whole text of a small file, and what messages call it.
    fn read(&self, path: &Path) -> Result<(String, String)>;

    /// Whether opening it now uses nothing up. A pipe can be read only once.
    fn can_reopen(&self, path: &Path) -> bool;
}
