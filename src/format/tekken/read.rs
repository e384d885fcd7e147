//! Reads a tekken.json as mistral-common does.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{StoredSections, special, version};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::rank_based::matches_all_text;
use crate::format::{Detail, Origin, Reading, Stated};
use crate::limits;
use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{
    AddedToken, Alphabet, Kind, Merges, Model, Pipeline, Splitter, Vocab, byte_alphabet, derive, flaws,
};

/// Whichever section comes first has one of these keys.
const OWN_KEYS: [&str; 5] =
    ["default_vocab_size", "default_num_special_tokens", "num_vocab_tokens", "token_bytes", "token_str"];

/// The last version whose special tokens need not be listed.
const LAST_WITHOUT_LIST: u32 = 7;

#[derive(Deserialize)]
struct File<'a> {
    config: Config,
    #[serde(borrow)]
    vocab: Vec<Entry<'a>>,
    special_tokens: Option<Vec<SpecialEntry>>,
    image: Option<&'a RawValue>,
    multimodal: Option<&'a RawValue>,
    audio: Option<&'a RawValue>,
    model_settings_builder: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Config {
    pattern: String,
    default_vocab_size: u64,
    default_num_special_tokens: u64,
    version: Option<String>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    rank: usize,
    #[serde(borrow)]
    token_bytes: Cow<'a, str>,
}

#[derive(Deserialize)]
struct SpecialEntry {
    rank: usize,
    token_str: String,
    is_control: Option<bool>,
}

pub(super) fn starts_like_tekken(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let has_key = |key: &str| text.contains(&format!("\"{key}\""));
    let has_own_key = OWN_KEYS.into_iter().any(has_key) || has_key("config") && has_key("pattern");
    // A tokenizer.json could have one of the keys as a token.
    text.trim_ascii_start().starts_with('{') && has_own_key && !has_key("model")
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("it is no valid tekken.json: {cause}"), "download or save it again")
}

pub(super) fn read(text: &[u8]) -> Result<Stated> {
    let file: File = serde_json::from_slice(text).map_err(broken)?;
    let sections = [
        ("image", file.image),
        ("multimodal", file.multimodal),
        ("audio", file.audio),
        ("model_settings_builder", file.model_settings_builder),
    ];
    let sections = sections.into_iter().filter_map(|(name, section)| Some((name, section?)));
    let settings_bytes = sections.clone().map(|(_, section)| section.get().len()).sum::<usize>();
    limits::SETTINGS_BYTES.check((settings_bytes + file.config.pattern.len()) as u64)?;
    let len = limits::TOKENS.check(file.config.default_vocab_size)?;

    let (mut vocab, mut findings) = (Vocab::default(), Vec::new());
    push_special(&mut vocab, &file.config, file.special_tokens)?;
    let special_ids = vocab.ids();
    push_ordinary(&mut vocab, len, &file.vocab)?;
    let index = flaws::retire(&mut vocab, false, &mut findings);
    let list = derive::merges_from_ids(&mut vocab, &index)?;

    let model = Model::ListedBpe(Merges { list, ignore_merges: true, ..Merges::default() });
    let mut pipeline = Pipeline::new(vocab, model, Alphabet::Bytes);
    let vocab = &pipeline.vocab;
    let added = |id| AddedToken { id, special: vocab.kind(id) == Kind::Control, ..AddedToken::default() };
    pipeline.added = special_ids.clone().filter(|&id| vocab.kind(id) != Kind::Unused).map(added).collect();
    for (role, name) in special::ROLES {
        pipeline.roles.set(role, index.get(vocab, name).filter(|id| special_ids.contains(id)));
    }
    pipeline.wrapping.add_bos = true;
    let Config { pattern, version, .. } = file.config;
    if !matches_all_text(&pattern) {
        let message = "its pattern is not a known one; tokenizers keeps text that it does not match, which mistral-common drops, and reads some syntax in another way";
        findings.push(Finding::warning(Code::EnginesDiffer, message));
    }
    pipeline.splitter =
        vec![Splitter::Pattern(pattern.into()), Splitter::ByteLevel { prefix_space: false, gpt2_pattern: false }];

    let mut reading = Reading::new(pipeline, &super::READER, findings);
    let sections = sections.map(|(name, section)| (name, section.to_owned())).collect();
    reading.origin = Origin::Tekken(StoredSections { version, sections }.into());
    Ok(Stated { reading, detail: Detail::Whole })
}

fn push_special(vocab: &mut Vocab, config: &Config, listed: Option<Vec<SpecialEntry>>) -> Result<()> {
    let mut listed = match (listed, config.version.as_deref()) {
        (Some(listed), _) => listed,
        (None, Some(name)) if version::number(name).is_some_and(|number| number > LAST_WITHOUT_LIST) => {
            return Err(broken(format!("it has no special_tokens, which version {} needs", quoted(name))));
        }
        (None, _) => {
            let entry = |(rank, name): (usize, &str)| SpecialEntry { rank, token_str: name.into(), is_control: None };
            special::IMPLIED.map(|(name, _)| name).into_iter().enumerate().map(entry).collect()
        }
    };
    let count = limits::TOKENS.check(config.default_num_special_tokens)?;
    let Some(unlisted) = count.checked_sub(listed.len()) else {
        let tokens = counted(listed.len(), "special token");
        return Err(broken(format!("it has {tokens}, but default_num_special_tokens is {}", grouped(count))));
    };
    limits::ID_GAPS.check(unlisted as u64)?;
    listed.sort_by_key(|entry| entry.rank);
    for entry in listed {
        if entry.rank != vocab.len() {
            let name = quoted(&entry.token_str);
            return Err(broken(format!("special token {name} has rank {}, not {}", entry.rank, vocab.len())));
        }
        let kind = if entry.is_control == Some(false) { Kind::UserDefined } else { Kind::Control };
        vocab.push(entry.token_str.as_bytes(), 0.0, kind);
    }
    for id in vocab.len()..count {
        vocab.push(special::filler(id).as_bytes(), 0.0, Kind::Control);
    }
    Ok(())
}

/// Fills the vocabulary up to `len` tokens. A file can list more, which the model does not have.
fn push_ordinary(vocab: &mut Vocab, len: usize, entries: &[Entry]) -> Result<()> {
    let count = len.checked_sub(vocab.len()).filter(|&count| count >= byte_alphabet::CHARS.len());
    let count = count.ok_or_else(|| broken("its default_vocab_size leaves no room for the 256 bytes"))?;
    let entries = entries.get(..count).ok_or_else(|| {
        let (listed, needed) = (counted(entries.len(), "token"), grouped(count));
        broken(format!("its vocab has {listed}, but its default_vocab_size needs {needed}"))
    })?;
    let mut token = Vec::new();
    for (rank, entry) in entries.iter().enumerate() {
        token.clear();
        let flaw = if entry.rank != rank {
            format!("has rank {}", entry.rank)
        } else if BASE64_STANDARD.decode_vec(&*entry.token_bytes, &mut token).is_err() {
            format!("has the token_bytes {}, which are not base64", quoted(&*entry.token_bytes))
        } else if u8::try_from(rank).is_ok_and(|byte| token != [byte]) {
            format!("is not the byte {rank}")
        } else {
            vocab.push(byte_alphabet::spell(&token).as_bytes(), 0.0, Kind::Normal);
            continue;
        };
        return Err(broken(format!("entry {rank} of its vocab {flaw}")));
    }
    Ok(())
}
