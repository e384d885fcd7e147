//! Writes a GGUF with a vocabulary and no tensors, which `llama-tokenize` loads.

use std::io::{self, Write};

use super::header::start_file;
use super::item::Edit;
use super::names;
use super::target::{Target, stop_by_name, template_keys};
use super::value::Layout;
use crate::error::{Error, Result};
use crate::finding::{Code, Finding, Level};
use crate::format::{Content, Plan, Reading};
use crate::known::llama_cpp::{STOP_TEXTS, STRIPPING_NAMES};
use crate::known::model_labels::{BERT, GPT2, T5};
use crate::known::pre_tokenizers::PreTokenizer;
use crate::known::token_names::FILL_ROLES;
use crate::options::Options;
use crate::tokenizer::{Id, Pair, Role};

pub(super) const FILE_NAME: &str = "tokenizer.gguf";

pub(super) fn plan<'a>(reading: &'a Reading, options: &Options, findings: &mut Vec<Finding>) -> Result<Plan<'a>> {
    let header = reading.origin.gguf();
    let label = header.and_then(|header| header.text(names::MODEL).ok().flatten());
    let hints: Vec<&str> =
        [options.pre.as_deref(), reading.provenance.pre, label.as_deref()].into_iter().flatten().collect();
    let mut target = Target::new(&reading.pipeline, &hints)?;
    if let Some(chosen) = options.pre.as_deref().and_then(PreTokenizer::named).filter(|_| target.label.is(&GPT2)) {
        findings.retain(|finding| !finding.is_unused_override("--pre"));
        if target.pre.is_none_or(|matching| matching.shape != chosen.shape) {
            let message =
                format!("llama.cpp cuts a text by {}, which is not known to be this tokenizer's way", chosen.name);
            findings.push(Finding::warning(Code::LlamaCppDiffers, message));
        }
        target.pre = Some(chosen);
    }
    if target.lacks_pre() {
        return Err(Error::unsupported(
            "llama.cpp has no pre-tokenizer (tokenizer.ggml.pre) that is known to cut a text as this tokenizer does",
            "pass --pre NAME to accept the nearest (`--pre help` lists the names)",
        ));
    }
    let mut gaps = target.gaps();
    gaps.extend(target.gap_of_older_release());
    if reading.origin.json().is_some_and(|stored| stored.has_unusual_wordpiece()) {
        gaps.push("has no key for WordPiece's continuing_subword_prefix or max_input_chars_per_word".into());
    }
    let is_from_gguf = reading.format.name == super::READER.name || reading.provenance.is_embedded;
    if !is_from_gguf {
        gaps.extend(target.gap_of_whole_words());
    }
    // If the input is a GGUF, llama.cpp had the same differences on that, so they are only notes.
    let level = if is_from_gguf { Level::Note } else { Level::Warning };
    let finding = |gap| Finding::new(level, Code::LlamaCppDiffers, format!("llama.cpp {gap}"));
    findings.extend(gaps.into_iter().map(finding));
    let stops = reading.stop_tokens(findings);
    Ok(Plan::one_file(FILE_NAME, reading.pipeline.vocab.len(), File { reading, target, stops }))
}

struct File<'a> {
    reading: &'a Reading,
    target: Target<'a>,
    stops: Vec<Id>,
}

impl File<'_> {
    /// llama.cpp loads no file without an architecture that it knows.
    fn general_keys(&self) -> Vec<Edit> {
        let is_phi3 = self.target.strips_as_phi3();
        let own =
            [&BERT, &T5].into_iter().find(|label| label.is(self.target.label)).map_or("llama", |label| label.name);
        let architecture = if is_phi3 { STRIPPING_NAMES[0] } else { own };
        let mut keys = vec![Edit::set(names::ARCHITECTURE, architecture)];
        keys.extend(is_phi3.then(|| Edit::set(names::NAME, architecture)));
        let length = self.target.pipeline.max_length.and_then(|length| u32::try_from(length).ok());
        keys.extend(length.map(|length| Edit::set(&format!("{architecture}{}", names::CONTEXT_LENGTH), length)));
        keys
    }

    fn special_keys(&self) -> Vec<Edit> {
        let (pipeline, mut roles) = (self.target.pipeline, self.target.pipeline.roles);
        if self.target.label.is(&BERT) {
            roles.set(Role::Sep, roles.get(Role::Eos).or(roles.get(Role::Sep)));
        }
        // Without the key, llama.cpp would stop on token 11.
        roles.set(Role::Eos, roles.get(Role::Eos).or_else(|| stop_by_name(&pipeline.vocab)));
        let (vocab, mut stops) = (&pipeline.vocab, self.stops.clone());
        stops.retain(|&id| !roles.is_stop(id) && !STOP_TEXTS.contains(&vocab.str(id)));
        let free: Vec<Role> = [Role::Eot, Role::Eom].into_iter().filter(|&role| roles.get(role).is_none()).collect();
        free.into_iter().zip(stops).for_each(|(role, id)| roles.set(role, Some(id)));
        let others = roles.iter().filter(|&(role, _)| role != Role::Unk);
        let mut keys: Vec<Edit> = others.map(|(role, id)| Edit::set(&names::role(role), id)).collect();
        let fill = self.reading.fill_tokens().into_iter().filter_map(|(name, id)| {
            Some(Edit::set(&names::id_of(FILL_ROLES.iter().find(|role| role.name == name)?.keys.last()?), id))
        });
        keys.extend(fill);
        let (bos, eos) = pipeline.wrappers();
        let add_sep = matches!(pipeline.wrapping.pair, Pair::Separated | Pair::Segments);
        let flags = [(names::ADD_BOS, bos.is_some()), (names::ADD_EOS, eos.is_some()), (names::ADD_SEP, add_sep)];
        keys.extend(flags.map(|(key, flag)| Edit::set(key, flag)));
        let cleans_spaces = self.reading.cleans_spaces.or_else(|| self.reading.configs.cleans_spaces());
        keys.extend(cleans_spaces.map(|flag| Edit::set(names::CLEAN_SPACES, flag)));
        keys
    }
}

impl Content for File<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let templates = template_keys(&self.target.pipeline.chat_templates);
        let edits = [self.general_keys(), self.target.id_keys(&self.target.vocab()), self.special_keys(), templates];
        let keys: Vec<_> = edits.iter().flatten().filter_map(|edit| Some((&edit.key, edit.item.as_ref()?))).collect();
        let layout = Layout { big_endian: false, length_size: 8 };
        let mut file = start_file(layout, 3, 0, keys.len() as u64);
        keys.into_iter().for_each(|(name, item)| item.write_key(name.as_bytes(), layout, &mut file));
        out.write_all(&file)
    }
}
