//! The edits that mend one file. They are small, so a run over many files can hold them all before it writes.

use crate::error::{Error, Result};
use crate::format::gguf::{Edit, Header};
use crate::ops::model::{Shard, Stretch};

/// The key that fills a header up, so that the tensors keep their place within a block of the disk.
const PADDING: &str = "gguf2spm.padding";

pub(crate) struct Repair {
    edits: Vec<Edit>,
    /// Of the keys that the edits were made for.
    checksum: u32,
}

impl Repair {
    pub(super) fn new(old: &Header, edits: Vec<Edit>) -> Self {
        Self { edits, checksum: crc32fast::hash(&old.bytes()) }
    }

    /// The mended file. With `block`, its data starts as far into a block of that size as the old data does.
    pub(crate) fn stretches(&self, old: &Shard, block: Option<u64>) -> Result<Vec<Stretch>> {
        if crc32fast::hash(&old.header.bytes()) != self.checksum {
            return Err(Error::io("it has changed since it was checked", "run the command again").in_file(&old.name));
        }
        let front = |padding: Option<u64>| {
            let padding = padding.map(|len| Edit::set(PADDING, &*" ".repeat(len as usize)));
            old.header.edited(self.edits.iter().chain(&padding))?.front_bytes(&old.tensors)
        };
        let mut bytes = front(None)?;
        if let Some(block) = block.filter(|block| bytes.len() as u64 % block != old.data_start % block) {
            let least = front(Some(0))?.len() as u64;
            bytes = front(Some((old.data_start % block + block - least % block) % block))?;
        }
        Ok(vec![Stretch::New(bytes), Stretch::Whole(0)])
    }
}

/// A later shard, whose keys stay as they are.
pub(crate) fn unchanged(shard: &Shard) -> Result<Vec<Stretch>> {
    Repair::new(&shard.header, Vec::new()).stretches(shard, None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Source;
    use crate::format::gguf::tensors::Front;

    fn shard(bytes: Vec<u8>) -> Shard {
        let Front { header, tensors, len, .. } = Front::read(Source::Whole(bytes.into())).unwrap();
        Shard { name: String::new(), header, tensors, data_start: len.next_multiple_of(32), known_size: None }
    }

    fn repaired(old: &Shard, repair: &Repair, block: Option<u64>) -> Result<Shard> {
        let Stretch::New(front) = repair.stretches(old, block)?.remove(0) else { panic!("the keys come first") };
        Ok(shard(front))
    }

    #[test]
    fn padding_keeps_the_data_at_its_place_in_a_block() {
        let mut old = shard(include_bytes!("../../../testdata/gpt2.gguf").to_vec());
        let start = old.data_start;
        // Each round mends the output of the one before, whose padding it replaces.
        for len in [1, 40, 4000, 4096, 9000, 0] {
            let repair = Repair::new(&old.header, vec![Edit::set("general.note", &*"x".repeat(len))]);
            old = repaired(&old, &repair, Some(4096)).unwrap();
            assert_eq!(old.data_start % 4096, start % 4096);
            assert_eq!(old.header.text("general.note").unwrap().unwrap().len(), len);
        }
    }

    #[test]
    fn a_repair_fits_only_the_file_that_it_was_made_for() {
        let old = shard(include_bytes!("../../../testdata/gpt2.gguf").to_vec());
        let repair = Repair::new(&old.header, vec![Edit::set("general.note", "x")]);
        let new = repaired(&old, &repair, None).unwrap();
        assert!(!new.header.has(PADDING) && repaired(&new, &repair, None).is_err());
    }
}
