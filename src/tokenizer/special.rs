//! Special tokens: their roles, how they are matched and how they wrap a text.

use super::vocab::Id;

/// What a special token is for. One token can have several roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Unk,
    Bos,
    Eos,
    Pad,
    Sep,
    Cls,
    Mask,
    /// End of a turn.
    Eot,
    /// End of a message.
    Eom,
}

impl Role {
    pub(crate) const ALL: [Self; 9] =
        [Self::Unk, Self::Bos, Self::Eos, Self::Pad, Self::Sep, Self::Cls, Self::Mask, Self::Eot, Self::Eom];

    /// The roles that transformers knows.
    pub(crate) const COMMON: [Self; 7] = [Self::Unk, Self::Bos, Self::Eos, Self::Pad, Self::Sep, Self::Cls, Self::Mask];

    pub(crate) fn name(self) -> &'static str {
        ["unk", "bos", "eos", "pad", "sep", "cls", "mask", "eot", "eom"][self as usize]
    }
}

/// The token of each role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Roles([Option<Id>; Role::ALL.len()]);

impl Roles {
    pub(crate) fn get(&self, role: Role) -> Option<Id> {
        self.0[role as usize]
    }

    pub(crate) fn set(&mut self, role: Role, id: Option<Id>) {
        self.0[role as usize] = id;
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = (Role, Id)> {
        Role::ALL.into_iter().filter_map(move |role| Some((role, self.get(role)?)))
    }

    /// The tokens of the roles that end a generation.
    pub(crate) fn stops(self) -> impl Iterator<Item = Id> {
        [Role::Eos, Role::Eot, Role::Eom].into_iter().filter_map(move |role| self.get(role))
    }

    pub(crate) fn is_stop(self, id: Id) -> bool {
        self.stops().any(|stop| stop == id)
    }

    pub(crate) fn has(&self, id: Id) -> bool {
        self.0.contains(&Some(id))
    }
}

/// A token that is cut out of a text before the model sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AddedToken {
    pub(crate) id: Id,
    /// Decoding can skip it.
    pub(crate) special: bool,
    /// It is matched after normalization.
    pub(crate) normalized: bool,
    /// It swallows the whitespace before it.
    pub(crate) lstrip: bool,
    /// It swallows the whitespace after it.
    pub(crate) rstrip: bool,
    pub(crate) single_word: bool,
}

/// What is put around a text that is encoded with special tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wrapping {
    pub(crate) add_bos: bool,
    pub(crate) add_eos: bool,
    pub(crate) pair: Pair,
}

/// How two texts are joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pair {
    /// Llama: `<s> A <s> B`, the second half as segment 1.
    #[default]
    Repeated,
    /// T5: `A </s> B </s>`, all one segment.
    Joined,
    /// RoBERTa: `<s> A </s> </s> B </s>`, all one segment.
    Separated,
    /// BERT: `[CLS] A [SEP] B [SEP]`, the second half as segment 1.
    Segments,
}
