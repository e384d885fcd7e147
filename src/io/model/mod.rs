//! A whole GGUF file, tensors included, for the commands that check or rewrite one.

#[cfg(not(target_family = "wasm"))]
mod copy;
#[cfg(not(target_family = "wasm"))]
mod store;

use std::io::Read;

#[cfg(not(target_family = "wasm"))]
pub(crate) use copy::{Progress, Rewrite, check_space, publish_synced};
#[cfg(not(target_family = "wasm"))]
pub(crate) use store::Stored;

use super::file::{File, open_with_size};
use super::{Location, OpenFile};
use crate::error::{Error, Result};
use crate::format::gguf::shard::{self, ShardName};
use crate::format::gguf::tensors::Front;
use crate::format::{self, Format};
use crate::ops::model::{Model, Shard};

pub(crate) struct ShardFile {
    pub(crate) location: Location,
    pub(crate) shard: Shard,
    data: Data,
    opened: Option<OpenFile>,
}

enum Data {
    File(File),
    /// A download or a pipe, and how far it has been read.
    Stream(Box<dyn Read>, u64),
}

impl ShardFile {
    /// Of a split model, this opens the first shard, whichever is named.
    pub(crate) fn open_first(location: &Location) -> Result<Self> {
        let main = super::input::main_file(location)?;
        // The name of a blob is a checksum, which tells a user nothing.
        let file = Self::open_as(&main, if matches!(location, Location::Ollama(_)) { location } else { &main })?;
        if shard::is_later(&file.shard.header) { Self::open(&numbered(&file.location, 1)?) } else { Ok(file) }
    }

    /// The shard `number`, counted from 1, of the model that `location` names.
    pub(crate) fn open_numbered(location: &Location, number: u32) -> Result<Self> {
        if number == 1 { Self::open_first(location) } else { Self::open(&numbered(location, number)?) }
    }

    fn open(location: &Location) -> Result<Self> {
        Self::open_as(location, location)
    }

    /// `name` is what messages call the file. It is read and not mapped, so that the memory in use does not grow with the tensors.
    fn open_as(location: &Location, name: &Location) -> Result<Self> {
        let open = || {
            let (mut source, opened) = location.open_as(true)?;
            if format::detect(&mut source)?.name != Format::Gguf.name() {
                let remedy = "pass the model's .gguf file, or make one of this tokenizer with --to gguf";
                return Err(Error::unsupported("it is no GGUF", remedy));
            }
            let Front { header, tensors, len, rest } = Front::read(source)?;
            let (data, known_size) = match location {
                Location::Path(path) if opened.is_some() => {
                    let (file, size) = open_with_size(path).map_err(Error::reading)?;
                    (Data::File(file), Some(size))
                }
                _ => (Data::Stream(rest, len), None),
            };
            let data_start = len.next_multiple_of(header.alignment()?);
            let shard = Shard { name: name.to_string(), header, tensors, data_start, known_size };
            Ok(Self { location: location.clone(), shard, data, opened })
        };
        open().map_err(|error| error.in_file(name))
    }

    /// The model of which this is the first shard.
    pub(crate) fn model(&self) -> Model {
        let first = self.location.clone();
        Model {
            first: self.shard.clone(),
            argument: first.argument(),
            file_name: first.file_name().map(str::to_owned),
            is_local: matches!(first, Location::Path(_)),
            open_shard: Box::new(move |number| Ok(Self::open(&numbered(&first, number)?)?.shard)),
        }
    }

    /// This first shard and all the others.
    pub(crate) fn with_later_shards(self) -> Result<Vec<Self>> {
        let later = (2..=self.shard.header.shards()).map(|number| Self::open(&numbered(&self.location, number)?));
        let later = later.collect::<Result<Vec<_>>>()?;
        Ok([self].into_iter().chain(later).collect())
    }
}

/// Where the shard `number`, counted from 1, lies beside the one at `location`.
fn numbered(location: &Location, number: u32) -> Result<Location> {
    let name = location.file_name().and_then(ShardName::parse).map(|own| own.numbered(number));
    name.and_then(|name| location.sibling(&name)).ok_or_else(|| {
        let cause = "it is a shard of a split model, and its name does not lead to the others";
        Error::invalid(cause, "give the shards their names, which end like -00001-of-00003.gguf").in_file(location)
    })
}
