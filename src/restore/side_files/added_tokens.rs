//! The added and special tokens of the side files, taken in as transformers takes them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Folder;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::folder::{ADDED_TOKENS, CONFIG, EXTRA_TOKENS, token_text};
use crate::format::tokenizer_json::AddedEntry;
use crate::format::{Reading, tiktoken};
use crate::known::classes::Recipe;
use crate::limits;
use crate::text::quoted;
use crate::tokenizer::{AddedToken, Id, Index, Kind, Normalizer, Pipeline, Role, unused_name};

/// The order in which transformers appends those that are missing.
const ROLES: [Role; 7] = [Role::Bos, Role::Eos, Role::Unk, Role::Sep, Role::Pad, Role::Cls, Role::Mask];

fn malformed_entry(file: &str, cause: String) -> Error {
    Error::invalid(format!("a token in {file} is malformed: {cause}"), "mend that entry")
}

fn parse_entry(entry: Value, file: &str) -> Result<AddedEntry> {
    AddedEntry::deserialize(&entry)
        .map_err(|error| malformed_entry(file, format!("{}: {}", quoted(entry.to_string()), quoted(error.to_string()))))
}

/// A pipeline that tokens are being added to.
struct Additions<'a> {
    pipeline: &'a mut Pipeline,
    index: Index,
    added: BTreeMap<Id, AddedToken>,
    /// New tokens are no part of the model.
    is_after_model: bool,
    /// Tokens get the ids that are stated, as the code that comes with a rank file or an unknown class gives them.
    keeps_ids: bool,
}

impl Additions<'_> {
    fn find(&self, text: &str) -> Option<Id> {
        self.index.get(&self.pipeline.vocab, text)
    }

    /// A new token takes the place that `stated` names if that is a gap, and otherwise the next id.
    fn add(&mut self, entry: &AddedEntry, stated: Option<u64>) -> Id {
        let (known, text) = (self.find(&entry.content), entry.content.as_bytes());
        let vocab = &mut self.pipeline.vocab;
        // Such a token can replace a placeholder, or a special token of another model with the same rank file.
        let is_gap = |&id: &u64| {
            id < vocab.len() as u64
                && (vocab.has_at(id as Id, &unused_name(id as Id))
                    || self.keeps_ids && vocab.kind(id as Id) != Kind::Normal)
        };
        let id = match (known, stated.filter(is_gap)) {
            (Some(id), _) => id,
            (None, Some(gap)) => {
                self.index.rename(vocab, gap as Id, text);
                gap as Id
            }
            (None, None) => {
                let id = vocab.push(text, 0.0, entry.kind());
                self.index.insert(vocab, id);
                self.pipeline.tokens_after_model += usize::from(self.is_after_model);
                id
            }
        };
        // The pieces of a tokenizer.model keep their types.
        if !self.is_after_model && vocab.kind(id) != Kind::Unknown {
            vocab.set_kind(id, entry.kind());
        }
        self.added.insert(id, entry.at(id));
        id
    }
}

impl Folder {
    /// With this list in the config, transformers ignores the two older files.
    fn has_decoder(&self) -> bool {
        self.files.config["added_tokens_decoder"].is_object()
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        self.files.special_tokens.get(key).filter(|_| !self.has_decoder()).or(self.files.config.get(key))
    }

    /// What the files or else the class call each role's token, and whether the files do.
    fn named_tokens(&self) -> Vec<(Role, Value, bool)> {
        let default = |role| self.files.class?.tokens.iter().find(|row| row.0 == role).map(|row| Value::from(row.1));
        let named = |role: Role| match self.setting(&format!("{}_token", role.name())) {
            Some(entry) => Some((role, entry.clone(), true)),
            None => Some((role, default(role)?, false)),
        };
        ROLES.into_iter().filter_map(named).collect()
    }

    fn extra_tokens(&self) -> Vec<Value> {
        let lists = EXTRA_TOKENS.iter().flat_map(|&key| [self.files.config.get(key), self.setting(key)]).flatten();
        let entries = |list: &Value| match list {
            Value::Array(entries) => entries.clone(),
            Value::Object(by_name) => by_name.values().cloned().collect(),
            _ => Vec::new(),
        };
        lists.flat_map(entries).collect()
    }

    /// The tokens that come with an id, in its order.
    fn listed_tokens(&self, special: &[&Value]) -> Result<Vec<(u64, AddedEntry)>> {
        let special: foldhash::HashSet<&str> = special.iter().copied().filter_map(token_text).collect();
        let entries: Vec<(Option<u64>, Value)> = match self.files.config["added_tokens_decoder"].as_object() {
            Some(by_id) => by_id.iter().map(|(id, entry)| (id.trim().parse().ok(), entry.clone())).collect(),
            None => {
                let entry = |text: &str| json!({"content": text, "special": special.contains(text)});
                self.files.added_tokens.iter().map(|(text, id)| (id.as_u64(), entry(text))).collect()
            }
        };
        let file = if self.has_decoder() { CONFIG } else { ADDED_TOKENS };
        let parse = |(id, entry): (Option<u64>, Value)| {
            let entry = parse_entry(entry, file)?;
            let cause = || format!("the id of {} is no whole number", quoted(&entry.content));
            Ok((id.ok_or_else(|| malformed_entry(file, cause()))?, entry))
        };
        let mut listed = entries.into_iter().map(parse).collect::<Result<Vec<_>>>()?;
        listed.retain(|row| !row.1.content.is_empty());
        listed.sort_by_key(|&(id, _)| id);
        Ok(listed)
    }

    /// Returns whether the files name any special token.
    pub(super) fn apply_tokens(&mut self, reading: &mut Reading, is_whole: bool) -> Result<bool> {
        let (named, extra) = (self.named_tokens(), self.extra_tokens());
        let special: Vec<&Value> = named.iter().map(|row| &row.1).chain(&extra).collect();
        let listed = self.listed_tokens(&special)?;
        if special.is_empty() && listed.is_empty() && self.files.config.is_null() {
            return Ok(false);
        }
        let has_own_code = !is_whole && self.has_unknown_class();
        let keeps_ids = has_own_code || reading.format.name == tiktoken::READER.name;
        let Reading { pipeline, findings, .. } = reading;
        limits::TOKENS.check((pipeline.vocab.len() + listed.len() + special.len()) as u64)?;
        let (before, old_size) = (pipeline.added.clone(), pipeline.vocab.len());
        let added = before.iter().map(|added| (added.id, *added)).collect();
        let is_after_model = !is_whole && pipeline.has_pieces();
        let mut additions =
            Additions { index: Index::new(&pipeline.vocab), added, is_after_model, keeps_ids, pipeline };

        let mut moved = Vec::new();
        for (stated, entry) in &listed {
            while keeps_ids && (additions.pipeline.vocab.len() as u64) < *stated {
                let vocab = &mut additions.pipeline.vocab;
                limits::ID_GAPS.check_so_far(vocab.len() - old_size)?;
                vocab.push_unused();
                additions.pipeline.tokens_after_model += usize::from(is_after_model);
            }
            // A tokenizer.json's own entry beats added_tokens.json, which has no flags.
            let is_settled = |id| is_whole && !self.has_decoder() && additions.added.contains_key(&id);
            if !additions.find(&entry.content).is_some_and(is_settled) {
                let id = additions.add(entry, Some(*stated));
                moved.extend((id as usize >= old_size && u64::from(id) != *stated).then_some(id));
            }
        }
        if is_whole && self.has_decoder() && self.files.class.is_some_and(|class| !class.tokens.is_empty()) {
            let texts =
                listed.iter().map(|row| row.1.content.as_str()).chain(special.iter().copied().filter_map(token_text));
            let named: foldhash::HashSet<Id> = texts.filter_map(|text| additions.find(text)).collect();
            if before.iter().any(|added| !named.contains(&added.id)) {
                self.remark_on_class("drops the added tokens that added_tokens_decoder leaves out");
            }
        }
        for entry in special {
            let Some(text) = token_text(entry) else { continue };
            let id = additions.find(text);
            let has_flags = entry.is_object() && !is_whole && listed.iter().all(|row| row.1.content != text);
            if has_flags || id.is_none_or(|id| !additions.added.contains_key(&id)) {
                let mut flags = if entry.is_object() { entry.clone() } else { json!({"content": text}) };
                flags["special"] = true.into();
                additions.add(&parse_entry(flags, "its side files")?, None);
            }
        }
        let roles = named.iter().map(|(role, entry, is_stated)| {
            (*role, token_text(entry).and_then(|text| additions.find(text)), *is_stated)
        });
        let roles: Vec<_> = roles.collect();
        self.check_other_tokens(&additions);
        pipeline.added = additions.added.into_values().collect();
        if !moved.is_empty() {
            let tokens = pipeline.vocab.describe(&moved);
            let message = format!(
                "the side files state other ids than transformers' fast classes give to {tokens}; those are used"
            );
            findings.push(Finding::warning(Code::AddedIdIgnored, message));
        }
        if !is_whole {
            self.match_before_prefix(pipeline);
        }
        reading.provenance.has_own_added_tokens |= reading.pipeline.added != before;
        self.set_roles(reading, &roles, is_whole);
        if !is_whole {
            self.set_wrapping(reading);
        }
        self.note_version_4(&reading.pipeline, is_whole);
        // The folders that we write name a generic class, so this class's default tokens must be put into the config.
        for (role, entry, _) in named {
            self.files.config[format!("{}_token", role.name())] = entry;
        }
        if self.files.class.is_some_and(|class| class.pads_left) && self.files.config["padding_side"].is_null() {
            self.files.config["padding_side"] = "left".into();
        }
        Ok(roles.iter().any(|&(.., is_stated)| is_stated))
    }

    /// Where version 4 of a class does otherwise than the files and version 5.
    fn note_version_4(&mut self, pipeline: &Pipeline, is_whole: bool) {
        let Some(class) = self.files.class else { return };
        let (is_set, (first, last)) = (|key: &str| self.files.config[key].is_boolean(), pipeline.wrappers());
        let is_byte_level = !is_whole && matches!(class.recipe, Recipe::ByteLevel(_));
        let is_unigram = !is_whole && matches!(class.recipe, Recipe::T5 | Recipe::XlmR);
        let has_mask_flags = self.has_decoder() || self.setting("mask_token").is_some_and(Value::is_object);
        let differences = [
            (
                class.adds_bos_in_4 && !is_set("add_bos_token") && (!is_whole || first.is_none()),
                "adds a BOS, as add_bos_token is not set",
            ),
            (
                is_byte_level && pipeline.roles.get(Role::Mask).is_some() && !has_mask_flags,
                "lets the mask token take in the space before it",
            ),
            (
                is_byte_level && last.is_some() && class.wrapping.is_some_and(|own| !own.add_eos),
                "ignores add_eos_token",
            ),
            (
                is_byte_level && first.is_some() && class.tokens.iter().all(|row| row.0 != Role::Bos),
                "ignores add_bos_token",
            ),
            (is_unigram && self.files.config["legacy"] == false, "puts no space after a special token"),
            (
                is_unigram && pipeline.added.iter().any(|added| added.normalized),
                "keeps the space before a normalized added token",
            ),
        ];
        let found = differences
            .into_iter()
            .filter(|row| row.0)
            .map(|(_, what)| format!("in version 4 {} {what}", self.describe_class()));
        let found: Vec<String> = found.collect();
        self.unheeded.extend(found);
    }

    /// Only version 5 makes a special token of a setting such as `image_token`.
    fn check_other_tokens(&mut self, additions: &Additions) {
        let is_role = |key: &str| ROLES.iter().any(|role| key.strip_suffix("_token") == Some(role.name()));
        for (key, value) in self.files.config.as_object().into_iter().flatten() {
            let text = value.as_str().filter(|text| key.ends_with("_token") && !is_role(key) && !text.is_empty());
            if text.is_some_and(|text| additions.find(text).is_none_or(|id| !additions.added.contains_key(&id))) {
                self.unheeded.push(format!("{} names no added token", quoted(key)));
            }
        }
    }

    /// A `normalized` token would get the prefix too, and match only after a space. Version 4's fast classes do
    /// that; its slow ones, version 5 and llama.cpp match it anywhere.
    fn match_before_prefix(&mut self, pipeline: &mut Pipeline) {
        if !pipeline.normalizer.contains(&Normalizer::Prepend) || pipeline.model.is_unigram() {
            return;
        }
        let changed: Vec<Id> = pipeline.added.iter().filter(|added| added.normalized).map(|added| added.id).collect();
        pipeline.added.iter_mut().for_each(|added| added.normalized = false);
        if !changed.is_empty() {
            self.unheeded.push(format!("version 4 matches {} only after a space", pipeline.vocab.describe(&changed)));
        }
    }

    fn set_roles(&mut self, reading: &mut Reading, roles: &[(Role, Option<Id>, bool)], is_whole: bool) {
        let pipeline = &mut reading.pipeline;
        let (first, last) = if is_whole { pipeline.wrappers() } else { (None, None) };
        for &(role, id, is_stated) in roles {
            let is_taken = match role {
                // The model's own unknown token is the one that encoding produces.
                Role::Unk => pipeline.roles.get(role).is_some() && (is_whole || pipeline.has_pieces()),
                // What a post-processor puts around a text keeps its role, as Whisper's <|startoftranscript|> does.
                Role::Bos => first.is_some(),
                Role::Eos => last.is_some(),
                _ => false,
            };
            if !is_taken && (is_stated || !is_whole && (role != Role::Unk || pipeline.model.is_wordpiece())) {
                pipeline.roles.set(role, id);
            }
        }
        if pipeline.model.is_wordpiece() && !is_whole {
            pipeline.roles.set(Role::Bos, pipeline.roles.get(Role::Cls));
            pipeline.roles.set(Role::Eos, pipeline.roles.get(Role::Sep));
        }
        let stated = |wanted| roles.iter().find(|row| row.0 == wanted).and_then(|row| row.1);
        if is_whole && reading.origin.json().is_some() {
            for (key, role, wrapper) in [("add_bos_token", Role::Bos, first), ("add_eos_token", Role::Eos, last)] {
                if wrapper.is_none() || stated(role).is_none_or(|id| Some(id) == wrapper) {
                    self.check_flag(key, wrapper.is_some());
                }
            }
        }
        if let Some(id) = stated(Role::Eos).filter(|&id| last.is_some_and(|last| last != id)) {
            reading.generation.stops.push(id);
        }
    }

    /// Takes from the class and the config what goes around a text. A tokenizer.json says that in its post-processor.
    fn set_wrapping(&self, reading: &mut Reading) {
        let was_bos = reading.pipeline.wrappers().0.is_some();
        let (wrapping, by_class) = (&mut reading.pipeline.wrapping, self.files.class.and_then(|class| class.wrapping));
        *wrapping = by_class.unwrap_or(*wrapping);
        // A class that always adds a token has no setting for it.
        if !by_class.is_some_and(|fixed| fixed.add_eos) && self.recipe() != Some(Recipe::Bert) {
            wrapping.add_bos = self.files.config["add_bos_token"].as_bool().unwrap_or(wrapping.add_bos);
            wrapping.add_eos = self.files.config["add_eos_token"].as_bool().unwrap_or(wrapping.add_eos);
        }
        // The `wrapping-assumed` note is about BOS where a BOS was assumed, and otherwise about EOS. It goes if the
        // class or the config settles that token.
        if by_class.is_some() || self.files.config[if was_bos { "add_bos_token" } else { "add_eos_token" }].is_boolean()
        {
            reading.findings.retain(|finding| !finding.is(Code::WrappingAssumed));
        }
    }
}
