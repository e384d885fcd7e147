//! Ollama's store: `manifests/<host>/<namespace>/<model>/<tag>` names files in `blobs/`.
//!
//! Newer releases keep the names in `manifests-v2/`, as links to manifests in `blobs/`. Such a manifest can list one
//! manifest for each program that runs the model.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::text::quoted;

const MODEL_LAYER: &str = "application/vnd.ollama.image.model";
const TENSOR_LAYER: &str = "application/vnd.ollama.image.tensor";
/// The folders of names, in the order in which Ollama reads them.
pub(crate) const TREES: [&str; 2] = ["manifests-v2", "manifests"];
/// The host and the namespace that `ollama list` leaves out. Both names of the host mean the same.
const USUAL_HOSTS: [&str; 2] = ["ollama.com", "registry.ollama.ai"];
const USUAL_NAMESPACE: &str = "library";
/// The programs that a manifest list can name, those that run a GGUF first.
const RUNNERS: [&str; 3] = ["llamacpp", "ggml", "mlx"];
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
    manifests: Option<Vec<Child>>,
}

impl Content {
    fn parse(text: &[u8]) -> Result<Self> {
        limits::SETTINGS_BYTES.check(text.len() as u64)?;
        serde_json::from_slice(text).map_err(|error| {
            damaged(format!("it is not an Ollama manifest (line {}, column {})", error.line(), error.column()))
        })
    }
}

/// An entry of a manifest list.
#[derive(Deserialize)]
struct Child {
    digest: String,
    runner: Option<String>,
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
        let manifests = path.ancestors().nth(PARTS).filter(|folder| TREES.iter().any(|tree| folder.ends_with(tree)))?;
        let store = manifests.parent().filter(|store| store.join("blobs").is_dir())?;
        let name = path.strip_prefix(manifests).ok()?;
        let on_usual_host = USUAL_HOSTS.iter().find_map(|host| name.strip_prefix(host).ok());
        let name = on_usual_host.map_or(name, |name| name.strip_prefix(USUAL_NAMESPACE).unwrap_or(name));
        // File browsers leave hidden files, and no tag starts with a dot.
        let is_tag = !path.file_name()?.as_encoded_bytes().starts_with(b".");
        // A link whose blob is gone is still a name, so that it is reported.
        let is_tag = is_tag && (path.is_file() || path.is_symlink() && !path.exists());
        // A tag can be called like a GGUF, and a GGUF can be put anywhere.
        let is_tag = is_tag && super::start_of(path, 4) != b"GGUF";
        is_tag.then(|| Self { path: path.into(), store: store.into(), name: name.into() })
    }

    /// The manifest of `ollama://[[HOST/]NAMESPACE/]MODEL[:TAG]` in the local store.
    pub(crate) fn named(url: &str) -> Result<Self> {
        let given = split_name(url.split_once("://").map_or(url, |(_, name)| name));
        let is_part = |part: &&str| !part.is_empty() && !part.starts_with('.') && !part.contains('\\');
        if given.len() > PARTS || !given.iter().all(is_part) {
            return Err(Error::invalid("it is not the name of an Ollama model", "write ollama://NAME[:TAG]"));
        }
        let parts = [&[USUAL_HOSTS[0], USUAL_NAMESPACE][..PARTS - given.len()], &given].concat();
        let (tag, stores) = (parts[PARTS - 1], stores());
        let folders: Vec<PathBuf> = stores.iter().flat_map(|store| model_folders(store, &parts)).collect();
        folders.iter().find_map(|folder| Self::at(&entry_called(folder.clone(), &tag)?)).ok_or_else(|| {
            let mut tags: Vec<String> = folders.iter().flat_map(|folder| super::names_in(folder)).collect();
            tags.retain(|tag| !tag.starts_with('.'));
            tags.sort_unstable();
            tags.dedup();
            if !tags.is_empty() {
                let remedy = format!("use one that it has: {}", tags.join(", "));
                return Error::new(ErrorKind::NotFound, format!("the model has no tag {}", quoted(tag)), remedy);
            }
            let stores: Vec<_> = stores.iter().map(|store| store.to_string_lossy()).collect();
            let cause = format!("there is no such model in {}", stores.join(" or "));
            Error::new(ErrorKind::NotFound, cause, "check `ollama list`, or set OLLAMA_MODELS to the store")
        })
    }

    /// Whether Ollama reads another manifest under this name, as it does for a model that is in both trees.
    pub(crate) fn is_superseded(&self) -> bool {
        let Ok(in_store) = self.path.strip_prefix(&self.store) else { return false };
        let parts: Vec<&str> = in_store.iter().skip(1).filter_map(|part| part.to_str()).collect();
        let [_, _, _, tag] = &parts[..] else { return false };
        let first = model_folders(&self.store, &parts).into_iter().find_map(|folder| entry_called(folder, tag));
        first.is_some_and(|first| first != self.path)
    }

    /// Whether the resolved folder `root` holds the whole store.
    pub(crate) fn has_store_in(&self, root: &Path) -> bool {
        self.store.canonicalize().is_ok_and(|store| store.starts_with(root))
    }

    /// The path with its folders resolved. The link itself is not, because tags can share their manifest's blob.
    pub(crate) fn identity(&self) -> PathBuf {
        let folder = self.path.parent().and_then(|folder| folder.canonicalize().ok());
        folder.zip(self.path.file_name()).map_or_else(|| self.path.clone(), |(folder, tag)| folder.join(tag))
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
        let mut content = Content::parse(text)?;
        if let Some(children) = content.manifests.take().filter(|children| !children.is_empty()) {
            content = self.best_child(children)?;
        }
        let layers = content.layers.unwrap_or_default();
        if let Some(model) = layers.iter().find(|layer| layer.media_type == MODEL_LAYER) {
            return self.blob(&model.digest).map(Layers::Gguf);
        }
        let files = layers.into_iter().filter(|layer| !layer.media_type.starts_with(TENSOR_LAYER));
        let files = files.filter_map(|Layer { name, digest, .. }| name.map(|name| Ok((name, self.blob(&digest)?))));
        files.collect::<Result<_>>().map(Layers::Files)
    }

    /// Ollama pulls only the manifests that the machine can run, so some of a list are not in the store.
    fn best_child(&self, mut children: Vec<Child>) -> Result<Content> {
        let place = |child: &Child| RUNNERS.iter().position(|&runner| Some(runner) == child.runner.as_deref());
        children.sort_by_key(|child| place(child).unwrap_or(RUNNERS.len()));
        for child in children {
            let blob = self.blob(&child.digest)?;
            if blob.is_file() {
                return Content::parse(&super::Location::Path(blob).open()?.0.into_text()?);
            }
        }
        Err(damaged("none of the manifests that it lists is in the store".into()))
    }

    fn blob(&self, digest: &str) -> Result<PathBuf> {
        let hash = digest.strip_prefix("sha256").and_then(|rest| rest.strip_prefix([':', '-']));
        let hash = hash.filter(|hash| !hash.is_empty() && hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let hash = hash
            .ok_or_else(|| damaged(format!("its manifest has the digest {}, which is no SHA-256", quoted(digest))))?;
        Ok(self.store.join("blobs").join(format!("sha256-{hash}")))
    }
}

/// The parts that `[[HOST/]NAMESPACE/]MODEL[:TAG]` has. The last is the tag, which is `latest` if it has none.
pub(crate) fn split_name(name: &str) -> Vec<&str> {
    let name = name.trim_end_matches('/');
    let (model, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
    model.split('/').chain([tag]).collect()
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

/// The folders that can hold the tags of the model whose host, namespace and name start `parts`.
fn model_folders(store: &Path, parts: &[&str]) -> Vec<PathBuf> {
    let is_usual = USUAL_HOSTS.iter().any(|host| host.eq_ignore_ascii_case(parts[0]));
    let hosts = if is_usual { &USUAL_HOSTS[..] } else { &parts[..1] };
    let folder = |tree, host| [host].into_iter().chain(&parts[1..PARTS - 1]).try_fold(store.join(tree), entry_called);
    TREES.into_iter().flat_map(|tree| hosts.iter().filter_map(move |host| folder(tree, host))).collect()
}

/// Ollama ignores letter case in names. Only a name that the folder lists is joined, so none can lead out of it.
fn entry_called(folder: PathBuf, name: &&str) -> Option<PathBuf> {
    let entries = super::names_in(&folder).into_iter().filter(|entry| entry.eq_ignore_ascii_case(name));
    entries.min_by_key(|entry| entry != name).map(|entry| folder.join(entry))
}
