//! Where an older llama.cpp, which many users still run, treats a file otherwise than the one that is modelled.

use super::Runtime;
use super::algorithms::Algorithm;
use crate::finding::{Code, Finding};
use crate::format::gguf::tensors::Tensor;
use crate::format::gguf::{Header, Number, Type, Value, names};
use crate::known::llama_cpp::{CHANGED_PRES, OLDER_RELEASE, RECENT_STOP_TEXTS, RECENT_TENSOR_TYPES, is_recent};
use crate::known::model_labels::{GPT2, LLAMA, T5};
use crate::known::pre_tokenizers::PreTokenizer;
use crate::tokenizer::Splitter;

fn difference(what: &str) -> Finding {
    Finding::note(Code::OlderLlamaCpp, format!("llama.cpp's older release {OLDER_RELEASE} {what}"))
}

/// A note for each type of `tensors` that it does not know.
pub(crate) fn tensor_notes(tensors: &[Tensor]) -> impl Iterator<Item = Finding> {
    let used = RECENT_TENSOR_TYPES.iter().filter(|(code, _)| tensors.iter().any(|tensor| tensor.type_code == *code));
    used.map(|(code, name)| {
        difference(&format!("does not load the file, because it lacks the tensor type {name} ({code})"))
    })
}

/// A note for each difference in the tokenizer. `runtime` was loaded from `header`.
pub(crate) fn notes(header: &Header, runtime: &Runtime) -> Vec<Finding> {
    let mut notes = Vec::new();
    let mut note = |key: &str, what: &str| notes.push(difference(what).with_key(key));
    let name = header.text(names::PRE).ok().flatten().filter(|_| runtime.label.is(&GPT2));
    if let Some(pre) = name.as_deref().and_then(PreTokenizer::named) {
        if is_recent(pre) {
            note(names::PRE, &format!("does not load the file, because it lacks the pre-tokenizer {}", pre.name));
        }
        for (_, what) in CHANGED_PRES.iter().filter(|row| row.0.split(' ').any(|name| name == pre.name)) {
            note(names::PRE, what);
        }
        let has_symbols = |step: &Splitter| matches!(step, Splitter::Pattern(pattern) if pattern.contains(r"\p{S}"));
        if !is_recent(pre) && pre.steps().iter().any(has_symbols) {
            note(names::PRE, "does not take ~ for a symbol, so a text such as \"cd ~/x\" gets other ids");
        }
    }
    match &runtime.algorithm {
        Algorithm::Ranked(ranked) if ranked.prefixes_start => {
            note(names::PREPEND_SCHEME, "puts no space before a text")
        }
        Algorithm::WordPiece { lowercase: true, strip_accents: true } => {
            note(names::STRIP_ACCENTS, "keeps a combining mark that follows its letter");
        }
        Algorithm::WordPiece { .. } => note(names::LOWERCASE, "lowercases and strips accents whatever the keys say"),
        Algorithm::Unigram(_) if header.flag(names::NFC).is_ok_and(|flag| flag == Some(true)) => {
            note(names::NFC, "does not apply NFC");
        }
        _ => {}
    }
    let has_whole_scores =
        matches!(header.value(names::SCORES), Some(Value::Array { item: Type::Number(Number::Signed(4)), .. }));
    if has_whole_scores && (runtime.label.is(&LLAMA) || runtime.label.is(&T5)) {
        note(names::SCORES, "misreads scores that are whole numbers");
    }
    for text in RECENT_STOP_TEXTS {
        if runtime.index.get(&runtime.vocab, text).is_some_and(|id| !runtime.stops_by_key(id)) {
            note(names::TOKENS, &format!("does not stop generating at {text}"));
        }
    }
    // That release makes `</s>` ordinary only beside Gemma 4's marker.
    if runtime.specials.made_ordinary.is_some() && runtime.index.get(&runtime.vocab, "<|tool_response>").is_none() {
        note(names::TOKENS, "takes </s> for a special token, and stops generating at it");
    }
    notes
}
