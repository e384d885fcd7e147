//! What the command needs beside the public items: the parts of reports, and the names that its flags take.

use std::ffi::OsStr;

pub(crate) use super::batch::{Batch, Step, check_each};
pub(crate) use super::engines::{Checks, Fixes, answer_lines, compare_draft_at, fix_with};
pub(crate) use crate::engine::is_guarded;
pub(crate) use crate::format::tekken::version_named as tekken_version;
pub(crate) use crate::io::Location;
pub(crate) use crate::io::output::{Destination, STDOUT, check_local, is_tekken_name, target_of, usual_meaning};
pub(crate) use crate::io::remote::on_pause;
#[cfg(windows)]
pub(crate) use crate::io::with_home;
pub(crate) use crate::known::llama_cpp::COMMIT as LLAMA_CPP_COMMIT;
use crate::known::pre_tokenizers::PreTokenizer;
pub(crate) use crate::ops::check::{Cause, Remedy, Status};
pub(crate) use crate::ops::compare::Contrast;
pub(crate) use crate::ops::inspect::{Inspection, Token};
use crate::{Error, Options, Tokenizer};

/// Reads the input that an argument of the command names.
pub(crate) fn open(argument: &OsStr, options: &Options) -> Result<Tokenizer, Error> {
    Tokenizer::open_at(&Location::from_argument(argument), options)
}

/// The usual spelling of a pre-tokenizer's name, or else all the known names.
pub(crate) fn pre_name(name: &str) -> Result<&'static str, Vec<&'static str>> {
    PreTokenizer::named(name).map(|pre| pre.name).ok_or_else(|| PreTokenizer::all().map(|pre| pre.name).collect())
}
