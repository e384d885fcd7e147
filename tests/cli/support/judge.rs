//! Loads an output in the library that it is for, apart from our own reader.

use sentencepiece_rs::SentencePieceProcessor;
use serde_json::Value;
use tokenizers::{DecodeOptions, EncodeOptions, Encoding, Inputs, Tokenizer};

use super::testdata;

pub enum Judge {
    SentencePiece(Box<SentencePieceProcessor>),
    Tokenizers(Tokenizer),
}

impl Judge {
    pub fn load(file: &[u8]) -> Self {
        if file.starts_with(b"{") {
            Self::Tokenizers(tokenizers::from_bytes(file).unwrap())
        } else {
            Self::SentencePiece(Box::new(SentencePieceProcessor::from_serialized_model(file).unwrap()))
        }
    }

    /// Without BOS and EOS.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        match self {
            Self::SentencePiece(model) => model.encode_to_ids(text).unwrap().into_iter().map(|id| id as u32).collect(),
            Self::Tokenizers(tokenizer) => tokenizer.ids(text),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::SentencePiece(model) => model.model().vocab_size(),
            Self::Tokenizers(tokenizer) => tokenizer.get_vocab_size(true),
        }
    }

    /// Checks the ids of every text against those that the Python libraries gave for the original `name`.
    #[track_caller]
    pub fn agrees_with(&self, name: &str) {
        for (text, ids) in expected_ids(name) {
            assert_eq!(self.encode(&text), ids, "{name}: {text:?}");
        }
    }
}

/// Short forms of the calls into tokenizers.
pub trait Calls {
    /// With `is_wrapped`, the post-processor adds its tokens.
    fn encoding(&self, input: impl Into<Inputs>, is_wrapped: bool) -> tokenizers::Result<Encoding>;

    fn text_of(&self, ids: &[u32]) -> tokenizers::Result<String>;

    /// The tokens as the vocabulary spells them, with a space between them.
    fn tokens_of(&self, ids: &[u32]) -> String;

    /// Without BOS and EOS.
    fn ids(&self, text: &str) -> Vec<u32> {
        self.encoding(text, false).unwrap().ids().to_vec()
    }

    fn wrapped_ids(&self, input: impl Into<Inputs>) -> Vec<u32> {
        self.encoding(input, true).unwrap().ids().to_vec()
    }
}

impl Calls for Tokenizer {
    fn encoding(&self, input: impl Into<Inputs>, is_wrapped: bool) -> tokenizers::Result<Encoding> {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = is_wrapped;
        Ok(self.encode(input, &options).wait()?.remove(0))
    }

    fn text_of(&self, ids: &[u32]) -> tokenizers::Result<String> {
        let mut options = DecodeOptions::default();
        options.skip_special_tokens = false;
        self.decode(ids, &options)
    }

    fn tokens_of(&self, ids: &[u32]) -> String {
        ids.iter().map(|&id| self.id_to_token(id).unwrap()).collect::<Vec<_>>().join(" ")
    }
}

/// The texts of `testdata/ids.json`, each with its ids under the original `name`.
pub fn expected_ids(name: &str) -> Vec<(String, Vec<u32>)> {
    let rows: Vec<Value> = serde_json::from_slice(&std::fs::read(testdata("ids.json")).unwrap()).unwrap();
    let row =
        |row: &Value| (row["text"].as_str().unwrap().to_owned(), serde_json::from_value(row[name].clone()).unwrap());
    rows.iter().map(row).collect()
}
