//! RWKV's vocabulary: escaped bytes, with no pattern and no special tokens but those of a fine-tune.

use super::{Repair, Rule, overrides, padding, pre_tokenizer, token_texts};
use crate::error::{Error, Result};
use crate::tokenizer::{AddedToken, Alphabet, Id, Kind, Model, Splitter, Wrapping, byte_alphabet, longest_match};

pub(super) const RULES: &[Rule] = &[
    padding::drop_trailing,
    unescape,
    token_texts::retire_flawed,
    set_steps,
    pre_tokenizer::warn_of_unknown_name,
    overrides::apply,
];

/// The original has no token for the id that ends a text. llama.cpp's converter (`_set_vocab_rwkv_world`) calls it `<s>`.
const END_OF_TEXT: Id = 0;

fn unescape(repair: &mut Repair) -> Result<()> {
    let vocab = &mut repair.pipeline.vocab;
    if vocab.looks_special(END_OF_TEXT) {
        vocab.set_kind(END_OF_TEXT, Kind::Control);
    }
    for id in vocab.ids() {
        if matches!(vocab.kind(id), Kind::Normal | Kind::Byte) {
            let broken = || Error::damaged(format!("it has {} with a broken escape", vocab.describe(&[id])));
            let bytes = longest_match::unescape(vocab.text(id)).ok_or_else(broken)?;
            vocab.set_text(id, byte_alphabet::spell(&bytes).as_bytes());
            vocab.set_kind(id, Kind::Normal);
        }
    }
    // If a token that the converter made up has the text of an ordinary token, the made-up one is renamed.
    if vocab.kind(END_OF_TEXT) == Kind::Control
        && vocab.ids().skip(1).any(|id| vocab.text(id) == vocab.text(END_OF_TEXT))
    {
        vocab.set_text(END_OF_TEXT, b"<end of text>");
    }
    Ok(())
}

fn set_steps(repair: &mut Repair) -> Result<()> {
    let (pipeline, labels) = (&mut *repair.pipeline, repair.labels);
    (pipeline.model, pipeline.alphabet) = (Model::LongestMatch, Alphabet::Bytes);
    pipeline.splitter = vec![Splitter::ByteLevel { prefix_space: false, gpt2_pattern: false }];
    let (add_bos, add_eos) = (labels.add_bos == Some(true), labels.add_eos == Some(true));
    pipeline.wrapping = Wrapping { add_bos, add_eos, ..Wrapping::default() };
    let vocab = &pipeline.vocab;
    let added = vocab.ids_of_other_kinds().filter(|&id| id != END_OF_TEXT && vocab.kind(id) != Kind::Unused);
    let entry = |id| AddedToken { id, special: vocab.kind(id) != Kind::UserDefined, ..AddedToken::default() };
    pipeline.added = added.map(entry).collect();
    Ok(())
}
