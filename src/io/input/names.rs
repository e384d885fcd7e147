//! What a file's name says about the model that it belongs to.

use std::path::Path;

use crate::format::READERS;
use crate::format::gguf::shard::ShardName;

/// The files that make a folder a tokenizer, the fullest first.
pub(crate) fn tokenizer_file_names() -> impl Iterator<Item = &'static str> {
    READERS.iter().flat_map(|reader| reader.file_names).copied()
}

/// Whether a file is named like a GGUF, or like a part of one.
pub(crate) fn is_gguf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gguf"))
        || path.file_name().and_then(|name| PartName::parse(name.to_str()?)).is_some()
}

/// Whether the last part of a path on a server is a file's name rather than a folder's.
pub(crate) fn is_file_name(path: &str) -> bool {
    let extension = |name| Path::new(name).extension();
    is_gguf(Path::new(path)) || tokenizer_file_names().any(|name| extension(name) == extension(path))
}

/// The name of a part of a GGUF that was cut into plain pieces, to be joined with `cat`:
/// `model.gguf.part1of2` or `model.gguf-split-a`. The first part has the header.
pub(crate) struct PartName<'a> {
    /// The name of the joined file.
    pub(crate) whole: &'a str,
    pub(crate) first: String,
}

impl<'a> PartName<'a> {
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        let (whole, suffix) = name.split_at(name.to_ascii_lowercase().rfind(".gguf")? + ".gguf".len());
        let is_all = |text: &str, is_kind: fn(&u8) -> bool| !text.is_empty() && text.as_bytes().iter().all(is_kind);
        let first = if let Some(letters) = suffix.strip_prefix("-split-") {
            (is_all(letters, u8::is_ascii_lowercase) && letters.len() <= 2)
                .then(|| format!("{whole}-split-{}", "a".repeat(letters.len())))
        } else {
            let (number, count) = suffix.strip_prefix(".part")?.split_once("of")?;
            // In `part10of12` nothing tells whether the first is `part1` or `part01`; numbers are mostly padded.
            (is_all(number, u8::is_ascii_digit) && is_all(count, u8::is_ascii_digit))
                .then(|| format!("{whole}.part{:0>width$}of{count}", 1, width = number.len()))
        };
        Some(Self { whole, first: first? })
    }
}

/// The GGUF models among `paths`, each by one file. Projectors and importance matrices are none.
pub(crate) fn gguf_models<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let name_of = |path: &'a str| path.rsplit('/').next().unwrap_or(path);
    let is_companion = |path| {
        let name = name_of(path).to_ascii_lowercase();
        name.starts_with("._")
            || name.contains("mmproj")
            || name.starts_with("imatrix")
            || name.ends_with(".imatrix.gguf")
    };
    let mut models: Vec<&str> =
        paths.into_iter().filter(|&path| is_gguf(Path::new(path)) && !is_companion(path)).collect();
    // The joined file sorts before its parts, and the first part or shard before the others.
    models.sort_by_cached_key(|&path| (model_of(path), path));
    models.dedup_by_key(|path| model_of(path));
    models
}

/// Equal for all files of one model.
fn model_of(path: &str) -> String {
    let path = PartName::parse(path).map_or(path, |part| part.whole);
    ShardName::parse(path).map_or(path.to_owned(), |shard| shard.first())
}

/// Those of `models` that have the quantization `wanted`, such as `Q4_K_M`, or are called so.
pub(crate) fn with_quantization<'a>(models: &[&'a str], wanted: &str) -> Vec<&'a str> {
    let wanted = wanted.to_ascii_lowercase();
    let fit = |path: &str| {
        let path = path.to_ascii_lowercase();
        // `Q4_K` is not in `Q4_K_M`, nor `F16` in `BF16`.
        let fits = path.match_indices(&wanted).filter_map(|(at, _)| {
            let (before, after) = (&path[..at], &path[at + wanted.len()..]);
            let is_word = (before.is_empty() || before.ends_with(['-', '.', '_', '/']))
                && (after.is_empty() || after.starts_with(['-', '.', '/']));
            // A name that ends in it fits better, and `UD-Q4_K_XL` is a quantization of its own.
            is_word.then(|| (after.starts_with(".gguf") || after.starts_with("-0000"), !before.ends_with("-ud-")))
        });
        fits.max()
    };
    let best = models.iter().filter_map(|path| fit(path)).max();
    models.iter().copied().filter(|path| best.is_some() && fit(path) == best).collect()
}
