//! The work behind each command: typed facts in, a typed report out. Nothing here opens a file or prints.

pub(crate) mod assumed;
pub(crate) mod cancel;
#[cfg(feature = "engines")]
pub(crate) mod check;
#[cfg(feature = "engines")]
pub(crate) mod compare;
pub(crate) mod convert;
#[cfg(feature = "engines")]
pub(crate) mod cores;
#[cfg(feature = "engines")]
pub(crate) mod count;
#[cfg(feature = "engines")]
pub(crate) mod dataset;
#[cfg(feature = "engines")]
pub(crate) mod encode;
#[cfg(feature = "engines")]
pub(crate) mod files;
#[cfg(feature = "engines")]
pub(crate) mod fix;
pub(crate) mod input;
pub(crate) mod inspect;
pub(crate) mod model;
#[cfg(feature = "engines")]
pub(crate) mod prune;
mod read_back;
#[cfg(feature = "engines")]
pub(crate) mod stream;
#[cfg(all(feature = "engines", target_family = "wasm"))]
pub(crate) mod tokens;
