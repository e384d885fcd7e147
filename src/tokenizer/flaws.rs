//! What a library would refuse in a vocabulary, mended without shifting an id.

use super::SPACE;
use super::vocab::{Id, Index, Kind, Vocab};
use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::text::counted;

/// sentencepiece 0.2.3 refuses a piece of this many bytes.
const PIECE_BYTES: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    Duplicate,
    Empty,
    NotUtf8,
    Nul,
    TooLong,
}

impl Flaw {
    /// Why tokenizers would refuse `text`, or, with `as_piece`, why sentencepiece would.
    fn of(text: &[u8], as_piece: bool) -> Option<Self> {
        if text.is_empty() {
            Some(Self::Empty)
        } else if std::str::from_utf8(text).is_err() {
            Some(Self::NotUtf8)
        } else if as_piece && text.contains(&0) {
            Some(Self::Nul)
        } else if as_piece && text.len() >= PIECE_BYTES {
            Some(Self::TooLong)
        } else {
            None
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Duplicate => "a duplicate text",
            Self::Empty => "an empty text",
            Self::NotUtf8 => "a text that is not UTF-8",
            Self::Nul => "a NUL in the text",
            Self::TooLong => "a text of 8,000 bytes or more",
        }
    }
}

/// The tokens whose own text is flawed.
fn in_texts(vocab: &Vocab, as_pieces: bool) -> Vec<(Flaw, Id)> {
    let suspects = vocab.ids_with_doubtful_text(PIECE_BYTES, as_pieces);
    suspects.filter_map(|id| Some((Flaw::of(vocab.text(id), as_pieces)?, id))).collect()
}

/// Renames each flawed token to something that never matches, and returns an index of the result.
/// `as_pieces` adds sentencepiece's rules to those of tokenizers.
pub(crate) fn retire(vocab: &mut Vocab, as_pieces: bool, findings: &mut Vec<Finding>) -> Index {
    let mut flawed = in_texts(vocab, as_pieces);
    let (mut index, duplicates) = Index::with_duplicates(vocab);
    for later in duplicates {
        if Flaw::of(vocab.text(later), as_pieces).is_some() {
            continue;
        }
        // Of two tokens with the same text the first keeps it, unless the first is the unused one.
        let first = index.get(vocab, vocab.text(later)).unwrap_or(later);
        let later_stays = vocab.kind(first) == Kind::Unused && vocab.kind(later) != Kind::Unused;
        if later_stays {
            index.insert(vocab, later);
        }
        flawed.push((Flaw::Duplicate, if later_stays { first } else { later }));
    }
    flawed.sort_unstable();
    vocab.fits_pieces = as_pieces;
    for group in flawed.chunk_by(|a, b| a.0 == b.0) {
        let ids: Vec<Id> = group.iter().map(|&(_, id)| id).collect();
        let message = format!(
            "{} with {}: each keeps its id under a name that never matches",
            vocab.describe(&ids),
            group[0].0.describe()
        );
        findings.push(Finding::warning(Code::TokenRetired, message).with_evidence(Evidence::Proven).with_ids(&*ids));
        for id in ids {
            index.retire(vocab, id);
        }
    }
    index
}

/// Spells the spaces of USER_DEFINED tokens as `▁`, without which a piece never matches.
pub(crate) fn escape_spaces(vocab: &mut Vocab, index: &mut Index, findings: &mut Vec<Finding>) {
    let spaced: Vec<Id> = vocab.ids_of(Kind::UserDefined).filter(|&id| vocab.text(id).contains(&b' ')).collect();
    let (escaped, stuck): (Vec<Id>, Vec<Id>) = spaced.into_iter().partition(|&id| {
        let escaped = vocab.str(id).replace(' ', SPACE);
        escaped.len() < PIECE_BYTES && index.rename(vocab, id, escaped.as_bytes())
    });
    if !escaped.is_empty() {
        let message = format!("spaces spelled as ▁ in {}", vocab.describe(&escaped));
        findings.push(Finding::believed(Evidence::Proven, Code::SpacesEscaped, message).with_ids(escaped));
    }
    if !stuck.is_empty() {
        let message = format!(
            "{} left with spaces, and so never matched: the spelling with ▁ is taken or too long",
            vocab.describe(&stuck)
        );
        findings.push(Finding::warning(Code::SpacesEscaped, message).with_evidence(Evidence::Stated).with_ids(stuck));
    }
}

/// sentencepiece needs an UNKNOWN piece even where no text produces it.
pub(crate) fn append_unknown(vocab: &mut Vocab, findings: &mut Vec<Finding>) {
    let mut name = "<unk>".to_owned();
    while vocab.find(&name).is_some() {
        name.insert(1, '_');
    }
    let id = vocab.push(name.as_bytes(), 0.0, Kind::Unknown);
    findings.push(Finding::note(
        Code::UnknownAdded,
        format!("sentencepiece needs an unknown piece, so {name} is appended as id {id}"),
    ));
}

/// The note for the ids that a file gives no token, which its reader has typed UNUSED.
pub(crate) fn note_gaps(vocab: &Vocab) -> Option<Finding> {
    let count = vocab.ids_of(Kind::Unused).count();
    let message = format!("{} without a token filled with names that never match", counted(count, "id"));
    (count > 0).then(|| Finding::note(Code::IdsMissing, message))
}
