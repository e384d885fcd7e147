//! The methods of [`Tokenizer`] that go through whole files: counting them, and writing their ids.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::Tokenizer;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, check_strict};
use crate::format::text::{Lines, unless_records};
use crate::io::output::{STDOUT, Staged, check_holds_ids, check_holds_lengths, is_same_place, mark_array, target_of};
use crate::io::text::Disk;
use crate::ops::count::{CountOptions, Counts, count};
use crate::ops::dataset::{Dataset, IdFormat, IdWriter};
use crate::ops::encode::Encoder;
use crate::ops::files::{Progress, TextFiles};

const BUFFER_BYTES: usize = 256 << 10;

/// How [`Tokenizer::encode_files`] reads and encodes its files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// How the files are read, as for [`Tokenizer::count`].
    pub reading: CountOptions,
    /// Start each text with the BOS token. A chat that starts with it gets no second one.
    pub bos: bool,
    /// End each text with the EOS token. A chat that ends with it gets no second one.
    pub eos: bool,
    /// Special tokens in a text are ordinary text. A chat is then refused.
    pub no_special: bool,
}

impl Tokenizer {
    /// Counts the tokens of each UTF-8 file, as one text with its line breaks or as JSON Lines. `-` is standard input.
    ///
    /// ```
    /// use gguf2spm::{CountOptions, Tokenizer};
    ///
    /// let tokenizer = Tokenizer::open("testdata/gpt2.gguf")?;
    /// let counts = tokenizer.count(["testdata/text.txt"], &CountOptions::default())?;
    /// let ids = tokenizer.encoder(None)?.encode(&std::fs::read_to_string("testdata/text.txt")?)?;
    /// assert_eq!(counts.total(), ids.len() as u64);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`encoder`](Self::encoder), and if a file cannot be read, is not UTF-8 or has a bad record.
    pub fn count(
        &self,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &CountOptions,
    ) -> Result<Counts, Error> {
        let paths: Vec<PathBuf> = files.into_iter().map(|path| path.as_ref().to_owned()).collect();
        self.count_with(&paths, options, Arc::new(drop))
    }

    pub(crate) fn count_with(&self, paths: &[PathBuf], options: &CountOptions, progress: Progress) -> Result<Counts> {
        self.check_files(paths, options, None)?;
        let as_text = |error| Finding::warning(Code::JsonLinesAsText, format!("counted as plain text: {error}"));
        let warnings: Vec<Finding> = unnamed_records(paths, options)?.into_iter().map(as_text).collect();
        check_strict(&warnings, self.0.input.options.strict)?;
        let (mut counts, lengths) = self.run(paths, &self.encoder(options.library)?, options, None, progress)?;
        counts.findings.extend(warnings);
        Staged::publish_all(lengths).map(|()| counts)
    }

    /// Writes the ids of the texts that [`count`](Self::count) counts to `output`, whole or not at all.
    ///
    /// A `.jsonl` has `input_ids` on each line. A `.npy` or `.bin` is one little-endian array, of 16 bits if the
    /// vocabulary's ids fit and else of 32.
    ///
    /// ```
    /// use gguf2spm::{EncodeOptions, Tokenizer};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("ids.bin");
    /// let tokenizer = Tokenizer::open("testdata/gpt2.gguf")?;
    /// let counts = tokenizer.encode_files(["testdata/text.txt"], &path, &EncodeOptions::default())?;
    /// assert_eq!(std::fs::metadata(&path)?.len(), 2 * counts.total());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`count`](Self::count), and if `output` has another ending, is an input or may not be replaced.
    pub fn encode_files(
        &self,
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        output: impl AsRef<Path>,
        options: &EncodeOptions,
    ) -> Result<Counts, Error> {
        let paths: Vec<PathBuf> = files.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Ok(self.encode_files_with(&paths, Some(output.as_ref()), options, Arc::new(drop))?.0)
    }

    /// Without `output`, JSON Lines go to standard output. It also returns what the output's format is.
    pub(crate) fn encode_files_with(
        &self,
        paths: &[PathBuf],
        output: Option<&Path>,
        options: &EncodeOptions,
        progress: Progress,
    ) -> Result<(Counts, IdFormat)> {
        let reading = &options.reading;
        self.check_files(paths, reading, output)?;
        unnamed_records(paths, reading)?.map_or(Ok(()), Err)?;
        // The shell can have opened an input for it, with `>>`.
        let is_stdout = |path: &&PathBuf| path.is_file() && is_same_place(path, Path::new("/dev/stdout"));
        if let Some(path) = paths.iter().filter(|_| output.is_none()).find(is_stdout) {
            return Err(Error::io("standard output is this input", "choose another path").in_file(path.display()));
        }
        let encoder =
            Encoder::load(&self.0.input, reading.library, options.no_special)?.wrapping(options.bos, options.eos)?;
        let format = output.map_or(Ok(IdFormat::JsonLines), |path| IdFormat::for_path(path, encoder.vocab_size()))?;
        let name = output.map_or(STDOUT.to_owned(), |path| path.display().to_string());
        let failed = |error| Error::writing(error).in_file(&name);
        let write = |out: &mut (dyn Write + Send)| {
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
            let done =
                self.run(paths, &encoder, reading, Some(&mut IdWriter::new((&mut out, &name), format)), progress)?;
            out.flush().map_err(failed).map(|()| done)
        };
        let ((counts, lengths), ids) = match output {
            None => (write(&mut io::stdout())?, None),
            Some(path) => stage(path, |file| {
                // The header says how many ids follow, so it is written again when that is known.
                let header = |file: &mut File, count| match format.header(count) {
                    Some(header) => file.rewind().and_then(|()| file.write_all(&header)).map_err(failed),
                    None => Ok(()),
                };
                header(file, 0)?;
                let done = write(file)?;
                header(file, done.0.total()).map(|()| done)
            })?,
        };
        let array = ids.as_ref().filter(|_| matches!(format, IdFormat::Array { .. })).map(|it| it.path().to_owned());
        Staged::publish_all(ids.into_iter().chain(lengths))?;
        array.as_deref().into_iter().for_each(mark_array);
        Ok((counts, format))
    }

    /// Returns the counts, and the file of lengths if one is wanted.
    fn run(
        &self,
        paths: &[PathBuf],
        encoder: &Encoder,
        options: &CountOptions,
        ids: Option<&mut IdWriter>,
        progress: Progress,
    ) -> Result<(Counts, Option<Staged>)> {
        let records = self.records(options.jsonl.as_deref(), &options.chat)?;
        let dataset =
            Dataset { paths, files: &Disk, records: records.as_ref(), encoder, progress, cancel: &options.cancel };
        let Some(path) = &options.lengths else { return Ok((count(&dataset, ids, None)?, None)) };
        stage(path, |file| {
            let (mut out, name) = (BufWriter::new(file), path.display().to_string());
            let counts = count(&dataset, ids, Some((&mut out, &name)))?;
            out.flush().map_err(|error| Error::writing(error).in_file(name)).map(|()| counts)
        })
    }

    /// A mistyped name is reported before the work on the files ahead of it. No output may be a file that is read,
    /// or another output.
    fn check_files(&self, paths: &[PathBuf], options: &CountOptions, output: Option<&Path>) -> Result<()> {
        paths.iter().try_for_each(|path| Disk::check_readable(path))?;
        let mut taken = [paths, options.chat.template_file.as_slice(), &self.0.files_in_folder()].concat();
        for path in output.into_iter().chain(options.lengths.as_deref()).map(target_of) {
            if self.0.files.iter().any(|file| file.is_at(&path))
                || taken.iter().any(|other| is_same_place(other, &path))
            {
                let error =
                    Error::io("this output is the same file as an input or another output", "choose another path");
                return Err(error.in_file(path.display()));
            }
            taken.push(path);
        }
        if self.0.input.options.force {
            return Ok(());
        }
        output.map_or(Ok(()), |path| check_holds_ids(&target_of(path)))?;
        options.lengths.as_deref().map_or(Ok(()), |path| check_holds_lengths(&target_of(path)))
    }
}

/// If no field is named: the error for the first of `paths` that is JSON Lines.
fn unnamed_records(paths: &[PathBuf], options: &CountOptions) -> Result<Option<Error>> {
    for path in paths.iter().filter(|path| options.jsonl.is_none() && Disk.can_reopen(path)) {
        if let Err(error) = unless_records(Lines::of(Disk.open(path)?), path) {
            return Ok(Some(error));
        }
    }
    Ok(None)
}

/// Stages the file that `work` writes. The errors of `work` pass as they are, since most are about the input.
fn stage<T>(path: &Path, work: impl FnOnce(&mut File) -> Result<T>) -> Result<(T, Option<Staged>)> {
    let mut outcome = None;
    let staged = Staged::write(&target_of(path), |file| {
        outcome = Some(work(file));
        Ok(())
    })?;
    Ok((outcome.expect("a file is staged only after its content is written")?, Some(staged)))
}
