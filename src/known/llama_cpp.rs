//! What llama.cpp does beyond what a file's keys say, from `llama_vocab::impl::load` in its release [`RELEASE`].

use super::pre_tokenizers::PreTokenizer;

/// The release that these facts were tried against.
pub(crate) const RELEASE: &str = "b9222";

/// The score that its converter (`_create_vocab_sentencepiece`) gives to tokens from outside the SentencePiece model.
pub(crate) const ADDED_SCORE: f32 = -1000.0;

/// The pre-tokenizers that only later releases know.
const RECENT_PRES: &[&str] = &[
    "cohere2moe",
    "granite-embed-multi-311m",
    "granite-embed-multi-97m",
    "laguna",
    "mellum2",
    "minicpm5",
    "talkie",
    "whitespace",
];

/// The pre-tokenizers under which a word that is itself a token is emitted whole.
const IGNORING_MERGES: &[&str] = &[
    "falcon-h1",
    "falcon3",
    "granite-embed-multi-97m",
    "jina-v5-nano",
    "lfm2",
    "llama-bpe",
    "llama-v3",
    "llama3",
    "midm-2.0",
    "minicpm5",
    "pixtral",
    "tekken",
    "youtu",
];

/// Of the names for one set of patterns, those that the converter gives to the best-known models.
pub(crate) const USUAL_PRES: &[&str] = &["gpt-2", "llama-bpe", "gpt-4o", "qwen2", "starcoder", "mpt"];

/// The classes of upper and lower case in a pattern, and what llama.cpp has in their place.
pub(crate) const CASE_CLASSES: [(&str, &str); 2] =
    [(r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{L}&&[^a-z]]"), (r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]", r"[\p{L}&&[^A-Z]]")];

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
];

/// The first text ends nothing in a vocabulary that has all the others.
pub(crate) const NO_STOP_BESIDE: [(&str, &[&str]); 3] = [
    ("<|end|>", &["<|return|>", "<|call|>"]),
    ("<|end|>", &["<|calls|>", "<|flush|>"]),
    ("</s>", &["<|tool_response>"]),
];

/// Further texts that are matched whatever their type: those for filling in code, and GPT-OSS's.
pub(crate) const SPECIAL_TEXTS: &str = "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> \
    <|code_prefix|> <|prefix|> <|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> \
    <|suffix|> <|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|> \
    <|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD] <|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame> <|file_sep|> \
    <|channel|> <|message|> <|start|> <|constrain|> <|end|>";

/// With one of these in `general.name`, special tokens take in the whitespace after them.
pub(crate) const STRIPPING_NAMES: [&str; 2] = ["phi3", "phi-3"];
/// These do not. Such a model is not loaded unless it has them, and `</s>`.
pub(crate) const UNSTRIPPED: [&str; 3] = ["<unk>", "<s>", "<|endoftext|>"];

/// With one of these in `tokenizer.ggml.pre` or `general.architecture`, `<mask>` takes in the whitespace before it.
pub(crate) const MASK_STRIPPING: [&str; 5] =
    ["jina-v2-de", "jina-v2-es", "jina-v2-code", "nomic-bert-moe", "jina-bert-v3"];

/// Tokens that start a text or stand for an unknown one, and that no model ends a text with.
pub(crate) const START_TEXTS: [&str; 5] = ["<s>", "<bos>", "<|begin_of_text|>", "<｜begin▁of▁sentence｜>", "<unk>"];

/// With one of these in `general.architecture`, a model encodes its whole input, and so may need an EOS after it.
pub(crate) const ENCODER_ARCHITECTURES: [&str; 3] = ["bert", "t5", "embed"];

/// Markers that Zephyr, TinyLlama and Tulu were trained with as plain text.
pub(crate) const PLAIN_MARKERS: [&str; 3] = ["<|system|>", "<|user|>", "<|assistant|>"];

/// The tensors that have a row for each token, without their layer and their `.weight` or `.bias`.
pub(crate) const TOKEN_TENSORS: [&str; 5] =
    ["token_embd", "output", "per_layer_token_embd", "nextn.embed_tokens", "nextn.shared_head_head"];

/// Tensors that have no such rows, also where one of their sizes happens to be that of the vocabulary.
pub(crate) const UNINDEXED_TENSORS: &str = "position_embd token_types token_embd_norm output_norm rope_freqs \
    attn_norm attn_q attn_k attn_v attn_qkv attn_output attn_q_norm attn_k_norm attn_output_norm post_attention_norm \
    ffn_norm ffn_gate ffn_up ffn_down ffn_gate_inp ffn_gate_exps ffn_up_exps ffn_down_exps ffn_gate_shexp \
    ffn_up_shexp ffn_down_shexp post_ffw_norm layer_output_norm";

/// The pre-tokenizer whose steps llama.cpp takes under the name of `pre`.
pub(crate) fn as_run(pre: PreTokenizer) -> PreTokenizer {
    PreTokenizer::named("llama-bpe").filter(|_| pre.name == "falcon3").unwrap_or(pre)
}

pub(crate) fn is_recent(pre: PreTokenizer) -> bool {
    RECENT_PRES.contains(&pre.name)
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
