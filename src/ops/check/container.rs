//! What stops llama.cpp from loading a file.

use super::roles::stated_id;
use super::{Cause, Checker, Fault, Remedy};
use crate::engine::llama_cpp::{older, refusals, stated_vocab};
use crate::error::Result;
use crate::format::gguf::{Edit, Item, Number, names};
use crate::known::llama_cpp::{COMMIT, DRAFT_ARCHITECTURE, STRIPPING_NAMES};
use crate::limits;
use crate::ops::model::{EMBEDDING, Model, Shard};
use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{Kind, Role};

const CONVERT_AGAIN: Remedy = Remedy::Other("convert the model again");

fn refused(key: &str, why: &str) -> Fault {
    Fault::new(Cause::LoadFails, key, format!("llama.cpp does not load the file: {why}"))
}

/// Where the offsets disagree with the sizes, those sizes do not tell whether the file is whole.
fn misplaced_or_cut_off(shard: &Shard, location: &str) -> Option<Fault> {
    if let Some(why) = shard.describe_misplaced(shard.tensors.iter()) {
        let remedy = Remedy::Other("run it with the program that wrote it, or convert the model again");
        return Some(refused("", &format!("{location}{why}")).needing(remedy));
    }
    let message = format!("{location}{}", shard.check_whole().err()?.cause());
    Some(Fault::new(Cause::CutOff, "", message).needing(Remedy::Other("download it again")))
}

impl Checker<'_> {
    pub(super) fn container(&mut self, model: &Model) -> Result<()> {
        let header = &model.first.header;
        if header.version() == 1 {
            self.faults.push(refused("", "it is GGUF version 1"));
        }
        if header.is_big_endian() {
            let fault =
                Fault::new(Cause::ByteOrder, "", "it is big-endian, so llama.cpp loads it only on such a machine");
            let remedy = Remedy::Other("turn the tensors around with gguf-py's gguf-convert-endian");
            self.faults.push(if header.has_tensors() { fault.needing(remedy) } else { fault });
        }
        self.tensors(model);
        let [repeated, nested] = header.repeated_and_nested_keys().map(|key| key.map(String::from_utf8_lossy));
        let is_aligned = header
            .item(names::ALIGNMENT)
            .is_none_or(|stated| matches!(stated, Item::Number(Number::Unsigned(4), bytes) if bytes.is_power_of_two()));
        let beyond_tokenizer = [
            repeated.map(|key| refused(&key, "the key comes twice")),
            nested.map(|key| refused(&key, "it is an array of arrays")),
            (!is_aligned).then(|| refused(names::ALIGNMENT, "it must be a u32 and a power of two")),
            header
                .text(names::ARCHITECTURE)
                .ok()
                .flatten()
                .is_none()
                .then(|| refused(names::ARCHITECTURE, "it names none")),
        ];
        self.faults.extend(beyond_tokenizer.into_iter().flatten().map(|fault| fault.needing(CONVERT_AGAIN)));

        let mut edits = Vec::new();
        for refusal in refusals::of(header)? {
            self.faults.push(refused(&refusal.key, &refusal.message));
            edits.extend(refusal.edit);
        }
        self.apply(&edits)?;
        self.token_count(model)
    }

    /// A missing shard is no fault, because a first shard is often checked or mended away from the others.
    fn tensors(&mut self, model: &Model) {
        self.tensors_of(&model.first, "");
        if !model.is_local {
            return;
        }
        for shard in model.later_shards() {
            match shard {
                Ok(shard) => self.tensors_of(&shard, &format!("{}: ", shard.name)),
                Err(error) => {
                    let message = format!("llama.cpp needs all shards, and one could not be read: {error}");
                    return self.not_counted.push(Fault::new(Cause::Unchecked, "", message));
                }
            }
        }
    }

    fn tensors_of(&mut self, shard: &Shard, location: &str) {
        self.faults.extend(misplaced_or_cut_off(shard, location));
        for note in older::tensor_notes(&shard.tensors) {
            if !self.tensor_notes.contains(&note) {
                self.tensor_notes.push(note);
            }
        }
        if let Some(tensor) = shard.tensors.iter().find(|tensor| tensor.bytes_of(&[0]).is_none()) {
            let message = format!(
                "{location}the tensor {} has the type {}, which llama.cpp {COMMIT} does not load, though a fork or a \
                 later release may",
                quoted(&tensor.name),
                tensor.type_code
            );
            self.not_counted.push(Fault::new(Cause::Unchecked, "", message));
        }
    }

    fn token_count(&mut self, model: &Model) -> Result<()> {
        let architecture = self.header.text(names::ARCHITECTURE).ok().flatten().unwrap_or_default();
        if architecture == DRAFT_ARCHITECTURE {
            return Ok(());
        }
        let unpadded = format!("{architecture}{}", names::UNPADDED_SIZE);
        if let Some(stated) = self.header.number(&unpadded).ok().flatten() {
            let tokens = self.header.array_len(names::TOKENS);
            if stated.whole() != Some(tokens) {
                let message =
                    format!("llama.cpp does not run the model: it is {stated}, for {}", counted(tokens, "token"));
                self.faults.push(Fault::new(Cause::TokenCount, &unpadded, message).needing(CONVERT_AGAIN));
            }
            return Ok(());
        }
        let in_shard = |shard: Result<Shard>| shard.map(|shard| shard.embedding_rows()).transpose();
        let rows = match model.first.embedding_rows().map(Ok).or_else(|| model.later_shards().find_map(in_shard)) {
            Some(Ok(rows)) => limits::TOKENS.check(rows)?,
            Some(Err(error)) => {
                let message = format!("the tokens were not counted against the embedding: {error}");
                self.not_counted.push(Fault::new(Cause::Unchecked, names::TOKENS, message));
                return Ok(());
            }
            None => return Ok(()),
        };
        let mut vocab = stated_vocab(&self.header)?;
        if vocab.len() == rows {
            return Ok(());
        }
        let message = format!(
            "llama.cpp does not run the model: it has {}, and {} has {} rows",
            counted(vocab.len(), "token"),
            quoted(EMBEDDING),
            grouped(rows)
        );
        let fault = Fault::new(Cause::TokenCount, names::TOKENS, message);
        let stated = |role| stated_id(&self.header, role);
        let is_needed =
            |id| super::align::is_ordinary(&vocab, id) || [Role::Bos, Role::Eos].map(stated).contains(&Some(id));
        if rows == 0 || vocab.ids().skip(rows).any(is_needed) {
            self.faults.push(fault.needing(Remedy::Other("convert the model again, with its own tokenizer")));
            return Ok(());
        }
        self.faults.push(fault);
        limits::ID_GAPS.check(rows.saturating_sub(vocab.len()) as u64)?;
        vocab.truncate(rows);
        for id in vocab.len()..rows {
            vocab.push(format!("[PAD{id}]").as_bytes(), -10_000.0, Kind::Unused);
        }
        let size = format!("{architecture}{}", names::VOCAB_SIZE);
        let mut edits = vec![Edit::tokens(&vocab), Edit::types(&vocab)];
        edits.extend(self.header.has(names::SCORES).then(|| Edit::scores(&vocab)));
        edits.extend(self.header.has(&size).then(|| Edit::set(&size, rows as u32)));
        self.apply(&edits)
    }

    /// Once the tokens are mended: a name that still misleads llama.cpp is respelled, and the
    /// refusals that remain get the remedy that they need.
    pub(super) fn settle_refusals(&mut self) -> Result<()> {
        for refusal in refusals::of(&self.header)? {
            if refusal.key == names::NAME {
                let mut name = self.header.text(names::NAME)?.unwrap_or_default();
                while let Some(at) = STRIPPING_NAMES.iter().find_map(|part| name.to_ascii_lowercase().find(part)) {
                    let has_hyphen = name[at + 3..].starts_with('-');
                    name.replace_range(at + 3..at + 3 + usize::from(has_hyphen), " ");
                }
                self.apply(&[Edit::set(names::NAME, &*name)])?;
                continue;
            }
            let remedy = if self.goal.original.is_some() { CONVERT_AGAIN } else { Remedy::ORIGINAL };
            match self
                .faults
                .iter_mut()
                .find(|fault| fault.cause == Cause::LoadFails && fault.key() == Some(&refusal.key))
            {
                Some(fault) => fault.remedy = remedy,
                None => self.faults.push(refused(&refusal.key, &refusal.message).needing(remedy)),
            }
        }
        Ok(())
    }
}
