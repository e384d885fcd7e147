//! A file that embeds its original tokenizer.json.

use std::sync::Arc;

use super::{Folder, complete};
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::format::tokenizer_json::READER;
use crate::format::{Embedded, NoSiblings, Origin, Reading, Source};
use crate::options::Options;
use crate::tokenizer::{Kind, Pipeline, Role};

/// Yields the embedded tokenizer, and beside it the `outer` one if that is the same SentencePiece model, with its scores.
/// If either is damaged, the other is used alone.
pub(super) fn prefer(
    embedded: Embedded,
    outer: Result<Reading>,
    options: &Options,
) -> Result<(Reading, Option<Reading>)> {
    let contents = (READER.read)(Source::Whole(embedded.text.clone()), &mut NoSiblings);
    let inner = contents.and_then(|contents| complete(contents.stated?, Folder::default(), options));
    let (mut inner, outer) = match (inner, outer) {
        (Ok(inner), outer) => (inner, outer.ok()),
        (Err(error), Err(_)) => return Err(error.within("its embedded tokenizer.json cannot be used")),
        (Err(error), Ok(mut outer)) => {
            let message = format!("the keys are used, because the embedded tokenizer.json cannot be: {error}");
            outer.findings.push(Finding::warning(Code::EmbeddedJson, message));
            return Ok((outer, None));
        }
    };
    let is_untouched =
        inner.findings.iter().all(|finding| finding.is(Code::SpecialInferred)) && embedded.text.starts_with(b"{");
    if is_untouched
        && let Origin::Json(stored) = &mut inner.origin
        && !stored.is_respelled
    {
        Arc::make_mut(stored).text = Some(embedded.text);
    }
    inner
        .findings
        .push(Finding::note(Code::EmbeddedJson, "the file embeds its original tokenizer.json, which is used"));
    inner.provenance.is_embedded = true;
    let pipeline = &mut inner.pipeline;
    pipeline.chat_templates = embedded.chat_templates;
    if let Some(Reading { pipeline: keys, generation, cleans_spaces, .. }) = &outer {
        inner.cleans_spaces = *cleans_spaces;
        inner.generation = generation.clone();
        pipeline.max_length = keys.max_length;
        for (role, id) in keys.roles.iter() {
            if role != Role::Unk && pipeline.vocab.has_at(id, keys.vocab.str(id)) {
                pipeline.roles.set(role, Some(id));
            }
        }
    }
    let outer = outer.filter(|keys| keys.pipeline.has_pieces() && !contradicts(&inner.pipeline, &keys.pipeline));
    Ok((inner, outer))
}

/// Whether the embedded tokenizer shows that the keys have lost something.
fn contradicts(embedded: &Pipeline, keys: &Pipeline) -> bool {
    let is_untyped = |id| keys.vocab.ids().contains(&id) && keys.vocab.kind(id) == Kind::Normal;
    let has_same_rules = embedded.piece_rules().zip(keys.piece_rules()).is_some_and(|(a, b)| a.treats_text_as(&b));
    embedded.has_pieces()
        && (!has_same_rules
            || embedded.model.is_unigram() != keys.model.is_unigram()
            || embedded.vocab.ids_of(Kind::UserDefined).any(is_untyped))
}
