//! The tokens that a fine-tune added. llama.cpp and transformers cut them out of a text before anything else.

use super::Repair;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::llama_cpp::ADDED_SCORE;
use crate::tokenizer::bpe::Tracer;
use crate::tokenizer::{Id, Kind, Model, SPACE, byte_alphabet};

/// The longest marker that is looked for in a chat template.
const MARKER_BYTES: usize = 64;

/// Tells added tokens from the SentencePiece model's own USER_DEFINED pieces, while the scores still show it.
pub(super) fn find_added(repair: &mut Repair) -> Result<()> {
    if !repair.pipeline.has_pieces() {
        return Ok(());
    }
    let (vocab, from_json) = (&repair.pipeline.vocab, super::scores::loss(repair).is_some());
    let last_trained = vocab.ids().rev().find(|&id| vocab.kind(id) == Kind::Normal).unwrap_or(0);
    let is_added = |&id: &Id| match repair.known_token(id) {
        Some(token) => !token.is_piece,
        None if vocab.str(id).replace(SPACE, " ").trim_matches(' ').is_empty() => false,
        None if !from_json && super::user_defined::has_their_score(vocab, id) => false,
        None if id > last_trained && (from_json || repair.original.is_some()) => true,
        // A trainer puts its own pieces first. Without scores, only the original shows that one is not among them.
        None if from_json => repair.original.is_some(),
        None => vocab.score(id) == ADDED_SCORE,
    };
    repair.fine_tuned =
        vocab.ids_of(Kind::UserDefined).filter(is_added).map(|id| (id, vocab.text(id).into())).collect();
    Ok(())
}

/// Takes tokens that are typed NORMAL and that no text reaches for added tokens: the markers of the chat template,
/// and the tokens after those of a known vocabulary that show some sign of having been added.
pub(super) fn restore_untyped(repair: &mut Repair) -> Result<()> {
    let (pipeline, vocab) = (&*repair.pipeline, &repair.pipeline.vocab);
    let texts = pipeline.chat_templates.iter().flat_map(|template| bracketed(template.text.as_bytes()));
    let mut in_template: Vec<Id> = texts.filter_map(|text| repair.index.get(vocab, text)).collect();
    in_template.retain(|&id| vocab.kind(id) == Kind::Normal && vocab.looks_special(id) && !repair.is_in_original(id));
    let (signed, words): (Vec<Id>, Vec<Id>) = appended(repair).into_iter().partition(|&id| seems_added(repair, id));

    let mut added = [in_template, signed].concat();
    added.sort_unstable();
    added.dedup();
    let added = unreached(repair, added);
    if !added.is_empty() {
        let message = format!("no text would reach {}; such tokens are taken for added ones", vocab.describe(&added));
        let finding = Finding::warning(Code::ControlsRestored, message).with_evidence(Evidence::Proven);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(&*added));
    }
    for id in added {
        repair.pipeline.vocab.set_kind(id, Kind::UserDefined);
        repair.fine_tuned.insert(id, repair.pipeline.vocab.text(id).into());
    }
    warn_of_appended_words(repair, words);
    Ok(())
}

/// The tokens after those of the recognised original that are typed as no added token is.
fn appended(repair: &Repair) -> Vec<Id> {
    let vocab = &repair.pipeline.vocab;
    let Some(original) = repair.original.as_ref().filter(|_| !repair.labels.is_rank_file) else { return Vec::new() };
    let is_untyped = |&id: &Id| match vocab.kind(id) {
        Kind::Normal => vocab.str(id).chars().nth(1).is_some(),
        Kind::Unused => {
            vocab.looks_special(id) && !vocab.is_padding(id) && !vocab.str(id).to_lowercase().contains("unused")
        }
        _ => false,
    };
    (original.size..vocab.len() as Id).filter(is_untyped).collect()
}

/// Whether a token is spelled or scored as added tokens are, and as the words that extend a vocabulary are not.
fn seems_added(repair: &Repair, id: Id) -> bool {
    let (pipeline, vocab) = (&*repair.pipeline, &repair.pipeline.vocab);
    match pipeline.model {
        Model::ScoredBpe | Model::Unigram if vocab.score(id) == ADDED_SCORE => true,
        // The rules in user_defined.rs have decided on these tokens already.
        Model::ScoredBpe if super::user_defined::has_their_score(vocab, id) && vocab.kind(id) == Kind::Normal => false,
        _ if !pipeline.model.is_bpe() => false,
        _ if pipeline.is_byte_level() => {
            vocab.looks_special(id) || byte_alphabet::count_bytes(vocab.text(id)).is_none()
        }
        _ => vocab.looks_special(id) || vocab.text(id).contains(&b' '),
    }
}

/// Those of `ids` that the model makes of no text.
fn unreached(repair: &Repair, mut ids: Vec<Id>) -> Vec<Id> {
    let vocab = &repair.pipeline.vocab;
    match &repair.pipeline.model {
        _ if ids.is_empty() => {}
        Model::ListedBpe(merges) => {
            let ranks = merges.first_ranks(vocab.len());
            ids.retain(|&id| ranks[id as usize].is_none());
        }
        Model::ScoredBpe => {
            let mut tracer = Tracer::new(vocab, &repair.index, None);
            ids.retain(|&id| !tracer.trace(id).reached);
        }
        Model::Unigram => ids.retain(|&id| vocab.score(id) <= ADDED_SCORE),
        _ => {}
    }
    ids
}

/// An appended word stays NORMAL, as stated. It gets a warning where nothing else shows that it extends the
/// vocabulary: no score of 0, no merge that makes it, and no `ignore_merges` to emit it whole.
fn warn_of_appended_words(repair: &mut Repair, mut words: Vec<Id>) {
    let (model, vocab) = (&repair.pipeline.model, &repair.pipeline.vocab);
    let Some(original) = repair.original.as_ref().filter(|_| !model.ignores_merges()) else { return };
    let is_scored = matches!(model, Model::ScoredBpe | Model::Unigram);
    words.retain(|&id| !(is_scored && super::user_defined::has_their_score(vocab, id)));
    let doubtful = if model.is_bpe() { unreached(repair, words) } else { words };
    if !doubtful.is_empty() {
        let tokens = vocab.describe(&doubtful);
        let message = format!("{tokens} after {}'s own stay NORMAL, but may have been added tokens", original.name);
        let finding = Finding::warning(Code::OriginalContradicted, message).with_evidence(Evidence::Stated);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(doubtful));
    }
}

/// Each `<…>` and `[…]` in a text, also with its brackets doubled, as in `<<SYS>>`.
fn bracketed(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..text.len()).filter(|&at| matches!(text[at], b'<' | b'[')).flat_map(move |start| {
        let rest = &text[start..text.len().min(start + MARKER_BYTES)];
        let close = if rest[0] == b'<' { b'>' } else { b']' };
        (0..rest.len()).filter(move |&at| rest[at] == close).take(2).map(move |end| &rest[..=end])
    })
}
