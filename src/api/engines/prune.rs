//! Writing a smaller vocabulary, or a smaller model.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::Tokenizer;
use crate::error::{Error, Result};
use crate::finding::check_strict;
use crate::format::Format;
use crate::io::Location;
use crate::io::input::Opened;
use crate::io::model::{Progress, Rewrite, ShardFile};
use crate::io::output::{Delivery, Destination, Staged, is_same_place, target_of};
use crate::io::text::Disk;
use crate::ops::convert::Output;
use crate::ops::files;
use crate::ops::prune::{Corpus, PruneOptions, Pruned, WholeModel, prune};

impl Tokenizer {
    /// Writes a smaller vocabulary to `path`, under which each text of `corpus` gets the same tokens as before.
    ///
    /// With [`Format::Gguf`], a model that was opened from a path or URL is written whole, with its tensors cut to fit.
    ///
    /// ```
    /// use gguf2spm::{Format, PruneOptions, Tokenizer};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("small.json");
    /// let tokenizer = Tokenizer::open("testdata/gpt2.gguf")?;
    /// let pruned = tokenizer.prune(["the sea", "the harbour"], &path, Format::Json, &PruneOptions::default())?;
    /// assert!(pruned.old_ids.len() < pruned.tokens_before);
    ///
    /// let new_ids = Tokenizer::open(&path)?.encoder(None)?.encode("the sea")?;
    /// let old_ids: Vec<u32> = new_ids.iter().map(|&id| pruned.old_ids[id as usize]).collect();
    /// assert_eq!(old_ids, tokenizer.encoder(None)?.encode("the sea")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`save`](Self::save), and if there is nothing to keep or `size` is too small.
    pub fn prune(
        &self,
        corpus: impl IntoIterator<Item = impl Into<String>, IntoIter: Send>,
        path: impl AsRef<Path>,
        format: Format,
        options: &PruneOptions,
    ) -> Result<Pruned, Error> {
        let texts = &mut corpus.into_iter().map(Into::into);
        self.prune_with(texts, Destination::Path(path.as_ref()), format, options, (Arc::new(drop), &|_, _| {}))
    }

    /// `reading` is told how many more bytes of the corpus are done, and `writing` follows a model with tensors.
    pub(crate) fn prune_with(
        &self,
        texts: &mut (dyn Iterator<Item = String> + Send),
        destination: Destination,
        format: Format,
        options: &PruneOptions,
        (reading, writing): (files::Progress, Progress),
    ) -> Result<Pruned> {
        let (opened, input) = (&self.0, &self.0.input);
        let in_input = |error: Error| error.in_file(&input.name);
        // Whatever can be refused is refused before the corpus is read.
        if options.jsonl.is_some() && options.corpus_files.is_empty() {
            return Err(Error::invalid(
                "jsonl names a field, but no file has records",
                "pass the files as corpus_files",
            ));
        }
        check_paths(opened, &Delivery::new(Output::new(input, format)?, &opened.files), &destination, options)?;
        let file = if format == Format::Gguf { reopen_with_tensors(opened).map_err(in_input)? } else { None };
        let model = file.map(|file| {
            let model = WholeModel::new(file.model(), &input.options, &options.cancel).map_err(in_input)?;
            Ok((model, model_path(&file, &destination)?, file.with_later_shards()?))
        });
        let model = model.transpose()?;

        let records = self.records(options.jsonl.as_deref(), &options.chat)?;
        let corpus = Corpus { texts, files: &Disk, records: records.as_ref(), progress: reading };
        let (smaller, mut pruned) = prune(input, model.as_ref().map(|(model, ..)| model), corpus, format, options)?;
        let map = format!("{}\n", serde_json::json!(pruned.old_ids));
        let stage_map = |path: &PathBuf| Staged::write(&target_of(path), |out| out.write_all(map.as_bytes()));
        let along = || options.map.iter().map(stage_map).collect();
        if let Some((model, path, sources)) = model {
            pruned.findings = [smaller.main.findings, model.findings.clone()].concat();
            check_strict(&pruned.findings, input.options.strict).map_err(in_input)?;
            let (before, stretches) = (model.bytes(), model.cut(&pruned.old_ids).map_err(in_input)?);
            pruned.bytes = Some((before, Rewrite { sources, stretches }.save(path, along, writing, &options.cancel)?));
        } else {
            let mut delivery = Delivery::new(Output::new(&smaller, format)?, &opened.files);
            delivery.deliver(destination, along)?;
            (pruned.findings, pruned.replaced) = (delivery.output.findings, delivery.replaced);
        }
        Ok(pruned)
    }
}

/// The input's file once more, for its tensors. `None` for an input that is only a tokenizer.
fn reopen_with_tensors(Opened { input, location, .. }: &Opened) -> Result<Option<ShardFile>> {
    let Some(known) = input.gguf_header().filter(|header| header.has_tensors()) else {
        return Ok(None);
    };
    let is_pipe = |location: &&Location| {
        matches!(location, Location::Stdin) || matches!(location, Location::Path(path) if !path.is_file())
    };
    let location = location.as_ref().filter(|location| !is_pipe(location));
    let location = location.ok_or_else(|| {
        Error::unsupported("its tensors cannot be read a second time", "pass the model's path or URL")
    })?;
    let file = ShardFile::open_first(location)?;
    if file.shard.header.bytes() != known.bytes() {
        return Err(Error::io("it changed while it was being read", "try again when nothing writes to it"));
    }
    Ok(Some(file))
}

fn model_path<'a>(model: &ShardFile, destination: &Destination<'a>) -> Result<&'a Path> {
    match destination.path() {
        Some(path) if model.is_at(path) => {
            Err(Error::io("the output is a shard of the input", "choose another output path").in_file(path.display()))
        }
        Some(path) => Ok(path),
        None => Err(Error::unsupported("a model cannot be written to a stream", "give it a path")),
    }
}

/// No output may be a file that is read, or another output.
fn check_paths(input: &Opened, delivery: &Delivery, destination: &Destination, options: &PruneOptions) -> Result<()> {
    let mut taken =
        [&options.corpus_files[..], &options.id_files, &options.token_files, options.chat.template_file.as_slice()]
            .concat();
    taken.extend(input.files_in_folder());
    let written = if let Destination::Path(path) = destination { delivery.paths(path) } else { Vec::new() };
    for path in written.into_iter().chain(options.map.as_deref().map(target_of)) {
        delivery.check_not_input(&path)?;
        if let Some(other) = taken.iter().find(|other| is_same_place(other, &path)) {
            let cause = format!("this output is the same file as {}", other.display());
            return Err(Error::io(cause, "choose another path").in_file(path.display()));
        }
        taken.push(path);
    }
    Ok(())
}
