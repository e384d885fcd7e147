//! GGUF: the container (`value`, `cursor`, `header`), and apart from it the tokenizer's keys.

mod cursor;
mod header;
mod keys;
pub(crate) mod shard;
mod value;

pub(crate) use header::{Header, MAGIC};
pub(crate) use keys::{chat_templates, embedded_json, is_later_shard, read, read_header};
