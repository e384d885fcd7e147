//! Streams a tekken.json, one token a line.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use serde_json::value::RawValue;

use super::{FILE_NAME, StoredSections, special, version};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::chunks::Chunks;
use crate::format::mistaken::USE_JSON;
use crate::format::rank_based::Ranked;
use crate::format::{Content, Plan, Reading};
use crate::options::Options;
use crate::text::quoted;
use crate::tokenizer::{Family, Id, Kind, Pipeline, byte_alphabet};

struct TekkenFile<'a> {
    ranked: Ranked<'a>,
    /// The names of the special tokens, by id.
    names: Vec<Cow<'a, str>>,
    ordinary: Range<Id>,
    version: &'a str,
    sections: Vec<(&'static str, &'a RawValue)>,
}

pub(super) fn plan<'a>(reading: &'a Reading, options: &Options, findings: &mut Vec<Finding>) -> Result<Plan<'a>> {
    let pipeline = &reading.pipeline;
    if pipeline.family() == Family::SentencePieceBpe {
        return Err(Error::unsupported(
            "it is sentencepiece-bpe, and a tekken.json holds only byte-level BPE",
            "for mistral-common, write a model whose name ends in its version, such as -o tokenizer.model.v3",
        ));
    }
    let ranked = Ranked::new(pipeline, findings)?;
    let ordinary = ordinary_ids(&ranked)?;
    ranked.check_ids(findings)?;
    let mut names: Vec<Cow<str>> = (0..ordinary.start).map(|id| pipeline.vocab.str(id).into()).collect();
    let version = version::choose(reading, options, &names, findings)?;
    let number = version::number(version).unwrap_or_default();
    supply_needed(&mut names, version, number, findings);
    warn_of_other_roles(pipeline, findings);

    let stored = StoredSections::of(reading).into_iter().flat_map(|settings| &settings.sections);
    // mistral-common takes `image` in every version, and its older name only up to v11.
    let renamed = |name| if name == "multimodal" && number > 11 { "image" } else { name };
    let sections = stored.map(|(name, section)| (renamed(name), &**section)).collect();
    Ok(Plan::one_file(FILE_NAME, ordinary.end as usize, TekkenFile { ranked, names, ordinary, version, sections }))
}

/// The ids of the ordinary tokens, if they lie as the format has them.
fn ordinary_ids(ranked: &Ranked) -> Result<Range<Id>> {
    let (vocab, is_listed) = (&ranked.pipeline.vocab, |id: &Id| ranked.listed[*id as usize]);
    let refusal = |cause: String| {
        let layout = "tekken.json has the special tokens, then the 256 bytes in order, then the rest";
        Error::unsupported(format!("{cause}, but {layout}"), format!("{USE_JSON} or --to tiktoken"))
            .about("not Tekken's layout")
    };
    let start = vocab.ids().find(is_listed).unwrap_or_default();
    for (id, byte) in (start..).zip(0..=u8::MAX) {
        if !vocab.has_at(id, &byte_alphabet::spell(&[byte])) {
            return Err(refusal(format!("id {id} is {} and not the byte {byte}", quoted(vocab.text(id)))));
        }
    }
    let end = vocab.ids().rev().find(|&id| vocab.kind(id) != Kind::Unused).map_or(0, |last| last + 1);
    let strays: Vec<Id> = (start..end).filter(|id| !is_listed(id)).collect();
    if !strays.is_empty() {
        return Err(refusal(format!("after the bytes it has {} that merging never yields", vocab.describe(&strays))));
    }
    Ok(start..end)
}

/// Names the tokens that a version needs, where their usual ids are free. A file from before that
/// version has fillers there, and mistral-common gives them these names too.
fn supply_needed(names: &mut [Cow<str>], version: &str, number: u32, findings: &mut Vec<Finding>) {
    let (mut supplied, mut lacking) = (Vec::new(), Vec::new());
    for (name, usual_id) in special::lacking(names, number) {
        match usual_id.filter(|&id| names.get(id).is_some_and(|old| *old == special::filler(id))) {
            Some(id) => {
                names[id] = name.into();
                supplied.push(name);
            }
            None => lacking.push(name),
        }
    }
    if !supplied.is_empty() {
        let message = format!("unused special tokens are named {}, which {version} needs", supplied.join(", "));
        findings.push(Finding::note(Code::TokensRestored, message));
    }
    if !lacking.is_empty() {
        let message = format!(
            "Tekkenizer loads it, but MistralTokenizer does not: {version} needs the special tokens {}",
            lacking.join(", ")
        );
        findings.push(Finding::warning(Code::EnginesDiffer, message).with_flag("--tekken-version"));
    }
}

fn warn_of_other_roles(pipeline: &Pipeline, findings: &mut Vec<Finding>) {
    for (role, name) in special::ROLES {
        if let Some(id) = pipeline.roles.get(role).filter(|&id| !pipeline.vocab.has_at(id, name)) {
            let (role, text) = (role.name(), quoted(pipeline.vocab.text(id)));
            let message = format!("its {role} token is {id} {text}, but mistral-common always takes {name}");
            findings.push(Finding::note(Code::SpecialUnreported, message));
        }
    }
}

impl Content for TekkenFile<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (vocab, mut out) = (&self.ranked.pipeline.vocab, Chunks::new(out));
        let config = json!({
            "pattern": self.ranked.pattern,
            "num_vocab_tokens": self.ordinary.len(),
            "default_vocab_size": self.ordinary.end,
            "default_num_special_tokens": self.names.len(),
            "version": self.version,
        });
        writeln!(out.buffer, "{{\n\"config\": {config},")?;
        for (name, section) in &self.sections {
            writeln!(out.buffer, "\"{name}\": {section},")?;
        }
        out.lines(["\"special_tokens\": [", "],\n"], (0..).zip(&self.names), |line, (id, name)| {
            let entry = json!({"rank": id, "token_str": name, "is_control": vocab.kind(id) != Kind::UserDefined});
            Ok(serde_json::to_writer(line, &entry)?)
        })?;
        let (mut token, mut encoded, mut digits) = (Vec::new(), String::new(), itoa::Buffer::new());
        out.lines(["\"vocab\": [", "]\n}\n"], self.ordinary.clone().enumerate(), |line, (rank, id)| {
            token.clear();
            token.extend(byte_alphabet::bytes(vocab.text(id)));
            encoded.clear();
            BASE64_STANDARD.encode_string(&token, &mut encoded);
            for part in ["{\"rank\": ", digits.format(rank), ", \"token_bytes\": \"", &encoded, "\", \"token_str\": "] {
                line.extend_from_slice(part.as_bytes());
            }
            serde_json::to_writer(&mut *line, &std::str::from_utf8(&token).ok())?;
            line.write_all(b"}")
        })?;
        out.finish()
    }
}
