//! The result of a check. The JSON form's fields are promised; docs/commands.md lists them.

use serde::{Serialize, Serializer};

use super::strict::KeySummary;
use super::{Goal, OllamaModel};
use crate::finding::Finding;
use crate::ops::compare::Example;
use crate::ops::model::Model;
use crate::text::{printable, quoted, shell_word};
use crate::tokenizer::{Id, Vocab};

/// Whether llama.cpp tokenizes a file as its model was trained.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    #[serde(rename = "input")]
    pub(super) name: String,
    pub(crate) status: Status,
    /// `None` for a model that could not be checked.
    pub(super) sound: Option<bool>,
    pub(super) faults: Vec<Fault>,
    pub(super) not_counted: Vec<Fault>,
    pub(super) texts_tried: usize,
    pub(super) findings: Vec<Finding>,
    /// Why it could not be checked.
    pub(crate) error: Option<String>,
    /// What a strict check compares with the model's other quants.
    #[serde(skip)]
    pub(super) keys: Option<KeySummary>,
}

/// How the check of a model ended. Only one of several models can be failed or skipped: for one alone, that is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Sound,
    Faulty,
    Failed,
    Skipped,
}

/// Something that is wrong with a file, or that llama.cpp does otherwise whatever the file says.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    #[serde(rename = "code")]
    pub(crate) cause: Cause,
    key: Option<String>,
    message: String,
    pub(crate) example: Option<FaultExample>,
    #[serde(skip)]
    pub(crate) remedy: Remedy,
    pub(super) fix: Option<String>,
}

/// A text that shows a fault.
#[derive(Clone, Debug)]
pub(crate) struct FaultExample {
    pub(crate) example: Example,
    /// Beside each list of ids, its tokens for people to read.
    pub(crate) tokens: [String; 2],
}

impl Serialize for FaultExample {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Example { text, ids: [llama_cpp, expected] } = &self.example;
        serde_json::json!({"text": text, "llama_cpp": llama_cpp, "expected": expected}).serialize(out)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    LoadFails,
    ByteOrder,
    CutOff,
    TokenCount,
    OtherTokens,
    IdsDiffer,
    MarkerSplit,
    BytesUntyped,
    WordsHidden,
    Crash,
    PreUnknown,
    SpecialId,
    Wrapping,
    TemplateSyntax,
    TemplateMarker,
    TemplateStop,
    TemplateTools,
    TemplateDiffers,
    PadIsEos,
    TokensMissing,
    QuantsDiffer,
    Unmendable,
    Unchecked,
}

impl Cause {
    fn code(self) -> &'static str {
        match self {
            Self::LoadFails => "load-fails",
            Self::ByteOrder => "byte-order",
            Self::CutOff => "cut-off",
            Self::TokenCount => "token-count",
            Self::OtherTokens => "other-tokens",
            Self::IdsDiffer => "ids-differ",
            Self::MarkerSplit => "marker-split",
            Self::BytesUntyped => "bytes-untyped",
            Self::WordsHidden => "words-hidden",
            Self::Crash => "crash",
            Self::PreUnknown => "pre-unknown",
            Self::SpecialId => "special-id",
            Self::Wrapping => "wrapping",
            Self::TemplateSyntax => "template-syntax",
            Self::TemplateMarker => "template-marker",
            Self::TemplateStop => "template-stop",
            Self::TemplateTools => "template-tools",
            Self::TemplateDiffers => "template-differs",
            Self::PadIsEos => "pad-is-eos",
            Self::TokensMissing => "tokens-missing",
            Self::QuantsDiffer => "quants-differ",
            Self::Unmendable => "unmendable",
            Self::Unchecked => "unchecked",
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.code())
    }
}

/// What mends a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// `fix`, with what the check was given.
    Fix,
    /// `fix`, with this flag as well.
    Flag(&'static str),
    /// `fix`, if it is told to put this name in the place of the file's `pre`.
    Pre(&'static str),
    /// No key, but this.
    Other(&'static str),
}

impl Remedy {
    pub(super) const ORIGINAL: Self = Self::Flag("--from ORIGINAL");
}

impl Fault {
    pub(super) fn new(cause: Cause, key: &str, message: impl AsRef<str>) -> Self {
        let key = (!key.is_empty()).then(|| printable(key));
        Self { cause, key, message: printable(message.as_ref()), example: None, remedy: Remedy::Fix, fix: None }
    }

    pub(super) fn needing(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    /// `ids` are llama.cpp's, then the right ones.
    pub(super) fn showing(self, text: &str, ids: [Vec<Id>; 2], vocab: &Vocab) -> Self {
        let token = |&id: &Id| if vocab.ids().contains(&id) { quoted(vocab.text(id)) } else { "?".into() };
        let tokens = ids.each_ref().map(|ids| ids.iter().map(token).collect::<Vec<_>>().join(" "));
        Self { example: Some(FaultExample { example: Example { text: text.to_owned(), ids }, tokens }), ..self }
    }

    /// A name for this kind of fault that never changes, such as `ids-differ`.
    pub fn code(&self) -> &str {
        self.cause.code()
    }

    /// The key that is to blame, if one is.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// One line for people. Its wording can change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// A short text, with llama.cpp's ids and then the right ones. Where llama.cpp crashes, it has none.
    pub fn example(&self) -> Option<&Example> {
        self.example.as_ref().map(|shown| &shown.example)
    }

    /// The command that mends it and the file's other faults, if one does. A word in capitals stands for something that you must supply.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.key.iter().try_for_each(|key| write!(f, "{key}: "))?;
        f.write_str(&self.message)
    }
}

impl Checked {
    /// Whether no fault was found. That is the result of trials, not a proof.
    pub fn is_sound(&self) -> bool {
        self.status == Status::Sound
    }

    /// What messages call the model: its path, or its URL without user, password and query.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is wrong with the file.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The differences that no key can mend, and what could not be checked.
    pub fn not_counted(&self) -> &[Fault] {
        &self.not_counted
    }

    /// What was assumed or repaired to get the tokenizer that the file was compared with.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many texts were encoded.
    pub fn texts_tried(&self) -> usize {
        self.texts_tried
    }

    /// The JSON object that `gguf2spm check --json` prints, on one line.
    pub fn to_json(&self) -> String {
        crate::report::json(self).to_string()
    }

    pub(super) fn add(&mut self, fault: Fault) {
        self.faults.push(fault);
        (self.status, self.sound) = (Status::Faulty, Some(false));
    }

    /// The row of a model that could not be checked.
    pub(crate) fn unfinished(name: String, status: Status, error: &crate::Error) -> Self {
        let (faults, not_counted, findings) = Default::default();
        Self {
            keys: None,
            name,
            status,
            sound: None,
            faults,
            not_counted,
            texts_tried: 0,
            findings,
            error: Some(error.message()),
        }
    }
}

/// One command for all the faults, because `fix` writes only a sound result unless it is told otherwise.
pub(super) fn fix_command(model: &Model, goal: Goal, faults: &[Fault]) -> String {
    let (input, output) = match goal.ollama {
        Some(OllamaModel { name, .. }) => {
            let (stem, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
            let tag = if tag == "latest" { String::new() } else { format!(":{tag}") };
            (Some(format!("ollama://{stem}{tag}")), format!("ollama://{stem}-fixed{tag}"))
        }
        None => (model.argument.clone(), model.fixed_path()),
    };
    let word =
        |argument: &Option<String>, placeholder| shell_word(argument.as_deref().unwrap_or(placeholder), placeholder);
    let mut words = vec![format!("gguf2spm fix {} -o {}", word(&input, "MODEL"), shell_word(&output, "FIXED"))];
    words.extend(goal.original.map(|original| format!("--from {}", word(&original.argument, "ORIGINAL"))));
    words.extend(goal.overrides.flags());
    for fault in faults {
        let flag = match fault.remedy {
            Remedy::Fix | Remedy::Pre(_) => continue,
            Remedy::Flag(flag) => flag,
            Remedy::Other(_) => "--partial",
        };
        if words.iter().all(|word| word != flag) {
            words.push(flag.to_owned());
        }
    }
    printable(&words.join(" "))
}
