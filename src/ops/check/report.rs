//! The result of a check. The JSON form's fields are promised; docs/checking.md lists them.

use serde_json::{Value, json};

use super::Goal;
use crate::finding::Finding;
use crate::format::gguf::shard::ShardName;
use crate::ops::compare::Example;
use crate::options::ModelType;
use crate::source::Location;
use crate::text::{printable, quoted};
use crate::tokenizer::{Id, Vocab};

/// Whether llama.cpp tokenizes a file as its model was trained.
#[derive(Clone, Debug)]
pub struct Checked {
    pub(super) name: String,
    pub(super) faults: Vec<Fault>,
    pub(super) not_counted: Vec<Fault>,
    pub(super) findings: Vec<Finding>,
    pub(super) texts_tried: usize,
}

/// Something that is wrong with a file, or that llama.cpp does otherwise whatever the file says.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(crate) cause: Cause,
    key: Option<String>,
    message: String,
    /// Beside each list of ids, its tokens for people to read.
    pub(crate) example: Option<(Example, [String; 2])>,
    pub(crate) remedy: Remedy,
    pub(super) fix: Option<String>,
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
    TemplateDiffers,
    Unmendable,
    Unchecked,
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
        Self { example: Some((Example { text: text.to_owned(), ids }, tokens)), ..self }
    }

    /// A name for this kind of fault that never changes, such as `ids-differ`.
    pub fn code(&self) -> &str {
        match self.cause {
            Cause::LoadFails => "load-fails",
            Cause::ByteOrder => "byte-order",
            Cause::CutOff => "cut-off",
            Cause::TokenCount => "token-count",
            Cause::OtherTokens => "other-tokens",
            Cause::IdsDiffer => "ids-differ",
            Cause::MarkerSplit => "marker-split",
            Cause::BytesUntyped => "bytes-untyped",
            Cause::WordsHidden => "words-hidden",
            Cause::Crash => "crash",
            Cause::PreUnknown => "pre-unknown",
            Cause::SpecialId => "special-id",
            Cause::Wrapping => "wrapping",
            Cause::TemplateSyntax => "template-syntax",
            Cause::TemplateMarker => "template-marker",
            Cause::TemplateStop => "template-stop",
            Cause::TemplateDiffers => "template-differs",
            Cause::Unmendable => "unmendable",
            Cause::Unchecked => "unchecked",
        }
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
        self.example.as_ref().map(|(example, _)| example)
    }

    /// The command that mends it and the file's other faults, if one does. A word in capitals stands for something that you must supply.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }

    fn to_json(&self) -> Value {
        let example = |it: &Example| json!({"text": it.text, "llama_cpp": it.ids[0], "expected": it.ids[1]});
        json!({"code": self.code(), "key": self.key, "message": self.message, "example": self.example().map(example), "fix": self.fix})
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
        self.faults.is_empty()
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
        self.row().to_string()
    }

    pub(crate) fn row(&self) -> Value {
        json!({
            "input": self.name,
            "status": if self.is_sound() { "sound" } else { "faulty" },
            "sound": self.is_sound(),
            "faults": Value::from_iter(self.faults.iter().map(Fault::to_json)),
            "not_counted": Value::from_iter(self.not_counted.iter().map(Fault::to_json)),
            "texts_tried": self.texts_tried,
            "findings": Value::from_iter(self.findings.iter().map(Finding::to_json)),
            "error": null,
        })
    }
}

/// One command for all the faults, because `fix` writes only a sound result unless it is told otherwise.
pub(super) fn fix_command(model: &Location, goal: Goal, faults: &[Fault]) -> String {
    let name = model.file_name().unwrap_or("model.gguf");
    // llama.cpp finds the other shards by the first one's name.
    let output = match ShardName::parse(name) {
        Some(_) => format!("fixed/{name}"),
        None => format!("{}-fixed.gguf", name.strip_suffix(".gguf").unwrap_or(name)),
    };
    let input = if *model == Location::Stdin { "MODEL".to_owned() } else { shell_word(&model.to_string(), "MODEL") };
    let mut words = vec![format!("gguf2spm fix {input} -o {}", shell_word(&output, "FIXED"))];
    words.extend(goal.original.map(|original| match (&original.location, &original.folder) {
        (Some(Location::Stdin), _) => "--from ORIGINAL".to_owned(),
        (_, Some(folder)) => format!("--from {}", shell_word(&folder.to_string_lossy(), "ORIGINAL")),
        _ => format!("--from {}", shell_word(&original.name, "ORIGINAL")),
    }));
    let overrides = goal.overrides;
    words.extend(overrides.pre.as_ref().map(|pre| format!("--pre {}", shell_word(pre, "NAME"))));
    words.extend(overrides.add_dummy_prefix.map(|flag| format!("--add-dummy-prefix {flag}")));
    words.extend(overrides.remove_extra_whitespaces.map(|flag| format!("--remove-extra-whitespaces {flag}")));
    words.extend(
        overrides.model_type.map(|model_type: ModelType| format!("--model-type {model_type:?}").to_lowercase()),
    );
    words.extend(overrides.legacy.map(|flag| format!("--legacy {flag}")));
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

/// A file's name can hold anything, and the command is there to be pasted into a shell.
/// `placeholder` stands for a text that cannot be quoted.
fn shell_word(text: &str, placeholder: &str) -> String {
    let text = if text.starts_with('-') { format!("./{text}") } else { text.to_owned() };
    let plain = if cfg!(windows) { r"._-/:+\" } else { "._-/:@+," };
    if text.chars().all(|c| c.is_alphanumeric() || plain.contains(c)) {
        text
    } else if !cfg!(windows) {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else if text.contains(['"', '“', '”', '„', '$', '`', '%']) {
        // cmd.exe knows only double quotes, inside which either it or PowerShell still acts on these.
        placeholder.to_owned()
    } else {
        // A backslash before the closing quote would escape it.
        format!("\"{text}{}\"", if text.ends_with('\\') { "." } else { "" })
    }
}
