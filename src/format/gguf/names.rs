//! The names of the keys that are written.

#![cfg_attr(not(feature = "engines"), expect(dead_code))]

use crate::tokenizer::Role;

pub(crate) const ARCHITECTURE: &str = "general.architecture";
pub(crate) const NAME: &str = "general.name";
pub(crate) const ALIGNMENT: &str = "general.alignment";
pub(crate) const SHARD_COUNT: &str = "split.count";

pub(crate) const MODEL: &str = "tokenizer.ggml.model";
pub(crate) const PRE: &str = "tokenizer.ggml.pre";
pub(crate) const TOKENS: &str = "tokenizer.ggml.tokens";
pub(crate) const SCORES: &str = "tokenizer.ggml.scores";
pub(crate) const TYPES: &str = "tokenizer.ggml.token_type";
pub(crate) const MERGES: &str = "tokenizer.ggml.merges";
pub(crate) const ADD_BOS: &str = "tokenizer.ggml.add_bos_token";
pub(crate) const ADD_EOS: &str = "tokenizer.ggml.add_eos_token";
pub(crate) const ADD_SEP: &str = "tokenizer.ggml.add_sep_token";
pub(crate) const PREFIX: &str = "tokenizer.ggml.add_space_prefix";
pub(crate) const EXTRA_SPACES: &str = "tokenizer.ggml.remove_extra_whitespaces";
pub(crate) const CHARSMAP: &str = "tokenizer.ggml.precompiled_charsmap";
pub(crate) const LOWERCASE: &str = "tokenizer.ggml.normalizer.lowercase";
pub(crate) const STRIP_ACCENTS: &str = "tokenizer.ggml.normalizer.strip_accents";
pub(crate) const EMBEDDED_JSON: &str = "tokenizer.huggingface.json";
pub(crate) const TEMPLATE: &str = "tokenizer.chat_template";
pub(crate) const TEMPLATE_NAMES: &str = "tokenizer.chat_templates";

/// The key of a role's id, as llama.cpp spells it.
pub(crate) fn role(role: Role) -> String {
    let name = match role {
        Role::Unk => "unknown",
        Role::Pad => "padding",
        Role::Sep => "seperator",
        other => other.name(),
    };
    id_of(name)
}

pub(crate) fn id_of(name: &str) -> String {
    format!("tokenizer.ggml.{name}_token_id")
}

pub(crate) fn template(name: &str) -> String {
    if name == crate::tokenizer::ChatTemplate::DEFAULT { TEMPLATE.to_owned() } else { format!("{TEMPLATE}.{name}") }
}
