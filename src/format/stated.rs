//! What a reader hands on: the tokenizer as its file states it, and how much that leaves open.

use std::ops::Range;

use bytes::Bytes;

use super::folder::StoredConfigs;
use super::{Origin, Reader};
use crate::error::Result;
use crate::evidence::SettingEvidence;
use crate::finding::Finding;
use crate::known::token_names::FILL_ROLES;
use crate::known::vocabularies::Converter;
use crate::tokenizer::{Charsmap, ChatTemplate, Id, Pipeline, Prefix, Role, Span};

/// A tokenizer, with what travels beside it.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) pipeline: Pipeline,
    /// The format that it was read from.
    pub(crate) format: &'static Reader,
    pub(crate) origin: Origin,
    /// The settings that lay beside its file.
    pub(crate) configs: StoredConfigs,
    pub(crate) generation: StatedGeneration,
    /// Whether decoding removes the space before punctuation, if a GGUF says so. Side files say it in `configs`.
    pub(crate) cleans_spaces: Option<bool>,
    pub(crate) provenance: Provenance,
    /// What was assumed or repaired to get it.
    pub(crate) findings: Vec<Finding>,
}

impl Reading {
    pub(crate) fn new(pipeline: Pipeline, format: &'static Reader, findings: Vec<Finding>) -> Self {
        Self {
            pipeline,
            format,
            origin: Origin::None,
            configs: StoredConfigs::default(),
            generation: StatedGeneration::default(),
            cleans_spaces: None,
            provenance: Provenance::default(),
            findings,
        }
    }
}

/// What a file states about the tokens that a program needs to generate with a model. They decide no id of any text.
#[derive(Clone, Default)]
pub(crate) struct StatedGeneration {
    pub(crate) stops: Vec<Id>,
    /// The makers listed the stop tokens, so none is looked for by its name.
    pub(crate) is_complete: bool,
    /// In the order of [`FILL_ROLES`].
    pub(crate) fill: [Option<Id>; FILL_ROLES.len()],
}

/// The known things that a pipeline was put together from. Reports show them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Provenance {
    /// The name of the pre-tokenizer that gave the splitter.
    pub(crate) pre: Option<&'static str>,
    /// Its file leaves settings open, so the table of known vocabularies was asked.
    pub(crate) was_looked_up: bool,
    /// The model whose vocabulary it is.
    pub(crate) recognised: Option<&'static str>,
    /// Why each setting that a GGUF can leave open has its value.
    pub(crate) evidence: SettingEvidence,
    /// Side files gave it added tokens or a prefix that its own library does not run.
    pub(crate) has_own_added_tokens: bool,
    /// It was a whole file inside another, which named its special tokens.
    pub(crate) is_embedded: bool,
}

/// All that one file holds.
pub(crate) struct Contents {
    /// An error here can be made up for by `embedded`.
    pub(crate) stated: Result<Stated>,
    pub(crate) embedded: Option<Embedded>,
}

impl From<Stated> for Contents {
    fn from(stated: Stated) -> Self {
        Self { stated: Ok(stated), embedded: None }
    }
}

/// A whole tokenizer.json inside another file, with what only the outer file has.
pub(crate) struct Embedded {
    pub(crate) text: Bytes,
    pub(crate) chat_templates: Vec<ChatTemplate>,
}

/// A tokenizer before any repair.
pub(crate) struct Stated {
    pub(crate) reading: Reading,
    pub(crate) detail: Detail,
}

/// How much of a pipeline a format holds, which decides the repairs that it needs.
pub(crate) enum Detail {
    /// The tokens and special ids. For the rest there are only labels.
    Labels(Box<Labels>),
    /// The model and its steps, but neither added tokens nor wrapping.
    Steps,
    Whole,
}

/// What a file says about a pipeline without spelling it out, in the terms of GGUF's keys.
#[derive(Default)]
pub(crate) struct Labels {
    /// The algorithm, as `tokenizer.ggml.model` names it. Empty if that key is missing.
    pub(crate) model: String,
    pub(crate) architecture: String,
    pub(crate) pre: Option<String>,
    /// The program that wrote the file, as far as its keys show.
    pub(crate) converter: Converter,
    /// The tokens come from a rank file: their ids order the merges, and it holds no special tokens.
    pub(crate) is_rank_file: bool,
    pub(crate) has_scores: bool,
    /// Some token is typed other than NORMAL. Early converters typed none.
    pub(crate) has_types: bool,
    /// The roles that have a key, even one that names no token.
    pub(crate) stated_roles: Vec<Role>,
    pub(crate) add_bos: Option<bool>,
    pub(crate) add_eos: Option<bool>,
    pub(crate) add_sep: Option<bool>,
    pub(crate) add_space_prefix: Option<bool>,
    pub(crate) remove_extra_whitespaces: Option<bool>,
    pub(crate) charsmap: Option<Charsmap>,
    pub(crate) nfc: Option<bool>,
    pub(crate) prepend_scheme: Option<Prefix>,
    pub(crate) lowercase: Option<bool>,
    pub(crate) strip_accents: Option<bool>,
    pub(crate) merges: Option<MergeTexts>,
}

/// Merges as `left right` texts. They are resolved to ids once the tokens are repaired.
pub(crate) struct MergeTexts {
    pub(crate) file: Bytes,
    /// At least one.
    pub(crate) count: usize,
    /// Where a run of them lies in `file`. A list of all places would take megabytes, to be read once.
    pub(crate) spans: Box<dyn Fn(Range<usize>) -> Vec<Span> + Send + Sync>,
}
