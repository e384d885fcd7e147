//! What `inspect` reports. The JSON form's fields are promised; docs/commands.md lists them.

use serde::Serialize;
use serde_json::{Map, Value};

use super::assumed::{self, Recognition};
use super::convert::Output;
use super::input::Input;
use crate::evidence::Evidence;
use crate::finding::Finding;
use crate::fingerprint::fingerprint;
use crate::format::{Format, Reading, tiktoken};
use crate::report::as_object;
use crate::tokenizer::{Family, Id, Kind, Splitter};

/// The formats that a tokenizer is usually wanted in. What one runtime's own format loses is no
/// doubt about the input, so it is reported only with that output.
const GENERAL: [Format; 3] = [Format::SentencePiece, Format::Json, Format::Folder];

/// What a tokenizer is, and what can be made of it.
#[derive(Serialize)]
pub(crate) struct Inspection {
    pub(crate) input: String,
    pub(crate) format: &'static str,
    pub(crate) family: String,
    #[serde(flatten)]
    pub(crate) recognition: Recognition,
    #[serde(serialize_with = "as_object")]
    evidence: Vec<(&'static str, Evidence)>,
    pub(crate) fingerprint: String,
    pub(crate) tokens: usize,
    #[serde(serialize_with = "as_object")]
    pub(crate) token_types: Vec<(&'static str, usize)>,
    pub(crate) merges: Option<usize>,
    #[serde(serialize_with = "as_object")]
    pub(crate) special_tokens: Vec<(&'static str, Token)>,
    pub(crate) stop_tokens: Vec<Token>,
    #[serde(serialize_with = "as_object")]
    pub(crate) fill_in_the_middle: Vec<(&'static str, Token)>,
    pub(crate) text_handling: Map<String, Value>,
    pub(crate) max_length: Option<u64>,
    /// Each name, with its template.
    #[serde(serialize_with = "as_object")]
    pub(crate) chat_templates: Vec<(String, String)>,
    #[serde(serialize_with = "as_object")]
    pub(crate) outputs: Vec<(&'static str, Prospect)>,
    /// The arguments of `tiktoken.Encoding` that a rank file does not hold.
    tiktoken: Option<Value>,
    /// Those of the input and of every possible output that is [`GENERAL`].
    pub(crate) findings: Vec<Finding>,
}

#[derive(Serialize)]
pub(crate) struct Token {
    pub(crate) id: Id,
    pub(crate) text: String,
}

/// What writing one format would come to.
#[derive(Serialize)]
pub(crate) struct Prospect {
    possible: bool,
    /// Why it is not possible.
    pub(crate) reason: Option<String>,
    /// That reason without its remedy, which names flags of the command.
    #[serde(skip)]
    #[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
    pub(crate) cause: Option<String>,
    /// What the format adds to the input's findings.
    pub(crate) findings: Vec<Finding>,
}

impl Prospect {
    fn of(input: &Input, format: Format) -> Self {
        match Output::new(input, format) {
            Ok(Output { mut findings, .. }) => {
                findings.retain(|finding| !input.main.findings.contains(finding));
                Self { possible: true, reason: None, cause: None, findings }
            }
            Err(error) => Self {
                possible: false,
                reason: Some(error.message()),
                cause: Some(error.cause().to_owned()),
                findings: Vec::new(),
            },
        }
    }
}

pub(crate) fn inspect(input: &Input) -> Inspection {
    let (reading, pipeline, vocab) = (&input.main, &input.main.pipeline, &input.main.pipeline.vocab);
    let token = |id| Token { id, text: vocab.str(id).to_owned() };
    let mut findings = reading.findings.clone();
    let stop_tokens = reading.stop_tokens(&mut findings).into_iter().map(token).collect();
    let outputs: Vec<_> = Format::ALL.iter().map(|&format| (format, Prospect::of(input, format))).collect();
    for finding in outputs.iter().filter(|(format, _)| GENERAL.contains(format)).flat_map(|(_, it)| &it.findings) {
        if !findings.contains(finding) {
            findings.push(finding.clone());
        }
    }
    let has_ranks = outputs.iter().any(|(format, prospect)| *format == Format::Tiktoken && prospect.possible);
    Inspection {
        input: input.name.clone(),
        format: input.format.name,
        family: pipeline.family().name().to_owned(),
        recognition: assumed::recognition(reading, Format::Json),
        evidence: reading.provenance.evidence.iter().map(|(setting, evidence)| (setting.name(), evidence)).collect(),
        fingerprint: fingerprint(reading),
        tokens: vocab.len(),
        token_types: Kind::ALL.map(|kind| (kind.name(), vocab.ids_of(kind).count())).into(),
        merges: pipeline.model.merges().map(|merges| merges.list.len()),
        special_tokens: pipeline.roles.iter().map(|(role, id)| (role.name(), token(id))).collect(),
        stop_tokens,
        fill_in_the_middle: reading.fill_tokens().into_iter().map(|(role, id)| (role, token(id))).collect(),
        text_handling: text_handling(reading),
        max_length: pipeline.max_length,
        chat_templates: pipeline.chat_templates.iter().map(|it| (it.name.clone(), it.text.clone())).collect(),
        outputs: outputs.into_iter().map(|(format, prospect)| (format.name(), prospect)).collect(),
        tiktoken: tiktoken::encoding_arguments(pipeline).ok().filter(|_| has_ranks),
        findings,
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
