//! Making sure that a GGUF which we write reads back as the same tokenizer.
//!
//! Its keys are read as any file's are. Where that gives another tokenizer, the tokenizer.json is embedded.

use std::io::{self, Write};

use super::input::Input;
use crate::error::{Error, Result};
use crate::format::Source;
use crate::format::gguf::{Edit, Header, Item, names, pre_names};
use crate::format::tokenizer_json::{Document, StoredJson};
use crate::format::{Content, Reading};
use crate::options::Options;
use crate::tokenizer::bpe::unreached_tokens;
use crate::tokenizer::{AddedToken, Id, Kind, Pipeline};

/// A GGUF without tensors, as its writer makes it, and the tokenizer that it must read back as.
pub(crate) struct Faithful<'a> {
    pub(crate) keys: Box<dyn Content + 'a>,
    pub(crate) reading: &'a Reading,
}

impl Content for Faithful<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut file = Vec::new();
        self.keys.write(&mut file)?;
        let header = Header::read(Source::Whole(file.into())).and_then(|header| completed(header, self.reading));
        let bytes = header.map_err(io::Error::other)?.bytes();
        out.write_all(&bytes)?;
        out.write_all(&vec![0; bytes.len().next_multiple_of(32) - bytes.len()])
    }
}

/// `header`, with the tokenizer.json of `reading` in it if its keys alone give another tokenizer.
pub(crate) fn completed(header: Header, reading: &Reading) -> Result<Header> {
    let stored = reading.origin.json();
    let back = Input::from_bytes(header.bytes(), &Options::default());
    if stored.is_none_or(StoredJson::has_usual_settings)
        && back.is_ok_and(|back| is_same(&reading.pipeline, &back.main.pipeline))
    {
        return Ok(header);
    }
    // If no tokenizer.json holds this tokenizer exactly, the keys are the better record, so nothing is embedded.
    let Some(document) = Document::new(reading, &mut Vec::new()).ok().filter(|it| it.misread_text.is_none()) else {
        return Ok(header);
    };
    let mut json = Vec::new();
    document.write(&mut json).map_err(Error::writing)?;
    header.edited([&Edit::set(names::EMBEDDED_JSON, Item::Text(json))])
}

/// Whether `back` gives every text the ids that `wanted` does. The scores are written as they are, and not compared.
fn is_same(wanted: &Pipeline, back: &Pipeline) -> bool {
    let has_same_merges = match (wanted.model.merges(), back.model.merges()) {
        (Some(own), Some(other)) if own.list != other.list => false,
        _ => wanted.model.ignores_merges() == back.model.ignores_merges() || unreached_tokens(wanted).is_empty(),
    };
    wanted.family() == back.family()
        && texts(wanted).eq(texts(back))
        && has_same_merges
        && has_same_steps(wanted, back)
        && added(wanted).eq(added(back))
        && wanted.unlisted_user_defined().eq(back.unlisted_user_defined())
        && wanted.has_byte_fallback() == back.has_byte_fallback()
        && wanted.wrappers() == back.wrappers()
}

/// The tokens but for padding, which a reading drops.
fn texts(pipeline: &Pipeline) -> impl Iterator<Item = (Id, &[u8])> {
    let vocab = &pipeline.vocab;
    vocab.ids().filter(|&id| vocab.kind(id) != Kind::Unused || !vocab.is_padding(id)).map(|id| (id, vocab.text(id)))
}

/// Without a normalizer, it does not matter whether a token is matched before it or after.
fn added(pipeline: &Pipeline) -> impl Iterator<Item = AddedToken> {
    let has_normalizer = !pipeline.normalizer.is_empty();
    pipeline.added.iter().map(move |&added| AddedToken { normalized: added.normalized && has_normalizer, ..added })
}

fn has_same_steps(wanted: &Pipeline, back: &Pipeline) -> bool {
    if let (Some(own), Some(other)) = (wanted.piece_rules(), back.piece_rules()) {
        return own.treats_text_as(&other)
            && wanted.prefixes_start_only() == back.prefixes_start_only()
            && wanted.piece_differences() == back.piece_differences();
    }
    let patterns = |pipeline: &Pipeline| pre_names::patterns(&pipeline.splitter);
    wanted.normalizer == back.normalizer
        && wanted.has_prefix_space() == back.has_prefix_space()
        && (wanted.splitter == back.splitter || patterns(wanted).is_some_and(|own| Some(own) == patterns(back)))
}
