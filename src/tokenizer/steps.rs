//! The steps that a text takes before the model sees it, named as the `tokenizers` library names them.

use std::borrow::Cow;

use super::charsmap::Charsmap;

/// What `ByteLevel` cuts by when `use_regex` is set.
pub(crate) const GPT2_PATTERN: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

/// `pattern` with the character itself in the place of each `\x{…}`.
pub(crate) fn with_characters(pattern: &str) -> String {
    let mut parts = pattern.split(r"\x{");
    let first = parts.next().unwrap_or_default().to_owned();
    let character = |part: &str| {
        let (digits, rest) = part.split_once('}')?;
        Some(format!("{}{rest}", char::from_u32(u32::from_str_radix(digits, 16).ok()?)?))
    };
    parts.fold(first, |text, part| text + &character(part).unwrap_or_else(|| format!(r"\x{{{part}")))
}

/// One change of the text.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Normalizer {
    Charsmap(Charsmap),
    /// Turns each run of spaces into one.
    CollapseSpaces,
    /// Removes a space at the start, and the spaces at the end.
    TrimSpaces,
    /// Removes the spaces at the end of the text only.
    TrimEnd,
    /// Removes whitespace of any kind at either end.
    Strip {
        left: bool,
        right: bool,
    },
    /// Puts `▁` before a text that is not empty.
    Prepend,
    /// Spells each space as `▁`.
    EscapeSpaces,
    Nfc,
    Nfkc,
    Lowercase,
    StripAccents,
    Bert(Bert),
    Variant(PieceVariant),
    Opaque(Opaque),
}

/// BERT's normalizer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bert {
    /// Control characters are removed, and all whitespace becomes a space.
    pub(crate) clean_text: bool,
    /// Each Chinese character becomes a word.
    pub(crate) isolate_chinese: bool,
    pub(crate) lowercase: bool,
    pub(crate) strip_accents: bool,
}

/// A rare way of SentencePiece to handle text, which no other library has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PieceVariant {
    WhitespaceAsSuffix,
    UnescapedWhitespace,
    Denormalizer,
}

/// One cut of the text. Each works on the parts that the one before left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Splitter {
    /// Isolates each match of a regular expression in Oniguruma's syntax.
    Pattern(Cow<'static, str>),
    /// Isolates each digit.
    Digits,
    /// Isolates each run of punctuation.
    Punctuation,
    /// Isolates each character.
    Characters,
    /// Isolates each USER_DEFINED token that is no added token.
    UserDefined,
    /// Cuts at whitespace, which is dropped.
    Whitespace,
    /// Cuts at whitespace, which is dropped, and isolates each punctuation mark.
    Bert,
    /// Cuts before each `▁` unless a token spans words. That changes no id, so a writer may leave it out.
    Words,
    /// Spells spaces as `▁`, and with `split` cuts before each.
    Metaspace {
        prefix: Prefix,
        split: bool,
    },
    /// Spells the bytes as characters. Before that it can put a space first, and cut by GPT-2's pattern.
    ByteLevel {
        prefix_space: bool,
        gpt2_pattern: bool,
    },
    Opaque(Opaque),
    /// The file does not tell, or by a name that is not known. `likely` is a name worth trying.
    Unknown {
        stated: Option<String>,
        likely: Option<&'static str>,
    },
}

/// Which parts of a text get a `▁` from [`Splitter::Metaspace`]. One that starts with a space never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    Always,
    /// Only the part at the start of the text, and none after an added token.
    First,
    Never,
}

/// A step that is not modelled here. Only the format that it was read from can write it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Opaque {
    pub(crate) name: String,
    /// The step as its file spells it.
    pub(crate) definition: String,
}

impl Prefix {
    /// As `prepend_scheme` spells it, in a tokenizer.json and in a GGUF.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Always => "always",
            Self::First => "first",
            Self::Never => "never",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Always, Self::First, Self::Never].into_iter().find(|prefix| prefix.name() == name)
    }
}

impl Normalizer {
    /// Puts `content` in the place of each match of `pattern`, whose `kind` is `String` or `Regex`.
    pub(crate) fn replace(kind: &str, pattern: &str, content: &str) -> Self {
        let step = serde_json::json!({"type": "Replace", "pattern": {kind: pattern}, "content": content});
        Self::Opaque(Opaque { name: "Replace".into(), definition: step.to_string() })
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Charsmap(_) | Self::Variant(_) => "Precompiled",
            Self::CollapseSpaces | Self::TrimSpaces | Self::TrimEnd | Self::EscapeSpaces => "Replace",
            Self::Strip { .. } => "Strip",
            Self::Prepend => "Prepend",
            Self::Nfc => "NFC",
            Self::Nfkc => "NFKC",
            Self::Lowercase => "Lowercase",
            Self::StripAccents => "StripAccents",
            Self::Bert(_) => "BertNormalizer",
            Self::Opaque(step) => &step.name,
        }
    }
}

impl Splitter {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Pattern(_) | Self::Characters | Self::UserDefined | Self::Words | Self::Unknown { .. } => "Split",
            Self::Digits => "Digits",
            Self::Punctuation => "Punctuation",
            Self::Whitespace => "WhitespaceSplit",
            Self::Bert => "BertPreTokenizer",
            Self::Metaspace { .. } => "Metaspace",
            Self::ByteLevel { .. } => "ByteLevel",
            Self::Opaque(step) => &step.name,
        }
    }
}
