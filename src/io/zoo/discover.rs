//! From sources to models, each counted once.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use percent_encoding::percent_decode_str;

use super::naming::{self, PreferredFolder};
use super::{Entry, Zoo, hub_cache, list, resolved, skip, unfinished, walk};
use crate::error::{Error, Result};
use crate::format::folder::{SIDE_FILES, TEMPLATE_FOLDER};
use crate::format::gguf::MAGIC;
use crate::format::gguf::shard::ShardName;
use crate::io::input::names::{PartName, is_file_name};
use crate::io::input::{tokenizer_file_names, tokenizer_layer};
use crate::io::ollama::{self, Layers, Manifest};
use crate::io::remote::{self, HubName, repository};
use crate::io::{Location, is_hub_name, names_in, start_of, without_query};

/// A model, as one source names it. Several sources can name the same model.
struct Found {
    location: Location,
    alias: Option<String>,
    preferred: Result<PreferredFolder>,
    /// Equal for all names of the same model.
    identity: OsString,
    /// Its repository in the Hub cache. Repositories can share a file, and each still has a model of its own.
    repository: Option<PathBuf>,
    rank: NamingRank,
}

/// Of several names for one model, the one that sorts first by this decides its folder.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct NamingRank {
    later_shard: bool,
    /// A part, which gives way to the joined file.
    part: bool,
    old_snapshot: bool,
    link: bool,
}

#[derive(Default)]
struct Search {
    found: Vec<Found>,
    inputs: HashSet<PathBuf>,
}

pub(super) fn zoo(sources: &[Location]) -> Zoo {
    let (mut search, mut empty_sources) = (Search::default(), Vec::new());
    for source in sources {
        let before = search.found.len();
        search.source(source);
        if search.found.len() == before {
            empty_sources.push(source.clone());
        }
    }
    let (mut found, inputs) = (each_once(search.found), search.inputs);
    found.sort_by_cached_key(|found| found.location.to_string());

    let preferences: Vec<_> =
        found.iter().filter_map(|found| Some((found.preferred.as_ref().ok()?, found.identity.as_os_str()))).collect();
    let mut folders = naming::assign(&preferences).into_iter();
    let models = found.into_iter().map(|Found { location, alias, preferred, .. }| Entry {
        location,
        alias,
        folder: preferred.map(|_| folders.next().unwrap_or_default()),
    });
    Zoo { models: models.collect(), empty_sources, inputs }
}

fn each_once(mut found: Vec<Found>) -> Vec<Found> {
    fn order(found: &Found) -> impl Ord {
        (&found.identity, found.repository.is_none(), &found.repository, found.rank)
    }
    found.sort_by(|a, b| order(a).cmp(&order(b)));
    found.dedup_by(|later, kept| {
        later.identity == kept.identity && (later.repository.is_none() || later.repository == kept.repository)
    });
    for sharing in found.chunk_by_mut(|a, b| a.identity == b.identity).filter(|sharing| sharing.len() > 1) {
        sharing.iter_mut().for_each(|found| found.identity.extend(found.repository.as_deref().map(Path::as_os_str)));
    }
    found
}

impl Search {
    fn source(&mut self, source: &Location) {
        if !list::is_list(source) {
            return self.named(source);
        }
        if let Location::Path(path) = source {
            self.inputs.insert(resolved(path));
        }
        match list::read(source) {
            Ok(entries) => entries.iter().for_each(|entry| self.named(entry)),
            Err(error) => self.add(source.clone(), Err(error)),
        }
    }

    /// An argument, or a line of a list.
    fn named(&mut self, location: &Location) {
        match location {
            Location::Path(path) if path.is_dir() => self.folder(path),
            Location::Path(path) => {
                let (name, folder) = (path.file_name().unwrap_or_default(), resolved(&path.with_file_name(".")));
                self.file(path, Path::new(name), &folder, true);
            }
            Location::Url(name) if is_hub_name(name) => {
                if let Err(error) = self.hub(name) {
                    self.add(location.clone(), Err(error));
                }
            }
            Location::Url(url) => {
                let path = without_query(url).splitn(4, '/').nth(3).unwrap_or_default();
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                let [folder, name] =
                    [folder, name].map(|part| naming::foreign(&percent_decode_str(part).decode_utf8_lossy()));
                self.add(location.clone(), Ok(PreferredFolder::for_file(&name, &folder)));
            }
            Location::Ollama(name) => match Manifest::named(name) {
                Ok(manifest) => self.manifest(&manifest, Path::new(""), Path::new("ollama")),
                Err(error) => self.add(location.clone(), Err(error)),
            },
            Location::Stdin => self.source(location),
        }
    }

    fn folder(&mut self, root: &Path) {
        let (real_root, before) = (resolved(root), self.found.len());
        walk::files(root, |path, trouble| match trouble {
            Some(error) => self.add(Location::Path(path.into()), Err(error)),
            None => self.file(path, path.strip_prefix(root).unwrap_or(path), &real_root, false),
        });
        // Only a source itself is taken for a tokenizer folder. Those below it are often the outputs of a batch.
        let files: Vec<PathBuf> =
            tokenizer_file_names().map(|name| root.join(name)).filter(|file| file.is_file()).collect();
        if let Some(main) = files.first().filter(|_| self.found[before..].iter().all(|found| found.preferred.is_err()))
        {
            let name_of = |folder: Option<&Path>| PathBuf::from(folder.and_then(Path::file_name).unwrap_or_default());
            let preferred = PreferredFolder::new(&name_of(Some(&real_root)), &name_of(real_root.parent()));
            self.add(Location::Path(main.clone()), Ok(preferred));
            self.inputs.extend(files.iter().map(|file| resolved(file)));
        }
    }

    /// `path` is `relative` below the folder `root`. A file that was not named counts only if it looks like a model.
    fn file(&mut self, path: &Path, relative: &Path, root: &Path, is_named: bool) {
        let context = Path::new(root.file_name().unwrap_or_default());
        let location = Location::Path(path.into());
        if let Some(manifest) = Manifest::at(path) {
            // A walk that starts inside the older tree would not come to the newer name.
            if is_named || !manifest.is_superseded() || !manifest.has_store_in(root) {
                self.manifest(&manifest, relative, context);
            }
        } else if unfinished::is_download(path) && path.exists() {
            self.add(location, Err(unfinished::reason()));
        } else if is_named || naming::is_gguf(path) {
            // Opening a named pipe would wait for ever.
            if !is_named && path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                return self.add(location, Err(skip("it is a pipe or a device, not a file")));
            }
            let cached = hub_cache::rename(root, relative);
            let name = cached.as_ref().map_or(relative, |cached| &cached.name);
            let mut found = self.found_at(location, Ok(PreferredFolder::for_file(name, context)));
            found.rank.old_snapshot = cached.is_some_and(|cached| cached.is_old);
            found.repository = hub_cache::repository(path);
            found.rank.link = Path::new(&found.identity) != root.join(relative);
            self.found.push(found);
        }
    }

    /// `relative` is the way from the source to the manifest.
    fn manifest(&mut self, manifest: &Manifest, relative: &Path, context: &Path) {
        let (path, preferred) = match self.file_of(manifest) {
            Ok(path) => (path, Ok(PreferredFolder::new(&manifest.folder(relative), context))),
            Err(error) => (manifest.path.clone(), Err(error)),
        };
        // Tags that share a blob are models of their own, so it is the manifest that counts once.
        let identity = manifest.identity();
        self.inputs.extend([identity.clone(), resolved(&manifest.path), resolved(&path)]);
        self.found.push(Found {
            location: Location::Path(path),
            alias: Some(manifest.alias()),
            preferred,
            identity: identity.into(),
            repository: None,
            rank: NamingRank::default(),
        });
    }

    /// The blob of a GGUF. A model of several files is read through its manifest, which has their names.
    fn file_of(&mut self, manifest: &Manifest) -> Result<PathBuf> {
        let text = Location::Path(manifest.path.clone()).open()?.0.into_text()?;
        match manifest.layers(&text)? {
            Layers::Gguf(blob) if unfinished::is_awaited(&blob) => Ok(blob),
            Layers::Gguf(blob) => ollama::check_blob(&blob).map(|()| blob),
            Layers::Files(layers) => {
                self.inputs.extend(layers.iter().map(|(_, blob)| resolved(blob)));
                tokenizer_layer(&layers)?;
                if layers.iter().any(|(_, blob)| !blob.exists() && unfinished::is_awaited(blob)) {
                    return Err(unfinished::reason());
                }
                Ok(manifest.path.clone())
            }
        }
    }

    fn hub(&mut self, name: &str) -> Result<(), Error> {
        let name = HubName::parse(name)?;
        let is_file = is_file_name(&name.path);
        let paths = if is_file { vec![name.path.clone()] } else { remote::list(&name)? };
        let above = if is_file { name.path.rsplit_once('/').map_or("", |(folder, _)| folder) } else { &name.path };
        let models = match name.quantization.as_ref().filter(|_| !is_file) {
            Some(wanted) => repository::quantized(&paths, wanted)?,
            None => {
                paths.iter().map(String::as_str).filter(|path| is_file || naming::is_gguf(Path::new(path))).collect()
            }
        };
        let context = naming::foreign(&format!("{}/{above}", name.repository));
        if let Some(path) = repository::tokenizer_file(&name, &paths).filter(|_| models.is_empty()) {
            let (own, owner) = (context.file_name().unwrap_or_default(), context.parent().unwrap_or(&context));
            self.add(Location::Url(name.file(path)), Ok(PreferredFolder::new(own.as_ref(), owner)));
        }
        for path in models {
            let relative = naming::foreign(path.strip_prefix(&format!("{above}/")).unwrap_or(path));
            self.add(Location::Url(name.file(path)), Ok(PreferredFolder::for_file(&relative, &context)));
        }
        Ok(())
    }

    fn add(&mut self, location: Location, preferred: Result<PreferredFolder>) {
        let found = self.found_at(location, preferred);
        self.found.push(found);
    }

    /// Every shard of a split model has the identity of the first, and every part that of the joined file.
    fn found_at(&mut self, location: Location, preferred: Result<PreferredFolder>) -> Found {
        let name = location.file_name().unwrap_or_default();
        let (shard, part) = (ShardName::parse(name), PartName::parse(name));
        let first = shard.as_ref().map(ShardName::first).or(part.as_ref().map(|part| part.whole.to_owned()));
        let first = first.and_then(|name| location.sibling(&name));
        if let Location::Path(path) = &location {
            self.note_side_files(path);
        }
        let identity = match first.as_ref().unwrap_or(&location) {
            Location::Path(path) => {
                let real = resolved(path);
                self.inputs.insert(real.clone());
                real.into()
            }
            // Each shard has its own signature.
            Location::Url(url) if first.is_some() => without_query(url).into(),
            Location::Url(name) | Location::Ollama(name) => name.into(),
            Location::Stdin => OsString::new(),
        };
        let later_shard =
            shard.is_some_and(|shard| shard.number != 1) || part.as_ref().is_some_and(|part| part.first != name);
        let rank = NamingRank { later_shard, part: part.is_some(), ..NamingRank::default() };
        Found { location, alias: None, preferred, identity, repository: None, rank }
    }

    /// The settings beside a tokenizer file are read with it, so they are inputs too.
    fn note_side_files(&mut self, file: &Path) {
        if !naming::is_gguf(file) && start_of(file, MAGIC.len()) != MAGIC && file.is_file() {
            let folder = file.with_file_name(TEMPLATE_FOLDER);
            let templates = names_in(&folder).into_iter().map(|name| folder.join(name));
            let side_files = SIDE_FILES.iter().map(|name| file.with_file_name(name)).chain(templates);
            self.inputs.extend(side_files.filter(|path| path.is_file()).map(|path| resolved(&path)));
        }
    }
}
