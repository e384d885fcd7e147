//! What each `tokenizer.ggml.pre` name stands for. A new name is one entry of [`TABLE`].
//!
//! Patterns are in Oniguruma's syntax. They spell non-ASCII characters as `\x{…}`, because an
//! editor's Unicode normalization would change some of them.

use std::borrow::Cow;

use crate::tokenizer::Normalizer;
use crate::tokenizer::Splitter::{self, Digits, Punctuation};

const fn split(pattern: &'static str) -> Splitter {
    Splitter::Pattern(Cow::Borrowed(pattern))
}

const BYTES: Splitter = Splitter::ByteLevel { prefix_space: false, gpt2_pattern: false };
const GPT2: Splitter = Splitter::ByteLevel { prefix_space: false, gpt2_pattern: true };

/// The family that a name belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    ByteLevel(&'static [Splitter]),
    /// Not byte-level: no splitting, `▁` for spaces, and byte fallback.
    Pieces,
    /// Not byte-level: split at whitespace, which is dropped.
    Words,
    /// Not byte-level: a space is a space, and a character without a token is unknown.
    Text(&'static [Splitter]),
}

/// The original normalizes to NFC.
pub(crate) const NFC: u16 = 1;
/// The original has no normalizer. Without this or [`NFC`], its normalizer is not known.
pub(crate) const NO_NORMALIZER: u16 = 1 << 1;
/// A word that is itself a token is emitted whole (`ignore_merges`).
pub(crate) const IGNORE_MERGES: u16 = 1 << 2;
/// BOS is added unless the file says otherwise.
pub(crate) const BOS: u16 = 1 << 3;
/// A separator goes between the texts of a pair unless the file says otherwise.
pub(crate) const SEP: u16 = 1 << 4;
/// The original is a tiktoken vocabulary, whose files may leave the merges out.
pub(crate) const IDS_ARE_RANKS: u16 = 1 << 5;
/// `<mask>` or `[MASK]` takes in the whitespace before it (`lstrip`).
pub(crate) const MASK_STRIPS: u16 = 1 << 6;
/// There are signs that the original's steps are not llama.cpp's, and no original was at hand to tell.
pub(crate) const DOUBTFUL: u16 = 1 << 7;
/// Each word starts with `▁` and is merged by itself, and a run of line feeds is a token of its own.
pub(crate) const PREFIXED_WORDS: u16 = 1 << 8;
/// A zero-width non-joiner after `[` or `<` is removed.
const DROPS_NON_JOINER: u16 = 1 << 9;
/// The text is lowercased, and each run of whitespace becomes one space.
const FOLDS_TEXT: u16 = 1 << 10;

/// The name that converters write for a pre-tokenizer that they do not know. It states nothing.
pub(crate) const STAND_IN: &str = "default";

/// A name and what it stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreTokenizer {
    pub(crate) name: &'static str,
    pub(crate) shape: Shape,
    /// The steps are those of the original tokenizer, not llama.cpp's rendering of them.
    pub(crate) original: bool,
    traits: u16,
}

impl PreTokenizer {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().flat_map(|row| {
            row.names.iter().map(|&(name, traits)| Self { name, shape: row.shape, original: row.original, traits })
        })
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::all().find(|pre| pre.name.eq_ignore_ascii_case(name))
    }

    /// Whether it has any of `traits`.
    pub(crate) fn has(self, traits: u16) -> bool {
        self.traits & traits != 0
    }

    /// The changes of a text that the name stands for in llama.cpp too. NFC is never one of them.
    pub(crate) fn normalizers(self) -> Vec<Normalizer> {
        if self.has(DROPS_NON_JOINER) {
            ["[", "<"].map(|bracket| Normalizer::replace("String", &format!("{bracket}\u{200c}"), bracket)).into()
        } else if self.has(FOLDS_TEXT) {
            vec![Normalizer::Lowercase, Normalizer::replace("Regex", r"\s+", " ")]
        } else {
            Vec::new()
        }
    }

    /// The steps of a byte-level name. Any other has none.
    pub(crate) fn steps(self) -> &'static [Splitter] {
        if let Shape::ByteLevel(steps) = self.shape { steps } else { &[] }
    }
}

struct Row {
    shape: Shape,
    original: bool,
    names: &'static [(&'static str, u16)],
}

const GPT4O: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";
pub(super) const QWEN2: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const DEEPSEEK_V3: &str = r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\x{D}\x{A}\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\x{D}\x{A}]*|\s*[\x{D}\x{A}]+|\s+(?!\S)|\s+"##;
const CJK_HANGUL: &str = r"[\x{4E00}-\x{9FA5}\x{800}-\x{4E00}\x{AC00}-\x{D7FF}]+";
const CJK_KANA: &str = r"[\x{4E00}-\x{9FA5}\x{3040}-\x{309F}\x{30A0}-\x{30FF}]+";
const BLOOM: &str = r" ?[^(\s|.,!?\x{2026}\x{3002}\x{FF0C}\x{3001}\x{964}\x{6D4}\x{60C})]+";

const TABLE: &[Row] = &[
    Row {
        shape: Shape::ByteLevel(&[GPT2]),
        original: true,
        names: &[
            ("mpt", NFC),
            ("modern-bert", NFC | MASK_STRIPS),
            ("olmo", NFC),
            ("gpt-2", NO_NORMALIZER),
            ("phi-2", NO_NORMALIZER),
            ("roberta-bpe", NO_NORMALIZER | SEP | MASK_STRIPS),
            ("jina-v2-code", SEP | MASK_STRIPS),
            ("jina-es", 0),
            ("jina-de", 0),
            ("jina-v2-es", MASK_STRIPS),
            ("jina-v2-de", MASK_STRIPS),
            ("gigachat", 0),
            ("a.x-4.0", 0),
            ("mellum", 0),
            ("jais", 0),
            ("exaone4", 0),
            ("trillion", 0),
            ("granite-docling", 0),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[Digits, GPT2]),
        original: true,
        names: &[
            ("starcoder", NO_NORMALIZER),
            ("refact", NO_NORMALIZER),
            ("smollm", NO_NORMALIZER),
            ("command-r", NFC),
            ("codeshell", 0),
            ("exaone", 0),
            ("minerva-7b", 0),
            ("mellum2", 0),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[
            ("llama3", NO_NORMALIZER | IGNORE_MERGES | BOS),
            ("llama-v3", NO_NORMALIZER | IGNORE_MERGES | BOS),
            ("llama-bpe", NO_NORMALIZER | IGNORE_MERGES | BOS),
            ("falcon-h1", IGNORE_MERGES | BOS),
            ("midm-2.0", IGNORE_MERGES | BOS),
            ("lfm2", IGNORE_MERGES | BOS),
            ("jina-v5-nano", IGNORE_MERGES | BOS),
            ("dbrx", NO_NORMALIZER),
            ("smaug-bpe", 0),
            ("glm4", NO_NORMALIZER | IGNORE_MERGES),
            ("glm5", IGNORE_MERGES),
            ("chatglm-bpe", 0),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[split(QWEN2), BYTES]),
        original: true,
        names: &[
            ("qwen2", NFC),
            ("deepseek-r1-qwen", NFC),
            ("f2llmv2", NFC),
            ("kormo", 0),
            ("stablelm2", 0),
            ("megrez", 0),
            ("hunyuan", 0),
            ("grok-2", 0),
            ("solar-open", 0),
            ("domyn-edge", 0),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("qwen35", NFC)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(GPT4O), BYTES]),
        original: true,
        names: &[
            ("gpt-4o", NO_NORMALIZER),
            ("llama4", NO_NORMALIZER),
            ("granite-embed-multi-97m", IGNORE_MERGES),
            ("kanana2", 0),
            ("talkie", 0),
            ("minimax-m2", 0),
            ("inkling2", IGNORE_MERGES),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[
            ("tekken", NO_NORMALIZER | IGNORE_MERGES | BOS),
            ("pixtral", NO_NORMALIZER | IGNORE_MERGES | BOS),
            ("nemotron-3.5-embed", DROPS_NON_JOINER | IGNORE_MERGES | BOS),
        ],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\p{N}{1,2}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("tekken-num3", NO_NORMALIZER | IGNORE_MERGES | BOS)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(r"\d{1,3}(?=(?:\d{3})*\b)"), split(GPT4O), BYTES]),
        original: true,
        names: &[("tiny_aya", 0), ("cohere2moe", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"[\x{AC00}-\x{D7A3}\x{3131}-\x{318E}]+|[\x{FF01}\x{2026}\x{201C}\x{201D}\x{2018}\x{2019}\x{2014}\x{FF1A}\x{FF1B}\x{FF0C}\x{3001}-\x{303F}\x{FE30}-\x{FE4F}]+|[\x{3105}-\x{312F}]+|[\x{4E00}-\x{9FA5}\x{3040}-\x{309F}\x{30A0}-\x{30FF}]+",
            ),
            split(
                r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: false,
        names: &[("youtu", IGNORE_MERGES)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"[\p{Han}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("kimi-k2", NO_NORMALIZER | IGNORE_MERGES | IDS_ARE_RANKS)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"[\x{D}\x{A}]"),
            split(
                r"\s?[A-Za-z\x{B5}\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{1BA}\x{1BC}-\x{1BF}\x{1C4}-\x{293}\x{295}-\x{2AF}\x{370}-\x{373}\x{376}\x{377}\x{37B}-\x{37D}\x{37F}\x{386}\x{388}-\x{38A}\x{38C}\x{38E}-\x{3A1}\x{3A3}-\x{3F5}\x{3F7}-\x{481}\x{48A}-\x{52F}\x{531}-\x{556}\x{10A0}-\x{10C5}\x{13A0}-\x{13F5}\x{13F8}-\x{13FD}\x{1C90}-\x{1CBA}\x{1CBD}-\x{1CBF}\x{1D00}-\x{1D2B}\x{1D6B}-\x{1D77}\x{1D79}-\x{1D9A}\x{1E00}-\x{1F15}\x{1F18}-\x{1F1D}\x{1F20}-\x{1F45}\x{1F48}-\x{1F4D}\x{1F50}-\x{1F57}\x{1F59}\x{1F5B}\x{1F5D}\x{1F5F}-\x{1F7D}\x{1F80}-\x{1FB4}\x{1FB6}-\x{1FBC}\x{1FBE}\x{1FC2}-\x{1FC4}\x{1FC6}-\x{1FCC}\x{1FD0}-\x{1FD3}\x{1FD6}-\x{1FDB}\x{1FE0}-\x{1FEC}\x{1FF2}-\x{1FF4}\x{1FF6}-\x{1FFC}\x{2102}\x{2107}\x{210A}-\x{2113}\x{2115}\x{2119}-\x{211D}\x{2124}\x{2126}\x{2128}\x{212A}-\x{212D}\x{212F}-\x{2134}\x{2139}\x{213C}-\x{213F}\x{2145}-\x{2149}\x{214E}\x{2183}\x{2184}\x{2C00}-\x{2C7B}\x{2C7E}-\x{2CE4}\x{2CEB}-\x{2CEE}\x{2CF2}\x{2CF3}\x{A640}-\x{A66D}\x{A680}-\x{A69B}\x{A722}-\x{A76F}\x{A771}-\x{A787}\x{A78B}-\x{A78E}\x{AB70}-\x{ABBF}\x{FB00}-\x{FB06}\x{FB13}-\x{FB17}\x{FF21}-\x{FF3A}\x{FF41}-\x{FF5A}\x{10400}-\x{1044F}\x{104B0}-\x{104D3}\x{104D8}-\x{104FB}\x{10C80}-\x{10CB2}\x{10CC0}-\x{10CF2}\x{118A0}-\x{118DF}\x{1E900}-\x{1E943}]+",
            ),
            split(r"\s?[!-/:-~\x{FF01}-\x{FF0F}\x{FF1A}-\x{FF5E}\x{2018}-\x{201F}\x{3000}-\x{3002}]+"),
            split(r"\s+$"),
            split(CJK_HANGUL),
            split(r"\p{N}+"),
            BYTES,
        ]),
        original: false,
        names: &[("deepseek-llm", NO_NORMALIZER)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"[\x{D}\x{A}]"),
            split(r"\s?\p{L}+"),
            split(r"\s?\p{P}+"),
            split(CJK_HANGUL),
            split(r"\p{N}"),
            BYTES,
        ]),
        original: false,
        names: &[("deepseek-coder", NO_NORMALIZER)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(r"\p{N}{1,3}"), split(CJK_KANA), split(DEEPSEEK_V3), BYTES]),
        original: false,
        names: &[("deepseek-v3", NO_NORMALIZER), ("hunyuan-dense", 0), ("joyai-llm", 0), ("hy_v4", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"\p{N}{1,3}"),
            split(CJK_KANA),
            split(
                r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: false,
        names: &[("flint", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"\p{N}{1,3}"),
            split(CJK_KANA),
            split(
                r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+"##,
            ),
            split(r"\p{N}"),
            BYTES,
        ]),
        original: false,
        names: &[("spark2_5", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"),
            BYTES,
        ]),
        original: false,
        names: &[("ufakzeka", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?(?:\p{L}|\p{M}|\x{200C}|\x{200D})+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: false,
        names: &[("k2-horizon", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"), BYTES]),
        original: false,
        names: &[("zonos3", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[Punctuation, GPT2, split("[0-9][0-9][0-9]")]),
        original: true,
        names: &[("falcon", NO_NORMALIZER)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"[\p{P}\$\+<=>\^~\|]+"),
            split(crate::tokenizer::GPT2_PATTERN),
            split(r"\p{N}+"),
            split(r"[0-9][0-9][0-9]"),
            BYTES,
        ]),
        original: false,
        names: &[(STAND_IN, 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(BLOOM), BYTES]),
        original: false,
        names: &[("bloom", NO_NORMALIZER), ("poro-chat", 0), ("gpt3-finnish", 0)],
    },
    Row { shape: Shape::ByteLevel(&[split(BLOOM), split(r"\p{N}"), BYTES]), original: false, names: &[("viking", 0)] },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s{512}(?!\S)|\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)|\s{8}(?!\S)|\s{4}(?!\S)|\s{1,2}(?!\S)|\s{1}",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("jais-2", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"<sentinel:[0-9]+>"),
            split(r"(IMGIMG)((A|B|C|D|E|F|G|H|I){1,4})Z"),
            split(r"([\t\n]|    |  )"),
            split(r"\p{N}"),
            split(r"[\p{P}!-/:-@\[-`{-~]"),
            GPT2,
        ]),
        original: false,
        names: &[("chameleon", BOS)],
    },
    Row {
        shape: Shape::ByteLevel(&[split(r"\p{N}+"), split(r"(?=(\d{3})+(?!\d))"), BYTES]),
        original: false,
        names: &[("superbpe", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("bailingmoe", 0), ("bailingmoe2", 0), ("llada-moe", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\x{D}\x{A}\p{L}\p{N}]?\p{L}+|\p{N}{1}| ?[^\s\p{L}\p{N}\x{D}\x{A}]+|\s*[\x{D}\x{A}]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("seed-coder", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"),
            split(
                r"[\x{4E00}-\x{9FFF}\x{3400}-\x{4DBF}\x{8C48}-\x{FAFF}\x{3040}-\x{309F}\x{30A0}-\x{30FF}\x{FF65}-\x{FF9F}\x{2F00}-\x{2FDF}\x{E40}-\x{E7F}\x{E80}-\x{EFF}\x{1780}-\x{17FF}\x{1000}-\x{109F}\x{AA60}-\x{AA7F}\x{A9E0}-\x{A9FF}\x{AC00}-\x{D7AF}\x{1100}-\x{11FF}]+",
            ),
            split(
                r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"##,
            ),
            BYTES,
        ]),
        original: false,
        names: &[("afmoe", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("exaone-moe", 0)],
    },
    Row {
        shape: Shape::ByteLevel(&[
            split(r"\p{N}{1,3}"),
            split(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}+| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
            ),
            BYTES,
        ]),
        original: true,
        names: &[("minicpm5", IGNORE_MERGES)],
    },
    // llama.cpp runs Llama 3's pattern for this name, which is not what Falcon 3's tokenizer.json has.
    Row { shape: Shape::ByteLevel(&[Punctuation, GPT2, Digits]), original: true, names: &[("falcon3", NO_NORMALIZER)] },
    // The first pattern keeps each run of line breaks with the line that follows it.
    Row {
        shape: Shape::ByteLevel(&[split(r"(?:\r?\n)+(?:[^\r\n]+|\r(?!\n))*"), split(QWEN2), BYTES]),
        original: false,
        names: &[("laguna", 0)],
    },
    Row { shape: Shape::ByteLevel(&[GPT2]), original: false, names: &[("jina-v1-en", SEP | DOUBTFUL)] },
    Row {
        shape: Shape::Pieces,
        original: true,
        names: &[
            ("gemma4", NO_NORMALIZER | BOS),
            ("granite-embed-multi-311m", NO_NORMALIZER | BOS),
            ("sarvam-moe", NO_NORMALIZER),
            ("domyn-small", 0),
            ("mmbert", NO_NORMALIZER | PREFIXED_WORDS | MASK_STRIPS),
        ],
    },
    Row {
        shape: Shape::Text(&[split(r"\p{N}"), split(r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+")]),
        original: false,
        names: &[("soprano", FOLDS_TEXT)],
    },
    Row { shape: Shape::Words, original: false, names: &[("whitespace", 0)] },
];
