//! What a GGUF says or leaves out, beyond the tokenizer itself. Repairs reason from it.

use bytes::Bytes;

use super::special::Role;
use super::vocab::Span;

#[derive(Default)]
pub(crate) struct Clues {
    /// `tokenizer.ggml.model`.
    pub(crate) label: String,
    pub(crate) architecture: String,
    pub(crate) name: String,
    pub(crate) pre: Option<String>,
    pub(crate) has_scores: bool,
    /// Some token is typed other than NORMAL. Early converters typed none.
    pub(crate) has_types: bool,
    /// The roles that have a key, even one that names no token.
    pub(crate) stated_roles: Vec<Role>,
    pub(crate) add_bos: Option<bool>,
    pub(crate) add_eos: Option<bool>,
    pub(crate) add_sep: Option<bool>,
    pub(crate) add_space_prefix: Option<bool>,
    pub(crate) lowercase: Option<bool>,
    pub(crate) strip_accents: Option<bool>,
    pub(crate) merges: MergeTexts,
}

/// Merges as `left right` texts. They are resolved to ids once the tokens are repaired.
#[derive(Default)]
pub(crate) struct MergeTexts {
    pub(crate) file: Bytes,
    pub(crate) spans: Vec<Span>,
}
