//! The model of a tokenizer.json, built straight from our vocabulary.

use serde::Deserialize;
use tk_encode::models::unigram::Unigram;
use tk_encode::models::wordlevel::WordLevel;
use tk_encode::models::wordpiece::{WordPiece, WordPieceConfig};
use tk_encode::pipeline::{self, ModelScratch, Tokenize};

use super::bpe::Bpe;
use super::splitter::{Splitter, Words};
use crate::engine::library::word_cache::PerThread;
use crate::format::tokenizer_json::Document;
use crate::tokenizer::{Id, Vocab};

/// The fields of `model` other than `vocab` and `merges`. Dropout is left out, since it is for training.
#[derive(Deserialize)]
pub(super) struct Settings {
    #[serde(rename = "type")]
    kind: String,
    pub(super) unk_token: Option<String>,
    unk_id: Option<Id>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    max_input_chars_per_word: Option<u64>,
    pub(super) fuse_unk: Option<bool>,
    byte_fallback: Option<bool>,
    ignore_merges: Option<bool>,
}

impl Settings {
    pub(super) fn prefix(&self) -> &str {
        self.continuing_subword_prefix.as_deref().unwrap_or_default()
    }

    pub(super) fn suffix(&self) -> &str {
        self.end_of_word_suffix.as_deref().unwrap_or_default()
    }

    pub(super) fn falls_back_to_bytes(&self) -> bool {
        self.byte_fallback == Some(true)
    }

    pub(super) fn ignores_merges(&self) -> bool {
        self.ignore_merges == Some(true)
    }
}

pub(super) enum Model {
    Bpe(Box<Bpe>),
    /// One of the library's models, and the cache of words that it keeps for each thread.
    Library(Box<pipeline::Model>, PerThread<ModelScratch>),
}

impl Model {
    pub(super) fn new(document: &Document, vocab: &Vocab, splitter: &mut Splitter) -> tk_encode::Result<Self> {
        let settings = Settings::deserialize(&document.model)?;
        let mut vocab = vocab.clone();
        vocab.truncate(document.model_tokens());
        let tokens = || vocab.ids().map(|id| (vocab.str(id).to_owned(), id));
        let unk_token = || settings.unk_token.clone().ok_or("its model has no unk_token");
        let model = match settings.kind.as_str() {
            "Unigram" => {
                let scored = tokens().map(|(text, id)| Ok((text, as_loaded(document.unigram_score(id))?)));
                let scored = scored.collect::<tk_encode::Result<_>>()?;
                pipeline::Model::Unigram(Unigram::from(scored, settings.unk_id, settings.falls_back_to_bytes())?)
            }
            "WordPiece" => {
                let mut config = WordPieceConfig::default();
                (config.vocab, config.unk_token) = (tokens().collect(), unk_token()?);
                config.continuing_subword_prefix = settings.prefix().to_owned();
                config.max_input_chars_per_word =
                    settings.max_input_chars_per_word.and_then(|most| most.try_into().ok());
                pipeline::Model::WordPiece(WordPiece::from_config(config)?)
            }
            "WordLevel" => {
                pipeline::Model::WordLevel(WordLevel::builder().vocab(tokens()).unk_token(unk_token()?).build()?)
            }
            _ => {
                return Ok(Self::Bpe(Box::new(Bpe::new(
                    vocab,
                    &document.merges,
                    settings,
                    splitter.leave_bytes_to_model(),
                ))));
            }
        };
        Ok(Self::Library(Box::new(model), PerThread::default()))
    }

    pub(super) fn encode(&self, words: &Words, ids: &mut Vec<Id>) -> tk_encode::Result<()> {
        let (model, scratches) = match self {
            Self::Bpe(bpe) => return bpe.encode(words, ids),
            Self::Library(model, scratches) => (model, scratches),
        };
        let mut tokens = Vec::with_capacity(words.places.len());
        scratches.with(
            || model.init_scratch(),
            |scratch| {
                words.places.iter().try_for_each(|word| model.tokenize(&words.text[word.range()], scratch, &mut tokens))
            },
        )?;
        ids.extend(tokens.into_iter().map(Id::from));
        Ok(())
    }

    pub(super) fn wordpiece(&self) -> Option<&WordPiece> {
        let Self::Library(model, _) = self else { return None };
        if let pipeline::Model::WordPiece(model) = &**model { Some(model) } else { None }
    }
}

/// A score as tokenizers reads it from a file. Its parser can be off in the last digit, which decides between paths
/// that tie.
fn as_loaded(score: f64) -> serde_json::Result<f64> {
    serde_json::from_str(&serde_json::to_string(&score)?)
}
