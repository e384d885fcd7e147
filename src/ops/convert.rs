//! Writing a tokenizer in another format.

use std::borrow::Cow;
use std::io::Write;

use super::input::Input;
use super::read_back::Faithful;
use crate::error::{Error, Result};
use crate::finding::{Finding, check_strict};
use crate::format::{Format, Plan};
use crate::tokenizer::Family;

/// An output that is known to be possible, and has not been written yet.
pub(crate) struct Output<'a> {
    pub(crate) input: &'a Input,
    pub(crate) format: Format,
    pub(crate) plan: Plan<'a>,
    /// The input's findings, then the format's.
    pub(crate) findings: Vec<Finding>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(input: &'a Input, format: Format) -> Result<Self> {
        let reading = input.reading(format);
        let mut findings = reading.findings.clone();
        let mut plan = (format.writer().plan)(reading, &input.options, &mut findings);
        if let (Format::Gguf, Ok(plan)) = (format, &mut plan)
            && let Some((name, keys)) = plan.files.pop()
        {
            plan.files.push((name, Box::new(Faithful { keys, reading })));
        }
        Ok(Self { input, format, plan: plan.map_err(|error| error.in_file(&input.name))?, findings })
    }

    /// Under `strict`, the warnings as an error.
    pub(crate) fn check_strict(&self) -> Result<()> {
        check_strict(&self.findings, self.input.options.strict).map_err(|error| error.in_file(&self.input.name))
    }

    /// Writes an output that is one file.
    pub(crate) fn write(&self, out: &mut dyn Write) -> Result<()> {
        let ([(_, content)], false) = (&self.plan.files[..], self.format.writer().is_folder) else {
            return Err(Error::unsupported("a folder cannot be written to a stream", "give it a path"));
        };
        content.write(out).and_then(|()| out.flush()).map_err(Error::writing)
    }

    /// The name and the bytes of each file.
    pub(crate) fn files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let mut files = Vec::new();
        for (name, content) in &self.plan.files {
            let mut bytes = Vec::new();
            content.write(&mut bytes).map_err(Error::writing)?;
            files.push((*name, bytes));
        }
        Ok(files)
    }

    /// The tokenizer that an output of one file reads back as.
    pub(crate) fn read_back(&self) -> Result<Input> {
        let mut file = Vec::new();
        self.write(&mut file)?;
        Input::from_bytes(file.into(), &Default::default())
    }
}

/// With `approximate`, a byte-level input as the SentencePiece model that it is written as. Any other as it is.
pub(crate) fn approximated(input: &Input) -> Result<Cow<'_, Input>> {
    if !input.options.approximate || input.reading(Format::SentencePiece).pipeline.family() != Family::ByteLevelBpe {
        return Ok(Cow::Borrowed(input));
    }
    let output = Output::new(input, Format::SentencePiece)?;
    output.check_strict()?;
    let mut approximated = output.read_back()?;
    approximated.main.findings = output.findings;
    approximated.name.clone_from(&input.name);
    Ok(Cow::Owned(approximated))
}
