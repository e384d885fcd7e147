//! Streams a tokenizer.json: in id order, one token a line, with no tree of the vocabulary.

use std::borrow::Cow;
use std::io::{self, Write};

use serde_json::{Map, Value};

use super::gaps;
use super::pipeline::{self, Pipeline};
use crate::error::Result;
use crate::finding::Finding;
use crate::format::chunks::Chunks;
use crate::tokenizer::{Algorithm, Id, Index, Kind, Merge, Tokenizer, Word, ranks};

/// tokenizers lets every entry of a unigram vocabulary match. This score keeps one from winning.
const NEVER: f64 = -10_000.0;

/// A tokenizer in the shape of a tokenizer.json, ready to be written.
pub(crate) struct Document<'a> {
    tokenizer: &'a Tokenizer,
    /// The top-level fields other than `version`, `added_tokens` and `model`.
    pub(crate) stages: Map<String, Value>,
    model: Map<String, Value>,
    merges: Cow<'a, [Merge]>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(tokenizer: &'a Tokenizer, findings: &mut Vec<Finding>) -> Result<Self> {
        let carried = tokenizer.carried.json.as_ref();
        let mut stages = carried.map_or_else(Map::new, |json| json.stages.clone());
        let model = match carried {
            Some(json) if !json.overridden => json.model.clone(),
            Some(_) => Pipeline::of(tokenizer)?.install(&mut stages),
            None => {
                stages.insert("post_processor".into(), pipeline::post_processor(tokenizer));
                Pipeline::of(tokenizer)?.install(&mut stages)
            }
        };
        let mut merges = Cow::Borrowed(tokenizer.family.merges().map_or(&[][..], |merges| &merges.list));
        if let Some(pieces) = tokenizer.family.pieces().filter(|_| carried.is_none_or(|json| json.overridden)) {
            if matches!(pieces.algorithm, Algorithm::ScoredBpe) {
                let index = Index::new(&tokenizer.vocab);
                merges = ranks::merges_from_scores(&tokenizer.vocab, &index)?.into();
                gaps::warn_of_lost_merges(tokenizer, &index, &merges, findings);
            }
            gaps::warn_of_normalized_markers(tokenizer, pieces, findings);
            if model.get("ignore_merges").is_some_and(|flag| flag == true) {
                gaps::warn_of_whole_words(tokenizer, findings);
            }
        }
        Ok(Self { tokenizer, stages, model, merges })
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(text) = self.tokenizer.carried.json.as_ref().and_then(|json| json.verbatim.as_ref()) {
            return out.write_all(text);
        }
        let out = &mut Chunks::new(out);
        let stage = |out: &mut Chunks, name: &str| {
            writeln!(out.buffer, "\"{name}\": {},", self.stages.get(name).unwrap_or(&Value::Null))
        };
        out.buffer.extend(b"{\n\"version\": \"1.0\",\n");
        ["truncation", "padding"].into_iter().try_for_each(|name| stage(out, name))?;
        self.write_added(out)?;
        ["normalizer", "pre_tokenizer", "post_processor", "decoder"]
            .into_iter()
            .try_for_each(|name| stage(out, name))?;
        out.buffer.extend(b"\"model\": {\n");
        for (name, value) in &self.model {
            writeln!(out.buffer, "\"{name}\": {value},")?;
        }
        self.write_vocab(out)?;
        if self.model["type"] == "BPE" {
            self.write_merges(out)?;
        }
        out.buffer.extend(b"\n}\n}\n");
        out.send()
    }

    fn write_added(&self, out: &mut Chunks) -> io::Result<()> {
        lines(out, ["\"added_tokens\": [", "],\n"], &self.tokenizer.added, |line, added| {
            write!(line, "{{\"id\": {}, \"content\": \"", added.id)?;
            escape(self.tokenizer.vocab.word(added.id), line);
            write!(
                line,
                "\", \"single_word\": {}, \"lstrip\": {}, \"rstrip\": {}, \"normalized\": {}, \"special\": {}}}",
                added.single_word, added.lstrip, added.rstrip, added.normalized, added.special
            )
        })
    }

    /// tokenizers ignores the id of an added token that is not here, so all are, unless the input had it otherwise.
    fn write_vocab(&self, out: &mut Chunks) -> io::Result<()> {
        let vocab = &self.tokenizer.vocab;
        let ids = 0..self.tokenizer.carried.json.as_ref().map_or(vocab.len(), |json| json.model_tokens) as Id;
        if self.model["type"] == "Unigram" {
            return lines(out, ["\"vocab\": [", "]"], ids, |line, id| {
                line.extend_from_slice(b"[\"");
                escape(vocab.word(id), line);
                line.extend_from_slice(b"\", ");
                serde_json::to_writer(&mut *line, &self.unigram_score(id))?;
                line.write_all(b"]")
            });
        }
        let mut digits = itoa::Buffer::new();
        lines(out, ["\"vocab\": {", "}"], ids, |line, id| {
            line.push(b'"');
            escape(vocab.word(id), line);
            line.extend_from_slice(b"\": ");
            line.write_all(digits.format(id).as_bytes())
        })
    }

    fn unigram_score(&self, id: Id) -> f64 {
        let (vocab, carried) = (&self.tokenizer.vocab, self.tokenizer.carried.json.as_ref());
        if let Some(&score) = carried.and_then(|json| json.scores.get(id as usize)) {
            return score;
        }
        match vocab.kind(id) {
            Kind::Normal => vocab.score(id).into(),
            Kind::UserDefined if self.tokenizer.added(id).is_none() => vocab.marker_score(id),
            Kind::UserDefined | Kind::Control | Kind::Unknown => 0.0,
            Kind::Unused | Kind::Byte => NEVER,
        }
    }

    /// Every version of tokenizers reads `"a b"`. Pairs need 0.20, so they are used only where they must be.
    fn write_merges(&self, out: &mut Chunks) -> io::Result<()> {
        let vocab = &self.tokenizer.vocab;
        let breaks_strings = |merge: &Merge| {
            let word = vocab.word(merge.result);
            word.position(b' ').is_some()
                || word.bytes().first() == Some(&b'#') && word.bytes().starts_with(b"#version")
        };
        let as_pairs = self.tokenizer.carried.json.as_ref().is_some_and(|json| json.merge_pairs)
            || self.merges.iter().any(breaks_strings);
        let is_plain = self.tokenizer.family.merges().is_none_or(|merges| merges.prefix.is_empty());
        lines(out, [",\n\"merges\": [", "]"], self.merges.iter(), |line, merge| {
            // Results come in id order, so the halves are cheapest to read from the result's text.
            let (result, cut) = (vocab.word(merge.result), vocab.word(merge.left).len());
            let (left, right) = (
                result.slice(0..cut),
                if is_plain { result.slice(cut..result.len()) } else { vocab.word(merge.right) },
            );
            if as_pairs {
                line.extend_from_slice(b"[\"");
                escape(left, line);
                line.extend_from_slice(b"\", \"");
                escape(right, line);
                line.write_all(b"\"]")
            } else if is_plain && !result.needs_escape() {
                line.push(b'"');
                left.append_to(line);
                line.push(b' ');
                right.append_to(line);
                line.write_all(b"\"")
            } else {
                line.push(b'"');
                escape(left, line);
                line.push(b' ');
                escape(right, line);
                line.write_all(b"\"")
            }
        })
    }
}

/// Writes each item on a line of its own, between an opening and a closing text.
/// Indenting the lines would add a third to the file and to the time.
fn lines<T>(
    out: &mut Chunks,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> io::Result<()>,
) -> io::Result<()> {
    out.buffer.extend(open.as_bytes());
    for item in items {
        out.send_if_full()?;
        out.buffer.push(b'\n');
        write(&mut out.buffer, item)?;
        out.buffer.push(b',');
    }
    out.buffer.pop_if(|last| *last == b',');
    write!(out.buffer, "\n{close}")
}

/// Appends the inside of a JSON string. Few tokens need an escape, and only those go through serde.
#[inline(always)]
fn escape(word: Word, line: &mut Vec<u8>) {
    #[cold]
    fn through_serde(text: &[u8], line: &mut Vec<u8>) {
        let quoted = Value::from(String::from_utf8_lossy(text)).to_string();
        line.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
    }
    if word.needs_escape() { through_serde(word.bytes(), line) } else { word.append_to(line) }
}
