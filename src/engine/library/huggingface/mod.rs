//! Runs a tokenizer.json on the parts of the `tokenizers` library, whose engine is the crate `tk-encode`.
//!
//! The steps come in the order of format 1.0, which is what we write and what transformers runs.
//! tests/python/test_json_engine.py holds the ids and the text equal to those of tokenizers 0.23.

mod bpe;
mod model;
mod splitter;
mod stages;
mod text_steps;
mod wrapping;

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tk_encode::decoders::{Decode, Decoder};
use tk_encode::pipeline::{Normalize, Normalizer, normalize_all};

use self::model::Model;
use self::splitter::{Splitter, Words};
use self::wrapping::PostProcessor;
use super::added_tokens::{AddedTokens, Part};
use super::guard::guarded;
use crate::error::{Error, Result};
use crate::format::Reading;
use crate::format::tokenizer_json::{Document, write_normalizer};
use crate::tokenizer::{self, Id, Index, Vocab};

/// All the stages of a tokenizer.json but its model.
struct Stages {
    normalizers: Vec<Normalizer>,
    splitter: Splitter,
    post_processors: Vec<PostProcessor>,
    /// Without this stage, tokens are joined by spaces.
    decoders: Option<Vec<Decoder>>,
}

impl Stages {
    fn load(stated: &Map<String, Value>) -> Result<Self> {
        stages::load::<stages::Truncation, _>(stated, "truncation", Ok)?;
        stages::load::<stages::Padding, _>(stated, "padding", Ok)?;
        let decoders = |steps: Vec<_>| steps.into_iter().map(text_steps::decoder).collect();
        Ok(Self {
            normalizers: stages::load(stated, "normalizer", normalizers)?,
            splitter: stages::load(stated, "pre_tokenizer", Splitter::new)?,
            post_processors: stages::load(stated, "post_processor", Ok)?,
            decoders: Some(stages::load(stated, "decoder", decoders)?)
                .filter(|_| stated.get("decoder").is_some_and(|stage| !stage.is_null())),
        })
    }
}

fn normalizers(steps: Vec<stages::Normalizer>) -> tk_encode::Result<Vec<Normalizer>> {
    steps.into_iter().map(text_steps::normalizer).collect()
}

/// The library's normalizers for some steps of a pipeline.
pub(crate) fn load_normalizers(steps: &[tokenizer::Normalizer]) -> Result<Vec<Normalizer>> {
    let stated = steps.iter().map(write_normalizer).collect::<Result<Vec<_>>>()?;
    call(|| normalizers(serde_json::from_value(stated.into())?))
}

/// Refuses the stages of a tokenizer.json unless tokenizers loads each.
pub(super) fn check_stages(stated: &Map<String, Value>) -> Result<()> {
    Stages::load(stated).map(drop)
}

fn call<T>(call: impl FnOnce() -> tk_encode::Result<T>) -> Result<T> {
    guarded(call).map_err(|cause| {
        Error::invalid(
            format!("the tokenizers library fails on it ({cause})"),
            "check the tokenizer's settings, or shorten a very long run of one character in the text",
        )
    })
}

/// How many bytes of the normalized text stem from the first character of `text`. For tokenizers 0.23, a word is at
/// the start of the input if it starts in those. What `Prepend` adds stems from that character, and
/// the library does not notice that a charsmap removes it.
fn start_bytes(normalizers: &[Normalizer], text: &str) -> tk_encode::Result<usize> {
    let head = &text[..text.floor_char_boundary(256)];
    let (first, rest) = head.split_at(head.ceil_char_boundary(1));
    let keeps_place = |step: &Normalizer| match step {
        Normalizer::Precompiled(_) => step.normalize(first).is_ok_and(|left| left.is_empty()),
        _ => matches!(step, Normalizer::Prepend(_)),
    };
    let is_kept = normalizers.first().is_none_or(keeps_place)
        || normalize_all(normalizers, head)? != normalize_all(normalizers, rest)?;
    Ok(if is_kept { normalize_all(normalizers, first)?.len().max(1) } else { 0 })
}

/// A stretch of a text on its way to the model.
enum Stretch<'a> {
    Added(Id),
    Words(&'a Words<'a>),
}

pub(crate) struct Tokenizers {
    vocab: Vocab,
    /// Built at its first use, which only pruning makes.
    index: OnceLock<Index>,
    model_tokens: usize,
    stated: Map<String, Value>,
    stages: Stages,
    model: Model,
    /// The added tokens that are cut out before the text is normalized, and those after.
    added: [AddedTokens; 2],
    /// The latter, as the normalizer spells them. They are decoded so too.
    normalized_texts: HashMap<Id, String>,
    /// It has the tokenizer's very ids. Tied scores can prevent that.
    pub(super) is_exact: bool,
}

impl Tokenizers {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let (document, vocab) = (Document::new(reading, &mut Vec::new())?, &reading.pipeline.vocab);
        let mut stages = Stages::load(&document.stages)?;
        let added =
            |normalized| reading.pipeline.added.iter().copied().filter(move |token| token.normalized == normalized);
        let normalize = |id| Ok((id, normalize_all(&stages.normalizers, vocab.str(id))?.into_owned()));
        let normalized_texts: HashMap<Id, String> = call(|| added(true).map(|token| normalize(token.id)).collect())?;
        Ok(Self {
            model: call(|| Model::new(&document, vocab, &mut stages.splitter))?,
            added: [
                AddedTokens::new(added(false).map(|token| (token, vocab.str(token.id))))?,
                AddedTokens::new(added(true).map(|token| (token, normalized_texts[&token.id].as_str())))?,
            ],
            vocab: vocab.clone(),
            index: OnceLock::new(),
            model_tokens: document.model_tokens(),
            is_exact: document.misread_text.is_none(),
            stated: document.stages,
            stages,
            normalized_texts,
        })
    }

    pub(super) fn spell_out(&mut self) {
        self.added.iter_mut().for_each(|added| added.spells_out = true);
    }

    /// Hands `take` the added tokens of `text`, and the words between them.
    fn split(&self, text: &str, mut take: impl FnMut(Stretch) -> tk_encode::Result<()>) -> Result<()> {
        let ([raw, normalized], Stages { normalizers, splitter, .. }) = (&self.added, &self.stages);
        raw.split(text, |part| {
            let place = match part {
                Part::Token(id) => return call(|| take(Stretch::Added(id))),
                Part::Text(place) => place,
            };
            let raw_text = &text[place.clone()];
            let text = call(|| normalize_all(normalizers, raw_text))?;
            let is_start = place.start == 0 && splitter.heeds_start();
            let start_bytes = if is_start { call(|| start_bytes(normalizers, raw_text))? } else { 0 };
            normalized.split(&text, |part| {
                call(|| match part {
                    Part::Token(id) => take(Stretch::Added(id)),
                    Part::Text(inner) => {
                        let start_bytes = start_bytes.saturating_sub(inner.start);
                        take(Stretch::Words(&splitter.words(&text[inner], start_bytes)?))
                    }
                })
            })
        })
    }

    pub(crate) fn encode(&self, text: &str) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        self.split(text, |stretch| {
            match stretch {
                Stretch::Added(id) => ids.push(id),
                Stretch::Words(words) => self.model.encode(words, &mut ids)?,
            }
            Ok(())
        })?;
        Ok(ids)
    }

    /// The ids that the post-processor gives to an empty text, or to an empty pair. `None` where the library fails.
    pub(crate) fn wrap_empty(&self, as_pair: bool) -> Option<Vec<Id>> {
        let empty = vec![Vec::new(); 1 + usize::from(as_pair)];
        Some(self.stages.post_processors.iter().try_fold(empty, |parts, step| step.wrap(parts))?.concat())
    }

    /// The steps of the normalizer, the pre-tokenizer or the decoder, with every default filled in.
    pub(crate) fn steps(&self, stage: &str) -> Vec<Value> {
        fn spelled<Step: DeserializeOwned + Serialize>(stated: &Map<String, Value>, stage: &str) -> Result<Vec<Value>> {
            stages::load(stated, stage, |steps: Vec<Step>| {
                Ok(steps.iter().map(serde_json::to_value).collect::<Result<_, _>>()?)
            })
        }
        let steps = match stage {
            "normalizer" => spelled::<stages::Normalizer>(&self.stated, stage),
            "pre_tokenizer" => spelled::<stages::PreTokenizer>(&self.stated, stage),
            _ => spelled::<stages::Decoder>(&self.stated, stage),
        };
        steps.unwrap_or_default()
    }

    pub(super) fn decode(&self, ids: &[Id]) -> Result<String> {
        let text = |id: &Id| self.normalized_texts.get(id).map(String::as_str).or_else(|| self.vocab.get(*id));
        let tokens: Vec<String> = ids.iter().filter_map(text).map(str::to_owned).collect();
        let Some(decoders) = &self.stages.decoders else { return Ok(tokens.join(" ")) };
        let apply = |tokens: Vec<String>, step: &Decoder| match step {
            // With overflow checks on, this one panics on an empty list.
            Decoder::BPE(_) if tokens.is_empty() => Ok(tokens),
            _ => step.decode_chain(tokens),
        };
        call(|| Ok(decoders.iter().try_fold(tokens, apply)?.concat()))
    }

    /// The tokens that WordPiece matches in each word of `text`, also where it then gives the word
    /// up as unknown. Without those, a shorter match could lead on and change the word's ids.
    pub(crate) fn wordpiece_matches(&self, text: &str) -> Result<Vec<Id>> {
        let Some(model) = self.model.wordpiece() else { return Ok(Vec::new()) };
        let index = self.index.get_or_init(|| Index::new(&self.vocab));
        let find = |token: String| index.get(&self.vocab, &token).filter(|&id| (id as usize) < self.model_tokens);
        let longest = |prefix: &str, rest: &str| {
            let mut ends = rest.char_indices().rev().map(|(at, c)| at + c.len_utf8());
            ends.find_map(|end| Some((find([prefix, &rest[..end]].concat())?, end)))
        };
        let is_searched =
            |word: &&str| model.max_input_chars_per_word().is_none_or(|most| word.chars().count() <= most);
        let mut ids = Vec::new();
        self.split(text, |stretch| {
            let Stretch::Words(words) = stretch else { return Ok(()) };
            for mut rest in words.places.iter().map(|word| &words.text[word.range()]).filter(is_searched) {
                let mut prefix = "";
                while let Some((id, end)) = longest(prefix, rest) {
                    ids.push(id);
                    (rest, prefix) = (&rest[end..], model.continuing_subword_prefix());
                }
            }
            Ok(())
        })?;
        Ok(ids)
    }
}
