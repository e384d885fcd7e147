//! A GGUF in an Ollama store: the layers beside it, and writing a mended one back under a new name.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Progress, Rewrite};
use crate::error::{Error, Result};
use crate::io::ollama::{Manifest, split_name};
use crate::io::output::Staged;
use crate::io::{Location, names_in};
use crate::limits;
use crate::ops::cancel::Cancel;
use crate::ops::check::OllamaModel;
use crate::text::hex;

const LAYER_TYPE: &str = "application/vnd.ollama.image.";
/// The host and the namespace of a name that gives none.
const USUAL: [&str; 2] = ["registry.ollama.ai", "library"];
/// The longest part of a name that Ollama takes.
const PART_BYTES: usize = 80;

/// A model of a store whose file is a GGUF.
pub(crate) struct Stored {
    store: PathBuf,
    name: String,
    manifest: Value,
    /// Which of the manifest's layers is the GGUF.
    model_layer: usize,
}

impl Stored {
    /// The model that `location` names, if that is an `ollama://` name or a manifest.
    pub(crate) fn at(location: &Location) -> Result<Option<Self>> {
        let manifest = match location {
            Location::Ollama(name) => Some(Manifest::named(name).map_err(|error| error.in_file(location))?),
            Location::Path(path) => Manifest::at(path),
            _ => None,
        };
        let Some(manifest) = manifest else { return Ok(None) };
        let Location::Path(blob) = crate::io::input::main_file(location)? else { return Ok(None) };
        Self::read(&manifest, &blob)
    }

    /// The model called `name` in the store that has `blob`.
    pub(crate) fn of_blob(blob: &Path, name: &str) -> Result<Option<Self>> {
        let (Some(store), Ok(parts)) = (blob.ancestors().nth(2), parts_of(name)) else { return Ok(None) };
        let newer_host = if parts[0] == USUAL[0] { "ollama.com" } else { parts[0] };
        let places = [("manifests-v2", newer_host), ("manifests-v2", parts[0]), ("manifests", parts[0])];
        let path = |(tree, host)| parts[1..].iter().fold(store.join(tree).join(host), |path, part| path.join(part));
        let mut manifests = places.into_iter().filter_map(|place| Manifest::at(&path(place)));
        manifests.find_map(|manifest| Self::read(&manifest, blob).transpose()).transpose()
    }

    fn read(manifest: &Manifest, blob: &Path) -> Result<Option<Self>> {
        let Some(store) = blob.ancestors().nth(2) else { return Ok(None) };
        let own = json_in(&manifest.path)?;
        // A list names one manifest for each of Ollama's runners, and the store need not have them all.
        let listed = own["manifests"].as_array().into_iter().flatten();
        let listed: Vec<Value> = listed.filter_map(|child| json_in(&blob_of(store, child)?).ok()).collect();
        Ok([own].into_iter().chain(listed).find_map(|content| {
            let is_model =
                |layer: &Value| is_of_type(layer, "model") && blob_of(store, layer).is_some_and(|it| it == blob);
            let model_layer = content["layers"].as_array()?.iter().position(is_model)?;
            Some(Self { store: store.into(), name: manifest.alias(), manifest: content, model_layer })
        }))
    }

    /// Its template and its stop strings.
    pub(crate) fn settings(&self) -> Result<OllamaModel> {
        let layer = |kind| {
            let layers = self.manifest["layers"].as_array()?;
            blob_of(&self.store, layers.iter().rfind(|layer| is_of_type(layer, kind))?)
        };
        let of_layer = |kind: &str, error: Error| {
            error.within(format!("its {kind} layer")).renamed(format!("ollama://{}", self.name))
        };
        let template = layer("template").map(|blob| small_file(&blob).map_err(|error| of_layer("template", error)));
        let parameters = layer("params").map(|blob| json_in(&blob).map_err(|error| of_layer("params", error)));
        let (template, parameters) =
            (template.transpose()?.unwrap_or_default(), parameters.transpose()?.unwrap_or_default());
        let stops = parameters["stop"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Ok(OllamaModel {
            name: self.name.clone(),
            template: String::from_utf8_lossy(&template).into_owned(),
            stops: stops.map(str::to_owned).collect(),
        })
    }

    /// Where this store would keep the manifest of `ollama://NAME`. Fails if a model has that name.
    pub(crate) fn free_place(&self, url: &str) -> Result<PathBuf> {
        let parts =
            parts_of(url.split_once("://").map_or(url, |(_, name)| name)).map_err(|error| error.in_file(url))?;
        // Ollama ignores letter case in names, and expects one spelling of each folder.
        let path = parts.iter().fold(self.store.join("manifests"), |folder, part| {
            let existing = names_in(&folder).into_iter().find(|name| name.eq_ignore_ascii_case(part));
            folder.join(existing.as_deref().unwrap_or(part))
        });
        if path.symlink_metadata().is_ok() || Manifest::named(url).is_ok_and(|it| it.path.starts_with(&self.store)) {
            let remedy = "choose another name, or remove it first with `ollama rm`";
            return Err(Error::io("a model has that name, and no output replaces one", remedy).in_file(url));
        }
        Ok(path)
    }

    pub(crate) fn check_space(&self, needed: u64) -> Result<()> {
        super::check_space(&self.store.join("blobs"), needed)
    }

    /// Adds the model `url`, which has `model` for its GGUF and shares every other layer with this one.
    /// Neither the blob nor the manifest gets its name until both are whole. Returns the size of the blob.
    pub(crate) fn save_as(mut self, url: &str, mut model: Rewrite, progress: Progress, cancel: &Cancel) -> Result<u64> {
        self.check_space(model.len())?;
        // A blob is named by its content, so the model is read twice. The bar shows each pass as a half.
        let mut hash = Hashing(Sha256::new());
        let size = model.write_to(&mut hash, &|done, total| progress(done / 2, total), cancel)?;
        let hash = hex(&hash.0.finalize());
        let blob = self.store.join("blobs").join(format!("sha256-{hash}"));
        let is_new = !blob.exists();
        let second_half = |done: u64, total: u64| progress(done.midpoint(total), total);
        let new_blob = if !is_new && model.is_at(&blob, &second_half, cancel) {
            None
        } else {
            Some(model.stage_blob(&blob, &second_half, cancel).map_err(as_owner)?)
        };

        let layer = &mut self.manifest["layers"][self.model_layer];
        (layer["digest"], layer["size"]) = (format!("sha256:{hash}").into(), size.into());
        // It names the model that the old blob came from.
        layer.as_object_mut().map(|layer| layer.shift_remove("from"));
        let text = self.manifest.to_string();
        let manifest =
            Staged::write(&self.free_place(url)?, |out| out.write_all(text.as_bytes()).and_then(|()| out.sync_all()));
        let manifest = manifest.map_err(as_owner)?;
        model.check_sources()?;
        cancel.check()?;
        super::publish_synced(new_blob.into_iter().chain([manifest]).collect()).inspect_err(|_| {
            if is_new {
                let _ = fs::remove_file(&blob);
            }
        })?;
        Ok(size)
    }
}

fn as_owner(error: Error) -> Error {
    if error.is_write_failure() { error.or("run this as the user who owns the store") } else { error }
}

/// The host, namespace, model and tag of `[[HOST/]NAMESPACE/]MODEL[:TAG]`, if Ollama takes that for a name.
fn parts_of(name: &str) -> Result<Vec<&str>> {
    let given = split_name(name);
    let parts = [&USUAL[..4usize.saturating_sub(given.len())], &given].concat();
    let is_valid = |(part, signs): (&&str, &str)| {
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        part.starts_with(is_letter)
            && part.len() <= PART_BYTES
            && part.chars().all(|c| is_letter(c) || signs.contains(c))
    };
    if parts.len() > 4 || !parts.iter().zip(["-.:", "-", "-.", "-."]).all(is_valid) {
        let remedy = "write ollama://NAME[:TAG], with letters, digits, dots, hyphens and underscores";
        return Err(Error::invalid("it is not a name that Ollama takes", remedy));
    }
    Ok(parts)
}

fn is_of_type(layer: &Value, kind: &str) -> bool {
    layer["mediaType"].as_str().and_then(|name| name.strip_prefix(LAYER_TYPE)) == Some(kind)
}

/// `None` unless the entry has a SHA-256 for its digest, so that no manifest chooses another path.
fn blob_of(store: &Path, entry: &Value) -> Option<PathBuf> {
    let hash = entry["digest"].as_str()?.strip_prefix("sha256")?.strip_prefix([':', '-'])?;
    hash.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| store.join("blobs").join(format!("sha256-{hash}")))
}

fn small_file(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        crate::io::ollama::check_blob(path)?;
        limits::SETTINGS_BYTES.check(fs::metadata(path).map_err(Error::reading)?.len())?;
        fs::read(path).map_err(Error::reading)
    };
    read().map_err(|error| error.in_file(path.display()))
}

fn json_in(path: &Path) -> Result<Value> {
    serde_json::from_slice(&small_file(path)?).map_err(|error| {
        Error::invalid(format!("it is not JSON ({error})"), "run `ollama pull` for the model again")
            .in_file(path.display())
    })
}

struct Hashing(Sha256);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
