//! The type in the middle, and the algorithms on it. Every format reads into it or writes from it,
//! and it knows none of them.

pub(crate) mod bpe;
pub(crate) mod byte_alphabet;
mod charsmap;
pub(crate) mod derive;
mod family;
pub(crate) mod flaws;
pub(crate) mod longest_match;
mod merges;
mod model;
mod piece_rules;
pub(crate) mod ranks;
mod special;
mod steps;
mod vocab;

pub(crate) use charsmap::Charsmap;
pub(crate) use family::Family;
pub(crate) use merges::{Merge, Merges};
pub(crate) use model::{Alphabet, Model, Unknowns};
pub(crate) use piece_rules::PieceRules;
pub(crate) use special::{AddedToken, Pair, Role, Roles, Wrapping};
pub(crate) use steps::{Bert, GPT2_PATTERN, Normalizer, Opaque, PieceVariant, Prefix, Splitter, with_characters};
pub(crate) use vocab::{Id, Index, Kind, Span, TokenText, Vocab, byte_token_name, byte_token_value, unused_name};

/// How SentencePiece spells a space.
pub(crate) const SPACE: &str = "▁";

/// All that a tokenizer does, as independent parts. A text is cut at the added tokens, and what
/// lies between them is normalized, split into words and handed to the model.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) vocab: Vocab,
    pub(crate) model: Model,
    pub(crate) alphabet: Alphabet,
    pub(crate) unknowns: Unknowns,
    pub(crate) normalizer: Vec<Normalizer>,
    pub(crate) splitter: Vec<Splitter>,
    /// The tokens that are cut out of a text before anything else, in id order.
    pub(crate) added: Vec<AddedToken>,
    pub(crate) roles: Roles,
    pub(crate) wrapping: Wrapping,
    pub(crate) chat_templates: Vec<ChatTemplate>,
    /// The longest sequence that the language model takes.
    pub(crate) max_length: Option<u64>,
    /// How many of the last tokens are added tokens only and no part of the model, like T5's `<extra_id_N>`.
    pub(crate) tokens_after_model: usize,
}

/// A Jinja template that turns a conversation into a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ChatTemplate {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Pipeline {
    pub(crate) fn new(vocab: Vocab, model: Model, alphabet: Alphabet) -> Self {
        Self {
            vocab,
            model,
            alphabet,
            unknowns: Unknowns::default(),
            normalizer: Vec::new(),
            splitter: Vec::new(),
            added: Vec::new(),
            roles: Roles::default(),
            wrapping: Wrapping::default(),
            chat_templates: Vec::new(),
            max_length: None,
            tokens_after_model: 0,
        }
    }

    pub(crate) fn added(&self, id: Id) -> Option<&AddedToken> {
        let at = self.added.binary_search_by_key(&id, |added| added.id).ok()?;
        Some(&self.added[at])
    }

    /// The added token with this text.
    pub(crate) fn find_added(&self, text: &str) -> Option<Id> {
        self.added.iter().map(|added| added.id).find(|&id| self.vocab.has_at(id, text))
    }

    /// The USER_DEFINED tokens that are no added tokens, and so are matched as SentencePiece matches them.
    pub(crate) fn unlisted_user_defined(&self) -> impl Iterator<Item = Id> + '_ {
        self.vocab.ids_of(Kind::UserDefined).filter(|&id| self.added(id).is_none())
    }

    /// Whether two paths of a unigram model spell the same text and score the same, so that rounding picks one.
    pub(crate) fn is_tie(&self, first: &[Id], second: &[Id]) -> bool {
        let vocab = &self.vocab;
        if !self.model.is_unigram() || first.iter().chain(second).any(|&id| id as usize >= vocab.len()) {
            return false;
        }
        let spelled = |path: &[Id]| path.iter().flat_map(|&id| vocab.text(id)).copied().collect::<Vec<u8>>();
        let score = |path: &[Id]| -> f64 {
            path.iter().filter(|&&id| vocab.kind(id) == Kind::Normal).map(|&id| f64::from(vocab.score(id))).sum()
        };
        let (a, b) = (score(first), score(second));
        spelled(first) == spelled(second) && (a - b).abs() <= (a.abs() * 1e-6).max(1e-3)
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
