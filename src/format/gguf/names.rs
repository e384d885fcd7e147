//! The names of the keys.

use crate::tokenizer::{ChatTemplate, Role};

pub(crate) const ARCHITECTURE: &str = "general.architecture";
pub(crate) const NAME: &str = "general.name";
pub(crate) const ALIGNMENT: &str = "general.alignment";
pub(crate) const SHARD_COUNT: &str = "split.count";
pub(crate) const SHARD_NUMBER: &str = "split.no";
/// How each key of a split model's shards starts.
pub(crate) const SPLIT: &str = "split.";

/// These follow the name of the architecture.
pub(crate) const CONTEXT_LENGTH: &str = ".context_length";
pub(crate) const VOCAB_SIZE: &str = ".vocab_size";
/// The token count of a model whose embedding has more rows by design.
pub(crate) const UNPADDED_SIZE: &str = ".vocab_size_unpadded";
/// The texts of the tokens that a model chooses among.
pub(crate) const DECISION_LABELS: &str = ".decision.labels";

/// How each key of the tokenizer starts.
pub(crate) const TOKENIZER: &str = "tokenizer.";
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
pub(crate) const DNA_TAGS: &str = "tokenizer.ggml.dna_auto_tags";
pub(crate) const NFC: &str = "tokenizer.ggml.normalizer.nfc";
pub(crate) const PREPEND_SCHEME: &str = "tokenizer.ggml.metaspace.prepend_scheme";
pub(crate) const CLEAN_SPACES: &str = "tokenizer.ggml.clean_spaces";
pub(crate) const SUPPRESSED: &str = "tokenizer.ggml.suppress_tokens";
pub(crate) const EMBEDDED_JSON: &str = "tokenizer.huggingface.json";
pub(crate) const EMBEDDED_RWKV: &str = "tokenizer.rwkv.world";
/// Only Ollama writes these three.
pub(crate) const EOS_IDS: &str = "tokenizer.ggml.eos_token_ids";
pub(crate) const ADD_PAD: &str = "tokenizer.ggml.add_padding_token";
pub(crate) const ADD_UNK: &str = "tokenizer.ggml.add_unknown_token";
/// How the specification spells the key of [`Role::Sep`]. llama.cpp does not read it.
pub(crate) const SEPARATOR: &str = "tokenizer.ggml.separator_token_id";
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
    if name == ChatTemplate::DEFAULT { TEMPLATE.to_owned() } else { format!("{TEMPLATE}.{name}") }
}

/// The name of the chat template that `key` holds, if it holds one.
pub(crate) fn template_in(key: &str) -> Option<&str> {
    let rest = key.strip_prefix(TEMPLATE)?;
    if rest.is_empty() { Some(ChatTemplate::DEFAULT) } else { rest.strip_prefix('.') }
}
