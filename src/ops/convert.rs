//! Writing a tokenizer in another format.

use crate::error::Result;
use crate::format::Format;
use crate::input::Input;
use crate::output::{Destination, Output};

/// Returns the output that was written, with its findings.
pub(crate) fn convert<'a>(input: &'a Input, format: Format, destination: Destination) -> Result<Output<'a>> {
    let mut output = Output::new(input, format)?;
    #[cfg(feature = "engines")]
    super::compare::agreement::measure(input, &mut output, &destination);
    output.deliver(destination, || Ok(Vec::new()))?;
    Ok(output)
}

/// With `approximate`, a byte-level input as the SentencePiece model that it is written as. Any other as it is.
#[cfg(feature = "engines")]
pub(crate) fn approximated(input: &Input) -> Result<std::borrow::Cow<'_, Input>> {
    use std::borrow::Cow;

    let is_byte_level =
        || input.reading(Format::SentencePiece).pipeline.family() == crate::tokenizer::Family::ByteLevelBpe;
    if !input.options.approximate || !is_byte_level() {
        return Ok(Cow::Borrowed(input));
    }
    let mut model = Vec::new();
    let mut output = Output::new(input, Format::SentencePiece)?;
    output.deliver(Destination::Stream { out: &mut model, name: None }, || Ok(Vec::new()))?;
    let mut approximated = Input::from_bytes(model.into(), &Default::default())?;
    approximated.main.findings = output.findings;
    approximated.name.clone_from(&input.name);
    Ok(Cow::Owned(approximated))
}
