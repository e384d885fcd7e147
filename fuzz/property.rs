//! What every fuzz target checks: no input panics, and whatever is written loads.
//! libFuzzer's own limits catch hangs and runaway memory.

use gguf2spm::{Format, Options, Tokenizer};

/// Takes `file` through its reader, the repairs and the writers.
pub fn convert(file: &[u8]) {
    // The length picks the overrides, so that the seed files stay valid inputs.
    let mut options = Options::default();
    options.approximate = true;
    options.keep_padding = file.len() % 2 == 1;
    options.add_dummy_prefix = (file.len() % 5 == 1).then_some(false);
    options.pre = (!file.len().is_multiple_of(3) && !file.starts_with(b"GGUF")).then(|| "llama-bpe".to_owned());
    let Ok(tokenizer) = Tokenizer::from_bytes(file.to_vec(), &options) else { return };

    let mut model = Vec::new();
    if tokenizer.write(&mut model, Format::SentencePiece).is_ok() {
        sentencepiece_rs::SentencePieceProcessor::from_serialized_model(&model).expect("sentencepiece loads it");
        Tokenizer::from_bytes(model, &Options::default()).expect("the model can be read back");
    }
    let mut json = Vec::new();
    if tokenizer.write(&mut json, Format::Json).is_ok() {
        tokenizers::from_bytes(&json).expect("tokenizers loads it");
        Tokenizer::from_bytes(json, &Options::default()).expect("the JSON can be read back");
    }
    for format in [Format::Tiktoken, Format::Tekken] {
        let mut ranks = Vec::new();
        if tokenizer.write(&mut ranks, format).is_ok() {
            options.pre = Some("llama-bpe".to_owned());
            Tokenizer::from_bytes(ranks, &options).expect("the ranks can be read back");
        }
    }
    tokenizer.inspect();
}
