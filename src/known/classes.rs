//! What transformers' tokenizer classes do on top of their files, from their sources in versions 4.57 and 5.

use crate::tokenizer::{Pair, Role, Wrapping};

pub(crate) struct Class {
    /// Without `Tokenizer` or `TokenizerFast`.
    names: &'static [&'static str],
    /// The values of `model_type` in config.json that choose it where no class is named.
    model_types: &'static [&'static str],
    pub(crate) recipe: Recipe,
    /// The token of each role that the config leaves out.
    pub(crate) tokens: &'static [(Role, &'static str)],
    /// What it puts around a text, where no tokenizer.json says.
    pub(crate) wrapping: Option<Wrapping>,
    /// In version 4 it adds a BOS unless the config says no, whatever the tokenizer.json does.
    pub(crate) adds_bos_in_4: bool,
    pub(crate) pads_left: bool,
}

/// How a class builds its steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// It takes them from the file.
    File,
    /// SentencePiece BPE, with the prefix as `legacy` and `add_prefix_space` have it.
    Llama,
    /// Unigram, followed by `extra_ids` sentinels.
    T5,
    /// Unigram, with fairseq's four special tokens first and `<mask>` last.
    XlmR,
    /// Byte-level BPE with this pre-tokenizer.
    ByteLevel(&'static str),
    /// WordPiece, with the normalizer that the config describes.
    Bert,
    /// It gives the pieces of its SentencePiece model other ids.
    Renumbers,
    /// It changes or wraps a text in a way that only a tokenizer.json records.
    Preprocesses,
}

const FILE: Class = Class {
    names: &[],
    model_types: &[],
    recipe: Recipe::File,
    tokens: &[],
    wrapping: None,
    adds_bos_in_4: false,
    pads_left: false,
};

/// The vocabularies that onnxruntime-genai gets right only under their own class, each with that class.
pub(crate) const NEEDING_CLASS: [(&str, &str); 5] = [
    ("Gemma 2", "GemmaTokenizer"),
    ("Gemma 3", "GemmaTokenizer"),
    ("Gemma 4", "GemmaTokenizer"),
    ("T5", "T5Tokenizer"),
    ("XLM-R", "XLMRobertaTokenizer"),
];

const END_OF_TEXT: &str = "<|endoftext|>";
const FAIRSEQ_TOKENS: &[(Role, &str)] = &[
    (Role::Bos, "<s>"),
    (Role::Eos, "</s>"),
    (Role::Unk, "<unk>"),
    (Role::Sep, "</s>"),
    (Role::Pad, "<pad>"),
    (Role::Cls, "<s>"),
    (Role::Mask, "<mask>"),
];
const UNWRAPPED: Option<Wrapping> = Some(Wrapping { add_bos: false, add_eos: false, pair: Pair::Repeated });
const FAIRSEQ_WRAPPING: Option<Wrapping> = Some(Wrapping { add_bos: true, add_eos: true, pair: Pair::Separated });

const TABLE: &[Class] = &[
    Class { names: &["PreTrained", "TokenizersBackend"], ..FILE },
    Class { names: &["Whisper", "CLIP"], model_types: &["whisper", "clip"], recipe: Recipe::Preprocesses, ..FILE },
    Class {
        names: &["Llama", "CodeLlama"],
        model_types: &["llama"],
        recipe: Recipe::Llama,
        tokens: &[(Role::Bos, "<s>"), (Role::Eos, "</s>"), (Role::Unk, "<unk>")],
        adds_bos_in_4: true,
        pads_left: true,
        ..FILE
    },
    Class {
        names: &["Gemma"],
        model_types: &["gemma", "gemma2", "gemma3", "gemma3_text"],
        tokens: &[(Role::Bos, "<bos>"), (Role::Eos, "<eos>"), (Role::Unk, "<unk>"), (Role::Pad, "<pad>")],
        adds_bos_in_4: true,
        pads_left: true,
        ..FILE
    },
    Class {
        names: &["T5", "MT5"],
        model_types: &["t5"],
        recipe: Recipe::T5,
        tokens: &[(Role::Eos, "</s>"), (Role::Unk, "<unk>"), (Role::Pad, "<pad>")],
        wrapping: Some(Wrapping { add_bos: false, add_eos: true, pair: Pair::Joined }),
        ..FILE
    },
    Class {
        names: &["XLMRoberta"],
        model_types: &["xlm-roberta", "xlm-roberta-xl"],
        recipe: Recipe::XlmR,
        tokens: FAIRSEQ_TOKENS,
        wrapping: FAIRSEQ_WRAPPING,
        ..FILE
    },
    Class {
        names: &["GPT2", "CodeGen"],
        model_types: &["gpt2", "gptj", "gpt_neo", "gpt_bigcode", "codegen", "phi"],
        recipe: Recipe::ByteLevel("gpt-2"),
        tokens: &[(Role::Bos, END_OF_TEXT), (Role::Eos, END_OF_TEXT), (Role::Unk, END_OF_TEXT)],
        wrapping: UNWRAPPED,
        ..FILE
    },
    Class {
        names: &["Qwen2"],
        model_types: &["qwen2", "qwen2_moe", "qwen3", "qwen3_moe"],
        recipe: Recipe::ByteLevel("qwen2"),
        tokens: &[(Role::Eos, END_OF_TEXT), (Role::Unk, END_OF_TEXT), (Role::Pad, END_OF_TEXT)],
        wrapping: UNWRAPPED,
        ..FILE
    },
    Class {
        names: &["Roberta", "Bart", "Longformer", "LED"],
        model_types: &["roberta", "bart", "longformer", "led"],
        recipe: Recipe::ByteLevel("gpt-2"),
        tokens: FAIRSEQ_TOKENS,
        wrapping: FAIRSEQ_WRAPPING,
        ..FILE
    },
    Class {
        names: &["Bert", "DistilBert", "Electra", "MobileBert", "ConvBert", "SqueezeBert", "LayoutLM"],
        model_types: &["bert", "distilbert", "electra", "mobilebert", "convbert", "squeezebert", "layoutlm"],
        recipe: Recipe::Bert,
        tokens: &[
            (Role::Unk, "[UNK]"),
            (Role::Sep, "[SEP]"),
            (Role::Pad, "[PAD]"),
            (Role::Cls, "[CLS]"),
            (Role::Mask, "[MASK]"),
        ],
        ..FILE
    },
    Class {
        names: &["MPNet"],
        model_types: &["mpnet"],
        recipe: Recipe::Bert,
        tokens: &[
            (Role::Bos, "<s>"),
            (Role::Eos, "</s>"),
            (Role::Unk, "[UNK]"),
            (Role::Sep, "</s>"),
            (Role::Pad, "<pad>"),
            (Role::Cls, "<s>"),
            (Role::Mask, "<mask>"),
        ],
        wrapping: FAIRSEQ_WRAPPING,
        ..FILE
    },
    Class {
        names: &[
            "Camembert",
            "MBart",
            "MBart50",
            "Nllb",
            "Marian",
            "M2M100",
            "SMALL100",
            "XGLM",
            "PLBart",
            "Pegasus",
            "SeamlessM4T",
            "Speech2Text",
            "Bartpho",
            "LayoutXLM",
            "XLMProphetNet",
            "MLuke",
        ],
        model_types: &[
            "camembert",
            "mbart",
            "nllb",
            "nllb-moe",
            "marian",
            "m2m_100",
            "xglm",
            "plbart",
            "pegasus",
            "pegasus_x",
            "seamless_m4t",
            "seamless_m4t_v2",
            "speech_to_text",
            "layoutxlm",
            "xlm-prophetnet",
        ],
        recipe: Recipe::Renumbers,
        ..FILE
    },
    Class {
        names: &["Albert", "XLNet", "RemBert", "FNet", "Siglip", "GPTSw3"],
        model_types: &["albert", "xlnet", "rembert", "fnet", "siglip"],
        recipe: Recipe::Preprocesses,
        ..FILE
    },
];

/// The class that takes a tokenizer.json as it is.
pub(crate) const GENERIC: &str = "PreTrainedTokenizerFast";

impl Class {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let stem = name.trim_end_matches("Fast").trim_end_matches("Tokenizer");
        TABLE.iter().find(|row| row.names.iter().any(|own| own.eq_ignore_ascii_case(stem)))
    }

    pub(crate) fn for_model_type(model_type: &str) -> Option<&'static Self> {
        TABLE.iter().find(|row| row.model_types.iter().any(|own| own.eq_ignore_ascii_case(model_type)))
    }
}
