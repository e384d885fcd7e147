//! GGUF: the container (`value`, `cursor`, `header`, `item`, `rewrite`, `tensors`, `shard`), and apart
//! from it the tokenizer's keys, which `keys` reads and `target` and `write` make.

mod cursor;
mod gaps;
mod header;
mod item;
mod keys;
pub(crate) mod names;
pub(crate) mod pre_names;
mod rewrite;
pub(crate) mod shard;
pub(crate) mod target;
pub(crate) mod tensors;
mod value;
mod write;

pub(crate) use header::{Header, MAGIC};
pub(crate) use item::{Edit, Item};
pub(crate) use value::{Number, Type, Value};

use super::{Contents, Reader, Siblings, Source, Writer};
use crate::error::Result;
use crate::options::Library;

pub(super) static READER: Reader = Reader {
    name: "gguf",
    file_names: &[],
    is_text: false,
    detect: |start| start.starts_with(MAGIC),
    read,
    library: None,
    has_side_files: false,
};

pub(super) static WRITER: Writer = Writer {
    name: "gguf",
    file_name: write::FILE_NAME,
    ending: Some(".gguf"),
    is_folder: false,
    is_binary: true,
    libraries: &Library::ALL,
    plan: write::plan,
};

fn read(source: Source, siblings: &mut dyn Siblings) -> Result<Contents> {
    let mut header = Header::read(source)?;
    if shard::is_later(&header) {
        header = shard::read_first(siblings)?;
    }
    Ok(Contents { embedded: keys::embedded(&header)?, stated: keys::stated(header) })
}
