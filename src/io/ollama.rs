//! Ollama's store: `manifests/<host>/<namespace>/<model>/<tag>` names files in `blobs/`.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::text::quoted;

const MODEL_LAYER: &str = "application/vnd.ollama.image.model";
const TENSOR_LAYER: &str = "application/vnd.ollama.image.tensor";
/// The leading parts of a name that `ollama list` leaves out.
const USUAL: [&str; 2] = ["registry.ollama.ai", "library"];
/// Host, namespace, model and tag.
const PARTS: usize = 4;
/// Where Ollama's service keeps its models on Linux.
const SERVICE_STORE: &str = "/usr/share/ollama/.ollama/models";

pub(crate) struct Manifest {
    pub(crate) path: PathBuf,
    store: PathBuf,
    /// Ends in the model and the tag.
    name: PathBuf,
}

/// The blobs that a manifest names.
pub(crate) enum Layers {
    Gguf(PathBuf),
    /// The files of a safetensors model other than its tensors, each with the name that it had in its folder.
    Files(Vec<(String, PathBuf)>),
}

#[derive(Deserialize)]
struct Content {
    layers: Option<Vec<Layer>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    name: Option<String>,
}

impl Manifest {
    /// `None` unless `path` is where a store keeps a manifest.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        let manifests = path.ancestors().nth(PARTS).filter(|folder| folder.ends_with("manifests"))?;
        let store = manifests.parent().filter(|store| store.join("blobs").is_dir())?;
        let name = path.strip_prefix(manifests).ok()?;
        let name = USUAL.iter().try_fold(name, |name, usual| name.strip_prefix(usual).or(Err(name)));
        // File browsers leave hidden files, and no tag starts with a dot.
        let is_tag = !path.file_name()?.as_encoded_bytes().starts_with(b".") && path.is_file();
        // A tag can be called like a GGUF, and a GGUF can be put anywhere.
        let is_tag = is_tag && super::start_of(path, 4) != b"GGUF";
        is_tag.then(|| Self { path: path.into(), store: store.into(), name: name.unwrap_or_else(|name| name).into() })
    }

    /// The manifest of `ollama://[[HOST/]NAMESPACE/]MODEL[:TAG]` in the local store.
    pub(crate) fn named(url: &str) -> Result<Self> {
        let name = url.split_once("://").map_or(url, |(_, name)| name).trim_end_matches('/');
        let (model, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
        let given: Vec<&str> = model.split('/').chain([tag]).collect();
        let is_part = |part: &&str| !part.is_empty() && !part.starts_with('.') && !part.contains('\\');
        if given.len() > PARTS || !given.iter().all(is_part) {
            return Err(Error::invalid("it is not the name of an Ollama model", "write ollama://NAME[:TAG]"));
        }
        let parts = [&USUAL[..PARTS - given.len()], &given].concat();
        let stores = stores();
        let folder_in = |store: &PathBuf| parts[..PARTS - 1].iter().try_fold(store.join("manifests"), entry_called);
        let folders: Vec<PathBuf> = stores.iter().filter_map(folder_in).collect();
        folders.iter().find_map(|folder| Self::at(&entry_called(folder.clone(), &tag)?)).ok_or_else(|| {
            let mut tags: Vec<String> = folders.iter().flat_map(|folder| super::names_in(folder)).collect();
            tags.retain(|tag| !tag.starts_with('.'));
            if !tags.is_empty() {
                let remedy = format!("use one that it has: {}", tags.join(", "));
                return Error::new(ErrorKind::NotFound, format!("the model has no tag {}", quoted(tag)), remedy);
            }
            let stores: Vec<_> = stores.iter().map(|store| store.to_string_lossy()).collect();
            let cause = format!("there is no such model in {}", stores.join(" or "));
            Error::new(ErrorKind::NotFound, cause, "check `ollama list`, or set OLLAMA_MODELS to the store")
        })
    }

    /// As Ollama spells it: `llama3:8b`.
    pub(crate) fn alias(&self) -> String {
        let parts: Vec<_> = self.name.iter().map(|part| part.to_string_lossy()).collect();
        parts.split_last().map_or(String::new(), |(tag, model)| format!("{}:{tag}", model.join("/")))
    }

    /// `llama3/8b`, after the way from the source to the store. `relative` is the way to the manifest.
    pub(crate) fn folder(&self, relative: &Path) -> PathBuf {
        relative.ancestors().nth(PARTS + 1).unwrap_or(Path::new("")).join(&self.name)
    }

    /// `text` is the manifest's content.
    pub(crate) fn layers(&self, text: &[u8]) -> Result<Layers> {
        limits::SETTINGS_BYTES.check(text.len() as u64)?;
        let content: Content = serde_json::from_slice(text).map_err(|error| {
            damaged(format!("it is not an Ollama manifest (line {}, column {})", error.line(), error.column()))
        })?;
        let layers = content.layers.unwrap_or_default();
        if let Some(model) = layers.iter().find(|layer| layer.media_type == MODEL_LAYER) {
            return self.blob(&model.digest).map(Layers::Gguf);
        }
        let files = layers.into_iter().filter(|layer| !layer.media_type.starts_with(TENSOR_LAYER));
        let files = files.filter_map(|Layer { name, digest, .. }| name.map(|name| Ok((name, self.blob(&digest)?))));
        files.collect::<Result<_>>().map(Layers::Files)
    }

    fn blob(&self, digest: &str) -> Result<PathBuf> {
        let hash = digest.strip_prefix("sha256").and_then(|rest| rest.strip_prefix([':', '-']));
        let hash = hash.filter(|hash| !hash.is_empty() && hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let hash = hash
            .ok_or_else(|| damaged(format!("its manifest has the digest {}, which is no SHA-256", quoted(digest))))?;
        Ok(self.store.join("blobs").join(format!("sha256-{hash}")))
    }
}

/// Fails for a blob that is not in the store.
pub(crate) fn check_blob(blob: &Path) -> Result<()> {
    if blob.try_exists().is_ok_and(|exists| !exists) {
        return Err(damaged("the blob that its manifest names is missing".into()));
    }
    Ok(())
}

fn damaged(cause: String) -> Error {
    Error::invalid(cause, "run `ollama pull` for the model again")
}

fn stores() -> Vec<PathBuf> {
    match env::var_os("OLLAMA_MODELS").filter(|store| !store.is_empty()) {
        Some(store) => vec![store.into()],
        None => {
            let own = env::home_dir().map(|home| home.join(".ollama").join("models"));
            own.into_iter().chain(cfg!(target_os = "linux").then(|| SERVICE_STORE.into())).collect()
        }
    }
}

/// Ollama ignores letter case in names. Only a name that the folder lists is joined, so none can lead out of it.
fn entry_called(folder: PathBuf, name: &&str) -> Option<PathBuf> {
    let entries = super::names_in(&folder).into_iter().filter(|entry| entry.eq_ignore_ascii_case(name));
    entries.min_by_key(|entry| entry != name).map(|entry| folder.join(entry))
}
