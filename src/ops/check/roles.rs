//! The keys that give a token a role. None of them may point at an ordinary word.

use super::align::is_ordinary;
use super::{Cause, Checker, Fault};
use crate::error::{Error, Result};
use crate::format::Reading;
use crate::format::gguf::{Edit, Header, names};
use crate::known::llama_cpp::STOP_TEXTS;
use crate::known::model_labels::RWKV;
use crate::known::token_names::FILL_ROLES;
use crate::text::quoted;
use crate::tokenizer::{Id, Role, SPACE, Vocab};

/// A role as a GGUF stores it.
pub(crate) struct RoleKeys {
    /// What `--token` calls it.
    pub(crate) name: &'static str,
    /// The key that llama.cpp's converter writes, and then the other spellings.
    pub(crate) keys: Vec<String>,
    /// `None` for a part of a fill-in-the-middle prompt.
    pub(crate) role: Option<Role>,
    /// What models call the token of such a part.
    texts: &'static [&'static str],
}

impl RoleKeys {
    fn all() -> impl Iterator<Item = Self> {
        let usual = Role::ALL.into_iter().map(|role| {
            let other = (role == Role::Sep).then(|| names::SEPARATOR.to_owned());
            Self {
                name: role.name(),
                keys: [names::role(role)].into_iter().chain(other).collect(),
                role: Some(role),
                texts: &[],
            }
        });
        usual.chain(FILL_ROLES.iter().filter_map(|fill| {
            let keys = fill.keys.iter().rev().map(|key| names::id_of(key)).collect();
            Some(Self { name: fill.keys.last()?, keys, role: None, texts: fill.texts })
        }))
    }

    /// The role that is called `name`, or whose key is.
    pub(crate) fn named(name: &str) -> Result<Self> {
        let plain = name.trim().to_ascii_lowercase().replace('-', "_");
        let plain = plain.trim_start_matches("tokenizer.ggml.").trim_end_matches("_id").trim_end_matches("_token");
        Self::all().find(|role| role.name == plain || role.keys.contains(&names::id_of(plain))).ok_or_else(|| {
            let names: Vec<&str> = Self::all().map(|role| role.name).collect();
            Error::invalid(format!("{} is no role", quoted(name)), format!("the roles are {}", names.join(", ")))
        })
    }
}

/// The id in the key of `role`. Some files have -1 there for none.
pub(crate) fn stated_id(header: &Header, role: Role) -> Option<Id> {
    header.number(&names::role(role)).ok()??.whole().filter(|&id| id != Id::MAX)
}

/// Whether a token is a piece of ordinary text. Code Llama's `▁<PRE>` is none, though it is typed as one.
pub(crate) fn is_word(vocab: &Vocab, id: Id) -> bool {
    let text = vocab.str(id);
    let name = text.strip_prefix(SPACE).and_then(|rest| rest.strip_prefix('<')?.strip_suffix('>'));
    is_ordinary(vocab, id)
        && !name.is_some_and(|name| name.contains(char::is_alphabetic))
        && !STOP_TEXTS.contains(&text)
}

/// The token that the user gave to `flag`. A number is an id, also where some token is spelled so.
pub(crate) fn find_token(vocab: &Vocab, token: &str, flag: &str) -> Result<Id> {
    if !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit()) && vocab.len() > 0 {
        return vocab.parse_id(token);
    }
    vocab.find(token).ok_or_else(|| {
        let remedy = format!("give {flag} a token as the vocabulary spells it, or its id");
        Error::invalid(format!("{} is not a token", quoted(token)), remedy)
    })
}

impl Checker<'_> {
    /// Gives each role that points at a word to the right token, or to none. BOS and EOS have a check of their own.
    pub(super) fn roles_on_words(&mut self, reference: &Reading) -> Result<()> {
        let runtime = self.runtime()?;
        let (vocab, mut edits) = (&runtime.vocab, Vec::new());
        let original = self.goal.original.map(|_| reference);
        for role in RoleKeys::all().filter(|it| !matches!(it.role, Some(Role::Bos | Role::Eos))) {
            let ends_text = matches!(role.role, Some(Role::Eot | Role::Eom));
            let theirs =
                role.role.and_then(|role| reference.pipeline.roles.get(role)).filter(|id| vocab.ids().contains(id));
            for key in &role.keys {
                let stated = self.header.number(key).ok().flatten().and_then(|number| number.whole::<Id>());
                let Some(id) = stated.filter(|&id| vocab.ids().contains(&id) && is_word(vocab, id)) else { continue };
                // An RWKV model ends its turn with an empty line.
                if runtime.is_special(id) || ends_text && runtime.label.is(&RWKV) {
                    continue;
                }
                let now = format!("it is {id} {}, an ordinary word", quoted(vocab.text(id)));
                if original.is_some_and(|it| theirs == Some(id) || ends_text && it.generation.stops.contains(&id)) {
                    self.not_counted.push(Fault::new(Cause::SpecialId, key, now + ", as in the original"));
                    continue;
                }
                let by_name = || role.texts.iter().find_map(|text| runtime.index.get(vocab, *text));
                let (remedy, edit) = match theirs.filter(|&id| !is_word(vocab, id)).or_else(by_name) {
                    Some(id) => (format!("it should be {id} {}", quoted(vocab.text(id))), Edit::set(key, id)),
                    None => {
                        (format!("fix removes the key, unless --token {}=TOKEN sets it", role.name), Edit::remove(key))
                    }
                };
                self.faults.push(Fault::new(Cause::SpecialId, key, format!("{now}; {remedy}")));
                edits.push(edit);
            }
        }
        self.apply(&edits)
    }
}
