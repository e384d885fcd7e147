//! How often an approximate SentencePiece model gives the ids of its byte-level original.
//!
//! The unit is a block of eight lines. Single lines would look better than they should, since many of the
//! differences are at line breaks.

use std::fmt;
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use crate::engine::Engine;
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::format::Format;
use crate::ops::convert::Output;
use crate::ops::input::Input;
use crate::options::Library;
use crate::text::{grouped, shell_word};
use crate::tokenizer::{Normalizer, Pipeline, byte_alphabet};

const BLOCK_LINES: usize = 8;
/// Samples of everyday writing and of code in several languages. Nothing in the conversion is fitted to them.
const PROSE: &str = include_str!("prose.txt");
const CODE: &str = include_str!("code.txt");

/// How many blocks were encoded, and how many of them got other ids.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Agreement {
    tried: usize,
    different: usize,
}

impl Agreement {
    /// Counts the blocks that follow each other in `lines`. The last can be shorter.
    pub(super) fn add_lines(&mut self, engines: [&Engine; 2], lines: &[String]) -> Result<()> {
        let differs = |block| differs(engines, block).map(usize::from);
        self.different += lines.par_chunks(BLOCK_LINES).map(differs).sum::<Result<usize>>()?;
        self.tried += lines.len().div_ceil(BLOCK_LINES);
        Ok(())
    }

    /// A sample is short, so a block starts at each of its lines.
    fn on_sample(engines: [&Engine; 2], sample: &str) -> Result<Self> {
        let lines: Vec<String> = sample.lines().map(str::to_owned).collect();
        let blocks = lines.windows(BLOCK_LINES);
        let different = blocks.clone().map(|block| differs(engines, block).map(usize::from)).sum::<Result<_>>()?;
        Ok(Self { tried: blocks.len(), different })
    }

    /// What `compare` says about the user's own text.
    pub(super) fn finding(self) -> Finding {
        let (equal, tried) = (grouped(self.tried - self.different), grouped(self.tried));
        let message = format!(
            "this model approximates byte-level BPE: in your text, {self} of blocks of {BLOCK_LINES} lines get the same ids ({equal} of {tried})"
        );
        Finding::warning(Code::Approximate, message)
    }
}

/// The share, rounded down so that 100% means all.
impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.tried - self.different) * 100 / self.tried.max(1))
    }
}

fn differs([a, b]: [&Engine; 2], lines: &[String]) -> Result<bool> {
    let block = lines.join("\n") + "\n";
    Ok(a.encode(&block)? != b.encode(&block)?)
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
/// `path` is where it is written.
pub(crate) fn measure(output: &mut Output, path: Option<&Path>) {
    if output.format != Format::SentencePiece {
        return;
    }
    let Some(at) = output.findings.iter().position(|finding| finding.is(Code::Approximate)) else { return };
    // An input that tokenizers cannot run has no ids to compare with. Its warning stays as it is.
    let Ok([prose, code]) = on_samples(output) else { return };
    let message = format!(
        "byte-level BPE is only approximated: in built-in samples, blocks of {BLOCK_LINES} lines get the original's \
         ids in {prose} of prose and {code} of code; tokenizer.json is exact; to measure your own text, run `{}`",
        compare_command(output.input, path)
    );
    output.findings[at] = Finding::warning(Code::Approximate, message);
}

fn on_samples(output: &Output) -> Result<[Agreement; 2]> {
    let written = output.read_back()?;
    let ours = Engine::new(&written.main, Library::SentencePiece)?;
    let original = Engine::new(output.input.reading(Format::SentencePiece), Library::Tokenizers)?;
    let [prose, code] = [PROSE, CODE].map(|sample| Agreement::on_sample([&ours, &original], sample));
    Ok([prose?, code?])
}

fn compare_command(input: &Input, output: Option<&Path>) -> String {
    let model = shell_word(input.argument.as_deref().unwrap_or("MODEL"), "MODEL");
    let output = output.map(|path| shell_word(path.to_str().unwrap_or("OUTPUT"), "OUTPUT"));
    // Overrides apply to the first of the two inputs.
    let rest = match (output, input.options.flags().join(" ")) {
        (None, flags) if flags.is_empty() => format!("{model} --approximate"),
        (output, flags) => format!("{} {flags}", output.as_deref().unwrap_or("OUTPUT")),
    };
    format!("gguf2spm compare {model} {} --text FILE", rest.trim_end())
}
