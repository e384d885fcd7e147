//! The `tokenizers` library.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenizers::{
    DecoderWrapper, Model, ModelWrapper, NormalizerWrapper, OffsetReferential, OffsetType, PaddingParams,
    PostProcessorWrapper, PreTokenizer, PreTokenizerWrapper, TruncationParams,
};

use super::guard::guarded;
use crate::error::{Error, Result};
use crate::format::tokenizer_json::Document;
use crate::format::{Content, Reading};
use crate::text::quoted;
use crate::tokenizer::Id;

/// Refuses the stages of a tokenizer.json unless tokenizers loads each.
pub(super) fn check_stages(stages: &Map<String, Value>) -> Result<()> {
    fn check<Stage: DeserializeOwned>(stages: &Map<String, Value>, name: &str) -> Result<()> {
        let loaded = guarded(|| serde_json::from_str::<Option<Stage>>(&stages[name].to_string()));
        loaded.map(drop).map_err(|cause| {
            let kind = stages[name]["type"].as_str().map_or(String::new(), |kind| format!(" {}", quoted(kind)));
            Error::invalid(
                format!("the tokenizers library cannot load its {name}{kind} ({cause})"),
                "mend that field or save the file again",
            )
        })
    }
    check::<TruncationParams>(stages, "truncation")?;
    check::<PaddingParams>(stages, "padding")?;
    check::<NormalizerWrapper>(stages, "normalizer")?;
    check::<PreTokenizerWrapper>(stages, "pre_tokenizer")?;
    check::<PostProcessorWrapper>(stages, "post_processor")?;
    check::<DecoderWrapper>(stages, "decoder")
}

/// The library with a tokenizer in it, and whether that has the tokenizer's very ids. Tied scores can prevent that.
pub(crate) struct Tokenizers(tokenizers::Tokenizer, pub(super) bool);

fn call<T>(call: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    guarded(call).map_err(|cause| {
        Error::invalid(format!("the tokenizers library fails on it ({cause})"), "check the tokenizer's settings")
    })
}

impl Tokenizers {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let mut json = Vec::new();
        let document = Document::new(reading, &mut Vec::new())?;
        document.write(&mut json).map_err(Error::writing)?;
        call(|| {
            let mut engine = tokenizers::Tokenizer::from_bytes(json)?;
            engine.with_padding(None).with_truncation(None)?;
            // Dropout skips merges at random, for training.
            if let ModelWrapper::BPE(model) = engine.get_model()
                && model.dropout.is_some()
            {
                let mut model = model.clone();
                model.dropout = None;
                engine.with_model(model);
            }
            Ok(Self(engine, document.misread_text.is_none()))
        })
    }

    pub(super) fn spell_out(&mut self) {
        self.0.set_encode_special_tokens(true);
    }

    pub(crate) fn encode(&self, text: &str) -> Result<Vec<Id>> {
        call(|| Ok(self.0.encode_fast(text, false)?.get_ids().to_vec()))
    }

    /// The ids that the post-processor gives to an empty text, or to an empty pair.
    pub(crate) fn wrap_empty(&self, as_pair: bool) -> Result<Vec<Id>> {
        let encoded = call(|| if as_pair { self.0.encode_fast(("", ""), true) } else { self.0.encode_fast("", true) })?;
        Ok(encoded.get_ids().to_vec())
    }

    /// The normalizer, pre-tokenizer and decoder, as the library itself spells them: with every default filled in.
    pub(crate) fn stages(&self) -> Map<String, Value> {
        let stages = [
            ("normalizer", serde_json::to_value(self.0.get_normalizer())),
            ("pre_tokenizer", serde_json::to_value(self.0.get_pre_tokenizer())),
            ("decoder", serde_json::to_value(self.0.get_decoder())),
        ];
        stages.into_iter().map(|(name, stage)| (name.to_owned(), stage.unwrap_or_default())).collect()
    }

    pub(super) fn decode(&self, ids: &[Id]) -> Result<String> {
        call(|| self.0.decode(ids, false))
    }

    /// The tokens that WordPiece matches in each word of `text`, also where it then gives the word
    /// up as unknown. Without those, a shorter match could lead on and change the word's ids.
    pub(crate) fn wordpiece_matches(&self, text: &str) -> Result<Vec<Id>> {
        let ModelWrapper::WordPiece(model) = self.0.get_model() else { return Ok(Vec::new()) };
        call(|| {
            let mut words = self.0.get_added_vocabulary().extract_and_normalize(self.0.get_normalizer(), text);
            self.0.get_pre_tokenizer().map_or(Ok(()), |pre_tokenizer| pre_tokenizer.pre_tokenize(&mut words))?;
            let mut ids = Vec::new();
            for (word, _, added) in words.get_splits(OffsetReferential::Original, OffsetType::Byte) {
                let is_searched = added.is_none() && word.chars().count() <= model.max_input_chars_per_word;
                let (mut rest, mut prefix) = (if is_searched { word } else { "" }, "");
                let longest = |prefix: &str, rest: &str| {
                    let mut ends = rest.char_indices().rev().map(|(at, c)| at + c.len_utf8());
                    ends.find_map(|end| Some((model.token_to_id(&[prefix, &rest[..end]].concat())?, end)))
                };
                while let Some((id, end)) = longest(prefix, rest) {
                    ids.push(id);
                    (rest, prefix) = (&rest[end..], &model.continuing_subword_prefix);
                }
            }
            Ok(ids)
        })
    }
}
