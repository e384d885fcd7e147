//! The commands that encode text.

mod chat;
mod dataset;
mod model;
mod prune;
mod text;

pub use chat::ChatTemplate;
pub use dataset::EncodeOptions;
pub use model::*;
pub(crate) use text::*;

pub use crate::ops::cancel::Cancel;
pub use crate::ops::check::{CheckOptions, Checked, Fault};
pub use crate::ops::compare::{CompareOptions, Comparison, DecodedExample, Example};
pub use crate::ops::count::{CountOptions, Counts, FileCount, Lengths};
pub use crate::ops::dataset::ChatOptions;
pub use crate::ops::encode::Encoder;
pub use crate::ops::fix::{Change, FixOptions, Fixed};
pub use crate::ops::prune::{PruneOptions, Pruned};
pub use crate::ops::stream::DecodeStream;
