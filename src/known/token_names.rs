//! What models call the tokens that end a generation, and those that lay out a fill-in-the-middle prompt.

/// `</s>` is left out: in Gemma it is an HTML tag, and elsewhere it is the EOS anyway.
pub(crate) const STOPS: &[&str] = &[
    "<|endoftext|>",
    "<|end_of_text|>",
    "<eos>",
    "<｜end▁of▁sentence｜>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<end_of_turn>",
    "<turn|>",
    "<|END_OF_TURN_TOKEN|>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
    "[e~[",
    "<|ifm|im_end|>",
];

/// A vocabulary with the second token uses the first between the messages of one turn, as GPT-OSS does.
pub(crate) const NO_STOP_BESIDE: (&str, &str) = ("<|end|>", "<|return|>");

/// One part of a fill-in-the-middle prompt.
pub(crate) struct FillRole {
    pub(crate) name: &'static str,
    /// Its keys, between `tokenizer.ggml.` and `_token_id`. llama.cpp lets the first that is present win.
    pub(crate) keys: &'static [&'static str],
    pub(crate) texts: &'static [&'static str],
}

pub(crate) const FILL_ROLES: [FillRole; 6] = [
    FillRole {
        name: "prefix",
        keys: &["prefix", "fim_pre"],
        texts: &[
            "<|fim_prefix|>",
            "<fim_prefix>",
            "<fim-prefix>",
            "<｜fim▁begin｜>",
            "<|code_prefix|>",
            "[PREFIX]",
            "<|plamo:fim_prefix|>",
        ],
    },
    FillRole {
        name: "suffix",
        keys: &["suffix", "fim_suf"],
        texts: &[
            "<|fim_suffix|>",
            "<fim_suffix>",
            "<fim-suffix>",
            "<｜fim▁hole｜>",
            "<|code_suffix|>",
            "[SUFFIX]",
            "<|plamo:fim_suffix|>",
        ],
    },
    FillRole {
        name: "middle",
        keys: &["middle", "fim_mid"],
        texts: &[
            "<|fim_middle|>",
            "<fim_middle>",
            "<fim-middle>",
            "<｜fim▁end｜>",
            "<|code_middle|>",
            "[MIDDLE]",
            "<|plamo:fim_middle|>",
        ],
    },
    FillRole { name: "pad", keys: &["fim_pad"], texts: &["<|fim_pad|>", "<fim_pad>", "<fim-pad>"] },
    FillRole { name: "repository", keys: &["fim_rep"], texts: &["<|repo_name|>", "<|fim_repo|>", "<reponame>"] },
    FillRole {
        name: "file_separator",
        keys: &["fim_sep"],
        texts: &["<|file_sep|>", "<file_sep>", "<|plamo:file_separator|>"],
    },
];
