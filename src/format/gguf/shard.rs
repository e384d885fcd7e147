//! The names of a split model's files: `<stem>-00002-of-00003.gguf`.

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
        format!("{}-00001{}", self.stem, self.tail)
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
