//! Keeps the ids and the lengths of a dataset from replacing a file of another kind, such as the dataset itself.

use std::path::Path;

use super::{check_replaceable, descriptor, receipt};
use crate::error::{Error, Result};
use crate::io::start_of;

const SAMPLE_BYTES: usize = 64 << 10;
const RECORD_START: &[u8] = b"{\"input_ids\":[";

/// Fails if `path` has content, and that is not what `encode -o` writes.
pub(crate) fn check_holds_ids(path: &Path) -> Result<()> {
    if receipt::is_our_array(path) {
        return Ok(());
    }
    // The last line of the sample can be cut off anywhere.
    let is_record = |line: &[u8]| match line.strip_prefix(RECORD_START) {
        Some(rest) => rest.iter().all(|byte| byte.is_ascii_digit() || b",]}".contains(byte)),
        None => RECORD_START.starts_with(line),
    };
    check(path, "ids that gguf2spm wrote", is_record)
}

/// Fails if `path` has content, and that is not one number a line.
pub(crate) fn check_holds_lengths(path: &Path) -> Result<()> {
    check(path, "a list of lengths", |line| line.iter().all(u8::is_ascii_digit))
}

fn check(path: &Path, kind: &str, is_usual: impl Fn(&[u8]) -> bool) -> Result<()> {
    check_replaceable(path)?;
    // A stream such as /dev/stdout is written to, and not replaced.
    if descriptor::named_by(path).is_some() || start_of(path, SAMPLE_BYTES).split(|&byte| byte == b'\n').all(is_usual) {
        return Ok(());
    }
    let cause = format!("it exists and does not hold {kind}");
    Err(Error::io(cause, "choose another path, or pass --force to replace it").in_file(path.display()))
}
