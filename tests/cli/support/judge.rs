//! Loads an output in the library that it is for, apart from our own reader.

use sentencepiece_rs::SentencePieceProcessor;
use serde_json::Value;

use super::testdata;

pub enum Judge {
    SentencePiece(Box<SentencePieceProcessor>),
    Tokenizers(Box<tokenizers::Tokenizer>),
}

impl Judge {
    pub fn load(file: &[u8]) -> Self {
        if file.starts_with(b"{") {
            Self::Tokenizers(Box::new(tokenizers::Tokenizer::from_bytes(file).unwrap()))
        } else {
            Self::SentencePiece(Box::new(SentencePieceProcessor::from_serialized_model(file).unwrap()))
        }
    }

    /// Without BOS and EOS.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        match self {
            Self::SentencePiece(model) => model.encode_to_ids(text).unwrap().into_iter().map(|id| id as u32).collect(),
            Self::Tokenizers(tokenizer) => tokenizer.encode(text, false).unwrap().get_ids().to_vec(),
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

/// The texts of `testdata/ids.json`, each with its ids under the original `name`.
pub fn expected_ids(name: &str) -> Vec<(String, Vec<u32>)> {
    let rows: Vec<Value> = serde_json::from_slice(&std::fs::read(testdata("ids.json")).unwrap()).unwrap();
    let row =
        |row: &Value| (row["text"].as_str().unwrap().to_owned(), serde_json::from_value(row[name].clone()).unwrap());
    rows.iter().map(row).collect()
}
