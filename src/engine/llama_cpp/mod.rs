//! A model of llama.cpp: what it refuses to load, and the ids that it gives with the keys as they are.
//!
//! Nothing is repaired here. tests/python/test_llama_cpp.py holds it to the real program.

mod algorithms;
mod loaded;
pub(crate) mod older;
pub(crate) mod refusals;
mod special;

use algorithms::{Algorithm, Ranked, Unigram};
pub(crate) use loaded::Runtimes;
pub(crate) use special::stripping_name;
use special::{Part, Specials};

use crate::engine::template::Template;
use crate::error::{Error, Result};
use crate::format::gguf::{Header, names};
use crate::known::llama_cpp::{END_TAG, STOP_TEXTS, STOP_TEXTS_UNDER, as_run, ignores_merges, stops_by_name};
use crate::known::model_labels::{BERT, GEMMA4, GPT2, LLAMA, ModelLabel, RWKV, T5};
use crate::known::pre_tokenizers::{BOS, PreTokenizer, STAND_IN};
use crate::limits;
use crate::text::quoted;
use crate::tokenizer::{Charsmap, Id, Index, Kind, Prefix, Role, Roles, Vocab};

/// The BOS and EOS of a `gpt2` file that has no keys for them. It is right for Falcon alone.
const DEFAULT_BPE_ID: Id = 11;

/// A tokenizer as llama.cpp runs it.
pub(crate) struct Runtime {
    pub(crate) vocab: Vocab,
    pub(crate) index: Index,
    pub(crate) label: &'static ModelLabel,
    pub(crate) roles: Roles,
    pub(crate) add_bos: bool,
    pub(crate) add_eos: bool,
    algorithm: Algorithm,
    specials: Specials,
    /// Two runtimes with the same number give the same ids to any text without special tokens.
    pub(crate) plain_rules: u64,
}

/// The tokens as the keys state them. Arrays that are too short or of a wrong type are left out.
pub(crate) fn stated_vocab(header: &Header) -> Result<Vocab> {
    let mut vocab = header.texts(names::TOKENS, limits::TOKENS)?;
    let numbers = |key| header.numbers(key, limits::TOKENS.max, |number| number).ok().flatten().unwrap_or_default();
    vocab.ids().zip(numbers(names::SCORES)).for_each(|(id, score)| vocab.set_score(id, score as f32));
    vocab.ids().zip(numbers(names::TYPES)).for_each(|(id, kind)| vocab.set_kind(id, Kind::from_number(kind as i32)));
    Ok(vocab)
}

/// The name of the pre-tokenizer, if llama.cpp would run it and it is not known here. The ids of a [`Runtime`]
/// then say nothing, but for those of its special tokens.
pub(crate) fn unknown_pre(header: &Header) -> Option<String> {
    let text = |key| header.text(key).ok().flatten();
    let is_run = text(names::MODEL).is_some_and(|label| label == GPT2.name);
    text(names::PRE).filter(|name| is_run && !name.is_empty() && PreTokenizer::named(name).is_none())
}

impl Runtime {
    /// `None` if llama.cpp refuses the tokenizer's keys; [`refusals::of`] says why.
    pub(crate) fn load(header: &Header) -> Result<Option<Self>> {
        if !refusals::of(header)?.is_empty() {
            return Ok(None);
        }
        let name = header.text(names::MODEL)?.unwrap_or_default();
        let label = [&LLAMA, &T5, &GPT2, &GEMMA4, &BERT, &RWKV].into_iter().find(|label| label.name == name);
        let label = label.ok_or_else(|| {
            Error::unsupported(format!("llama.cpp's algorithm {} is not modelled here", quoted(&name)), "")
        })?;
        let stated = if label.is(&GEMMA4) { Some(name) } else { header.text(names::PRE)? };
        let pre = stated.and_then(|name| PreTokenizer::named(&name)).or(PreTokenizer::named(STAND_IN));
        let pre = pre.filter(|_| label.is(&GPT2) || label.is(&GEMMA4)).map(as_run);

        let vocab = stated_vocab(header)?;
        let index = Index::new(&vocab);
        let flag = |key, default| header.flag(key).map(|flag| flag.unwrap_or(default));
        let algorithm = match pre {
            Some(pre) => {
                let prefixes_start =
                    header.text(names::PREPEND_SCHEME)?.is_some_and(|name| name == Prefix::First.name());
                Algorithm::Ranked(Ranked::new(header.texts(names::MERGES, limits::MERGES)?, pre, prefixes_start)?)
            }
            None if label.is(&LLAMA) => Algorithm::Scored { prefix: flag(names::PREFIX, true)? },
            None if label.is(&T5) => {
                let charsmap = header.blob(names::CHARSMAP)?.map_or(Ok(None), Charsmap::parse)?;
                let flags = [flag(names::NFC, false)?, flag(names::PREFIX, false)?, flag(names::EXTRA_SPACES, false)?];
                Algorithm::Unigram(Unigram::new(&vocab, charsmap, flags))
            }
            None if label.is(&RWKV) => Algorithm::longest_match(&vocab),
            None => {
                let lowercase = flag(names::LOWERCASE, true)?;
                Algorithm::WordPiece { lowercase, strip_accents: flag(names::STRIP_ACCENTS, lowercase)? }
            }
        };
        let always_starts = label.is(&BERT) || pre.is_some_and(|pre| pre.has(BOS) && pre.steps().is_empty());
        let flag = |key, default| if label.is(&RWKV) { Ok(false) } else { flag(key, default) };
        let roles = roles(header, label, &vocab)?;
        Ok(Some(Self {
            roles,
            plain_rules: plain_rules(header, label, roles),
            add_bos: always_starts || flag(names::ADD_BOS, label.is(&LLAMA) || pre.is_some_and(|pre| pre.has(BOS)))?,
            add_eos: label.is(&BERT) || flag(names::ADD_EOS, label.is(&T5))?,
            specials: Specials::new(header, &vocab, &index, roles)?,
            vocab,
            index,
            label,
            algorithm,
        }))
    }

    /// The role of the token that [`add_eos`](Self::add_eos) puts after a text.
    pub(crate) fn last_role(&self) -> Role {
        if self.label.is(&BERT) { Role::Sep } else { Role::Eos }
    }

    /// Whether a word that is itself a token is emitted whole.
    pub(crate) fn ignores_merges(&self) -> bool {
        matches!(&self.algorithm, Algorithm::Ranked(ranked) if ignores_merges(ranked.pre))
    }

    /// `source` with this tokenizer's BOS and EOS.
    pub(crate) fn template<'a>(&'a self, source: &'a str) -> Template<'a> {
        Template::new(source, &self.vocab, self.roles)
    }

    pub(crate) fn is_special(&self, id: Id) -> bool {
        self.specials.has(id)
    }

    pub(crate) fn stops_by_name(&self, id: Id) -> bool {
        let text = self.vocab.str(id);
        if text == END_TAG {
            return self.specials.made_ordinary.is_none();
        }
        let (pre, further) = STOP_TEXTS_UNDER;
        let is_under = matches!(&self.algorithm, Algorithm::Ranked(ranked) if ranked.pre.name == pre);
        is_under && further.contains(&text)
            || STOP_TEXTS.contains(&text) && stops_by_name(text, |other| self.index.get(&self.vocab, other).is_some())
    }

    pub(crate) fn stops_by_key(&self, id: Id) -> bool {
        self.roles.is_stop(id) && self.specials.made_ordinary != Some(id)
    }

    /// A role that can be given to a further stop token without losing one.
    pub(crate) fn free_stop_role(&self) -> Option<Role> {
        [Role::Eot, Role::Eom].into_iter().find(|&role| self.roles.get(role).is_none_or(|id| self.stops_by_name(id)))
    }

    /// Whether `other` is sure to give the same ids to every text.
    pub(crate) fn encodes_as(&self, other: &Self) -> bool {
        self.plain_rules == other.plain_rules && self.specials == other.specials
    }

    pub(crate) fn finds_special(&self, text: &str) -> bool {
        self.specials.partition(text, &self.vocab, &self.index).iter().any(|part| matches!(part, Part::Special(_)))
    }

    /// The ids of a text, with special tokens matched in it and none put around it. `None` if llama.cpp crashes.
    pub(crate) fn encode(&self, text: &str) -> Option<Vec<Id>> {
        let mut ids = Vec::new();
        for (at, part) in self.specials.partition(text, &self.vocab, &self.index).into_iter().enumerate() {
            match part {
                Part::Special(id) => ids.push(id),
                Part::Text(text) => self.encode_plain(text, at == 0, &mut ids)?,
            }
        }
        Some(ids)
    }

    /// The ids that go before and after a text.
    pub(crate) fn wrappers(&self) -> (Option<Id>, Option<Id>) {
        (self.roles.get(Role::Bos).filter(|_| self.add_bos), self.roles.get(self.last_role()).filter(|_| self.add_eos))
    }
}

/// A hash of the tokenizer's keys, without those that are known to concern only special tokens.
fn plain_rules(header: &Header, label: &ModelLabel, roles: Roles) -> u64 {
    let is_left_out = |key: &str| {
        !label.is(&T5) && [names::TYPES, names::NFC].contains(&key)
            || Role::ALL.into_iter().any(|role| key == names::role(role))
    };
    loaded::hash_keys(header, |key| !is_left_out(key), roles.get(Role::Unk))
}

/// A key whose id is no token leaves the default in place.
fn roles(header: &Header, label: &ModelLabel, vocab: &Vocab) -> Result<Roles> {
    let mut roles = Roles::default();
    for role in Role::ALL.into_iter().filter(|&role| role != Role::Cls) {
        let default = match role {
            Role::Bos | Role::Eos if label.is(&GPT2) => Some(DEFAULT_BPE_ID),
            Role::Eos if label.is(&BERT) => None,
            Role::Sep if label.is(&BERT) => label.default_id(Role::Eos),
            _ => label.default_id(role),
        };
        let stated = header.number(&names::role(role))?.and_then(|number| number.whole());
        roles.set(role, stated.into_iter().chain(default).find(|id| vocab.ids().contains(id)));
    }
    Ok(roles)
}
