//! A checked walk over a GGUF's bytes. It asks the source for no more than it needs.

use super::value::{Layout, Type, Value};
use crate::error::{Error, Result};
use crate::format::Source;
use crate::limits;
use crate::text::grouped;
use crate::tokenizer::Span;

pub(super) struct Cursor {
    pub(super) source: Source,
    pub(super) layout: Layout,
    pub(super) at: usize,
}

impl Cursor {
    /// Steps over `len` bytes.
    #[inline]
    pub(super) fn take(&mut self, len: u64) -> Result<Span> {
        let end = limits::HEADER_BYTES.check(len.saturating_add(self.at as u64))?;
        if end > self.source.available().len() && !self.source.extend_to(end)? {
            return Err(self.cut_off(end));
        }
        let span = Span::new(self.at, end - self.at);
        self.at = end;
        Ok(span)
    }

    #[cold]
    fn cut_off(&self, needed: usize) -> Error {
        let cause = format!(
            "the file is cut off (truncated): it ends after {} bytes, but its header needs at least {}",
            grouped(self.source.available().len()),
            grouped(needed),
        );
        Error::invalid(cause, "download it again").about("cut off")
    }

    pub(super) fn bytes(&self, span: Span) -> &[u8] {
        &self.source.available()[span.range()]
    }

    #[inline]
    pub(super) fn unsigned(&mut self, size: usize) -> Result<u64> {
        let span = self.take(size as u64)?;
        Ok(self.layout.unsigned(self.bytes(span)))
    }

    /// A count or a string's length.
    #[inline]
    pub(super) fn length(&mut self) -> Result<u64> {
        self.unsigned(self.layout.length_size)
    }

    pub(super) fn value_type(&mut self) -> Result<Type> {
        let (at, code) = (self.at, self.unsigned(4)?);
        Type::from_code(code)
            .ok_or_else(|| Error::damaged(format!("it has the unknown value type {code} at byte {at}")))
    }

    pub(super) fn string(&mut self) -> Result<Span> {
        let len = self.length()?;
        self.take(len)
    }

    /// Steps over a value that lies within `depth` arrays.
    pub(super) fn value(&mut self, value_type: Type, depth: u64) -> Result<Value> {
        match value_type {
            Type::Number(number) => Ok(Value::Number(number, self.take(number.size() as u64)?)),
            Type::String => self.string().map(Value::String),
            Type::Array => self.array(depth + 1),
        }
    }

    fn array(&mut self, depth: u64) -> Result<Value> {
        limits::ARRAY_DEPTH.check(depth)?;
        let item = self.value_type()?;
        let count = limits::ARRAY_ITEMS.check(self.length()?)?;
        let start = self.at;
        match item {
            Type::Number(number) => drop(self.take((count * number.size()) as u64)?),
            Type::String => self.skip_strings(count)?,
            Type::Array => (0..count).try_for_each(|_| self.array(depth + 1).map(drop))?,
        }
        Ok(Value::Array { item, count, bytes: Span::new(start, self.at - start) })
    }

    /// This walk is most of the work of reading a header, so it runs over the bytes at hand
    /// without the bookkeeping of `take`, which only the string that crosses their end needs.
    fn skip_strings(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            let available = self.source.available();
            let at_hand = &available[..available.len().min(limits::HEADER_BYTES.max)];
            let (layout, mut at) = (self.layout, self.at);
            while count > 1
                && let Some(span) = layout.string_at(at_hand, at)
            {
                at = span.range().end;
                count -= 1;
            }
            self.at = at;
            self.string()?;
            count -= 1;
        }
        Ok(())
    }
}
