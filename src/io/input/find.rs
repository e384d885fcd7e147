//! From the name of an input to its main file. A folder, a repository and an Ollama model each stand for one.

use std::path::Path;

use super::Opened;
use super::files::{Beside, Files};
use super::names::{PartName, gguf_models, tokenizer_file_names};
use crate::error::{Error, ErrorKind, Result};
use crate::io::file::{exists, is_file, is_folder};
use crate::io::ollama::{self, Layers, Manifest};
use crate::io::{Location, names_in};
use crate::options::Options;
use crate::text::{counted, quoted};

/// Tells `files` which is the main file of `location`, and what lies beside it.
pub(super) fn main_file(location: &Location, files: &mut Files) -> Result<Location> {
    let file = match location {
        Location::Path(folder) if is_folder(folder) => Location::Path(folder.join(in_folder(folder)?)),
        Location::Path(path) => match Manifest::at(path) {
            Some(manifest) => return in_manifest(&manifest, files),
            None => location.clone(),
        },
        Location::Ollama(name) => return in_manifest(&Manifest::named(name)?, files),
        Location::Url(name) if crate::io::is_hub_name(name) => {
            let (file, beside) = crate::io::remote::main_file(name)?;
            files.beside = beside.map_or(Beside::Unknown, Beside::Listed);
            file
        }
        _ => location.clone(),
    };
    let file = first_part(&file)?.unwrap_or(file);
    files.main = Some(file.clone());
    Ok(file)
}

/// The part that has the header, if `file` is a later one.
fn first_part(file: &Location) -> Result<Option<Location>> {
    let Some(part) = file.file_name().and_then(PartName::parse) else { return Ok(None) };
    match file.sibling(&part.first).filter(|first| first != file) {
        Some(Location::Path(first)) if !exists(&first) => Err(Error::invalid(
            "it is a later part of a model, and only the first holds the tokenizer",
            format!("{} is missing, so download it", part.first),
        )),
        first => Ok(first),
    }
}

fn in_folder(folder: &Path) -> Result<String> {
    if let Some(name) = tokenizer_file_names().find(|name| is_file(&folder.join(name))) {
        return Ok(name.to_owned());
    }
    let names = names_in(folder);
    let mut models = gguf_models(names.iter().map(String::as_str).filter(|name| is_file(&folder.join(name))));
    if models.len() > 1 {
        // An adapter is told only by its content. Two models are enough to know that there is a choice.
        let mut found = 0;
        models.retain(|name| {
            let open = || Opened::open(&Location::Path(folder.join(name)), &Options::default());
            let is_model = found > 1 || !open().is_err_and(|error| error.kind() == ErrorKind::NoTokenizer);
            found += usize::from(is_model);
            is_model
        });
    }
    only_model(&models, "folder (directory)", "name one of them").map(str::to_owned)
}

/// The model of a `place` that has no tokenizer file. `how_to_choose` is the remedy if there are several.
pub(crate) fn only_model<'a>(models: &[&'a str], place: &str, how_to_choose: &str) -> Result<&'a str> {
    match models {
        [model] => Ok(model),
        [] => Err(Error::invalid(
            format!("it is a {place} with no tokenizer.json, tokenizer.model or GGUF model"),
            "name a file, or use `gguf2spm batch` to search the folders below it",
        )),
        [first, second, ..] => Err(Error::invalid(
            format!(
                "it is a {place} with {}, such as {} and {}",
                counted(models.len(), "GGUF file"),
                quoted(first),
                quoted(second)
            ),
            format!("{how_to_choose}, or use `gguf2spm batch`"),
        )),
    }
}

fn in_manifest(manifest: &Manifest, files: &mut Files) -> Result<Location> {
    let text = files.open(&Location::Path(manifest.path.clone()))?.into_text()?;
    let (name, blob, layers) = match manifest.layers(&text)? {
        Layers::Gguf(blob) => (String::new(), blob, Vec::new()),
        Layers::Files(layers) => {
            let (name, blob) = tokenizer_layer(&layers)?.clone();
            // An image model keeps these files in a folder.
            let folder = &name[..name.rfind('/').map_or(0, |at| at + 1)];
            let beside =
                layers.iter().filter_map(|(name, blob)| Some((name.strip_prefix(folder)?.to_owned(), blob.clone())));
            (name[folder.len()..].to_owned(), blob, beside.collect())
        }
    };
    ollama::check_blob(&blob)?;
    files.beside = Beside::Layers { own_name: name, layers };
    files.main = Some(Location::Path(blob.clone()));
    Ok(Location::Path(blob))
}

/// The name and the blob of the tokenizer file of a model that is no GGUF.
pub(crate) fn tokenizer_layer<Blob>(layers: &[(String, Blob)]) -> Result<&(String, Blob)> {
    let paths = ["", "tokenizer/"]
        .into_iter()
        .flat_map(|folder| tokenizer_file_names().map(move |name| [folder, name].concat()));
    paths.into_iter().find_map(|path| layers.iter().find(|(name, _)| *name == path)).ok_or_else(|| {
        let cause = "its manifest names no GGUF and no tokenizer file, as that of a cloud model does not";
        Error::new(ErrorKind::NoTokenizer, cause, "")
    })
}
