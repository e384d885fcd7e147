//! Laying the reference's tokens over the file's. No id shifts, and the count stays the file's.

use foldhash::HashSet;

use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{Id, Index, Kind, Pipeline, SPACE, Vocab, byte_token_name};

/// Whether training made a token, as against one that was added or fills a place.
pub(super) fn is_ordinary(vocab: &Vocab, id: Id) -> bool {
    matches!(vocab.kind(id), Kind::Normal | Kind::Byte) && !vocab.looks_special(id) && !is_filler(vocab, id)
}

fn is_filler(vocab: &Vocab, id: Id) -> bool {
    let text = vocab.text(id);
    let is_retired = vocab.kind(id) == Kind::Unused && text.starts_with(b"<unused ");
    text.is_empty()
        || is_retired
        || vocab.is_padding(id)
        || text.strip_prefix(SPACE.as_bytes()).is_some_and(|rest| rest.starts_with(b"[PAD"))
}

fn is_added_kind(kind: Kind) -> bool {
    matches!(kind, Kind::Control | Kind::UserDefined | Kind::Unknown)
}

/// Whether the file's text of an added token is a damaged form of the reference's, and no name of its own.
/// llama.cpp's converter (`get_vocab_base`) encodes and decodes such a text, which can add a token or a space, or
/// change letters.
fn is_damaged(file: &Vocab, wanted: &Vocab, id: Id) -> bool {
    let (own, right) = (file.str(id), wanted.str(id));
    let letters =
        |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase();
    let has_same_letters = !letters(right).is_empty() && letters(own) == letters(right);
    is_added_kind(wanted.kind(id)) && (own.contains(right) || own.contains('\u{fffd}') || has_same_letters)
}

/// How far the reference is believed where its tokens are not the file's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Authority {
    /// It was restored from this file, so a difference is a repair.
    Restored,
    /// An original with all its added tokens.
    Whole,
    /// A SentencePiece model, a rank file or a tekken.json. The model can have other names for their special tokens.
    TrainedTokens,
}

/// The file's tokens with the texts, scores and types of `wanted`, which is `reference` in llama.cpp's spelling.
/// The error says how the reference shows itself to be another model's.
pub(super) fn align(file: &Vocab, wanted: &Vocab, reference: &Pipeline, authority: Authority) -> Result<Vocab, String> {
    let (index, later) = Index::with_duplicates(file);
    let repeated: HashSet<Id> =
        later.iter().flat_map(|&id| [id, index.get(file, file.text(id)).unwrap_or(id)]).collect();
    // Converters differ in how they spell a space, a byte, and WordPiece's marks.
    let plain = |vocab: &Vocab, id| {
        let text = vocab.str(id).replace(SPACE, " ");
        match wanted.kind(id) {
            Kind::Byte => text.to_ascii_uppercase(),
            _ if reference.model.is_wordpiece() => text.trim_start_matches([' ', '#']).to_owned(),
            _ => text,
        }
    };
    let (mut aligned, mut strangers) = (file.clone(), Vec::new());
    for id in file.ids().take(wanted.len()) {
        let is_same = file.text(id) == wanted.text(id) || plain(file, id) == plain(wanted, id);
        // Gemma's tokenizer.json has a tab where its tokenizer.model has `<0x09>`, and llama.cpp finds either.
        if matches!(*wanted.text(id), [byte] if file.text(id) == byte_token_name(byte)) {
            continue;
        }
        let is_free = is_filler(file, id) || repeated.contains(&id);
        if is_filler(wanted, id) && !repeated.contains(&id) {
            // The reference has renamed tokens that the libraries refuse. llama.cpp takes those, so the file keeps
            // their text, unless that text is itself a stand-in.
            let is_refused = file.str(id).contains(['\0', '\u{fffd}']);
            if is_refused || is_filler(file, id) || file.looks_special(id) || is_added_kind(file.kind(id)) {
                continue;
            }
        } else if !is_same && !is_free && authority != Authority::Restored && !is_damaged(file, wanted, id) {
            let is_renamed =
                authority == Authority::TrainedTokens && !is_ordinary(file, id) && !is_ordinary(&reference.vocab, id);
            strangers.extend((!is_renamed).then_some(id));
            continue;
        }
        let are_added = is_same && is_added_kind(file.kind(id)) && is_added_kind(wanted.kind(id));
        // A run of spaces is found whether it is cut out as one or merged from `▁`.
        if file.text(id) != wanted.text(id) && !(are_added && file.str(id).trim_matches(' ').is_empty()) {
            aligned.set_text(id, wanted.text(id));
        }
        aligned.set_score(id, wanted.score(id));
        if !are_added {
            aligned.set_kind(id, wanted.kind(id));
        }
    }
    if let Some(&id) = strangers.first() {
        let (own, other) = (quoted(file.text(id)), quoted(reference.vocab.text(id)));
        return Err(format!(
            "{} other texts (first: {id} is {own} in the model and {other} there)",
            counted(strangers.len(), "token") + if strangers.len() == 1 { " has" } else { " have" }
        ));
    }
    let longer = if file.len() > wanted.len() { file } else { wanted };
    let beyond = || longer.ids().skip(file.len().min(wanted.len()));
    if authority != Authority::Restored && beyond().any(|id| is_ordinary(longer, id)) {
        return Err(format!("it has {}, and the model {}", counted(wanted.len(), "token"), grouped(file.len())));
    }
    // A duplicate can lie beyond the reference's last token.
    let (mut index, duplicates) = Index::with_duplicates(&aligned);
    for id in duplicates.into_iter().filter(|&id| id as usize >= wanted.len() && !file.text(id).is_empty()) {
        index.retire(&mut aligned, id);
    }
    Ok(aligned)
}

/// Gives the ids from `first` on, which the original lacks, the added tokens that were restored for them.
pub(super) fn add_special(aligned: &mut Vocab, restored: &Vocab, first: usize) {
    let index = Index::new(aligned);
    for id in restored.ids().take(aligned.len()).skip(first).filter(|&id| is_added_kind(restored.kind(id))) {
        if index.get(aligned, restored.text(id)).is_none_or(|other| other == id)
            && (is_filler(aligned, id) || !is_added_kind(aligned.kind(id)))
        {
            aligned.set_text(id, restored.text(id));
            aligned.set_kind(id, restored.kind(id));
        }
    }
}
