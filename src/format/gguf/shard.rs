//! The files of a split model, which are called `<stem>-00002-of-00003.gguf`.

use super::{Header, MAGIC, names};
use crate::error::{Error, Result};
use crate::format::Siblings;

/// Whether this is a shard other than the first, which holds the tokenizer.
pub(crate) fn is_later(header: &Header) -> bool {
    !header.has(names::TOKENS) && header.flag(names::SHARD_NUMBER).is_ok_and(|later| later == Some(true))
}

/// The header of the first shard, which lies beside a later one.
pub(super) fn read_first(siblings: &mut dyn Siblings) -> Result<Header> {
    let lost = |remedy: &str| {
        Error::invalid("it is a later shard of a split model, and only the first holds the tokenizer", remedy)
    };
    let name = siblings.own_name().and_then(ShardName::parse).map(|shard| shard.first());
    let name = name.ok_or_else(|| lost("pass the file whose name ends in -00001-of-….gguf"))?;
    let mut header = None;
    siblings.read(&name, &mut |mut source| {
        if !(source.extend_to(MAGIC.len())? && source.available().starts_with(MAGIC)) {
            return Err(Error::damaged("it is no GGUF"));
        }
        header = Some(Header::read(source)?);
        Ok(())
    })?;
    header.ok_or_else(|| lost(&format!("{name} is missing, so download it")))
}

/// The parts of a shard's file name.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ShardName<'a> {
    /// The model's name.
    pub(crate) stem: &'a str,
    /// Counted from 1.
    pub(crate) number: u32,
    /// From `-of-` to the end.
    tail: &'a str,
}

impl<'a> ShardName<'a> {
    pub(crate) fn parse(file_name: &'a str) -> Option<Self> {
        let (head, tail) = file_name.split_at(file_name.rfind("-of-")?);
        let (stem, number) = head.rsplit_once('-')?;
        let is_number = |digits: &str| digits.len() == 5 && digits.bytes().all(|byte| byte.is_ascii_digit());
        let (count, extension) = tail["-of-".len()..].split_once('.')?;
        let is_shard = is_number(number) && is_number(count) && extension.eq_ignore_ascii_case("gguf");
        is_shard.then_some(Self { stem, number: number.parse().ok()?, tail })
    }

    /// The name of the first shard, which alone holds the tokenizer.
    pub(crate) fn first(&self) -> String {
        self.numbered(1)
    }

    pub(crate) fn numbered(&self, number: u32) -> String {
        format!("{}-{number:05}{}", self.stem, self.tail)
    }
}

#[cfg(test)]
mod tests {
    use super::ShardName;

    #[test]
    fn a_later_shard_names_the_first() {
        let shard = ShardName::parse("best-of-3-00002-of-00003.GGUF").unwrap();
        assert_eq!((shard.stem, shard.number), ("best-of-3", 2));
        assert_eq!(shard.first(), "best-of-3-00001-of-00003.GGUF");
        assert_eq!(ShardName::parse("best-of-3.gguf"), None);
    }
}
