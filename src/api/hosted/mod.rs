//! What the page's bindings in `web/crate` call. It exists only in WebAssembly, and nothing here is promised.
//!
//! Each report is JSON, and names the command that does the same. web/package/src/reports.ts has their types.

mod model;
mod text;

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use serde_json::json;

use crate::error::{Error, Result};
use crate::format::Format;
use crate::format::folder::{CONFIG, with_record};
use crate::io::Location;
use crate::io::host;
pub use crate::io::host::{Host, Refusal};
use crate::io::input::Opened;
use crate::ops::compare::agreement::measure;
use crate::ops::convert::Output;
use crate::ops::input::Input;
use crate::ops::inspect::{Prospect, inspect};
use crate::ops::tokens::Tokens;
use crate::options::Options;
use crate::text::{printable, shell_word};

/// One input of a [`Host`]. Each part is read when it is first needed, and a call that fails can be made again.
pub struct Session {
    host: Rc<dyn Host>,
    location: Location,
    input: OnceCell<Input>,
    /// The tokenizer that the model was trained with, if the user has given it.
    original: Option<Input>,
    engines: text::Engines,
}

/// A report, and the files that it is about.
pub struct Files {
    /// JSON.
    pub report: String,
    /// The content of each file that the report lists.
    pub contents: Vec<Vec<u8>>,
}

/// What is in `cell`, which `make` fills the first time that it succeeds.
fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// The files as they are written into a new folder, whose config then holds their checksums.
fn with_checksums(mut files: Vec<(&'static str, Vec<u8>)>) -> Vec<(&'static str, Vec<u8>)> {
    let checksums = files.iter().map(|(name, content)| (*name, crc32fast::hash(content))).collect();
    if let Some((_, config)) = files.iter_mut().find(|(name, _)| *name == CONFIG) {
        *config = with_record(std::mem::take(config), &checksums);
    }
    files
}

/// The parts of an error, as JSON.
pub fn describe(error: &Error) -> String {
    let kind = format!("{:?}", error.kind());
    json!({"kind": kind, "file": error.file(), "reason": error.cause(), "remedy": error.remedy()}).to_string()
}

impl Session {
    /// `name` is a path among the host's files, a URL or an address on the Hub.
    pub fn new(host: Rc<dyn Host>, name: &str) -> Self {
        host::enter(&host);
        let location = Location::new(name.as_ref());
        Self { host, location, input: OnceCell::new(), original: None, engines: Default::default() }
    }

    fn input(&self) -> Result<&Input> {
        host::enter(&self.host);
        cached(&self.input, || Ok(Opened::open(&self.location, &Options::default())?.input))
    }

    /// `gguf2spm VERB INPUT REST`.
    fn command(&self, verb: &str, rest: &str) -> String {
        let words = ["gguf2spm", verb, &shell_word(&self.location.to_string(), "INPUT"), rest];
        printable(&words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }

    /// The GGUF models to choose from, if the input is a folder or a repository.
    pub fn models(&self) -> Result<Vec<String>, Error> {
        host::enter(&self.host);
        host::models_in(&self.location)
    }

    /// What `inspect` reports, and for each format its file name and why it cannot be written.
    pub fn summary(&self) -> Result<String, Error> {
        let inspection = inspect(self.input()?);
        let output = |(&format, (_, prospect)): (&Format, &(_, Prospect))| json!({"format": format.name(), "name": format.file_name(), "refusal": prospect.cause});
        let outputs: Vec<_> = Format::ALL.iter().zip(&inspection.outputs).map(output).collect();
        Ok(json!({"inspection": inspection, "outputs": outputs, "command": self.command("inspect", "")}).to_string())
    }

    fn approximating(&self, approximate: bool) -> Result<Input> {
        Ok(Input { options: Options { approximate, ..Options::default() }, ..self.input()?.clone() })
    }

    /// Whether `--approximate` can write this format.
    pub fn can_approximate(&self, format: Format) -> Result<bool, Error> {
        Ok(Output::new(&self.approximating(true)?, format).is_ok())
    }

    /// The files of a conversion.
    pub fn convert(&self, format: Format, approximate: bool) -> Result<Files, Error> {
        let (input, name) = (self.approximating(approximate)?, format.file_name());
        let mut output = Output::new(&input, format)?;
        measure(&mut output, Some(Path::new(name)));
        let (names, contents): (Vec<_>, _) = with_checksums(output.files()?).into_iter().unzip();
        // The command never writes over its input.
        let is_taken = self.host.files().iter().any(|(path, _)| Path::new(path).starts_with(name));
        let path = if is_taken { format!("converted/{name}") } else { name.to_owned() };
        let flags = format!("--to {} -o {path}{}", format.name(), if approximate { " --approximate" } else { "" });
        let report = json!({
            "name": name,
            "is_folder": format.writer().is_folder,
            "files": names,
            "findings": output.findings,
            "command": self.command("", &flags),
        });
        Ok(Files { report: report.to_string(), contents })
    }

    /// The first `most` tokens whose id or text fits `query`.
    pub fn search(&self, query: &str, most: usize) -> Result<String, Error> {
        let pipeline = &self.input()?.main.pipeline;
        Ok(json!(Tokens(&pipeline.vocab, pipeline.alphabet).search(query, most)).to_string())
    }

    /// Gives `check --against` and `fix --from` their tokenizer, or takes it away.
    pub fn set_original(&mut self, original: Option<&Self>) -> Result<(), Error> {
        self.original = original.map(Self::input).transpose()?.cloned();
        self.engines = Default::default();
        Ok(())
    }
}
