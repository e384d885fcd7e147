//! What a conversion assumed or repaired.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::error::{Error, ErrorKind, Result};
use crate::evidence::Evidence;
use crate::text::printable;

/// How many of a finding's ids a JSON report lists.
const MOST_LISTED_IDS: usize = 100;

/// Something that the input left open or had wrong, and what was done about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    code: Code,
    level: Level,
    message: String,
    flag: Option<&'static str>,
    evidence: Option<Evidence>,
    key: Option<String>,
    #[serde(serialize_with = "first_ids")]
    ids: Vec<u32>,
    id_count: usize,
}

fn first_ids<S: Serializer>(ids: &[u32], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(ids.iter().take(MOST_LISTED_IDS))
}

/// Whether a [`Finding`] can change token ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// The format's default, or a repair whose result is certain.
    Note,
    /// A guess that can change ids.
    Warning,
}

macro_rules! codes {
    ($($variant:ident => $name:literal,)*) => {
        /// The stable name of a finding. docs/findings.md explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        pub(crate) enum Code { $(#[serde(rename = $name)] $variant,)* }

        impl Code {
            #[cfg(test)]
            const ALL: &[Self] = &[$(Self::$variant,)*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    AddedIdIgnored => "added-id-ignored",
    Approximate => "approximate",
    ByteFallbackOff => "byte-fallback-off",
    BytesRetyped => "bytes-retyped",
    CaseInferred => "case-inferred",
    CharsmapDecoded => "charsmap-decoded",
    ConfigIgnored => "config-ignored",
    ControlsRestored => "controls-restored",
    DecoderWrong => "decoder-wrong",
    DummyPrefixAssumed => "dummy-prefix-assumed",
    EmbeddedJson => "embedded-json",
    EnginesDiffer => "engines-differ",
    FamilyRelabelled => "family-relabelled",
    FaultRemains => "fault-remains",
    IdsMissing => "ids-missing",
    JsonLinesAsText => "json-lines-as-text",
    JsonRepaired => "json-repaired",
    KeyUnknown => "key-unknown",
    KeysMended => "keys-mended",
    LeadingSpace => "leading-space",
    LlamaCppDiffers => "llama-cpp-differs",
    MergesDerived => "merges-derived",
    MergesDropped => "merges-dropped",
    ModelTypeInferred => "model-type-inferred",
    NormalizerAssumed => "normalizer-assumed",
    NulStandIn => "nul-stand-in",
    OlderLlamaCpp => "older-llama-cpp",
    OriginalContradicted => "original-contradicted",
    OriginalRestored => "original-restored",
    OverrideUnused => "override-unused",
    PadIsStop => "pad-is-stop",
    PaddingDropped => "padding-dropped",
    PaddingKept => "padding-kept",
    PreInferred => "pre-inferred",
    PreUnverified => "pre-unverified",
    ScoresFromMerges => "scores-from-merges",
    ScoresNotFinite => "scores-not-finite",
    ScoresRebuilt => "scores-rebuilt",
    SpacesEscaped => "spaces-escaped",
    SpecialInferred => "special-inferred",
    SpecialRetyped => "special-retyped",
    SpecialUnreported => "special-unreported",
    SpecialUnset => "special-unset",
    StaleFile => "stale-file",
    StripRestored => "strip-restored",
    TekkenVersionAssumed => "tekken-version-assumed",
    TemplateIsName => "template-is-name",
    TemplateNotRendered => "template-not-rendered",
    TokenRetired => "token-retired",
    TokensLeftOut => "tokens-left-out",
    TokensRestored => "tokens-restored",
    TokensUnreachable => "tokens-unreachable",
    TypesUndefined => "types-undefined",
    UnknownAdded => "unknown-added",
    UnknownRetyped => "unknown-retyped",
    UserDefinedRestored => "user-defined-restored",
    WhitespaceRestored => "whitespace-restored",
    WrappingAssumed => "wrapping-assumed",
}

impl Finding {
    /// A name for this kind of finding that never changes, such as `padding-dropped`.
    pub fn code(&self) -> &str {
        self.code.name()
    }

    /// Whether it can change token ids.
    pub fn level(&self) -> Level {
        self.level
    }

    /// One line for people. Its wording can change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The command-line flag that overrides it, if there is one.
    pub fn flag(&self) -> Option<&str> {
        self.flag
    }

    /// Why the repair or the setting is believed. A finding about an output has none.
    pub fn evidence(&self) -> Option<Evidence> {
        self.evidence
    }

    /// The GGUF key that it concerns, if it concerns one.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The tokens that it concerns.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    pub(crate) fn new(level: Level, code: Code, message: impl AsRef<str>) -> Self {
        let message = printable(message.as_ref());
        Self { code, level, message, flag: None, evidence: None, key: None, ids: Vec::new(), id_count: 0 }
    }

    /// A repair, or a setting that the file left open. A guess is a warning, and anything surer a note.
    pub(crate) fn believed(evidence: Evidence, code: Code, message: impl AsRef<str>) -> Self {
        let level = if evidence == Evidence::Guessed { Level::Warning } else { Level::Note };
        Self::new(level, code, message).with_evidence(evidence)
    }

    pub(crate) fn note(code: Code, message: impl AsRef<str>) -> Self {
        Self::new(Level::Note, code, message)
    }

    pub(crate) fn warning(code: Code, message: impl AsRef<str>) -> Self {
        Self::new(Level::Warning, code, message)
    }

    pub(crate) fn with_flag(self, flag: &'static str) -> Self {
        Self { flag: Some(flag), ..self }
    }

    pub(crate) fn with_evidence(self, evidence: Evidence) -> Self {
        Self { evidence: Some(evidence), ..self }
    }

    pub(crate) fn with_key(self, key: &str) -> Self {
        Self { key: Some(printable(key)), ..self }
    }

    pub(crate) fn with_ids(self, ids: impl Into<Vec<u32>>) -> Self {
        let ids = ids.into();
        Self { id_count: ids.len(), ids, ..self }
    }

    pub(crate) fn is(&self, code: Code) -> bool {
        self.code == code
    }

    /// Whether it says that `flag` has no effect, which a later step can know better.
    pub(crate) fn is_unused_override(&self, flag: &str) -> bool {
        self.is(Code::OverrideUnused) && self.message.split(' ').next() == Some(flag)
    }

    pub(crate) fn is_warning(&self) -> bool {
        self.level == Level::Warning
    }
}

/// Under `strict`, the warnings as an error.
pub(crate) fn check_strict(findings: &[Finding], strict: bool) -> Result<()> {
    let warnings: Vec<String> =
        findings.iter().filter(|finding| finding.is_warning()).map(Finding::to_string).collect();
    if !strict || warnings.is_empty() {
        return Ok(());
    }
    let remedy = "--strict makes a warning an error, so leave it out to accept the result";
    Err(Error::new(ErrorKind::Strict, warnings.join("; "), remedy).about("strict"))
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(flag) = self.flag {
            write!(f, " (override with {flag})")?;
        }
        write!(f, " [{}]", self.code())
    }
}

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn the_manual_lists_exactly_these_codes() {
        let manual = std::fs::read_to_string("docs/findings.md").unwrap();
        let rows = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
        let mut listed: Vec<&str> = rows.collect();
        listed.sort_unstable();
        assert_eq!(listed, Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>());
    }
}
