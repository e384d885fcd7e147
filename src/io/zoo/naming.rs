//! A folder for each model: below the output folder, its own on any file system, and the same in every run.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};
use tk_encode::normalizers::NFD;
use tk_encode::pipeline::Normalize;

use crate::format::Format;
use crate::format::folder::{COMPANIONS, CONFIG, TEMPLATE, TEMPLATE_FOLDER};
use crate::format::gguf::shard::ShardName;
use crate::io::input::names::PartName;
pub(super) use crate::io::input::names::is_gguf;
use crate::io::output::BATCH_RECORD;
use crate::text::{hex, printable};

/// Leaves room for a suffix within the usual 255.
const NAME_BYTES: usize = 200;

/// The folder that a model gets unless another model wants it too.
pub(super) struct PreferredFolder {
    name: PathBuf,
    /// Where it was found, which is the first thing tried to tell two models apart.
    context: PathBuf,
}

impl PreferredFolder {
    pub(super) fn new(name: &Path, context: &Path) -> Self {
        Self { name: name.to_owned(), context: context.to_owned() }
    }

    /// Named after a file, without its extension and its shard or part number.
    pub(super) fn for_file(file: &Path, context: &Path) -> Self {
        let name = file.file_name().unwrap_or_default();
        let name = name.to_str().and_then(PartName::parse).map_or(name, |part| part.whole.as_ref());
        let stem = match name.to_str().and_then(ShardName::parse) {
            Some(shard) => shard.stem.as_ref(),
            None => Path::new(name).file_stem().unwrap_or_default(),
        };
        // `...gguf` has the stem `..`.
        let stem = if stem.as_encoded_bytes().iter().all(|&byte| byte == b'.') { name } else { stem };
        Self::new(&file.with_file_name(stem), context)
    }

    /// Later rounds give longer names. Those with a hash depend on the model alone, so they do not
    /// pass from one model to another as a zoo grows.
    fn candidate(&self, round: usize, identity: &OsStr) -> PathBuf {
        if round < 2 {
            return confined(&if round == 0 { self.name.clone() } else { self.context.join(&self.name) });
        }
        let hash = Sha256::new().chain_update((round as u64).to_le_bytes()).chain_update(identity.as_encoded_bytes());
        let hash = hex(&hash.finalize()[..4]);
        let name = confined(&self.name);
        name.with_file_name(format!("{}-{hash}", shortened(&name.file_name().unwrap_or_default().to_string_lossy())))
    }
}

/// The folder of each model, given the one that it prefers and its identity. No two identities are equal.
///
/// A name that several want goes to none of them, so that the order of the sources does not matter.
pub(super) fn assign(preferences: &[(&PreferredFolder, &OsStr)]) -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::new(); preferences.len()];
    let mut waiting: Vec<usize> = (0..preferences.len()).collect();
    let (mut used, mut round) = (HashSet::default(), 0);
    while !waiting.is_empty() {
        let mut claims: HashMap<String, Vec<usize>> = HashMap::default();
        for at in waiting.drain(..) {
            folders[at] = preferences[at].0.candidate(round, preferences[at].1);
            claims.entry(folded(&folders[at])).or_default().push(at);
        }
        for (name, claimants) in claims {
            if !used.insert(name) || claimants.len() > 1 {
                waiting.extend(claimants);
            }
        }
        round += 1;
    }
    folders
}

/// Whether the model in `folder` needs `path`, for a folder or for a file. Both are below the output folder.
pub(super) fn claims(folder: &Path, path: &Path) -> bool {
    let (folder, path) = (PathBuf::from(folded(folder)), PathBuf::from(folded(path)));
    folder.starts_with(&path) || path.strip_prefix(&folder).is_ok_and(|rest| rest.iter().next().is_some_and(is_output))
}

/// A path with `/` between its parts that comes from a server, made valid on every system.
pub(super) fn foreign(path: &str) -> PathBuf {
    path.split('/').filter(|part| !part.is_empty()).map(|part| portable(shortened(part))).collect()
}

/// `name` without what Windows forbids: some signs, the name of a device, and a dot or a space at the end.
fn portable(name: &str) -> String {
    let is_odd = |c: char| r#"\:*?"<>|"#.contains(c) || printable(c.encode_utf8(&mut [0; 4])).len() > c.len_utf8();
    let mut name = name.replace(is_odd, "_");
    if is_device(&name) {
        name.insert(0, '_');
    }
    if name.ends_with(['.', ' ']) {
        name.push('_');
    }
    name
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    let port = stem.strip_suffix(|c: char| c.is_ascii_digit() || "¹²³".contains(c));
    matches!(&*stem, "con" | "conin$" | "conout$" | "prn" | "aux" | "nul") || matches!(port, Some("com" | "lpt"))
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(NAME_BYTES)]
}

/// `name` with only steps down, none of which is called like a file that a model above it gets.
fn confined(name: &Path) -> PathBuf {
    let steps = name.components().filter_map(|step| if let Component::Normal(step) = step { Some(step) } else { None });
    let mut path = PathBuf::new();
    for (depth, step) in steps.enumerate() {
        // A valid name can have a part that is not: `v1..gguf`, or `models--org--aux` in the Hub cache.
        let mut step: OsString = if cfg!(windows) { portable(&step.to_string_lossy()).into() } else { step.into() };
        if depth > 0 && is_output(folded(step.as_ref()).as_ref()) {
            step.push("_");
        }
        path.push(step);
    }
    if path.as_os_str().is_empty() { "model".into() } else { path }
}

fn is_output(name: &OsStr) -> bool {
    let files = Format::ALL.iter().filter(|format| !format.writer().is_folder).map(|format| format.file_name());
    files.chain(COMPANIONS).chain([CONFIG, TEMPLATE, TEMPLATE_FOLDER, BATCH_RECORD]).any(|output| name == output)
}

/// Equal for paths that some file system takes for the same. They variously ignore letter case,
/// the composition of accents, and dots and spaces at the end.
fn folded(path: &Path) -> String {
    let steps: Vec<String> =
        path.iter().map(|step| step.to_string_lossy().trim_end_matches(['.', ' ']).into()).collect();
    let text = steps.join("/").to_uppercase().to_lowercase();
    NFD.normalize(&text).map(String::from).unwrap_or(text)
}
