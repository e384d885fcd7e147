//! Whether a vocabulary was recognised, and which settings rest on an assumption.

use serde::Serialize;
use serde_json::{Map, Value};

use super::inspect::text_handling;
use crate::evidence::{Evidence, Setting};
use crate::finding::Code;
use crate::format::gguf::names;
use crate::format::{Format, Reading};

/// Each setting that the file could not show, with the value that the original or a guess gave it.
fn settings(reading: &Reading) -> Map<String, Value> {
    let (pipeline, handling) = (&reading.pipeline, text_handling(reading));
    let has_finding = |key| reading.findings.iter().any(|finding| finding.key() == Some(key));
    let value = |setting: Setting| match setting {
        Setting::ModelType => Some(pipeline.family().name().into()),
        Setting::Legacy => Some(true.into()),
        Setting::MergeOrder => Some("ids".into()),
        Setting::Normalizer => {
            let form = pipeline.normalizer.iter().map(|step| step.name()).find(|name| name.starts_with("NF"));
            Some(form.unwrap_or("none").into())
        }
        // "No normalizer" says already that spaces are kept, and most files leave BOS and EOS to llama.cpp's default.
        Setting::ExtraWhitespaces if handling.get(setting.name())? == false => None,
        Setting::AddBos if !has_finding(names::ADD_BOS) => None,
        Setting::AddEos if !has_finding(names::ADD_EOS) => None,
        _ => handling.get(setting.name()).cloned(),
    };
    let assumed = reading.provenance.evidence.iter().filter(|&(_, evidence)| evidence < Evidence::Stated);
    let mut values: Vec<_> = assumed.filter_map(|(setting, _)| Some((setting, value(setting)?))).collect();
    if reading.findings.iter().any(|finding| finding.is(Code::WrappingAssumed)) {
        values.push((if pipeline.wrapping.add_bos { Setting::AddBos } else { Setting::AddEos }, true.into()));
    }
    values.into_iter().map(|(setting, value)| (setting.name().to_owned(), value)).collect()
}

#[derive(Serialize)]
pub(crate) struct Recognition {
    /// The model whose vocabulary it is.
    recognised: Option<&'static str>,
    assumed: Map<String, Value>,
    /// An input that spells its settings out is not looked up.
    #[serde(skip)]
    was_looked_up: bool,
}

/// What holds for an output in `format`.
pub(crate) fn recognition(reading: &Reading, format: Format) -> Recognition {
    let mut assumed = settings(reading);
    // sentencepiece matches no special token, so it has no setting for what follows one.
    assumed.retain(|name, _| format != Format::SentencePiece || name != Setting::Legacy.name());
    Recognition { recognised: reading.provenance.recognised, assumed, was_looked_up: reading.provenance.was_looked_up }
}

impl Recognition {
    /// `recognised as Llama 3, assumed normalizer = none`, or `not recognised, assumed normalizer = none`.
    pub(crate) fn describe(&self) -> Option<String> {
        let known = match self.recognised {
            Some(name) => format!("recognised as {name}"),
            None if self.was_looked_up => "not recognised".to_owned(),
            None => return None,
        };
        let show = |(name, value): (&String, &Value)| {
            format!("{name} = {}", value.as_str().map_or(value.to_string(), str::to_owned))
        };
        let assumed: Vec<String> = self.assumed.iter().map(show).collect();
        Some(if assumed.is_empty() { known } else { format!("{known}, assumed {}", assumed.join(", ")) })
    }
}
