//! Streams a tokenizer.json: in id order, one token a line, with no tree of the vocabulary.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use serde_json::{Map, Value};

use super::portable::Parts;
use super::{StoredJson, compose, gaps};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::chunks::Chunks;
use crate::format::{Content, Reading};
use crate::options::Options;
use crate::text::quoted;
use crate::tokenizer::{Id, Index, Kind, Merge, Model, Pipeline, SPACE, TokenText, derive};

/// tokenizers lets every entry of a unigram vocabulary match. This score keeps one from winning.
const NEVER: f64 = -10_000.0;

/// Gemma has 31. The merges of runs grow with the square of their number.
const MOST_SPACE_RUNS: usize = 64;

/// A tokenizer in the shape of a tokenizer.json, ready to be written.
pub(crate) struct Document<'a> {
    pipeline: &'a Pipeline,
    stored: Option<&'a StoredJson>,
    /// The top-level fields other than `version`, `added_tokens` and `model`.
    pub(crate) stages: Map<String, Value>,
    /// The fields of `model` other than `vocab` and `merges`.
    pub(crate) model: Map<String, Value>,
    pub(crate) merges: Cow<'a, [Merge]>,
    /// A text that gets other ids than under the scores, because of a tie.
    pub(crate) misread_text: Option<String>,
    /// The input's whole text, if it is to come out byte for byte.
    text: Option<&'a [u8]>,
}

impl<'a> Document<'a> {
    pub(crate) fn new(reading: &'a Reading, findings: &mut Vec<Finding>) -> Result<Self> {
        let (pipeline, stored) = (&reading.pipeline, reading.origin.json());
        let mut merges = Cow::Borrowed(pipeline.model.merges().map_or(&[][..], |merges| &merges.list));
        let mut stages = match stored {
            Some(stored) if stored.describes(pipeline) => {
                let mut parts = Parts { pipeline, stages: stored.stages.clone(), model: stored.model.clone(), merges };
                let is_rewritten = parts.make_portable(findings);
                if is_rewritten {
                    let message = "steps that tokenizers 1.0 refuses are written as others that give the same ids";
                    findings.push(Finding::note(Code::JsonRepaired, message));
                }
                let text = stored.text.as_deref().filter(|_| !is_rewritten);
                let Parts { stages, model, merges, .. } = parts;
                return Ok(Self { pipeline, stored: Some(stored), stages, model, merges, misread_text: None, text });
            }
            Some(stored) => stored.stages.clone(),
            None => Map::from_iter([("post_processor".to_owned(), compose::post_processor(pipeline))]),
        };
        let model = compose::stages(pipeline, &mut stages)?;
        let mut misread_text = None;
        if matches!(pipeline.model, Model::ScoredBpe) {
            let index = Index::new(&pipeline.vocab);
            let derived = derive::merges_from_scores(&pipeline.vocab, &index)?;
            (merges, misread_text) = (derived.list.into(), derived.misread_text);
            gaps::warn_of_lost_merges(pipeline, &index, &merges, findings);
        }
        if let Some(rules) = pipeline.piece_rules_beside_nfc() {
            gaps::warn_of_crlf(&rules, findings);
            gaps::warn_of_normalized_user_defined(pipeline, &rules, findings);
            if model.get("ignore_merges").is_some_and(|flag| flag == true) {
                gaps::warn_of_whole_words(pipeline, findings);
            }
        }
        let mut parts = Parts { pipeline, stages, model, merges };
        parts.make_portable(findings);
        let Parts { stages, model, merges, .. } = parts;
        Ok(Self { pipeline, stored, stages, model, merges, misread_text, text: None })
    }

    /// Like [`new`](Self::new), for an output. One that is known to give other ids needs `--approximate`.
    pub(crate) fn for_output(reading: &'a Reading, options: &Options, findings: &mut Vec<Finding>) -> Result<Self> {
        let document = Self::new(reading, findings)?;
        let Some(text) = &document.misread_text else { return Ok(document) };
        let cause = format!(
            "some tokens have equal scores, a tie that the merges of a tokenizer.json cannot break as sentencepiece \
             does, so texts such as {} get other ids",
            quoted(text.replace(SPACE, " "))
        );
        if !options.approximate {
            let remedy = "use -o tokenizer.model (--to spm), which is exact, or accept that with --approximate";
            return Err(Error::unsupported(cause, remedy).about("tied scores"));
        }
        findings.push(Finding::warning(Code::Approximate, cause));
        Ok(document)
    }

    /// Lists merges for the runs of spaces that are added tokens, as Gemma's own file does. tokenizers cuts those
    /// out first and never uses the merges. onnxruntime-genai finds a run only by merging.
    pub(crate) fn merge_space_runs(&mut self) {
        let vocab = &self.pipeline.vocab;
        let spaces = |id: Id| vocab.str(id).split(SPACE).all(str::is_empty).then(|| vocab.str(id).chars().count());
        let added = self.pipeline.added.iter().filter(|added| added.normalized).map(|added| added.id);
        let runs: BTreeMap<usize, Id> =
            added.chain(vocab.find(SPACE)).filter_map(|id| Some((spaces(id)?, id))).collect();
        if !runs.contains_key(&2) || self.merges.iter().any(|merge| merge.result == runs[&2]) {
            return;
        }
        let runs = &runs;
        let merges = runs.iter().take(MOST_SPACE_RUNS).flat_map(|(&whole, &result)| {
            let halves = runs.range(..whole).rev();
            halves.filter_map(move |(part, &left)| Some(Merge { left, right: *runs.get(&(whole - part))?, result }))
        });
        self.merges.to_mut().splice(..0, merges);
    }
}

impl Content for Document<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(text) = self.text {
            return out.write_all(text);
        }
        let mut chunks = Chunks::new(out);
        let out = &mut chunks;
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
        chunks.finish()
    }
}

impl Document<'_> {
    fn write_added(&self, out: &mut Chunks) -> io::Result<()> {
        out.lines(["\"added_tokens\": [", "],\n"], &self.pipeline.added, |line, added| {
            write!(line, "{{\"id\": {}, \"content\": \"", added.id)?;
            escape(self.pipeline.vocab.token_text(added.id), line);
            write!(
                line,
                "\", \"single_word\": {}, \"lstrip\": {}, \"rstrip\": {}, \"normalized\": {}, \"special\": {}}}",
                added.single_word, added.lstrip, added.rstrip, added.normalized, added.special
            )
        })
    }

    /// How many tokens `model.vocab` has. tokenizers ignores the id of an added token that is not there, so all are,
    /// unless the input had it otherwise.
    pub(crate) fn model_tokens(&self) -> usize {
        self.stored.map_or(self.pipeline.vocab.len(), |stored| stored.model_tokens)
    }

    fn write_vocab(&self, out: &mut Chunks) -> io::Result<()> {
        let (vocab, count) = (&self.pipeline.vocab, self.model_tokens());
        let ids = |block: Range<usize>| block.start as Id..block.end as Id;
        if self.model["type"] == "Unigram" {
            return out.many_lines(["\"vocab\": [", "]"], count, ids, |line, id| {
                line.extend_from_slice(b"[\"");
                escape(vocab.token_text(id), line);
                line.extend_from_slice(b"\", ");
                serde_json::to_writer(&mut *line, &self.unigram_score(id))?;
                line.write_all(b"]")
            });
        }
        out.many_lines(["\"vocab\": {", "}"], count, ids, |line, id| {
            line.push(b'"');
            escape(vocab.token_text(id), line);
            line.extend_from_slice(b"\": ");
            line.write_all(itoa::Buffer::new().format(id).as_bytes())
        })
    }

    pub(crate) fn unigram_score(&self, id: Id) -> f64 {
        let vocab = &self.pipeline.vocab;
        if let Some(&score) = self.stored.and_then(|stored| stored.scores.get(id as usize)) {
            return score;
        }
        match vocab.kind(id) {
            Kind::Normal => vocab.score(id).into(),
            _ if self.pipeline.added(id).is_some_and(|added| added.single_word) => NEVER,
            Kind::UserDefined if self.pipeline.added(id).is_none() => vocab.user_defined_score(id),
            Kind::UserDefined | Kind::Control | Kind::Unknown => 0.0,
            Kind::Unused | Kind::Byte => NEVER,
        }
    }

    /// Every version of tokenizers reads `"a b"`. Pairs need 0.20, so they are used only where they must be.
    fn write_merges(&self, out: &mut Chunks) -> io::Result<()> {
        let vocab = &self.pipeline.vocab;
        let breaks_strings =
            |&id: &Id| vocab.token_text(id).position(b' ').is_some() || vocab.text(id).starts_with(b"#version");
        let likely = vocab.ids_that_may_hold(|byte| (byte == b' ') | (byte == b'#'));
        let breaking: Vec<Id> = likely.filter(breaks_strings).collect();
        let as_pairs = self.stored.is_some_and(|stored| stored.merge_pairs)
            || !breaking.is_empty() && self.merges.iter().any(|merge| breaking.binary_search(&merge.result).is_ok());
        let is_plain = self.pipeline.model.merges().is_none_or(|merges| merges.prefix.is_empty());
        // Results come in id order, so the halves are cheapest to read from the result's text. The left
        // halves' lengths lie all over, and are read many at a time so that their cache misses overlap.
        let with_cuts = |block: Range<usize>| {
            let merges = &self.merges[block];
            merges.iter().zip(merges.iter().map(|merge| vocab.text_len(merge.left)).collect::<Vec<_>>())
        };
        out.many_lines([",\n\"merges\": [", "]"], self.merges.len(), with_cuts, |line, (merge, cut)| {
            let result = vocab.token_text(merge.result);
            let (left, right) = (
                result.slice(0..cut),
                if is_plain { result.slice(cut..result.len()) } else { vocab.token_text(merge.right) },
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

/// Appends the inside of a JSON string. Few tokens need an escape, and only those go through serde.
#[inline(always)]
fn escape(text: TokenText, line: &mut Vec<u8>) {
    #[cold]
    fn through_serde(text: &[u8], line: &mut Vec<u8>) {
        let quoted = Value::from(String::from_utf8_lossy(text)).to_string();
        line.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
    }
    if text.needs_escape() { through_serde(text.bytes(), line) } else { text.append_to(line) }
}
