//! The steps of a normalizer and a pre-tokenizer: from JSON to their types, and back.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{stages, user_defined};
use crate::error::{Error, Result};
use crate::format::mistaken;
use crate::tokenizer::{Bert, Normalizer, Opaque, PieceVariant, Pipeline, Prefix, SPACE, Splitter, with_characters};

/// The patterns that together do SentencePiece's `remove_extra_whitespaces`.
const SPACE_RUNS: &str = " {2,}";
const OUTER_SPACES: &str = r"\A |[ ▁]+\z";
const LAST_SPACES: &str = r"[ ▁]+\z";

fn opaque(step: &Value) -> Opaque {
    Opaque { name: step["type"].as_str().unwrap_or("untyped").to_owned(), definition: step.to_string() }
}

pub(super) fn read_normalizer(step: &Value) -> Result<Normalizer> {
    let (string, regex, content) = (&step["pattern"]["String"], &step["pattern"]["Regex"], &step["content"]);
    Ok(match step["type"].as_str().unwrap_or_default() {
        "Precompiled" => stages::charsmap(step)?.map_or_else(|| Normalizer::Opaque(opaque(step)), Normalizer::Charsmap),
        "Prepend" if step["prepend"] == SPACE => Normalizer::Prepend,
        "Replace" if string == " " && content == SPACE => Normalizer::EscapeSpaces,
        "Replace" if regex == SPACE_RUNS && (content == " " || content == SPACE) => Normalizer::CollapseSpaces,
        "Replace" if regex == OUTER_SPACES && content == "" => Normalizer::TrimSpaces,
        "Replace" if regex == LAST_SPACES && content == "" => Normalizer::TrimEnd,
        "Strip" => Normalizer::Strip { left: step["strip_left"] == true, right: step["strip_right"] == true },
        "NFC" => Normalizer::Nfc,
        "NFKC" => Normalizer::Nfkc,
        "Lowercase" => Normalizer::Lowercase,
        "StripAccents" => Normalizer::StripAccents,
        "BertNormalizer" => Normalizer::Bert(Bert {
            clean_text: step["clean_text"] == true,
            isolate_chinese: step["handle_chinese_chars"] == true,
            lowercase: step["lowercase"] == true,
            strip_accents: step["strip_accents"].as_bool().unwrap_or(step["lowercase"] == true),
        }),
        _ => Normalizer::Opaque(opaque(step)),
    })
}

pub(super) fn read_splitter(step: &Value) -> Splitter {
    let pattern =
        step["pattern"]["Regex"].as_str().filter(|_| step["behavior"] == "Isolated" && step["invert"] != true);
    match (step["type"].as_str().unwrap_or_default(), pattern) {
        _ if stages::splits_characters(step) => Splitter::Characters,
        ("Split", Some(pattern)) => Splitter::Pattern(pattern.to_owned().into()),
        ("Digits", _) if step["individual_digits"] == true => Splitter::Digits,
        ("Punctuation", _) if step["behavior"] == "Contiguous" => Splitter::Punctuation,
        ("WhitespaceSplit", _) => Splitter::Whitespace,
        ("BertPreTokenizer", _) => Splitter::Bert,
        ("Metaspace", _) if step["replacement"] == SPACE => Splitter::Metaspace {
            prefix: step["prepend_scheme"].as_str().and_then(Prefix::named).unwrap_or(Prefix::Always),
            split: step["split"] != false,
        },
        ("ByteLevel", _) => Splitter::ByteLevel {
            prefix_space: step["add_prefix_space"] == true,
            gpt2_pattern: step["use_regex"] != false,
        },
        _ => Splitter::Opaque(opaque(step)),
    }
}

pub(super) fn replace(kind: &str, pattern: &str, content: &str) -> Value {
    json!({"type": "Replace", "pattern": {kind: pattern}, "content": content})
}

fn isolate(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

fn as_read(step: &Opaque) -> Result<Value> {
    serde_json::from_str(&step.definition).map_err(Error::damaged)
}

/// The error for a part that only a tokenizer.model can have.
pub(super) fn inexpressible(part: &str) -> Error {
    Error::unsupported(format!("it uses {part}, which tokenizer.json cannot express"), "keep it as a tokenizer.model")
}

pub(crate) fn write_normalizer(step: &Normalizer) -> Result<Value> {
    Ok(match step {
        Normalizer::Charsmap(charsmap) if !charsmap.maps_characters() => {
            Err(inexpressible("a charsmap of partial characters"))?
        }
        Normalizer::Charsmap(charsmap) => {
            json!({"type": "Precompiled", "precompiled_charsmap": BASE64_STANDARD.encode(charsmap.as_bytes())})
        }
        Normalizer::CollapseSpaces => replace("Regex", SPACE_RUNS, " "),
        Normalizer::TrimSpaces => replace("Regex", OUTER_SPACES, ""),
        Normalizer::TrimEnd => replace("Regex", LAST_SPACES, ""),
        Normalizer::Strip { left, right } => json!({"type": "Strip", "strip_left": left, "strip_right": right}),
        Normalizer::Prepend => json!({"type": "Prepend", "prepend": SPACE}),
        Normalizer::EscapeSpaces => replace("String", " ", SPACE),
        Normalizer::Nfc | Normalizer::Nfkc | Normalizer::Lowercase | Normalizer::StripAccents => {
            json!({"type": step.name()})
        }
        // Null means "as lowercase", and is what published files say.
        Normalizer::Bert(bert) => json!({
            "type": "BertNormalizer", "clean_text": bert.clean_text, "handle_chinese_chars": bert.isolate_chinese,
            "strip_accents": (bert.strip_accents != bert.lowercase).then_some(bert.strip_accents), "lowercase": bert.lowercase,
        }),
        Normalizer::Variant(variant) => Err(inexpressible(match variant {
            PieceVariant::WhitespaceAsSuffix => "treat_whitespace_as_suffix",
            PieceVariant::UnescapedWhitespace => "escape_whitespaces = false",
            PieceVariant::Denormalizer => "a denormalizer",
        }))?,
        Normalizer::Opaque(step) => as_read(step)?,
    })
}

/// `None` for a step that needs no writing.
pub(super) fn write_splitter(step: &Splitter, pipeline: &Pipeline) -> Result<Option<Value>> {
    Ok(Some(match step {
        // Only the table's own patterns are borrowed. onnxruntime-genai does not read their `\x{…}`.
        Splitter::Pattern(Cow::Borrowed(pattern)) => isolate(&with_characters(pattern)),
        Splitter::Pattern(pattern) => isolate(pattern),
        Splitter::Digits => json!({"type": "Digits", "individual_digits": true}),
        Splitter::Punctuation => json!({"type": "Punctuation", "behavior": "Contiguous"}),
        Splitter::Characters => isolate(""),
        Splitter::UserDefined => {
            isolate(&user_defined::pattern(pipeline.unlisted_user_defined().map(|id| pipeline.vocab.str(id)).collect()))
        }
        Splitter::Whitespace | Splitter::Bert => json!({"type": step.name()}),
        Splitter::Words => return Ok(None),
        Splitter::Metaspace { prefix, split } => {
            json!({"type": "Metaspace", "replacement": SPACE, "prepend_scheme": prefix.name(), "split": split})
        }
        Splitter::ByteLevel { prefix_space, gpt2_pattern } => {
            json!({"type": "ByteLevel", "add_prefix_space": prefix_space, "trim_offsets": true, "use_regex": gpt2_pattern})
        }
        Splitter::Opaque(step) => as_read(step)?,
        Splitter::Unknown { stated, likely } => Err(mistaken::unknown_splitter(stated.as_deref(), *likely))?,
    }))
}
