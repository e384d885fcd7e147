//! Steps without a `type`. tokenizers 0.23 tells some of them by their fields, and 1.0 skips them in silence.

use serde_json::Value;

/// For each stage, the types that 0.23 tries in order, with the fields that each needs.
const TYPES: [(&str, &str, &[&str]); 13] = [
    ("normalizer", "BertNormalizer", &["clean_text", "handle_chinese_chars", "lowercase"]),
    ("normalizer", "Strip", &["strip_left", "strip_right"]),
    ("normalizer", "Sequence", &["normalizers"]),
    ("normalizer", "Replace", &["pattern", "content"]),
    ("normalizer", "Prepend", &["prepend"]),
    ("post_processor", "RobertaProcessing", &["sep", "cls", "trim_offsets", "add_prefix_space"]),
    ("post_processor", "BertProcessing", &["sep", "cls"]),
    ("post_processor", "TemplateProcessing", &["single", "pair", "special_tokens"]),
    ("decoder", "BPEDecoder", &["suffix"]),
    ("decoder", "WordPiece", &["prefix", "cleanup"]),
    ("decoder", "CTC", &["pad_token", "word_delimiter_token", "cleanup"]),
    ("decoder", "Replace", &["pattern", "content"]),
    ("decoder", "Strip", &["content", "start", "stop"]),
];

/// Gives `step`, and the steps in it, the types that 0.23 takes them for. Returns whether that changed anything.
pub(super) fn settle_types(stage: &str, step: &mut Value) -> bool {
    let Some(fields) = step.as_object_mut() else { return false };
    let fitting = TYPES.iter().find(|row| row.0 == stage && row.2.iter().all(|field| fields.contains_key(*field)));
    // A post-processor is told by its fields even if it has a type.
    let is_open = |kind: &str| fields.get("type").is_none_or(|stated| stage == "post_processor" && stated != kind);
    let kind = fitting.map(|row| row.1).filter(|kind| is_open(kind));
    fields.extend(kind.map(|kind| ("type".to_owned(), kind.into())));
    let inner = super::stages::LISTS.iter().find(|list| fields.contains_key(**list));
    let inner = inner.and_then(|list| fields[*list].as_array_mut()).into_iter().flatten();
    inner.fold(kind.is_some(), |is_changed, step| settle_types(stage, step) | is_changed)
}
