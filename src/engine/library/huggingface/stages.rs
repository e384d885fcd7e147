//! The stages of a tokenizer.json in format 1.0, with the fields and defaults that tokenizers 0.23 reads.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tk_encode::{RegexPattern, RegexSyntax, SplitDelimiterBehavior};

use crate::engine::guarded;
use crate::error::{Error, Result};
use crate::format::tokenizer_json::StoredJson;
use crate::text::quoted;
use crate::tokenizer::Id;

/// Reads the steps of the stage `name`, and makes something that runs of them with `build`.
pub(super) fn load<Step: DeserializeOwned, Built>(
    stages: &Map<String, Value>,
    name: &str,
    build: impl FnOnce(Vec<Step>) -> tk_encode::Result<Built>,
) -> Result<Built> {
    let stage = stages.get(name).unwrap_or(&Value::Null);
    let steps = StoredJson::steps(stage).into_iter().map(Step::deserialize);
    guarded(|| build(steps.collect::<Result<_, _>>()?)).map_err(|cause| {
        let kind = stage["type"].as_str().map_or(String::new(), |kind| format!(" {}", quoted(kind)));
        Error::invalid(
            format!("the tokenizers library cannot load its {name}{kind} ({cause})"),
            "mend that field or save the file again",
        )
    })
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
#[allow(clippy::upper_case_acronyms, clippy::enum_variant_names, reason = "the file's own names")]
pub(super) enum Normalizer {
    BertNormalizer { clean_text: bool, handle_chinese_chars: bool, strip_accents: Option<bool>, lowercase: bool },
    Strip { strip_left: bool, strip_right: bool },
    StripAccents,
    NFC,
    NFD,
    NFKC,
    NFKD,
    Lowercase,
    Nmt,
    Precompiled { precompiled_charsmap: String },
    Replace { pattern: Pattern, content: String },
    Prepend { prepend: String },
    ByteLevel,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
#[allow(clippy::enum_variant_names, reason = "the file's own names")]
pub(super) enum PreTokenizer {
    BertPreTokenizer,
    ByteLevel(ByteLevel),
    CharDelimiterSplit {
        delimiter: char,
    },
    Metaspace(Metaspace),
    Whitespace,
    WhitespaceSplit,
    Split {
        pattern: Pattern,
        behavior: Behavior,
        invert: bool,
    },
    Punctuation {
        #[serde(default)]
        behavior: Behavior,
    },
    Digits {
        individual_digits: bool,
    },
    UnicodeScripts,
    FixedLength {
        #[serde(default = "usual_length")]
        length: usize,
    },
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
#[allow(clippy::upper_case_acronyms, clippy::enum_variant_names, reason = "the file's own names")]
pub(super) enum Decoder {
    BPEDecoder { suffix: String },
    ByteLevel(ByteLevel),
    WordPiece { prefix: String, cleanup: bool },
    Metaspace(Metaspace),
    CTC { pad_token: String, word_delimiter_token: String, cleanup: bool },
    Replace { pattern: Pattern, content: String },
    Fuse,
    Strip { content: char, start: usize, stop: usize },
    ByteFallback,
}

#[derive(Deserialize, Serialize)]
pub(super) struct ByteLevel {
    pub(super) add_prefix_space: bool,
    trim_offsets: bool,
    #[serde(default = "yes")]
    pub(super) use_regex: bool,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Metaspace {
    pub(super) replacement: char,
    #[serde(default)]
    pub(super) prepend_scheme: PrependScheme,
    #[serde(default = "yes", deserialize_with = "yes_if_null")]
    pub(super) split: bool,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PrependScheme {
    #[default]
    Always,
    First,
    Never,
}

#[derive(Deserialize, Serialize)]
pub(super) enum Pattern {
    String(String),
    Regex(String),
}

/// A pattern of format 1.0, which is in Oniguruma's syntax.
pub(super) fn regex(pattern: &str) -> RegexPattern {
    RegexPattern::new(pattern.to_owned(), RegexSyntax::Oniguruma)
}

/// What becomes of the text that a pattern matches.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq, Serialize)]
pub(super) enum Behavior {
    Removed,
    #[default]
    Isolated,
    MergedWithPrevious,
    MergedWithNext,
    Contiguous,
}

impl From<Behavior> for SplitDelimiterBehavior {
    fn from(behavior: Behavior) -> Self {
        match behavior {
            Behavior::Removed => Self::Removed,
            Behavior::Isolated => Self::Isolated,
            Behavior::MergedWithPrevious => Self::MergedWithPrevious,
            Behavior::MergedWithNext => Self::MergedWithNext,
            Behavior::Contiguous => Self::Contiguous,
        }
    }
}

/// Nothing here truncates or pads. These two are read only to refuse what the library would.
#[derive(Deserialize, Serialize)]
pub(super) struct Truncation {
    direction: Option<Direction>,
    max_length: usize,
    strategy: TruncationStrategy,
    stride: usize,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Padding {
    strategy: PaddingStrategy,
    direction: Direction,
    pad_to_multiple_of: Option<usize>,
    pad_id: Id,
    pad_type_id: u32,
    pad_token: String,
}

#[derive(Deserialize, Serialize)]
enum Direction {
    Left,
    Right,
}

#[derive(Deserialize, Serialize)]
enum TruncationStrategy {
    LongestFirst,
    OnlyFirst,
    OnlySecond,
}

#[derive(Deserialize, Serialize)]
enum PaddingStrategy {
    BatchLongest,
    Fixed(usize),
}

fn yes() -> bool {
    true
}

fn yes_if_null<'de, D: serde::Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or(true))
}

fn usual_length() -> usize {
    5
}
