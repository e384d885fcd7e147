//! Why a setting or a repair is believed.

use std::fmt;

/// The reason to believe a setting or a repair. Where two disagree, the higher one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Evidence {
    /// It follows from the architecture, from a likeness to another model, or from llama.cpp's default.
    Guessed,
    /// The vocabulary is recognised, and its original has it so.
    Known,
    /// A key of the file says so.
    Stated,
    /// The tokens rule out what the file says.
    Proven,
    /// The caller said so.
    Given,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Guessed => "guessed",
            Self::Known => "known",
            Self::Stated => "stated",
            Self::Proven => "proven",
            Self::Given => "given",
        })
    }
}

/// A setting that a GGUF can leave open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    ModelType,
    MergeOrder,
    Pre,
    DummyPrefix,
    /// Whether the prefix also follows each special token.
    Legacy,
    Normalizer,
    ExtraWhitespaces,
    Lowercase,
    AddBos,
    AddEos,
}

impl Setting {
    const ALL: [Self; 10] = [
        Self::ModelType,
        Self::MergeOrder,
        Self::Pre,
        Self::DummyPrefix,
        Self::Legacy,
        Self::Normalizer,
        Self::ExtraWhitespaces,
        Self::Lowercase,
        Self::AddBos,
        Self::AddEos,
    ];

    /// What reports call it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ModelType => "model_type",
            Self::MergeOrder => "merge_order",
            Self::Pre => "pre",
            Self::DummyPrefix => "add_dummy_prefix",
            Self::Legacy => "legacy",
            Self::Normalizer => "normalizer",
            Self::ExtraWhitespaces => "remove_extra_whitespaces",
            Self::Lowercase => "lowercase",
            Self::AddBos => "add_bos",
            Self::AddEos => "add_eos",
        }
    }
}

/// The evidence for each setting of one tokenizer.
#[derive(Clone, Copy, Default)]
pub(crate) struct SettingEvidence([Option<Evidence>; Setting::ALL.len()]);

impl SettingEvidence {
    pub(crate) fn get(&self, setting: Setting) -> Option<Evidence> {
        self.0[setting as usize]
    }

    pub(crate) fn set(&mut self, setting: Setting, evidence: Evidence) {
        self.0[setting as usize] = Some(evidence);
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = (Setting, Evidence)> {
        Setting::ALL.into_iter().filter_map(move |setting| Some((setting, self.get(setting)?)))
    }
}
