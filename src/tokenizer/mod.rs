//! The one type in the middle. Every format reads into it or writes from it; it knows no format.

pub(crate) mod bpe;
pub(crate) mod byte_alphabet;
mod carried;
mod charsmap;
mod clues;
mod family;
pub(crate) mod flaws;
mod index;
mod merges;
pub(crate) mod pre_tokenizers;
pub(crate) mod ranks;
mod special;
mod vocab;
mod word;

pub(crate) use carried::{Carried, JsonRest, ModelRest};
pub(crate) use charsmap::Charsmap;
pub(crate) use clues::{Clues, MergeTexts};
pub(crate) use family::{Algorithm, ByteLevel, Casing, Custom, CustomModel, Family, Pieces, Splitting};
pub(crate) use index::Index;
pub(crate) use merges::{Merge, Merges};
pub(crate) use special::{Added, Pair, Role, Roles, Wrapping};
pub(crate) use vocab::{Id, Kind, Span, Vocab, byte_token_name};
pub(crate) use word::Word;

/// How SentencePiece spells a space.
pub(crate) const SPACE: &str = "▁";

/// A tokenizer, whatever format it came from.
#[derive(Clone)]
pub(crate) struct Tokenizer {
    pub(crate) vocab: Vocab,
    pub(crate) family: Family,
    /// The tokens that tokenizer.json cuts out of a text before anything else, in id order.
    pub(crate) added: Vec<Added>,
    pub(crate) roles: Roles,
    pub(crate) wrapping: Wrapping,
    pub(crate) chat_templates: Vec<ChatTemplate>,
    /// The longest sequence that the model takes.
    pub(crate) max_length: Option<u64>,
    /// How many of the last tokens the original keeps outside its `tokenizer.model`,
    /// like T5's `<extra_id_N>`.
    pub(crate) supplement: usize,
    pub(crate) carried: Carried,
}

/// A Jinja template that turns a conversation into a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChatTemplate {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Tokenizer {
    pub(crate) fn new(vocab: Vocab, family: Family) -> Self {
        Self {
            vocab,
            family,
            added: Vec::new(),
            roles: Roles::default(),
            wrapping: Wrapping::default(),
            chat_templates: Vec::new(),
            max_length: None,
            supplement: 0,
            carried: Carried::default(),
        }
    }

    pub(crate) fn added(&self, id: Id) -> Option<&Added> {
        let at = self.added.binary_search_by_key(&id, |added| added.id).ok()?;
        Some(&self.added[at])
    }

    /// The USER_DEFINED tokens that are no added tokens, and so are matched as SentencePiece matches them.
    pub(crate) fn unlisted_markers(&self) -> impl Iterator<Item = Id> + '_ {
        self.vocab.ids_of(Kind::UserDefined).filter(|&id| self.added(id).is_none())
    }

    /// The tokens before and after a text that is encoded with special tokens.
    pub(crate) fn wrappers(&self) -> (Option<Id>, Option<Id>) {
        (
            self.roles.get(Role::Bos).filter(|_| self.wrapping.add_bos),
            self.roles.get(Role::Eos).filter(|_| self.wrapping.add_eos),
        )
    }
}

impl ChatTemplate {
    pub(crate) const DEFAULT: &str = "default";

    /// transformers saves a named template under its name, so the name is made harmless as a path.
    pub(crate) fn new(name: &str, text: String) -> Self {
        let harmless = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        Self { name: name.chars().map(harmless).collect(), text }
    }

    /// Puts the default first and the rest by name. A name that two templates share gets a number.
    pub(crate) fn arrange(templates: &mut Vec<Self>) {
        templates.sort_by_cached_key(|t| (t.name != Self::DEFAULT, t.name.clone()));
        templates.dedup();
        for at in (1..templates.len()).rev() {
            if templates[at].name == templates[at - 1].name {
                templates[at].name += &format!("_{at}");
            }
        }
    }
}
