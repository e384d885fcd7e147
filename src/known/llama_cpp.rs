//! What llama.cpp does beyond what a file's keys say, from `llama_vocab::impl::load` at its commit [`COMMIT`].
//!
//! `tools/lacking.py` lists what a newer source tree has and these tables lack.

use std::borrow::Cow;

use super::pre_tokenizers::{PreTokenizer, QWEN2, Shape};
use crate::tokenizer::Splitter;

/// The commit that these facts were read in and tried against. llama-cpp-python 0.3.38 builds it.
pub(crate) const COMMIT: &str = "f5e6915";
/// A release that many users still run. `check` notes where it treats a file otherwise.
pub(crate) const OLDER_RELEASE: &str = "b9222";

/// The score that its converter (`_create_vocab_sentencepiece`) gives to tokens from outside the SentencePiece model.
pub(crate) const ADDED_SCORE: f32 = -1000.0;

/// The pre-tokenizers that [`OLDER_RELEASE`] does not load.
const RECENT_PRES: &str = "cohere2moe domyn-edge domyn-small flint glm5 granite-embed-multi-311m \
    granite-embed-multi-97m hy_v4 inkling2 k2-horizon laguna mellum2 minicpm5 mmbert nemotron-3.5-embed soprano \
    spark2_5 talkie tekken-num3 ufakzeka whitespace zonos3";

/// What [`OLDER_RELEASE`] does otherwise under a name, as the end of a sentence that starts with that release.
pub(crate) const CHANGED_PRES: [(&str, &str); 3] = [
    ("glm4", "merges a word that is itself a token, so some words get other ids"),
    ("pixtral", "cuts a text by Llama 3's pattern and not by Tekken's"),
    ("tekken gpt-4o llama4 kanana2 minimax-m2", "cuts words at combining marks, as in Hindi or Thai"),
];

/// Names that the converter gives to WordPiece and SentencePiece models. llama.cpp never reads them.
pub(crate) const INERT_PRES: [&str; 5] = ["bert-bge", "bert-bge-large", "chatglm-spm", "jina-v2-en", "llama-spm"];

/// The stop texts that [`OLDER_RELEASE`] does not know.
pub(crate) const RECENT_STOP_TEXTS: [&str; 3] = ["<|eot|>", "[e~[", "<|ifm|im_end|>"];

/// The tensor types that [`OLDER_RELEASE`] does not know, each with its code.
pub(crate) const RECENT_TENSOR_TYPES: [(u32, &str); 2] = [(42, "Q2_0"), (43, "F8_E4M3")];

/// The keys that llama.cpp, its converter, Ollama or the specification has, without `tokenizer.` before them.
/// A star stands for any name.
const TOKENIZER_KEYS: &str = "ggml.model ggml.pre ggml.tokens ggml.token_type ggml.token_type_count ggml.scores \
    ggml.merges ggml.added_tokens ggml.suppress_tokens ggml.dna_auto_tags ggml.add_space_prefix \
    ggml.remove_extra_whitespaces ggml.clean_spaces ggml.precompiled_charsmap ggml.normalizer.nfc \
    ggml.normalizer.lowercase ggml.normalizer.strip_accents ggml.metaspace.prepend_scheme huggingface.json rwkv.world \
    chat_template chat_template.* chat_templates tts_dicts tts_dict.*";

/// The roles that have keys such as `ggml.bos_token_id`, `ggml.eos_token_ids` and `ggml.add_bos_token`.
const KEYED_ROLES: &str = "bos eos eot eom unknown seperator separator sep padding cls mask prefix suffix middle \
    fim_pre fim_suf fim_mid fim_pad fim_rep fim_sep";

/// The pre-tokenizers under which a word that is itself a token is emitted whole.
const IGNORING_MERGES: &[&str] = &[
    "falcon-h1",
    "falcon3",
    "glm4",
    "glm5",
    "granite-embed-multi-97m",
    "inkling2",
    "jina-v5-nano",
    "lfm2",
    "llama-bpe",
    "llama-v3",
    "llama3",
    "midm-2.0",
    "minicpm5",
    "nemotron-3.5-embed",
    "pixtral",
    "tekken",
    "tekken-num3",
    "youtu",
];

/// Of the names for one set of patterns, those that the converter gives to the best-known models.
pub(crate) const USUAL_PRES: &[&str] = &["gpt-2", "llama-bpe", "gpt-4o", "qwen2", "starcoder", "mpt"];

/// The classes of upper and lower case in a pattern, and what llama.cpp has in their place.
pub(crate) const CASE_CLASSES: [(&str, &str); 2] = [
    (r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{L}\p{M}&&[^a-z]]"),
    (r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]", r"[\p{L}\p{M}&&[^A-Z]]"),
];

/// Under these names llama.cpp takes both classes for any letter or mark.
pub(crate) const CASELESS_PRES: [&str; 4] = ["cohere2moe", "flint", "tiny_aya", "youtu"];

/// A token with one of these texts ends generation, and is matched in a text, whatever its type.
pub(crate) const STOP_TEXTS: &[&str] = &[
    "<|eot_id|>",
    "<|im_end|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "<|flush|>",
    "<|calls|>",
    "<end_of_turn>",
    "<|endoftext|>",
    "</s>",
    "<|eom_id|>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "<|end_of_text|>",
    "<end_of_utterance>",
    "<eos>",
    "<turn|>",
    "<|tool_response>",
    "<｜end▁of▁sentence｜>",
    "<|eot|>",
    "[e~[",
    "<|ifm|im_end|>",
];

/// Further stop texts under one pre-tokenizer.
pub(crate) const STOP_TEXTS_UNDER: (&str, [&str; 2]) = ("flint", ["<|user|>", "<|observation|>"]);

/// The first text ends nothing in a vocabulary that has all the others.
pub(crate) const NO_STOP_BESIDE: [(&str, &[&str]); 5] = [
    ("<|end|>", &["<|return|>", "<|call|>"]),
    ("<|end|>", &["<|calls|>", "<|flush|>"]),
    (END_TAG, &["<|tool_response>"]),
    (END_TAG, &[PLAMO_EOS]),
    (END_TAG, &[BEAM_MARKER]),
];

/// Where it ends nothing, this is an ordinary token, whatever its type and its role. It is never cut out of a text.
pub(crate) const END_TAG: &str = "</s>";
/// It counts in [`NO_STOP_BESIDE`] only if a key makes it a stop token.
pub(crate) const PLAMO_EOS: &str = "<|plamo:eos|>";
pub(crate) const BEAM_MARKER: &str = "<rfl:parameter name=\"";

/// Further texts that are matched whatever their type: those for filling in code, and GPT-OSS's.
pub(crate) const SPECIAL_TEXTS: &str = "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> \
    <|code_prefix|> <|prefix|> <|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> \
    <|suffix|> <|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|> \
    <|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD] <|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame> <|file_sep|> \
    <|channel|> <|message|> <|start|> <|constrain|> <|end|> \
    <|plamo:fim_prefix|> <|plamo:fim_suffix|> <|plamo:fim_middle|> <|plamo:file_separator|>";

/// With one of these in `general.name`, special tokens take in the whitespace after them.
pub(crate) const STRIPPING_NAMES: [&str; 2] = ["phi3", "phi-3"];
/// These do not. Such a model is not loaded unless it has them, and `</s>`.
pub(crate) const UNSTRIPPED: [&str; 3] = ["<unk>", "<s>", "<|endoftext|>"];

/// With one of these in `tokenizer.ggml.pre` or `general.architecture`, `<mask>` takes in the whitespace before it.
pub(crate) const MASK_STRIPPING: [&str; 6] =
    ["jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert", "nomic-bert-moe", "jina-bert-v3"];

/// Tokens that start a text or stand for an unknown one, and that no model ends a text with.
pub(crate) const START_TEXTS: [&str; 5] = ["<s>", "<bos>", "<|begin_of_text|>", "<｜begin▁of▁sentence｜>", "<unk>"];

/// With one of these in `general.architecture`, a model encodes its whole input, and so may need an EOS after it.
pub(crate) const ENCODER_ARCHITECTURES: [&str; 3] = ["bert", "t5", "embed"];

/// Markers that Zephyr, TinyLlama and Tulu were trained with as plain text.
pub(crate) const PLAIN_MARKERS: [&str; 3] = ["<|system|>", "<|user|>", "<|assistant|>"];

/// The tensors that have a row for each token, without their layer and their `.weight` or `.bias`.
pub(crate) const TOKEN_TENSORS: [&str; 5] =
    ["token_embd", "output", "per_layer_token_embd", "nextn.embed_tokens", "nextn.shared_head_head"];

/// Tensors of draft models, which are tied to the ids of another model.
pub(crate) const DRAFT_TENSORS: [&str; 5] =
    ["d2t", "markov_w1", "markov_w2", "selector_predecessor", "selector_successor"];

/// The architecture of a draft model, whose embedding has the rows of its target's vocabulary.
pub(crate) const DRAFT_ARCHITECTURE: &str = "eagle3";

/// With one of these in a key's name, the model looks up hashes of ids, which new ids would change.
pub(crate) const HASHING_KEYS: [&str; 2] = [".engram.", ".ple."];

/// Tensors that have no such rows, also where one of their sizes happens to be that of the vocabulary.
pub(crate) const UNINDEXED_TENSORS: &str = "position_embd token_types token_embd_norm output_norm rope_freqs \
    attn_norm attn_q attn_k attn_v attn_qkv attn_output attn_q_norm attn_k_norm attn_output_norm post_attention_norm \
    ffn_norm ffn_gate ffn_up ffn_down ffn_gate_inp ffn_gate_exps ffn_up_exps ffn_down_exps ffn_gate_shexp \
    ffn_up_shexp ffn_down_shexp post_ffw_norm layer_output_norm";

/// `pre` with the steps and defaults that llama.cpp has under its name.
pub(crate) fn as_run(mut pre: PreTokenizer) -> PreTokenizer {
    const LINES_THEN_QWEN2: &[Splitter] =
        &[Splitter::Pattern(Cow::Borrowed(r"\n+")), Splitter::Pattern(Cow::Borrowed(QWEN2))];
    if pre.name == "laguna" {
        pre.shape = Shape::ByteLevel(LINES_THEN_QWEN2);
    }
    PreTokenizer::named("llama-bpe").filter(|_| pre.name == "falcon3").unwrap_or(pre)
}

/// Whether `key` starts with `tokenizer.` and has no meaning that is known here.
pub(crate) fn is_unknown_key(key: &str) -> bool {
    let Some(key) = key.strip_prefix("tokenizer.") else { return false };
    let is_listed = |known: &str| known.strip_suffix('*').map_or(known == key, |start| key.starts_with(start));
    let role = key.strip_prefix("ggml.").and_then(|name| {
        let of_flag = name.strip_prefix("add_").and_then(|rest| rest.strip_suffix("_token"));
        of_flag.or(name.strip_suffix("_token_id")).or(name.strip_suffix("_token_ids"))
    });
    !TOKENIZER_KEYS.split(' ').any(is_listed) && !KEYED_ROLES.split(' ').any(|known| Some(known) == role)
}

pub(crate) fn is_recent(pre: PreTokenizer) -> bool {
    RECENT_PRES.split(' ').any(|name| name == pre.name)
}

pub(crate) fn ignores_merges(pre: PreTokenizer) -> bool {
    IGNORING_MERGES.contains(&pre.name)
}

/// Whether `text` ends generation by its name alone, in a vocabulary that `has` some texts.
pub(crate) fn stops_by_name(text: &str, has: impl Fn(&str) -> bool) -> bool {
    let is_overruled = |(name, others): &(&str, &[&str])| *name == text && others.iter().all(|other| has(other));
    STOP_TEXTS.contains(&text) && !NO_STOP_BESIDE.iter().any(is_overruled)
}

/// Whether a chat template only names a layout that llama.cpp has built in (`LLM_CHAT_TEMPLATES`).
pub(crate) fn is_template_name(text: &str) -> bool {
    const ONE_WORD: &str = "chatml llama phi falcon zephyr monarch gemma orion openchat vicuna deepseek chatglm glmedge \
        minicpm exaone granite gigachat megrez yandex bailing smolvlm";
    let text = text.trim();
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_compound = text.contains(['-', '_']) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_compound || ONE_WORD.split(' ').any(|name| name == stem)
}
