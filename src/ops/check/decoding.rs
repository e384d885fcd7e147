//! Types of tokens that give the right ids and the wrong text, when llama.cpp turns ids back into text.

use super::{Cause, Checker, Fault};
use crate::engine::llama_cpp::stated_vocab;
use crate::error::Result;
use crate::format::gguf::{Edit, names};
use crate::known::layouts::is_control_by_spelling;
use crate::tokenizer::{Id, Kind, Pipeline, Vocab};

impl Checker<'_> {
    /// `wanted` has the tokens of `reference` under the file's ids.
    pub(super) fn decoding(&mut self, wanted: &Vocab, reference: &Pipeline) -> Result<()> {
        let mut vocab = stated_vocab(&self.header)?;
        let is_untyped = |&id: &Id| vocab.kind(id) == Kind::Normal && vocab.text(id) == wanted.text(id);
        let bytes: Vec<Id> = wanted.ids_of(Kind::Byte).filter(is_untyped).collect();
        // llama.cpp's converter (`does_token_look_special`) types each marker as CONTROL, and llama.cpp relies on that.
        let is_hidden_word = |&id: &Id| {
            vocab.ids().contains(&id)
                && vocab.kind(id) == Kind::Control
                && !(vocab.looks_special(id) || is_control_by_spelling(vocab.str(id)) || reference.roles.has(id))
        };
        let plain = reference.added.iter().filter(|added| !added.special).map(|added| added.id);
        let words: Vec<Id> = plain.filter(is_hidden_word).collect();
        if bytes.is_empty() && words.is_empty() {
            return Ok(());
        }
        if !bytes.is_empty() {
            let tokens = vocab.describe(&bytes);
            let message = format!(
                "llama.cpp prints the names of {tokens} in the place of their bytes, because they are typed NORMAL"
            );
            self.faults.push(Fault::new(Cause::BytesUntyped, names::TYPES, message));
        }
        if !words.is_empty() {
            let message = format!(
                "{} typed CONTROL, and ordinary in the original; llama.cpp prints nothing for such a token",
                vocab.describe(&words)
            );
            self.faults.push(Fault::new(Cause::WordsHidden, names::TYPES, message));
        }
        bytes.into_iter().for_each(|id| vocab.set_kind(id, Kind::Byte));
        words.into_iter().for_each(|id| vocab.set_kind(id, Kind::UserDefined));
        self.apply(&[Edit::types(&vocab)])
    }
}
