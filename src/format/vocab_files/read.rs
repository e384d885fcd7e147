//! Reads the tokens and the merges.

use bytes::Bytes;
use serde::de::IgnoredAny;

use super::{JSON_READER, MERGES_TXT, TEXT_READER};
use crate::error::{Error, Result};
use crate::format::{Contents, Detail, Labels, MergeTexts, Reader, Reading, Siblings, Source, Stated, tokenizer_json};
use crate::known::model_labels::{BERT, GPT2, ModelLabel};
use crate::limits::{self, Limit};
use crate::tokenizer::{Kind, Pipeline, Span, Vocab};

/// Whether it starts as a JSON object whose first three values are whole numbers.
pub(super) fn starts_like_map(start: &[u8]) -> bool {
    fn after_entry<'a>(text: &'a [u8], opener: &[u8]) -> Option<&'a [u8]> {
        let text = text.trim_ascii_start().strip_prefix(opener)?;
        let mut key = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
        key.next()?.ok()?;
        let value = text[key.byte_offset()..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then(|| &value[digits..])
    }
    [b"{", b",", b","].iter().try_fold(start, |rest, opener| after_entry(rest, *opener)).is_some()
}

/// Whether it starts as lines of one word each, among them a special token.
pub(super) fn starts_like_list(start: &[u8]) -> bool {
    const SPECIAL: [&[u8]; 7] = [b"[PAD]", b"[UNK]", b"[CLS]", b"[unused1]", b"<pad>", b"<unk>", b"<s>"];
    let end = line_end(start);
    let lines = start.split(|&byte| byte == end).map(<[u8]>::trim_ascii_end);
    let is_word = |line: &[u8]| !line.iter().any(|&byte| byte <= b' ');
    lines.clone().count() > 3 && lines.clone().all(is_word) && lines.into_iter().any(|line| SPECIAL.contains(&line))
}

/// Some editors end lines with CR alone.
fn line_end(text: &[u8]) -> u8 {
    if text.contains(&b'\n') { b'\n' } else { b'\r' }
}

/// Where each line is, without the whitespace at its end.
fn lines(file: &[u8], limit: Limit) -> Result<Vec<Span>> {
    let text = file.trim_ascii_end();
    let end = line_end(text);
    limit.check(text.iter().filter(|&&byte| byte == end).count() as u64)?;
    let mut start = 0;
    let span = |line: &[u8]| {
        let span = Span::new(start, line.trim_ascii_end().len());
        start += line.len() + 1;
        span
    };
    Ok(text.split(|&byte| byte == end).map(span).collect())
}

fn stated(vocab: Vocab, label: &ModelLabel, format: &'static Reader, merges: Option<MergeTexts>) -> Stated {
    let labels = Labels { model: label.name.to_owned(), merges, ..Labels::default() };
    let pipeline = Pipeline::new(vocab, (label.model)(), label.alphabet);
    Stated { reading: Reading::new(pipeline, format, Vec::new()), detail: Detail::Labels(Box::new(labels)) }
}

/// A line's number is its token's id, so an empty line counts.
pub(super) fn wordpiece(file: Bytes) -> Result<Stated> {
    let spans = lines(&file, limits::TOKENS)?;
    let (scores, kinds) = (vec![0.0; spans.len()], vec![Kind::Normal; spans.len()]);
    Ok(stated(Vocab::in_file(file, spans, scores, kinds), &BERT, &TEXT_READER, None))
}

pub(super) fn bpe(source: Source, siblings: &mut dyn Siblings) -> Result<Contents> {
    let mut findings = Vec::new();
    let vocab = tokenizer_json::read_vocab(&source.into_text()?, &mut findings)?;
    if vocab.kind(0) == Kind::Unused {
        return Err(Error::invalid("it is JSON without a token 0, so it is no tokenizer", "pass the model's folder"));
    }
    let mut merges = None;
    let has_merges = siblings.read(MERGES_TXT, &mut |source| {
        let file = source.into_text()?;
        let mut spans = lines(&file, limits::MERGES)?;
        spans.retain(|span| !span.range().is_empty());
        // Only the first line can be a title: later ones that start with `#` are merges.
        let is_title = |line: &[u8]| line.to_ascii_lowercase().starts_with(b"#version");
        spans.drain(..usize::from(spans.first().is_some_and(|span| is_title(&file[span.range()]))));
        let count = spans.len();
        merges = (count > 0).then(|| MergeTexts { file, count, spans: Box::new(move |run| spans[run].to_vec()) });
        Ok(())
    })?;
    // The side files may yet name a class, which makes a better message.
    let stated = if has_merges {
        let mut stated = stated(vocab, &GPT2, &JSON_READER, merges);
        stated.reading.findings = findings;
        Ok(stated)
    } else {
        Err(Error::invalid("it is a vocab.json with no merges.txt beside it", "put the model's merges.txt there"))
    };
    Ok(Contents { stated, embedded: None })
}
