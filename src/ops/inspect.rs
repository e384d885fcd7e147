//! What `inspect` reports. The JSON form's fields are promised; docs/commands.md lists them.

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::fingerprint::fingerprint;
use crate::format::{Format, Reading, tiktoken};
use crate::input::Input;
use crate::output::Output;
use crate::tokenizer::{Family, Id, Kind, Splitter};

pub(crate) struct Summary<'a> {
    pub(crate) input: &'a Input,
    pub(crate) fingerprint: String,
    pub(crate) stop_tokens: Vec<Id>,
    /// For each format, the findings that it adds or why it is not possible.
    pub(crate) outputs: Vec<(Format, Result<Vec<Finding>>)>,
    /// Those of the input and of every possible output that is [`GENERAL`].
    pub(crate) findings: Vec<Finding>,
}

/// The formats that a tokenizer is usually wanted in. What one runtime's own format loses is no
/// doubt about the input, so it is reported only with that output.
const GENERAL: [Format; 3] = [Format::SentencePiece, Format::Json, Format::Folder];

impl<'a> Summary<'a> {
    pub(crate) fn of(input: &'a Input) -> Self {
        let mut findings = input.main.findings.clone();
        let stop_tokens = input.main.stop_tokens(&mut findings);
        let mut try_format = |format| {
            let mut own = Output::new(input, format)?.findings;
            own.retain(|finding| !input.main.findings.contains(finding));
            for finding in own.iter().filter(|_| GENERAL.contains(&format)) {
                if !findings.contains(finding) {
                    findings.push(finding.clone());
                }
            }
            Ok(own)
        };
        let outputs = Format::ALL.iter().map(|&format| (format, try_format(format))).collect();
        Self { input, fingerprint: fingerprint(&input.main), stop_tokens, outputs, findings }
    }

    pub(crate) fn to_json(&self) -> Value {
        let pipeline = &self.input.main.pipeline;
        let vocab = &pipeline.vocab;
        let token = |id| json!({"id": id, "text": vocab.str(id)});
        let special = pipeline.roles.iter().map(|(role, id)| (role.name(), token(id)));
        let outputs = self.outputs.iter().map(|(format, outcome)| {
            let reason = outcome.as_ref().err().map(Error::message);
            let findings = Value::from_iter(outcome.iter().flatten().map(Finding::to_json));
            (format.name(), json!({"possible": outcome.is_ok(), "reason": reason, "findings": findings}))
        });
        let has_ranks = self.outputs.iter().any(|(format, outcome)| *format == Format::Tiktoken && outcome.is_ok());
        json!({
            "input": self.input.name,
            "format": self.input.format.name,
            "family": pipeline.family().name(),
            "recognised": self.input.main.provenance.recognised,
            "assumed": super::assumed::settings(&self.input.main),
            "evidence": super::assumed::evidence(&self.input.main),
            "fingerprint": self.fingerprint,
            "tokens": vocab.len(),
            "token_types": Value::from_iter(Kind::ALL.map(|kind| (kind.name(), vocab.ids_of(kind).count()))),
            "merges": pipeline.model.merges().map(|merges| merges.list.len()),
            "special_tokens": Value::from_iter(special),
            "stop_tokens": Value::from_iter(self.stop_tokens.iter().copied().map(token)),
            "fill_in_the_middle": Value::from_iter(self.input.main.fill_tokens().into_iter().map(|(role, id)| (role, token(id)))),
            "text_handling": text_handling(&self.input.main),
            "max_length": pipeline.max_length,
            "chat_templates": Value::from_iter(pipeline.chat_templates.iter().map(|template| (&template.name, &*template.text))),
            "outputs": Value::from_iter(outputs),
            "tiktoken": tiktoken::encoding_arguments(pipeline).ok().filter(|_| has_ranks),
            "findings": Value::from_iter(self.findings.iter().map(Finding::to_json)),
        })
    }
}

/// The settings that the tokenizer's family has.
pub(crate) fn text_handling(reading: &Reading) -> Map<String, Value> {
    let pipeline = &reading.pipeline;
    let (bos, eos) = pipeline.wrappers();
    let mut settings = vec![("add_bos", bos.is_some().into()), ("add_eos", eos.is_some().into())];
    match (pipeline.piece_rules(), pipeline.family()) {
        (Some(rules), _) => settings.extend([
            ("add_dummy_prefix", rules.add_dummy_prefix.into()),
            ("remove_extra_whitespaces", rules.remove_extra_whitespaces.into()),
            ("byte_fallback", pipeline.has_byte_fallback().into()),
            ("charsmap", rules.charsmap.is_some().into()),
        ]),
        (_, Family::ByteLevelBpe) => {
            settings.extend([
                ("add_dummy_prefix", pipeline.has_prefix_space().into()),
                ("ignore_merges", pipeline.model.ignores_merges().into()),
            ]);
            if let Some(pre) = reading.provenance.pre {
                settings.extend([("pre", pre.into()), ("nfc", pipeline.composes_unicode().into())]);
            }
            settings.extend(pipeline.lowercases().then(|| ("lowercase", true.into())));
        }
        (_, Family::WordPiece) => settings
            .extend([("lowercase", pipeline.lowercases().into()), ("strip_accents", pipeline.strips_accents().into())]),
        (_, Family::Bpe) if pipeline.splitter == [Splitter::Whitespace] => {
            settings.push(("lowercase", pipeline.lowercases().into()))
        }
        _ => {}
    }
    settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
