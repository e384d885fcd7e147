//! A whole GGUF as the commands that check or rewrite one see it: all but the data of its tensors.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::format::gguf::Header;
use crate::format::gguf::shard::ShardName;
use crate::format::gguf::tensors::Tensor;
use crate::text::{grouped, quoted};

/// The tensor that has a row for each token.
pub(crate) const EMBEDDING: &str = "token_embd.weight";

/// A model, by its first shard. One that is not split has only that.
pub(crate) struct Model {
    pub(crate) first: Shard,
    /// What names it in a command that a report suggests, if anything does.
    pub(crate) argument: Option<String>,
    pub(crate) file_name: Option<String>,
    /// Its later shards are cheap to open.
    pub(crate) is_local: bool,
    /// Opens the shard with this number, counted from 1.
    pub(crate) open_shard: Box<dyn Fn(u32) -> Result<Shard>>,
}

impl Model {
    /// The shards after the first, each opened when it is asked for.
    pub(crate) fn later_shards(&self) -> impl Iterator<Item = Result<Shard>> + '_ {
        (2..=self.first.header.shards()).map(&self.open_shard)
    }

    /// The path that is suggested for its mended copy.
    pub(crate) fn fixed_path(&self) -> String {
        let name = self.file_name.as_deref().unwrap_or("model.gguf");
        // llama.cpp finds the other shards by the first one's name.
        match ShardName::parse(name) {
            Some(_) => format!("fixed/{name}"),
            None => format!("{}-fixed.gguf", name.strip_suffix(".gguf").unwrap_or(name)),
        }
    }
}

/// One file of a model. A clone shares its keys and its table of tensors.
#[derive(Clone)]
pub(crate) struct Shard {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) header: Header,
    pub(crate) tensors: Arc<[Tensor]>,
    /// Where the data of the tensors starts.
    pub(crate) data_start: u64,
    /// The size of the file. A stream does not tell its own.
    pub(crate) known_size: Option<u64>,
}

impl Shard {
    /// How many tokens the embedding has rows for, if it is in this file.
    pub(crate) fn embedding_rows(&self) -> Option<u64> {
        self.tensors.iter().find(|tensor| tensor.name == EMBEDDING.as_bytes())?.shape.get(1).copied()
    }

    /// The bytes of data that the table asks for.
    pub(crate) fn needed_bytes(&self) -> u64 {
        self.tensors.iter().map(Tensor::end).max().unwrap_or(0)
    }

    /// The size of the file. A stream's is taken from its table.
    pub(crate) fn size(&self) -> u64 {
        self.known_size.unwrap_or_else(|| self.data_start.saturating_add(self.needed_bytes()))
    }

    pub(crate) fn data_bytes(&self) -> u64 {
        self.size().saturating_sub(self.data_start)
    }

    /// Says where a tensor does not start at the aligned end of the one before it in `order`, as llama.cpp requires.
    /// Either the file has a gap, or the program that wrote it has another size for a type.
    pub(crate) fn describe_misplaced<'a>(&self, order: impl IntoIterator<Item = &'a Tensor>) -> Option<String> {
        let (alignment, mut expected, mut previous) = (self.header.alignment().ok()?, 0, None::<&Tensor>);
        for tensor in order {
            if tensor.offset != expected {
                let after = previous.map_or("the data starts".to_owned(), |previous| {
                    format!("{}, of type {}, ends", quoted(&previous.name), previous.type_code)
                });
                let (name, offset, expected) = (quoted(&tensor.name), grouped(tensor.offset), grouped(expected));
                return Some(format!("its tensor {name} starts at offset {offset}, but {after} at {expected}"));
            }
            expected = expected.checked_add(tensor.len()?)?.checked_next_multiple_of(alignment)?;
            previous = Some(tensor);
        }
        None
    }

    /// Fails if the file ends before its tensors do. A stream shows that only when it is copied.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let data_bytes = self.data_bytes();
        let cut = self.tensors.iter().filter(|tensor| tensor.end() > data_bytes).min_by_key(|tensor| tensor.offset);
        let Some(first) = cut else { return Ok(()) };
        let cause = format!(
            "the file is cut off (truncated) in the tensor {}: it has {} bytes and needs {}",
            quoted(&first.name),
            grouped(self.size()),
            grouped(self.data_start.saturating_add(self.needed_bytes())),
        );
        Err(Error::invalid(cause, "download it again").in_file(&self.name))
    }
}

/// A part of a model that is to be written. The shards of the old model are numbered from 0.
pub(crate) enum Stretch {
    New(Vec<u8>),
    Zeros(u64),
    /// Some of the data of one shard. A stream's must come in their order.
    Old(usize, Range<u64>),
    /// All the data of one shard, to the end of its file.
    Whole(usize),
}
