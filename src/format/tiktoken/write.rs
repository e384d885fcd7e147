//! Writes a rank file, and gives what tiktoken needs beside it.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{EMPTY_TOKEN, FILE_NAME};
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::format::chunks::Chunks;
use crate::format::rank_based::{self, Ranked};
use crate::format::{Content, Origin, Plan, Reading};
use crate::options::Options;
use crate::tokenizer::{Id, Pipeline, byte_alphabet};

struct RankFile<'a> {
    ranked: Ranked<'a>,
    /// The ids to write as empty tokens, in order.
    empty: Vec<Id>,
}

pub(super) fn plan<'a>(reading: &'a Reading, _: &Options, findings: &mut Vec<Finding>) -> Result<Plan<'a>> {
    let pipeline = &reading.pipeline;
    let ranked = Ranked::new(pipeline, findings)?;
    ranked.check_ids(findings)?;
    warn_of_added_tokens(pipeline, findings);
    let mut empty =
        if let Origin::Tiktoken { empty_tokens } = &reading.origin { empty_tokens.clone() } else { Vec::new() };
    empty.retain(|&id| ranked.listed.get(id as usize) != Some(&true) && pipeline.added(id).is_none());
    let tokens = ranked.listed.iter().filter(|&&is_listed| is_listed).count() + empty.len();
    Ok(Plan::one_file(FILE_NAME, tokens, RankFile { ranked, empty }))
}

/// tiktoken matches a special token as it is spelled, and has no rule for two that start at one place.
fn warn_of_added_tokens(pipeline: &Pipeline, findings: &mut Vec<Finding>) {
    let vocab = &pipeline.vocab;
    let flagged = pipeline.added.iter().filter(|added| added.lstrip || added.rstrip || added.single_word);
    let flagged: Vec<Id> = flagged.map(|added| added.id).collect();
    let mut ids: Vec<Id> = pipeline.added.iter().map(|added| added.id).collect();
    ids.sort_unstable_by_key(|&id| vocab.text(id));
    let prefixes = ids.array_windows().filter(|&&[id, next]| vocab.text(next).starts_with(vocab.text(id)));
    let prefixes: Vec<Id> = prefixes.map(|&[id, _]| id).collect();
    for (ids, cause) in [
        (flagged, "tiktoken has no lstrip, rstrip or single_word"),
        (prefixes, "a longer added token starts alike, and tiktoken may take either"),
    ] {
        if !ids.is_empty() {
            let message = format!("text with {} can get other ids: {cause}", vocab.describe(&ids));
            findings.push(Finding::warning(Code::EnginesDiffer, message));
        }
    }
}

/// The arguments of `tiktoken.Encoding` that a rank file does not hold.
pub(crate) fn encoding_arguments(pipeline: &Pipeline) -> Result<Value> {
    let special = pipeline.added.iter().map(|added| (pipeline.vocab.str(added.id), added.id));
    Ok(json!({"pat_str": rank_based::pattern(pipeline)?, "special_tokens": Value::from_iter(special)}))
}

impl Content for RankFile<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (vocab, mut out) = (&self.ranked.pipeline.vocab, Chunks::new(out));
        let (mut token, mut encoded, mut digits) = (Vec::new(), String::new(), itoa::Buffer::new());
        let mut end_line = |out: &mut Chunks, id: Id| {
            out.buffer.push(b' ');
            out.buffer.extend_from_slice(digits.format(id).as_bytes());
            out.buffer.push(b'\n');
            out.send_if_full()
        };
        let mut empty = self.empty.iter().copied().peekable();
        for id in vocab.ids().filter(|&id| self.ranked.listed[id as usize]).map(Some).chain([None]) {
            while let Some(earlier) = empty.next_if(|&empty| id.is_none_or(|id| empty < id)) {
                out.buffer.extend_from_slice(EMPTY_TOKEN);
                end_line(&mut out, earlier)?;
            }
            let Some(id) = id else { break };
            token.clear();
            token.extend(byte_alphabet::bytes(vocab.text(id)));
            encoded.clear();
            BASE64_STANDARD.encode_string(&token, &mut encoded);
            out.buffer.extend_from_slice(encoded.as_bytes());
            end_line(&mut out, id)?;
        }
        out.finish()
    }
}
