//! Progress bars. Each draws only on a terminal, and clears itself when it is dropped.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::Console;

pub(super) const WRITING: &str = "writing {wide_bar} {bytes}/{total_bytes}, {eta} left";

/// A bar that counts up to `len`. `--quiet` hides it.
pub(super) fn bar(console: Console, len: Option<u64>, template: &str) -> ProgressBar {
    let bar =
        if console.quiet { ProgressBar::hidden() } else { len.map_or_else(ProgressBar::no_length, ProgressBar::new) };
    bar.with_style(style(template)).with_finish(ProgressFinish::AndClear)
}

pub(super) fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// A bar for the bytes of `files`.
pub(super) fn reading_bar(console: Console, work: &'static str, files: &[PathBuf]) -> ProgressBar {
    if files.is_empty() {
        return ProgressBar::hidden();
    }
    // A pipe has no size.
    let size = |path: &PathBuf| path.metadata().ok().filter(Metadata::is_file).map(|metadata| metadata.len());
    let len: Option<u64> = files.iter().map(size).sum();
    let template = if len.is_some() { "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left" } else { "{msg}: {bytes}" };
    bar(console, len, template).with_message(work)
}

/// Shows the progress of writing a model, from the first call on.
pub(super) fn writing_bar(console: Console) -> impl Fn(u64, u64) + Sync {
    let shown = OnceLock::new();
    move |done, total| {
        let bar = shown.get_or_init(|| bar(console, Some(0), WRITING));
        bar.set_length(total);
        bar.set_position(done);
    }
}
