//! Streams a tokenizer.json: in id order, one token a line, with no tree of the vocabulary.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use serde_json::{Map, Value};

use super::pipeline::{self, Pipeline};
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Algorithm, Id, Index, Kind, Merge, Pieces, Tokenizer, ranks};

/// tokenizers lets every entry of a unigram vocabulary match. This score keeps one from winning.
const NEVER: f64 = -10_000.0;

type Out<'a> = BufWriter<&'a mut dyn Write>;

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
                warn_of_lost_merges(tokenizer, &index, &merges, findings);
            }
            warn_of_normalized_markers(tokenizer, pieces, findings);
        }
        Ok(Self { tokenizer, stages, model, merges })
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(text) = self.tokenizer.carried.json.as_ref().and_then(|json| json.verbatim.as_ref()) {
            return out.write_all(text);
        }
        let out = &mut BufWriter::with_capacity(64 << 10, out);
        let stage = |out: &mut Out, name: &str| {
            writeln!(out, "  \"{name}\": {},", self.stages.get(name).unwrap_or(&Value::Null))
        };
        out.write_all(b"{\n  \"version\": \"1.0\",\n")?;
        ["truncation", "padding"].into_iter().try_for_each(|name| stage(out, name))?;
        self.write_added(out)?;
        ["normalizer", "pre_tokenizer", "post_processor", "decoder"]
            .into_iter()
            .try_for_each(|name| stage(out, name))?;
        out.write_all(b"  \"model\": {\n")?;
        for (name, value) in &self.model {
            writeln!(out, "    \"{name}\": {value},")?;
        }
        self.write_vocab(out)?;
        if self.model["type"] == "BPE" {
            self.write_merges(out)?;
        }
        out.write_all(b"\n  }\n}\n")?;
        out.flush()
    }

    fn write_added(&self, out: &mut Out) -> io::Result<()> {
        out.write_all(b"  \"added_tokens\": [")?;
        lines(out, &self.tokenizer.added, |out, added| {
            write!(out, "{{\"id\": {}, \"content\": \"", added.id)?;
            escaped(out, self.tokenizer.vocab.text(added.id))?;
            write!(
                out,
                "\", \"single_word\": {}, \"lstrip\": {}, \"rstrip\": {}, \"normalized\": {}, \"special\": {}}}",
                added.single_word, added.lstrip, added.rstrip, added.normalized, added.special
            )
        })?;
        out.write_all(b"\n  ],\n")
    }

    /// tokenizers ignores the id of an added token that is not here, so all are, unless the input had it otherwise.
    fn write_vocab(&self, out: &mut Out) -> io::Result<()> {
        let vocab = &self.tokenizer.vocab;
        let ids = 0..self.tokenizer.carried.json.as_ref().map_or(vocab.len(), |json| json.model_tokens) as Id;
        if self.model["type"] == "Unigram" {
            out.write_all(b"    \"vocab\": [")?;
            lines(out, ids, |out, id| {
                out.write_all(b"[\"")?;
                escaped(out, vocab.text(id))?;
                out.write_all(b"\", ")?;
                serde_json::to_writer(&mut *out, &self.unigram_score(id))?;
                out.write_all(b"]")
            })?;
            return out.write_all(b"\n    ]");
        }
        out.write_all(b"    \"vocab\": {")?;
        let mut digits = itoa::Buffer::new();
        lines(out, ids, |out, id| {
            out.write_all(b"\"")?;
            escaped(out, vocab.text(id))?;
            out.write_all(b"\": ")?;
            out.write_all(digits.format(id).as_bytes())
        })?;
        out.write_all(b"\n    }")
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
    fn write_merges(&self, out: &mut Out) -> io::Result<()> {
        let vocab = &self.tokenizer.vocab;
        let breaks_strings = |id| vocab.text(id).contains(&b' ') || vocab.text(id).starts_with(b"#version");
        let as_pairs = self.tokenizer.carried.json.as_ref().is_some_and(|json| json.merge_pairs)
            || self.merges.iter().any(|merge| breaks_strings(merge.result));
        let [open, between, close]: [&[u8]; 3] =
            if as_pairs { [b"[\"", b"\", \"", b"\"]"] } else { [b"\"", b" ", b"\""] };
        out.write_all(b",\n    \"merges\": [")?;
        lines(out, self.merges.iter(), |out, merge| {
            out.write_all(open)?;
            escaped(out, vocab.text(merge.left))?;
            out.write_all(between)?;
            escaped(out, vocab.text(merge.right))?;
            out.write_all(close)
        })?;
        out.write_all(b"\n    ]")
    }
}

/// Writes each item on a line of its own, with commas between.
fn lines<T>(
    out: &mut Out,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Out, T) -> io::Result<()>,
) -> io::Result<()> {
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            out.write_all(b",")?;
        }
        out.write_all(b"\n      ")?;
        write(out, item)?;
    }
    Ok(())
}

/// The inside of a JSON string. Few tokens need an escape, and only those go through serde.
#[inline]
fn escaped(out: &mut Out, text: &[u8]) -> io::Result<()> {
    if !text.iter().any(|&byte| byte < 0x20 || byte == b'"' || byte == b'\\') {
        return out.write_all(text);
    }
    let quoted = serde_json::to_vec(&String::from_utf8_lossy(text))?;
    out.write_all(&quoted[1..quoted.len() - 1])
}

/// sentencepiece also merges through characters that are no pieces, and through UNUSED pieces.
fn warn_of_lost_merges(tokenizer: &Tokenizer, index: &Index, merges: &[Merge], findings: &mut Vec<Finding>) {
    let vocab = &tokenizer.vocab;
    let mut merged = vec![false; vocab.len()];
    for merge in merges {
        merged[merge.result as usize] = true;
    }
    let unmerged =
        vocab.ids_of(Kind::Normal).filter(|&id| !merged[id as usize] && vocab.str(id).chars().nth(1).is_some());
    let mut tracer = Tracer::new(vocab, index, None);
    let lost: Vec<Id> = unmerged.chain(vocab.ids_of(Kind::Unused)).filter(|&id| tracer.trace(id).reached).collect();
    if !lost.is_empty() {
        let message = format!(
            "text with {} can get other ids: they are unused, or made of parts that are no tokens",
            vocab.describe(&lost)
        );
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}

/// sentencepiece exempts USER_DEFINED pieces from the charsmap, and tokenizers does not.
fn warn_of_normalized_markers(tokenizer: &Tokenizer, pieces: &Pieces, findings: &mut Vec<Finding>) {
    let (vocab, Some(charsmap)) = (&tokenizer.vocab, &pieces.charsmap) else { return };
    // Under most charsmaps `▁` becomes a space, which is then spelled `▁` again.
    let is_changed = |&id: &Id| charsmap.changes(&vocab.str(id).replace(crate::tokenizer::SPACE, " "));
    let sees_normalized = |&id: &Id| tokenizer.added(id).is_none_or(|added| added.normalized);
    let changed: Vec<Id> = vocab.ids_of(Kind::UserDefined).filter(sees_normalized).filter(is_changed).collect();
    if !changed.is_empty() {
        let message = format!(
            "the charsmap changes the text of {}, which tokenizer.json matches only afterwards",
            vocab.describe(&changed)
        );
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
}
