//! tokenizer.json's added tokens, whose list and flags the other formats do not hold.

use super::Repair;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::known::layouts::INSTRUCTION_MARKER;
use crate::known::llama_cpp::ADDED_SCORE;
use crate::known::model_labels::LLAMA;
use crate::known::pre_tokenizers::MASK_STRIPS;
use crate::tokenizer::{AddedToken, Id, Kind, Model, Normalizer, SPACE};

/// Lists the CONTROL and UNKNOWN tokens, and each USER_DEFINED one that acts as an added token does.
pub(super) fn list(repair: &mut Repair) -> Result<()> {
    let (vocab, model, rules) =
        (&repair.pipeline.vocab, &repair.pipeline.model, repair.pipeline.piece_rules_beside_nfc());
    let user_defined = |id: Id| {
        let plain = AddedToken { id, ..AddedToken::default() };
        let known = repair.known_token(id);
        if known.is_some_and(|token| token.flags.special) {
            return Some(plain);
        }
        // Such a file was made from a tokenizer.json, where each of these is an added token.
        if model.merges().is_some() && repair.pipeline.metaspace().is_some() && repair.options.legacy.is_none() {
            return Some(AddedToken { normalized: vocab.str(id).contains(SPACE), ..plain });
        }
        let Some(rules) = &rules else {
            return Some(AddedToken { normalized: model.is_wordpiece(), ..plain });
        };
        let is_fine_tuned = repair.fine_tuned.contains_key(&id);
        match model {
            Model::Unigram if known.is_some_and(|token| token.is_piece) => None,
            // A unigram model's own pieces compete in its lattice instead.
            Model::Unigram => (vocab.score(id) == ADDED_SCORE || is_fine_tuned).then_some(plain),
            // The text after an added token would get a prefix, or lose spaces, which it does not in SentencePiece.
            _ if rules.add_dummy_prefix || rules.remove_extra_whitespaces => is_fine_tuned.then_some(plain),
            // Spaces are escaped before pieces are matched, so a piece that has one never is.
            _ if vocab.text(id).contains(&b' ') => None,
            _ => Some(AddedToken { normalized: true, ..plain }),
        }
    };
    // A character model never produces a longer token, so one such as SpeechT5's `<mask>` is special.
    let is_char = matches!(model, Model::Character);
    let bracketed =
        vocab.ids().take_while(|_| is_char).filter(|&id| vocab.kind(id) == Kind::Normal && vocab.looks_special(id));
    let special = vocab
        .ids_of(Kind::Control)
        .chain(vocab.ids_of(Kind::Unknown))
        .chain(bracketed)
        .map(|id| AddedToken { id, special: true, ..AddedToken::default() });
    let mut added: Vec<AddedToken> = special.chain(vocab.ids_of(Kind::UserDefined).filter_map(user_defined)).collect();
    added.sort_by_key(|added| added.id);
    for token in &mut added {
        if let Some(known) = repair.known_token(token.id) {
            *token = AddedToken { normalized: known.normalized.unwrap_or(token.normalized), ..known.flags };
        }
    }
    // A token that is matched before spaces become `▁` keeps its own spaces, until a tokenizer.model is written.
    for token in added.iter().filter(|token| !token.normalized) {
        let text = repair.fine_tuned.get(&token.id).filter(|text| text.contains(&b' '));
        if text.is_some_and(|text| repair.index.rename(&mut repair.pipeline.vocab, token.id, text)) {
            repair.pipeline.vocab.fits_pieces = false;
        }
    }
    repair.pipeline.added = added;
    Ok(())
}

/// `lstrip` and `rstrip` are lost. These models have them, also where their vocabulary is not recognised.
pub(super) fn restore_strip(repair: &mut Repair) -> Result<()> {
    let strips_mask = repair.pre_has(MASK_STRIPS) || repair.architecture.mask_strips;
    let unstripped = repair.architecture.specials_strip_except.filter(|_| repair.is_labelled(&LLAMA));
    let vocab = &repair.pipeline.vocab;
    // The text after an instruction marker gets a prefix. Mistral's templates write that space out, for a
    // tokenizer.json that adds none there, so it must not come twice.
    let (id, marker) = INSTRUCTION_MARKER;
    let writes_prefix = vocab.has_at(id, marker) && repair.pipeline.normalizer.contains(&Normalizer::Prepend);
    let mut restored = Vec::new();
    for added in &mut repair.pipeline.added {
        let text = vocab.str(added.id);
        added.lstrip |= strips_mask && matches!(text, "<mask>" | "[MASK]");
        added.rstrip |= added.special
            && (unstripped.is_some_and(|texts| !texts.contains(&text)) || writes_prefix && text.starts_with('['));
        if added.lstrip || added.rstrip {
            restored.push(added.id);
        }
    }
    if !restored.is_empty() {
        let message = format!(
            "in tokenizer.json, {} take in the whitespace beside them, as this model needs",
            vocab.describe(&restored)
        );
        let evidence = if repair.original.is_some() { Evidence::Known } else { Evidence::Guessed };
        repair.findings.push(Finding::note(Code::StripRestored, message).with_evidence(evidence).with_ids(restored));
    }
    Ok(())
}
