//! Text to ids and back.

use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use rayon::prelude::*;

use super::convert::approximated;
use super::stream::DecodeStream;
use crate::engine::{Engine, Settler, SpecialTokens, own_library};
use crate::error::{Error, ErrorKind, Result};
use crate::finding::Finding;
use crate::format::{Format, Reading};
use crate::known::llama_cpp::STOP_TEXTS;
use crate::ops::convert::Output;
use crate::ops::cores::on_all_cores;
use crate::ops::input::Input;
use crate::options::Library;
use crate::text::quoted;
use crate::tokenizer::{Id, Index, Pipeline, Role, Roles, Vocab};

/// Runs a tokenizer: the very file that a conversion writes, in the library that it is for.
///
/// Special tokens in a text are matched, unless the input is a `tokenizer.model` or [`Library::SentencePiece`] is named.
///
/// [`Tokenizer::encoder`](crate::Tokenizer::encoder) makes one. Clones share the loaded library.
#[derive(Clone)]
pub struct Encoder {
    loaded: Arc<Loaded>,
    pub(super) bos: Option<Id>,
    pub(super) eos: Option<Id>,
}

struct Loaded {
    name: String,
    engine: Engine,
    /// What is matched in a text before SentencePiece sees it.
    special: Option<SpecialTokens>,
    vocab: Vocab,
    /// Built at the first lookup.
    index: OnceLock<Index>,
    /// If special tokens in a text are ordinary text: their ids, in order.
    banned: Option<Vec<Id>>,
    roles: Roles,
    /// The special tokens that the other library would match in a text, and this one does not.
    unmatched: Vec<Id>,
    findings: Vec<Finding>,
}

impl Encoder {
    pub(crate) fn new(input: &Input, library: Option<Library>) -> Result<Self> {
        Self::load(input, library, false)
    }

    /// With `is_plain`, special tokens in a text are ordinary text.
    pub(crate) fn load(input: &Input, library: Option<Library>, is_plain: bool) -> Result<Self> {
        let input = &*approximated(input)?;
        // A SentencePiece model in a GGUF is made for neither library. It gets the special tokens of
        // tokenizers, and our faster SentencePiece for the text between them.
        let (library, matches_special) = match library.or(own_library(&input.main)) {
            Some(library) => (library, false),
            None if SpecialTokens::can_match(&input.main.pipeline) => (Library::SentencePiece, true),
            None => (Library::Tokenizers, false),
        };
        let format = match library {
            Library::SentencePiece => Format::SentencePiece,
            Library::Tokenizers => Format::Json,
        };
        let is_other_library = |error: &Error| {
            error.kind() == ErrorKind::Unsupported && own_library(&input.main).is_some_and(|own| own != library)
        };
        let output = Output::new(input, format)
            .map_err(|error| if is_other_library(&error) { error.instead("leave out --engine") } else { error })?;
        let reading = input.reading(format);
        output.check_strict()?;
        let plain = is_plain.then(|| with_markers_special(reading));
        let reading = plain.as_ref().unwrap_or(reading);
        let in_input = |error: Error| error.in_file(&input.name);
        let mut loaded = Loaded {
            name: input.name.clone(),
            engine: Engine::new(reading, library).map_err(in_input)?,
            special: matches_special.then(|| SpecialTokens::new(&reading.pipeline)).transpose().map_err(in_input)?,
            vocab: reading.pipeline.vocab.clone(),
            index: OnceLock::new(),
            banned: None,
            roles: reading.pipeline.roles,
            unmatched: {
                let special = reading.pipeline.added.iter().filter(|added| added.special).map(|added| added.id);
                let is_matched = |id| reading.pipeline.vocab.kind(id) == crate::tokenizer::Kind::UserDefined;
                let spells_out = library == Library::SentencePiece && !matches_special;
                special.filter(|&id| spells_out && !is_matched(id)).collect()
            },
            findings: output.findings,
        };
        if is_plain {
            // The unknown token also stands for any text that has no other.
            let special = reading.pipeline.added.iter().filter(|added| added.special).map(|added| added.id);
            let special: Vec<Id> = special.filter(|&id| Some(id) != loaded.roles.get(Role::Unk)).collect();
            loaded.engine.spell_out(&special);
            loaded.special.iter_mut().for_each(SpecialTokens::spell_out);
            (loaded.banned, loaded.unmatched) = (Some(special), Vec::new());
        }
        Ok(Self { loaded: Arc::new(loaded), bos: None, eos: None })
    }

    /// What was assumed or repaired to get the file that is run.
    pub fn findings(&self) -> &[Finding] {
        &self.loaded.findings
    }

    /// An encoder that puts the BOS token (BERT's CLS) first and the EOS token (BERT's SEP) last, as asked.
    ///
    /// # Errors
    ///
    /// If the tokenizer has no such token.
    pub fn wrapping(&self, bos: bool, eos: bool) -> Result<Self, Error> {
        let special = |is_wanted: bool, role: Role| {
            let missing = || {
                let name = role.name();
                Error::unsupported(format!("it has no {name} token"), format!("leave out --{name}"))
                    .in_file(&self.loaded.name)
            };
            is_wanted.then(|| self.loaded.roles.get(role).ok_or_else(missing)).transpose()
        };
        Ok(Self { loaded: self.loaded.clone(), bos: special(bos, Role::Bos)?, eos: special(eos, Role::Eos)? })
    }

    /// The ids of a text, with no truncation or padding.
    ///
    /// # Errors
    ///
    /// If the library fails on the text, or the text is past a limit.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, Error> {
        let mut ids = self.loaded.engine.encode_with(self.loaded.special.as_ref(), text)?;
        self.check_spelled_out(&ids)?;
        ids.splice(..0, self.bos);
        ids.extend(self.eos);
        Ok(ids)
    }

    /// The ids of each text, worked out on all cores.
    ///
    /// # Errors
    ///
    /// As for [`encode`](Self::encode).
    pub fn encode_batch(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<u32>>, Error> {
        on_all_cores(|| texts.par_iter().map(|text| self.encode(text.as_ref())).collect())
    }

    /// The ids of all texts in one list, and where each starts in it. A last offset gives the list's length.
    ///
    /// # Errors
    ///
    /// As for [`encode`](Self::encode).
    pub fn encode_flat(&self, texts: &[impl AsRef<str> + Sync]) -> Result<(Vec<u32>, Vec<usize>), Error> {
        let (mut ids, mut offsets) = (Vec::new(), vec![0]);
        for row in self.encode_batch(texts)? {
            ids.extend(row);
            offsets.push(ids.len());
        }
        Ok((ids, offsets))
    }

    /// A decoder for ids that arrive one at a time.
    pub fn decode_stream(&self) -> DecodeStream {
        DecodeStream::new(self.clone())
    }

    /// How many tokens there are, the added ones included.
    pub fn vocab_size(&self) -> usize {
        self.loaded.vocab.len()
    }

    /// The id of a token, spelled as the vocabulary spells it.
    pub fn token_to_id(&self, token: &str) -> Option<u32> {
        let Loaded { vocab, index, .. } = &*self.loaded;
        index.get_or_init(|| Index::new(vocab)).get(vocab, token.as_bytes())
    }

    /// A token as the vocabulary spells it.
    pub fn id_to_token(&self, id: u32) -> Option<&str> {
        self.loaded.vocab.get(id)
    }

    /// The text of some ids.
    ///
    /// # Errors
    ///
    /// If an id is no token.
    pub fn decode(&self, ids: &[u32]) -> Result<String, Error> {
        ids.iter().try_for_each(|&id| self.loaded.vocab.check_id(id.into()).map(drop))?;
        self.loaded.engine.decode_with(self.loaded.special.as_ref(), ids)
    }

    /// Fails if special tokens are to be ordinary text, and the model gave one.
    pub(super) fn check_spelled_out(&self, ids: &[Id]) -> Result<()> {
        let Some(banned) = &self.loaded.banned else { return Ok(()) };
        let Some(&id) = ids.iter().find(|id| banned.binary_search(id).is_ok()) else { return Ok(()) };
        let token = quoted(self.loaded.vocab.text(id));
        let cause = format!("the special token {token} is also an ordinary piece, so the library cannot spell it out");
        Err(Error::unsupported(cause, "remove it from the text, or try --engine sentencepiece"))
    }

    /// As [`Engine::draft`].
    pub(super) fn draft(&self, text: &str) -> Result<Vec<u32>> {
        self.loaded.engine.draft(self.loaded.special.as_ref(), text)
    }

    pub(super) fn settler(&self) -> Option<Settler<'_>> {
        self.loaded.engine.settler()
    }

    /// A special token in `text` that this library encodes as ordinary text.
    pub(crate) fn spelled_out(&self, text: &str) -> Option<&str> {
        self.loaded.unmatched.iter().map(|&id| self.loaded.vocab.str(id)).find(|token| text.contains(token))
    }

    /// The id that a person wrote.
    pub(crate) fn parse_id(&self, entry: &str) -> Result<Id> {
        self.loaded.vocab.parse_id(entry)
    }

    pub(crate) fn is_bos(&self, id: Id) -> bool {
        self.loaded.roles.get(Role::Bos) == Some(id)
    }

    /// Fails if the special tokens that a chat template wrote into `text` would not get their ids.
    pub(crate) fn check_chat(&self, text: &str) -> Result<()> {
        if self.loaded.banned.is_some() {
            let cause = "this is a chat, and --no-special would spell out its template's own special tokens";
            return Err(Error::unsupported(cause, "leave out --no-special"));
        }
        self.spelled_out(text).map_or(Ok(()), |token| {
            let cause = format!("sentencepiece would spell out the chat's special token {}", quoted(token));
            Err(Error::unsupported(cause, "pass --engine tokenizers"))
        })
    }
}

/// Some models do not call the markers of a chat special, as DeepSeek does not `<｜User｜>`. A text could forge a turn
/// with them.
fn with_markers_special(reading: &Reading) -> Reading {
    let mut plain = reading.clone();
    let Pipeline { vocab, roles, chat_templates, .. } = &reading.pipeline;
    let parts = chat_templates.iter().flat_map(|template| template.text.split_inclusive(['>', ']']));
    let written: HashSet<&str> = parts.filter_map(|part| Some(&part[part.rfind(['<', '['])?..])).collect();
    for added in plain.pipeline.added.iter_mut().filter(|added| !added.special) {
        let text = vocab.str(added.id);
        let is_marker = text.contains(['|', '｜']) || written.contains(text) || STOP_TEXTS.contains(&text);
        added.special = vocab.looks_special(added.id) && (is_marker || roles.has(added.id));
    }
    plain
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder").field("input", &self.loaded.name).finish_non_exhaustive()
    }
}
