//! Tells whether a file holds a model's weights.

use std::path::Path;

use crate::format::gguf::shard::ShardName;
use crate::format::{Format, READERS, gguf};
use crate::io::input::names::PartName;
use crate::io::start_of;

/// Raw tensors have no signature, so a binary file of this size that is no tokenizer is taken for them.
const SAMPLE_BYTES: usize = 4096;

/// How the formats of weights start. The archives are those of PyTorch, NumPy, Keras and NeMo.
const SIGNATURES: [(&[u8], &str); 9] = [
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\x93NUMPY", "NumPy"),
    (b"\x89HDF\r\n", "HDF5"),
    (b"lmgg", "GGML"),
    (b"fmgg", "GGML"),
    (b"tjgg", "GGML"),
    (b"algg", "a GGML adapter"),
    (b"MZqFpD='", "a llamafile"),
];

/// The extensions of files that hold nothing but weights.
const EXTENSIONS: &str = "caffemodel ckpt engine ggml h5 hdf5 joblib keras llamafile mlmodel msgpack nemo npy npz \
    onnx onnx_data ort ot params pb pdiparams pdparams pickle pkl pt pte pth safetensors tflite";

/// If the file holds weights or may do so: why, as the cause of an error.
pub(super) fn describe(path: &Path) -> Option<String> {
    let (start, name) = (start_of(path, SAMPLE_BYTES), path.file_name().unwrap_or_default().to_string_lossy());
    let model = |kind: &str| format!("it is a model ({kind}), and no output replaces one");
    if start.is_empty() {
        return None;
    }
    if let Some(rest) = start.strip_prefix(gguf::MAGIC) {
        // A first shard can have all the keys and leave the tensors to the others.
        return (has_tensors(rest) || ShardName::parse(&name).is_some()).then(|| model("GGUF"));
    }
    // A later part starts in the middle of some tensor, so only its name tells.
    if PartName::parse(&name).is_some() {
        return Some(model("a part of a GGUF"));
    }
    if READERS.iter().any(|reader| reader.name == Format::SentencePiece.name() && (reader.detect)(&start)) {
        return None;
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let has_extension = EXTENSIONS.split_whitespace().any(|known| known == extension);
    let may_hold = |what: &str| format!("it is {what}, which can hold a model's weights, and no output replaces those");
    if let Some(kind) = format_of(&start) {
        return Some(may_hold(&format!("in a binary format ({kind})")));
    }
    if is_text(&start) {
        // The oldest pickles are text.
        let is_tokenizer = || READERS.iter().any(|reader| (reader.detect)(&start));
        return (has_extension && !is_tokenizer()).then(|| may_hold(&format!("a .{extension} file")));
    }
    (has_extension || extension == "bin" || start.len() == SAMPLE_BYTES).then(|| may_hold("a binary file"))
}

/// `header` is what follows a GGUF's magic: the version and the number of tensors.
fn has_tensors(header: &[u8]) -> bool {
    let Some((version, count)) = header.split_at_checked(4) else { return false };
    // Version 1 counts in four bytes. Whether a count is zero does not depend on the byte order.
    let count_bytes = if matches!(version, [1, 0, 0, 0] | [0, 0, 0, 1]) { 4 } else { 8 };
    count.iter().take(count_bytes).any(|&byte| byte != 0)
}

fn format_of(start: &[u8]) -> Option<&'static str> {
    match start {
        // The length of the JSON header, and the header.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some("safetensors"),
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Some("TensorFlow Lite"),
        // The number of the protocol.
        [0x80, 2..=5, ..] => Some("pickle"),
        // The field `ir_version`, and then the producer, the domain, the version, the description or the graph.
        [0x08, 1..=31, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a, ..] => Some("ONNX"),
        _ => SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, kind)| *kind),
    }
}

/// Text has no control characters but white space and the escapes of a terminal, unless it is marked as UTF-16.
fn is_text(start: &[u8]) -> bool {
    matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || start.iter().all(|&byte| !byte.is_ascii_control() || byte.is_ascii_whitespace() || byte == 0x1b)
}
