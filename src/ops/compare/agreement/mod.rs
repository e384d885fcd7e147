//! How often an approximate SentencePiece model gives the ids of its byte-level original.
//!
//! The unit is a block of eight lines. Single lines would look better than they should, since many of the
//! differences are at line breaks.

use std::fmt;

use rayon::prelude::*;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::Format;
use crate::input::Input;
use crate::options::Library;
use crate::output::{Destination, Output};
use crate::source::Location;
use crate::text::grouped;
use crate::tokenizer::{Normalizer, Pipeline, byte_alphabet};

const BLOCK_LINES: usize = 8;
/// Samples of everyday writing and of code in several languages. Nothing in the conversion is fitted to them.
const PROSE: &str = include_str!("prose.txt");
const CODE: &str = include_str!("code.txt");

/// How many blocks were encoded, and how many of them got the same ids on both sides.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Agreement {
    pub(super) tried: usize,
    pub(super) equal: usize,
}

impl Agreement {
    /// Counts the blocks that follow each other in `lines`. The last can be shorter.
    pub(super) fn add_lines(&mut self, engines: [&Engine; 2], lines: &[String]) -> Result<()> {
        let is_equal = |block| is_equal(engines, block).map(usize::from);
        self.equal += lines.par_chunks(BLOCK_LINES).map(is_equal).sum::<Result<usize>>()?;
        self.tried += lines.len().div_ceil(BLOCK_LINES);
        Ok(())
    }

    /// A sample is short, so a block starts at each of its lines.
    fn on_sample(engines: [&Engine; 2], sample: &str) -> Result<Self> {
        let lines: Vec<String> = sample.lines().map(str::to_owned).collect();
        let blocks = lines.windows(BLOCK_LINES);
        let equal = blocks.clone().map(|block| is_equal(engines, block).map(usize::from)).sum::<Result<_>>()?;
        Ok(Self { tried: blocks.len(), equal })
    }

    /// What `compare` says about the user's own text.
    pub(super) fn finding(self) -> Finding {
        let (equal, tried) = (grouped(self.equal), grouped(self.tried));
        let message = format!(
            "this model approximates byte-level BPE: in your text, {self} of blocks of {BLOCK_LINES} lines get the same ids ({equal} of {tried})"
        );
        Finding::warning(Code::Approximate, message)
    }
}

/// The share, rounded down so that 100% means all.
impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.equal * 100 / self.tried.max(1))
    }
}

fn is_equal([a, b]: [&Engine; 2], lines: &[String]) -> Result<bool> {
    let block = lines.join("\n") + "\n";
    Ok(a.encode(&block)? == b.encode(&block)?)
}

/// Whether this is a SentencePiece model whose charsmap spells bytes as byte-level BPE does.
pub(super) fn is_approximate(pipeline: &Pipeline) -> bool {
    let spells = |step: &Normalizer, byte: u8| {
        let spelled = byte_alphabet::spell(&[byte]);
        matches!(step, Normalizer::Charsmap(map) if map.longest_rule(&[byte]) == Some((1, spelled.as_bytes())))
    };
    pipeline.normalizer.iter().any(|step| spells(step, b' ') && spells(step, b'\n'))
}

/// If `output` is approximate, makes its warning say how close it gets, and how to measure that on other text.
pub(crate) fn measure(input: &Input, output: &mut Output, destination: &Destination) {
    let Some(at) = output.findings.iter().position(|finding| finding.is(Code::Approximate)) else { return };
    // An input that tokenizers cannot run has no ids to compare with. Its warning stays as it is.
    let Ok([prose, code]) = on_samples(input, output) else { return };
    let message = format!(
        "byte-level BPE is only approximated: in built-in samples, blocks of {BLOCK_LINES} lines get the original's \
         ids in {prose} of prose and {code} of code; tokenizer.json is exact; to measure your own text, run `{}`",
        compare_command(input, destination)
    );
    output.findings[at] = Finding::warning(Code::Approximate, message);
}

fn on_samples(input: &Input, output: &Output) -> Result<[Agreement; 2]> {
    let mut file = Vec::new();
    output.plan.files.iter().try_for_each(|(_, content)| content.write(&mut file)).map_err(Error::writing)?;
    let written = Input::from_bytes(file.into(), &Default::default())?;
    let ours = Engine::new(&written.main, Library::SentencePiece)?;
    let original = Engine::new(input.reading(Format::SentencePiece), Library::Tokenizers)?;
    let [prose, code] = [PROSE, CODE].map(|sample| Agreement::on_sample([&ours, &original], sample));
    Ok([prose?, code?])
}

fn compare_command(input: &Input, destination: &Destination) -> String {
    let is_named = input.location.as_ref().is_some_and(|location| *location != Location::Stdin);
    let model = is_named.then(|| argument(&input.name)).flatten().unwrap_or("MODEL".to_owned());
    let output = if let Destination::Path(path) = destination { path.to_str().and_then(argument) } else { None };
    // Overrides apply to the first of the two inputs.
    let rest = match (output, &input.options.pre) {
        (output, Some(pre)) => format!("{} --pre {pre}", output.as_deref().unwrap_or("OUTPUT")),
        (Some(output), None) => output,
        (None, None) => format!("{model} --approximate"),
    };
    format!("gguf2spm compare {model} {rest} --text FILE")
}

/// A file's name in a form that every shell passes on unchanged, if it has one.
fn argument(name: &str) -> Option<String> {
    let name = if name.starts_with('-') { format!("./{name}") } else { name.to_owned() };
    let is_plain = |c: char| c.is_alphanumeric() || "._-/:+".contains(c) || c == std::path::MAIN_SEPARATOR;
    if name.chars().all(is_plain) {
        return Some(name);
    }
    name.chars().all(|c| is_plain(c) || " ()[]{}@,=~&#;'".contains(c)).then(|| format!("\"{name}\""))
}
