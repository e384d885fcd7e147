//! What a value of `general.architecture` says about a tokenizer.

pub(crate) struct Architecture {
    /// A name between stars stands for every name that holds it.
    names: &'static [&'static str],
    /// The pre-tokenizer that nearly all its models have.
    pub(crate) pre: Option<&'static str>,
    /// Whether a space goes before the text.
    pub(crate) prefix: Option<bool>,
    /// The mask token takes in the whitespace before it (`lstrip`).
    pub(crate) mask_strips: bool,
    /// The special tokens, except these, take in the whitespace after them (`rstrip`).
    pub(crate) specials_strip_except: Option<&'static [&'static str]>,
    /// What llama.cpp's converter writes in place of the NUL piece.
    pub(crate) nul_stand_in: Option<&'static str>,
    /// Its user-defined pieces come last, and llama.cpp's converter types those with this start as unused.
    pub(crate) late_user_defined: Option<&'static str>,
}

const PLAIN: Architecture = Architecture {
    names: &[],
    pre: None,
    prefix: None,
    mask_strips: false,
    specials_strip_except: None,
    nul_stand_in: None,
    late_user_defined: None,
};

const fn with_pre(names: &'static [&'static str], pre: &'static str) -> Architecture {
    Architecture { names, pre: Some(pre), ..PLAIN }
}

/// `llama` has no row, because models of every kind use it.
pub(super) const TABLE: &[Architecture] = &[
    with_pre(&["gpt2", "gptj"], "gpt-2"),
    with_pre(&["phi2"], "phi-2"),
    with_pre(&["mpt", "gptneox"], "mpt"),
    with_pre(&["olmo"], "olmo"),
    with_pre(&["falcon"], "falcon"),
    with_pre(&["starcoder", "starcoder2"], "starcoder"),
    with_pre(&["refact"], "refact"),
    with_pre(&["bloom"], "bloom"),
    with_pre(&["qwen", "qwen2", "qwen2moe", "qwen2vl", "qwen3", "qwen3moe"], "qwen2"),
    with_pre(&["command-r"], "command-r"),
    with_pre(&["dbrx"], "dbrx"),
    with_pre(&["gpt-oss"], "gpt-4o"),
    with_pre(&["kimi_k2"], "kimi-k2"),
    Architecture { names: &["*gemma*", "*jamba*"], prefix: Some(false), ..PLAIN },
    Architecture { names: &["phi3"], specials_strip_except: Some(&["<unk>", "<s>", "<|endoftext|>"]), ..PLAIN },
    Architecture { names: &["nomic-bert-moe", "jina-bert-v3"], mask_strips: true, ..PLAIN },
    Architecture { names: &["internlm2"], nul_stand_in: Some("🐉"), late_user_defined: Some("[UNUSED"), ..PLAIN },
];

impl Architecture {
    /// An architecture without a row says nothing.
    pub(crate) fn named(name: &str) -> &'static Self {
        let name = name.to_ascii_lowercase();
        let fits = |own: &&str| *own == name || own.starts_with('*') && name.contains(own.trim_matches('*'));
        TABLE.iter().find(|row| row.names.iter().any(fits)).unwrap_or(&PLAIN)
    }
}
