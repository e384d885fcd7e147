//! Stands in for `remote` in a build without that feature: every URL is refused.

use super::Location;
use crate::error::{Error, Result};
use crate::format::Source;

fn refusal<T>() -> Result<T> {
    Err(Error::unsupported("this build reads no URLs", "enable the `remote` feature"))
}

pub(super) fn open(_: &str) -> Result<std::io::Empty> {
    refusal()
}

pub(super) fn open_optional(_: &str) -> Result<Option<Source>> {
    refusal()
}

pub(super) fn main_file(_: &str) -> Result<(Location, Option<Vec<String>>)> {
    refusal()
}

pub(super) fn name_of_page(_: &str) -> Option<String> {
    None
}

pub(super) fn names_in(_: &str) -> Vec<String> {
    Vec::new()
}
