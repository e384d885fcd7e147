//! The limits on input, all well above real files. docs/limits.md lists them for users.

use crate::error::{Error, ErrorKind, Result};
use crate::text::grouped;

/// An upper bound, and what it counts.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) max: usize,
    pub(crate) what: &'static str,
}

const MIB: usize = 1 << 20;

/// A GGUF up to its last key, or a whole tokenizer.json or tokenizer.model.
/// It also lets every position in a file fit a `u32`.
pub(crate) const HEADER_BYTES: Limit = Limit { max: 192 * MIB, what: "bytes of tokenizer data" };
pub(crate) const KEYS: Limit = Limit { max: 1 << 21, what: "keys" };
pub(crate) const KEY_BYTES: Limit = Limit { max: 65_535, what: "bytes in a key's name" };
pub(crate) const ARRAY_DEPTH: Limit = Limit { max: 16, what: "levels of nested arrays" };
pub(crate) const ARRAY_ITEMS: Limit = Limit { max: 1 << 24, what: "items in one array" };
pub(crate) const TENSORS: Limit = Limit { max: 1 << 20, what: "tensors" };
pub(crate) const TENSOR_DIMENSIONS: Limit = Limit { max: 8, what: "dimensions in a tensor" };
pub(crate) const ALIGNMENT: Limit = Limit { max: MIB, what: "bytes of alignment" };
pub(crate) const TOKENS: Limit = Limit { max: 1 << 22, what: "tokens" };
/// Each gap is filled, so a few bytes of input could otherwise ask for a huge output.
pub(crate) const ID_GAPS: Limit = Limit { max: 1 << 18, what: "ids without a token" };
pub(crate) const MERGES: Limit = Limit { max: 1 << 24, what: "merges" };
pub(crate) const CHARSMAP_BYTES: Limit = Limit { max: 2 * MIB, what: "bytes of charsmap" };
pub(crate) const TOKENIZER_KEYS: Limit = Limit { max: 4096, what: "tokenizer keys" };
pub(crate) const SPEC_BYTES: Limit = Limit { max: 4 * MIB, what: "bytes in one SentencePiece piece or spec" };
/// JSON that is held as a tree, which takes many times its size.
pub(crate) const SETTINGS_BYTES: Limit = Limit { max: 8 * MIB, what: "bytes of JSON settings" };
/// A chat template that is rendered, and any one value that it makes.
pub(crate) const TEMPLATE_BYTES: Limit = Limit { max: MIB / 4, what: "bytes in a template or one of its values" };
pub(crate) const TEMPLATES: Limit = Limit { max: 32, what: "chat templates" };
pub(crate) const TEMPLATE_TAG_PARTS: Limit = Limit { max: 4096, what: "words and signs in one tag" };
pub(crate) const TEMPLATE_DEPTH: Limit = Limit { max: 32, what: "levels of nested values" };
pub(crate) const TEMPLATE_STEPS: Limit = Limit { max: 500_000, what: "steps" };
pub(crate) const TEMPLATE_WORK: Limit = Limit { max: 32 * MIB, what: "bytes of values in all" };
/// The Hub lists a thousand files on a page.
pub(crate) const LISTING_PAGES: Limit = Limit { max: 1000, what: "pages in its listing" };
/// An engine needs some hundred bytes of memory for each byte of the line that it encodes.
pub(crate) const LINE_BYTES: Limit = Limit { max: MIB, what: "bytes in one line" };
/// A record is held whole, and is then encoded in windows.
pub(crate) const RECORD_BYTES: Limit = Limit { max: 64 * MIB, what: "bytes in one record" };

impl Limit {
    /// `count` as a `usize`, if it is within the limit.
    pub(crate) fn check(self, count: u64) -> Result<usize> {
        if count <= self.max as u64 { Ok(count as usize) } else { Err(self.exceeded(&format!("{} ", grouped(count)))) }
    }

    /// Like [`check`](Self::check), for a count that is still growing.
    pub(crate) fn check_so_far(self, count: usize) -> Result<()> {
        if count <= self.max { Ok(()) } else { Err(self.exceeded("too many ")) }
    }

    #[cold]
    fn exceeded(self, amount: &str) -> Error {
        let cause = format!("it has {amount}{}, past the limit of {}", self.what, grouped(self.max));
        Error::new(ErrorKind::TooLarge, cause, "check that this is the right file and that it is whole")
            .about(self.what)
    }
}
