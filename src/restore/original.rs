//! Recognising a vocabulary, and giving its untrained tokens the types and flags of its original.

use super::{Repair, user_defined};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::layouts::is_control_by_spelling;
use crate::known::model_labels::GEMMA4;
use crate::known::pre_tokenizers::{PREFIXED_WORDS, Shape};
use crate::known::vocabularies::{self, AddedRow, Algorithm, Likeness, PieceType, Vocabulary};
use crate::tokenizer::{AddedToken, Id, Kind, Role};

/// A token of the file that the original has too.
pub(super) struct KnownToken {
    /// Its flags as an added token, but for `normalized`.
    pub(super) flags: AddedToken,
    pub(super) normalized: Option<bool>,
    /// It is a USER_DEFINED piece of the original tokenizer.model.
    pub(super) is_piece: bool,
}

pub(super) fn recognise(repair: &mut Repair) -> Result<()> {
    // mmBERT has Gemma 2's trained tokens, but runs them by other rules.
    if repair.stated_pre().is_some_and(|pre| pre.has(PREFIXED_WORDS)) {
        return Ok(());
    }
    let pipeline = &*repair.pipeline;
    let is_on_pieces = pipeline.has_pieces() || repair.stated_pre().is_some_and(|pre| pre.shape == Shape::Pieces);
    let fits = |row: &Vocabulary| match row.family {
        Algorithm::ByteLevelBpe => pipeline.is_byte_level() && !is_on_pieces,
        Algorithm::Wordpiece => pipeline.model.is_wordpiece(),
        Algorithm::SentencepieceBpe | Algorithm::Unigram | Algorithm::Char => is_on_pieces,
    };
    let pre = if repair.mentions(&GEMMA4) { Some(GEMMA4.name) } else { repair.labels.pre.as_deref() };
    match vocabularies::recognise(&pipeline.vocab, pre, repair.labels.is_rank_file) {
        Some(Likeness::Same(row)) if fits(&row) => repair.original = Some(row),
        Some(Likeness::Extends(row)) if fits(&row) => repair.extended = Some(row),
        _ => {}
    }
    Ok(())
}

/// A rank file holds no special tokens. They fill its gaps and follow its end.
pub(super) fn add_to_rank_file(repair: &mut Repair) -> Result<()> {
    let Some(original) = repair.original.as_ref().filter(|_| repair.labels.is_rank_file) else { return Ok(()) };
    if let Some(other) = original.same_ranks_as {
        let message = format!(
            "no special tokens are added, because {} and {other} have these ranks and differ in those; convert the \
             model's folder, whose tokenizer_config.json lists them",
            original.name
        );
        repair.findings.push(Finding::believed(Evidence::Known, Code::OriginalRestored, message));
        return Ok(());
    }
    let (vocab, mut added) = (&mut repair.pipeline.vocab, Vec::new());
    original.each_added(|id, text, _| {
        while vocab.len() <= id as usize {
            vocab.push_unused();
        }
        if vocab.kind(id) == Kind::Unused {
            vocab.set_text(id, text.as_bytes());
            added.push(id);
        }
    });
    for (role, id) in [(Role::Bos, original.bos), (Role::Eos, original.eos)] {
        repair.pipeline.roles.set(role, id.filter(|id| added.contains(id)));
    }
    if !added.is_empty() {
        let message = format!("a rank file has no special tokens; {} are {}'s", vocab.describe(&added), original.name);
        repair.findings.push(Finding::believed(Evidence::Known, Code::OriginalRestored, message).with_ids(added));
    }
    Ok(())
}

/// Converters lose the type of user-defined pieces, and type as CONTROL whatever is spelled like a special token.
pub(super) fn restore_added(repair: &mut Repair) -> Result<()> {
    let Some(original) = &repair.original else { return Ok(()) };
    let (is_byte_level, roles) = (repair.pipeline.is_byte_level(), repair.pipeline.roles);
    let shows_user_defined = user_defined::are_shown_by_score(repair);
    let (vocab, known, mut retyped) = (&mut repair.pipeline.vocab, &mut repair.known_tokens, Vec::new());
    original.each_added(|id, text, listed| {
        // A piece with a plain space never matches, in the original either, so its spaces must not be escaped.
        let is_inert = listed.piece.is_some_and(|piece| piece == PieceType::Normal || text.contains(' '));
        if is_inert || !Vocabulary::has_added(vocab, id, text) {
            return;
        }
        if is_byte_level && !vocab.has_at(id, text) {
            vocab.set_text(id, text.as_bytes());
        }
        let stated = vocab.kind(id);
        // A fine-tune can make a user-defined piece of what its original has as a control or an added token.
        let is_own_piece = shows_user_defined && user_defined::has_their_score(vocab, id);
        if is_own_piece && matches!(listed.piece, Some(PieceType::Control | PieceType::Unknown)) {
            return;
        }
        // transformers makes a token with a role special, whatever the tokenizer.json says.
        let special = roles.has(id) || is_special(stated, text, listed);
        let kind = match listed.piece {
            Some(PieceType::Unknown) => Kind::Unknown,
            Some(PieceType::Control) => Kind::Control,
            Some(_) => Kind::UserDefined,
            None if is_own_piece => Kind::UserDefined,
            None if stated == Kind::Unknown => Kind::Unknown,
            None if special => Kind::Control,
            None => Kind::UserDefined,
        };
        if kind != stated {
            vocab.set_kind(id, kind);
            retyped.push(id);
        }
        let &AddedRow { normalized, lstrip, rstrip, single_word, .. } = listed;
        let flags = AddedToken { id, special, normalized: false, lstrip, rstrip, single_word };
        let is_piece = is_own_piece || listed.piece == Some(PieceType::UserDefined);
        known.push(KnownToken { flags, normalized, is_piece });
    });
    if !retyped.is_empty() && !repair.labels.is_rank_file {
        let message = format!("{} typed as in {}'s original", vocab.describe(&retyped), original.name);
        let finding = Finding::believed(Evidence::Known, Code::OriginalRestored, message);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(retyped));
    }
    Ok(())
}

/// The same tokens give other ids under other scores.
pub(super) fn check_scores(repair: &mut Repair) -> Result<()> {
    let is_scored = repair.pipeline.model.merges().is_none() && super::scores::loss(repair).is_none();
    if is_scored && repair.original.as_ref().is_some_and(|row| row.has_other_scores(&repair.pipeline.vocab)) {
        repair.findings.push(repair.contradiction("the list of scores", "other scores").with_key(names::SCORES));
    }
    Ok(())
}

/// The file's type is believed where it can tell, because a fine-tune may have changed the flag.
fn is_special(stated: Kind, text: &str, listed: &AddedRow) -> bool {
    let is_control_piece = matches!(listed.piece, Some(PieceType::Control | PieceType::Unknown));
    match stated {
        Kind::Control if !is_control_by_spelling(text) => true,
        Kind::UserDefined if !is_control_by_spelling(text) && !is_control_piece => false,
        _ => listed.special.unwrap_or(stated == Kind::Control || is_control_piece),
    }
}

impl Repair<'_> {
    pub(super) fn known_token(&self, id: Id) -> Option<&KnownToken> {
        let at = self.known_tokens.binary_search_by_key(&id, |token| token.flags.id).ok()?;
        Some(&self.known_tokens[at])
    }

    /// Whether the original shows what this token is, so that no guess is needed.
    pub(super) fn is_in_original(&self, id: Id) -> bool {
        self.original.as_ref().is_some_and(|row| row.is_trained(id)) || self.known_token(id).is_some()
    }

    /// Whether all ordinary tokens are the original's, so that what holds for its order holds for the file.
    pub(super) fn has_only_original_tokens(&self) -> bool {
        self.original.as_ref().is_some_and(|row| row.appended(&self.pipeline.vocab).next().is_none())
    }
}
