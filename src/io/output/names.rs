//! Names that usually mean another kind of file than the one that is written under them.

use std::path::Path;

use crate::error::{Error, Result};
use crate::format::{Format, READERS};
use crate::io::start_of;

const SAMPLE_BYTES: usize = 4096;

/// What a file at `path` usually is and how to get such a file, if that is not `format`.
pub(crate) fn usual_meaning(path: &Path, format: Format) -> Option<(&'static str, &'static str)> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    Some(match name.as_str() {
        _ if format.writer().is_folder => return None,
        _ if is_tekken_name(path) && format == Format::Tekken => return None,
        _ if is_tekken_name(path) => ("Mistral's Tekken format", "pass --to tekken"),
        "vocab.json" => ("a map of tokens to ids", "run `gguf2spm INPUT --to json -o - | jq .model.vocab`"),
        "vocab.txt" => {
            ("a list of tokens", "run `gguf2spm INPUT --to json -o - | jq -r '.model.vocab | keys_unsorted[]'`")
        }
        "merges.txt" => ("a list of merges", "run `gguf2spm INPUT --to json -o - | jq -r '.model.merges[]'`"),
        "tokenizer.bin" => ("llama2.c's format", "write a tokenizer.model and pass it to llama2.c's tokenizer.py"),
        "tokenizer_config.json" | "special_tokens_map.json" | "added_tokens.json" | "generation_config.json" => {
            ("transformers' settings", "pass --to hf -o FOLDER")
        }
        "config.json" => ("a model's settings", "download the model's own file"),
        _ if name.ends_with(".jinja") => {
            ("a chat template", "run `gguf2spm inspect INPUT --json | jq -j .chat_templates.default`")
        }
        _ if name.ends_with(".jsonl") => ("JSON Lines", "run `gguf2spm encode INPUT --file DATA -o FILE`"),
        _ => return None,
    })
}

/// Whether mistral-common opens a file under this name.
pub(crate) fn is_tekken_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.contains("tekken") && name.ends_with(".json")
}

/// Fails if the file at `path` has such a name and some content, and is not in `format` already.
pub(super) fn check_not_of_other_kind(path: &Path, format: Format) -> Result<()> {
    let (Some((usual, way)), start) = (usual_meaning(path, format), start_of(path, SAMPLE_BYTES)) else {
        return Ok(());
    };
    let is_in_format = match format {
        // Its reader takes any JSON object.
        Format::Json => String::from_utf8_lossy(&start).contains("\"added_tokens\""),
        _ => READERS.iter().any(|reader| reader.name == format.name() && (reader.detect)(&start)),
    };
    if start.is_empty() || is_in_format {
        return Ok(());
    }
    let cause = format!("it exists and its name means {usual}, which the output is not");
    Err(Error::io(cause, format!("for that, {way}; to replace it all the same, pass --force")).in_file(path.display()))
}
