//! The errors that formats share: for a file that is in none of them, and for a tokenizer that a writer refuses.

use super::gguf;
use crate::error::Error;
use crate::known::model_labels;
use crate::text::quoted;

/// The remedy where a writer cannot express a tokenizer.
pub(super) const USE_JSON: &str = "use -o tokenizer.json (--to json)";

/// Where a tar archive's first header names its format.
const TAR_MAGIC_AT: usize = 257;
/// The ways in which Cosmopolitan's executables start, which llamafiles are.
const PORTABLE_EXECUTABLE: [&[u8]; 3] = [b"MZqFpD='", b"jartsr='", b"APEDBG='"];

pub(super) fn is_tar(start: &[u8]) -> bool {
    let magic = start.get(TAR_MAGIC_AT..).unwrap_or_default();
    magic.starts_with(b"ustar\x0000") || magic.starts_with(b"ustar  \0")
}

/// The error for a file that starts with `start` and is in no format that can be read.
pub(super) fn explain(start: &[u8]) -> Error {
    let text = start.trim_ascii_start().to_ascii_lowercase();
    let older = |name| {
        Error::invalid(
            format!("it is in the {name} format that came before GGUF"),
            "convert it with llama.cpp's convert_llama_ggml_to_gguf.py, or download a GGUF of the model",
        )
    };
    let packed = |what: &str, command: &str| {
        Error::invalid(
            format!("it is {what}"),
            format!("unpack it with `{command}`, and pass the GGUF or tokenizer file"),
        )
    };
    match start {
        [] => Error::invalid("the file is empty", "download or copy it again"),
        _ if is_tar(start) => packed("a tar archive", "tar xf FILE"),
        _ if gguf::MAGIC.starts_with(start) => {
            Error::invalid("the file is cut off within its first bytes", "download it again")
        }
        [b'l', b'm', b'g', b'g', ..] => older("GGML"),
        [b'f', b'm', b'g', b'g', ..] => older("GGMF (GGML)"),
        [b't', b'j', b'g', b'g', ..] => older("GGJT (GGML)"),
        [0x1f, 0x8b, ..] => packed("compressed with gzip", "gunzip FILE` or, if it is a .tar.gz, `tar xf FILE"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => packed("compressed with xz", "xz -d FILE"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => packed("compressed with zstd", "zstd -d FILE"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => packed("compressed with bzip2", "bunzip2 FILE"),
        // torch.save writes a zip archive, with this file first.
        [b'P', b'K', 3, 4, ..] if start.windows(9).any(|name| name == b"/data.pkl") => Error::invalid(
            "it is a PyTorch checkpoint (a zip archive), which holds weights only",
            "pass the model's GGUF or tokenizer file",
        ),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => {
            packed("a zip archive", "unzip FILE")
        }
        _ if PORTABLE_EXECUTABLE.iter().any(|magic| start.starts_with(magic)) => {
            packed("a llamafile, which is a program with a zip archive in it", "unzip FILE '*.gguf'")
        }
        _ if text.starts_with(br"1 '\x00' 1") => {
            Error::invalid("it is RWKV's own list of tokens", "pass a GGUF of an RWKV model, which has the same tokens")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Error::invalid(
            "it is UTF-16 text, as Windows PowerShell's `>` writes it",
            "save it as UTF-8, or write it with -o FILE",
        ),
        _ if text.starts_with(b"version https://git-lfs") => {
            Error::invalid("it is a Git LFS pointer, not the file itself", "run `git lfs pull` or download the file")
        }
        _ if [&b"<!doctype"[..], b"<html", b"<head", b"<?xml", b"<!--"].iter().any(|tag| text.starts_with(tag)) => {
            Error::invalid(
                "it is an HTML page, not a model",
                "download the file itself (on the Hub, a /resolve/ link, not /blob/)",
            )
        }
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => Error::invalid(
            "it is a safetensors file, which holds weights only",
            "pass the model's GGUF or tokenizer file",
        ),
        _ => {
            let shown = quoted(&start[..start.len().min(12)]);
            let cause = format!(
                "it is not a GGUF, tokenizer.json, SentencePiece, tiktoken or Tekken file (it starts with {shown})"
            );
            Error::invalid(cause, "check the path").about("unknown format")
        }
    }
}

/// The error of every writer for an algorithm that is not implemented.
pub(super) fn unsupported_model(label: &str) -> Error {
    let cause = if model_labels::UNSUPPORTED.contains(&label) {
        "is not supported: it has no faithful form in SentencePiece or tokenizers"
    } else {
        "is unknown"
    };
    Error::unsupported(format!("its tokenizer family {} {cause}", quoted(label)), "use the model's own tokenizer files")
}

/// The error of every writer for a pre-tokenizer that is not known. `likely` is a name worth trying.
pub(super) fn unknown_splitter(stated: Option<&str>, likely: Option<&str>) -> Error {
    let cause = match stated {
        Some(name) => format!("the pre-tokenizer {} is unknown", quoted(name)),
        None => "it names no pre-tokenizer (a GGUF does in tokenizer.ggml.pre, a rank file never), and its vocabulary is not a known one".to_owned(),
    };
    let examples = likely.unwrap_or("gpt-2, llama-bpe or qwen2");
    Error::unsupported(cause, format!("pass --pre NAME, such as {examples} (`--pre help` lists the names)"))
}
