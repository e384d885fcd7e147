//! The `tokenizer.*` keys, read as the file states them. `restore` mends what they lost.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::header::Header;
use super::names;
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::{Detail, Embedded, Labels, MergeTexts, Origin, Reading, Stated, StatedGeneration};
use crate::known::llama_cpp::is_unknown_key;
use crate::known::token_names::FILL_ROLES;
use crate::known::vocabularies::Converter;
use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{Alphabet, Charsmap, ChatTemplate, Id, Kind, Model, Pipeline, Prefix, Role, Vocab};
use crate::{limits, parallel};

const MOST_STOPS: usize = 1024;
/// How many unknown keys get a warning each.
const MOST_UNKNOWN_KEYS: usize = 20;

/// The original tokenizer.json, if the file holds it.
pub(super) fn embedded(header: &Header) -> Result<Option<Embedded>> {
    let text = header.string(names::EMBEDDED_JSON)?.filter(|json| !json.is_empty());
    text.map(|text| Ok(Embedded { text, chat_templates: chat_templates(header)? })).transpose()
}

pub(super) fn stated(header: Header) -> Result<Stated> {
    let label = header.text(names::MODEL)?.unwrap_or_default();
    if matches!(label.as_str(), "none" | "no_vocab") || label.is_empty() && !header.has(names::TOKENS) {
        return Err(no_tokenizer("tokenizer.ggml.model names none"));
    }
    let mut findings = Vec::new();
    let (merges, vocab) = parallel::both(
        header.array_len(names::MERGES),
        || header.merge_texts(names::MERGES),
        || vocab(&header, &mut findings),
    );
    let vocab = vocab?;
    let mut labels = labels(&header, label, &vocab, merges?, &mut findings)?;
    let mut pipeline = Pipeline::new(vocab, Model::Other(labels.model.clone()), Alphabet::Text);
    for role in Role::ALL {
        let mut keys = [names::role(role)].into_iter().chain((role == Role::Sep).then(|| names::SEPARATOR.to_owned()));
        let Some(key) = keys.find(|key| header.has(key)) else { continue };
        let Some(number) = header.number(&key)? else { continue };
        labels.stated_roles.push(role);
        let id = number.whole().filter(|id: &Id| pipeline.vocab.ids().contains(id));
        pipeline.roles.set(role, id);
        if id.is_none() {
            let message = format!("{key} is {number}, which is no token; that role is left unset");
            findings.push(Finding::believed(Evidence::Proven, Code::SpecialUnset, message).with_key(&key));
        }
    }
    pipeline.chat_templates = chat_templates(&header)?;
    let context_length = header.number(&format!("{}{}", labels.architecture, names::CONTEXT_LENGTH)).ok().flatten();
    pipeline.max_length = context_length.and_then(|length| length.whole()).filter(|&length| length > 0);
    warn_of_unknown_keys(&header, &mut findings);
    let mut reading = Reading::new(pipeline, &super::READER, findings);
    reading.generation = generation(&header);
    reading.cleans_spaces = header.flag(names::CLEAN_SPACES).ok().flatten();
    reading.origin = Origin::Gguf(header.into());
    Ok(Stated { reading, detail: Detail::Labels(Box::new(labels)) })
}

/// A later llama.cpp may have such a key for a step that the output then lacks.
fn warn_of_unknown_keys(header: &Header, findings: &mut Vec<Finding>) {
    let mut unknown: Vec<&str> = header.names().filter(|key| is_unknown_key(key)).collect();
    unknown.sort_unstable();
    for key in unknown.into_iter().take(MOST_UNKNOWN_KEYS) {
        let message = format!("the key {} is not known and is passed over, though it may change ids", quoted(key));
        findings.push(Finding::warning(Code::KeyUnknown, message).with_key(key));
    }
}

fn prepend_scheme(header: &Header, findings: &mut Vec<Finding>) -> Result<Option<Prefix>> {
    let Some(name) = header.text(names::PREPEND_SCHEME)? else { return Ok(None) };
    let scheme = Prefix::named(&name.to_ascii_lowercase());
    if scheme.is_none() {
        let message = format!("{} is {}, which is not known and is passed over", names::PREPEND_SCHEME, quoted(name));
        findings.push(Finding::warning(Code::KeyUnknown, message).with_key(names::PREPEND_SCHEME));
    }
    Ok(scheme)
}

/// These keys decide no id, so one of a wrong type is passed over.
fn generation(header: &Header) -> StatedGeneration {
    let id = |name: &&str| header.number(&names::id_of(name)).ok()??.whole();
    // Ollama lists the stop tokens.
    let stops = header.numbers(names::EOS_IDS, MOST_STOPS, |id| if id < 0.0 { Id::MAX } else { id as Id });
    let fill = FILL_ROLES.map(|role| role.keys.iter().find_map(id));
    StatedGeneration { stops: stops.ok().flatten().unwrap_or_default(), is_complete: false, fill }
}

fn no_tokenizer(sign: &str) -> Error {
    let remedy = "if it is a projector or an adapter, pass the main model's file";
    Error::new(ErrorKind::NoTokenizer, format!("it holds no tokenizer ({sign})"), remedy)
}

fn labels(
    header: &Header,
    model: String,
    vocab: &Vocab,
    merges: Option<MergeTexts>,
    findings: &mut Vec<Finding>,
) -> Result<Labels> {
    Ok(Labels {
        model,
        architecture: header.text(names::ARCHITECTURE).ok().flatten().unwrap_or_default(),
        pre: header.text(names::PRE)?.filter(|pre| !pre.is_empty()),
        converter: converter(header, vocab),
        is_rank_file: false,
        has_scores: header.has(names::SCORES),
        has_types: vocab.ids_of_other_kinds().next().is_some(),
        stated_roles: Vec::new(),
        add_bos: header.flag(names::ADD_BOS)?,
        add_eos: header.flag(names::ADD_EOS)?,
        add_sep: header.flag(names::ADD_SEP)?,
        add_space_prefix: header.flag(names::PREFIX)?,
        remove_extra_whitespaces: header.flag(names::EXTRA_SPACES)?,
        charsmap: charsmap(header, findings)?,
        nfc: header.flag(names::NFC)?,
        prepend_scheme: prepend_scheme(header, findings)?,
        lowercase: header.flag(names::LOWERCASE)?,
        strip_accents: header.flag(names::STRIP_ACCENTS)?,
        merges,
    })
}

/// Only Ollama lists the stop tokens, has flags for further roles, or gives each token its id for a score.
fn converter(header: &Header, vocab: &Vocab) -> Converter {
    let has_own_key = [names::EOS_IDS, names::ADD_PAD, names::ADD_UNK].iter().any(|key| header.has(key));
    let has_ids_for_scores = vocab.len() > 1 && vocab.ids().all(|id| vocab.score(id) == id as f32);
    if has_own_key || has_ids_for_scores { Converter::Ollama } else { Converter::LlamaCpp }
}

fn vocab(header: &Header, findings: &mut Vec<Finding>) -> Result<Vocab> {
    let spans = header.strings(names::TOKENS, limits::TOKENS)?.unwrap_or_default();
    let count = spans.len();
    if count == 0 {
        return Err(no_tokenizer("tokenizer.ggml.tokens is missing or empty"));
    }
    let mut undefined = 0;
    let kind = |number: f64| {
        let kind = Kind::from_number(number as i32);
        undefined += usize::from(kind as i32 != number as i32);
        kind
    };
    let kinds = header.numbers(names::TYPES, count, kind)?.unwrap_or_else(|| vec![Kind::Normal; count]);
    let scores = header.numbers(names::SCORES, count, |score| score as f32)?.unwrap_or_else(|| vec![0.0; count]);
    for (what, len) in [("scores", scores.len()), ("token types", kinds.len())] {
        if len < count {
            return Err(Error::damaged(format!("it has {} but only {} {what}", counted(count, "token"), grouped(len))));
        }
    }
    if undefined > 0 {
        let message = format!("{} of an undefined type taken as NORMAL", counted(undefined, "token"));
        findings.push(Finding::believed(Evidence::Guessed, Code::TypesUndefined, message).with_key(names::TYPES));
    }
    Ok(Vocab::in_file(header.file.clone(), spans, scores, kinds))
}

fn charsmap(header: &Header, findings: &mut Vec<Finding>) -> Result<Option<Charsmap>> {
    let Ok(Some(letters)) = header.strings(names::CHARSMAP, limits::CHARSMAP_BYTES) else {
        return header.blob(names::CHARSMAP)?.map_or(Ok(None), Charsmap::parse);
    };
    // Ollama's converter writes base64, as an array of one-letter strings.
    let text: Vec<u8> = letters.iter().flat_map(|span| &header.file[span.range()]).copied().collect();
    let blob =
        BASE64_STANDARD.decode(text).map_err(|_| Error::damaged("its precompiled charsmap is text but not base64"))?;
    let charsmap = Charsmap::parse(blob.into())?;
    if charsmap.is_some() {
        let message = "the charsmap was stored as base64 text and is decoded";
        findings.push(Finding::believed(Evidence::Stated, Code::CharsmapDecoded, message).with_key(names::CHARSMAP));
    }
    Ok(charsmap)
}

fn chat_templates(header: &Header) -> Result<Vec<ChatTemplate>> {
    let mut keys: Vec<_> = header.names().filter_map(|key| Some((key, names::template_in(key)?))).collect();
    keys.sort_unstable();
    let mut templates = Vec::new();
    for (key, name) in keys {
        templates.extend(header.text(key)?.filter(|text| !text.is_empty()).map(|text| ChatTemplate::new(name, text)));
    }
    ChatTemplate::arrange(&mut templates);
    Ok(templates)
}
