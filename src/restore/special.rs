//! Special tokens: who has which role, their types, and how they wrap a text.

use super::Repair;
use crate::error::Result;
use crate::finding::Code;
use crate::text::quoted;
use crate::tokenizer::{Algorithm, Family, Id, Kind, Pair, Role, Wrapping};

/// The names that a role's token usually has.
fn usual_names(role: Role, is_wordpiece: bool) -> &'static [&'static str] {
    match (role, is_wordpiece) {
        (Role::Unk, _) => &["<unk>", "[UNK]", "<|unk|>"],
        (Role::Pad, false) => &["<pad>"],
        (Role::Pad, true) => &["[PAD]", "<pad>"],
        (Role::Mask, _) => &["<mask>", "[MASK]"],
        (Role::Bos, false) => &["<s>"],
        (Role::Eos, false) => &["</s>"],
        (Role::Bos, true) => &["[CLS]", "<s>"],
        (Role::Eos, true) => &["[SEP]", "</s>"],
        _ => &[],
    }
}

/// The id that llama.cpp gives a role that has no key. Byte-level BPE's 11 is Falcon's alone.
fn default_id(role: Role, label: &str) -> Option<Id> {
    match (label, role) {
        ("llama", Role::Unk) | ("t5", Role::Pad) | ("bert", Role::Pad) => Some(0),
        ("llama", Role::Bos) | ("t5", Role::Eos) => Some(1),
        ("llama", Role::Eos) | ("t5", Role::Unk) => Some(2),
        ("bert", Role::Unk) => Some(100),
        ("bert", Role::Bos) => Some(101),
        ("bert", Role::Eos) => Some(102),
        _ => None,
    }
}

/// A role without a key goes to the token with its usual name, else to llama.cpp's default if that is special.
pub(super) fn infer_roles(repair: &mut Repair) -> Result<()> {
    let (vocab, roles, clues) = (&repair.tokenizer.vocab, &mut repair.tokenizer.roles, &repair.clues);
    let is_wordpiece = matches!(repair.tokenizer.family, Family::WordPiece(_));
    if is_wordpiece {
        // Older BERT files say CLS and SEP, newer ones BOS and EOS.
        roles.set(Role::Bos, roles.get(Role::Cls).or(roles.get(Role::Bos)));
        roles.set(Role::Eos, roles.get(Role::Sep).or(roles.get(Role::Eos)));
    }
    let mut inferred = Vec::new();
    for role in Role::COMMON {
        if roles.get(role).is_some() || clues.stated_roles.contains(&role) {
            continue;
        }
        let is_special = |&id: &Id| match vocab.kind(id) {
            Kind::Control => true,
            Kind::Normal => !clues.has_types && vocab.looks_special(id),
            _ => false,
        };
        let by_type = || vocab.ids_of(Kind::Unknown).next().filter(|_| role == Role::Unk);
        let by_name = || {
            usual_names(role, is_wordpiece)
                .iter()
                .filter_map(|name| repair.index.get(vocab, name.as_bytes()))
                .find(is_special)
        };
        let by_default = || {
            default_id(role, &clues.label)
                .filter(|&id| (id as usize) < vocab.len() && !roles.has(id))
                .filter(is_special)
        };
        if let Some(id) = by_type().or_else(by_name).or_else(by_default) {
            roles.set(role, Some(id));
            inferred.push(format!("{} is {id} {}", role.name(), quoted(vocab.text(id))));
        }
    }
    if is_wordpiece {
        roles.set(Role::Cls, roles.get(Role::Bos));
        roles.set(Role::Sep, roles.get(Role::Eos));
    }
    if !inferred.is_empty() {
        repair.note(
            Code::SpecialInferred,
            format!("inferred from types, names or llama.cpp's defaults: {}", inferred.join(", ")),
        );
    }
    Ok(())
}

/// SentencePiece and WordPiece need exactly one UNKNOWN token.
pub(super) fn keep_one_unknown(repair: &mut Repair) -> Result<()> {
    let tokenizer = &mut *repair.tokenizer;
    let needs_one = match &tokenizer.family {
        Family::Pieces(pieces) => !pieces.byte_fallback,
        Family::WordPiece(_) => true,
        _ => return Ok(()),
    };
    let (vocab, roles) = (&mut tokenizer.vocab, &mut tokenizer.roles);
    let typed: Vec<Id> = vocab.ids_of(Kind::Unknown).collect();
    let named = || usual_names(Role::Unk, false).iter().find_map(|name| repair.index.get(vocab, name.as_bytes()));
    // A key that points at an ordinary token is wrong: retyping that token would change ids.
    let stated = roles
        .get(Role::Unk)
        .filter(|&id| !matches!(vocab.kind(id), Kind::Normal | Kind::Byte) || vocab.looks_special(id));
    let ends_text = |id| [Role::Bos, Role::Eos].iter().any(|&role| roles.get(role) == Some(id));
    let chosen = stated.filter(|&id| !ends_text(id)).or(typed.first().copied()).or_else(named).or(stated);
    roles.set(Role::Unk, chosen);

    let Some(unknown) = chosen else {
        if needs_one {
            let id = vocab.push(b"<unk>", 0.0, Kind::Unknown);
            repair.index.insert(vocab, id);
            roles.set(Role::Unk, Some(id));
            repair.warn(
                Code::UnknownAdded,
                format!("there is no unknown token, so <unk> is appended as id {id}, which the model lacks"),
            );
        }
        return Ok(());
    };
    if typed != [unknown] {
        for &id in &typed {
            vocab.set_kind(id, Kind::Unused);
        }
        vocab.set_kind(unknown, Kind::Unknown);
        let message = format!(
            "token {unknown} {} is made the only UNKNOWN one; {} were typed so",
            quoted(vocab.text(unknown)),
            typed.len()
        );
        repair.note(Code::UnknownRetyped, message);
    }
    Ok(())
}

/// sentencepiece reports BOS, EOS and padding only if they are CONTROL. An ordinary word is left as it is.
pub(super) fn type_as_control(repair: &mut Repair) -> Result<()> {
    let tokenizer = &mut *repair.tokenizer;
    let vocab = &mut tokenizer.vocab;
    // Phi-3 stops on another token and lists its `</s>` as an added one.
    let displaced_eos = (repair.clues.label == "llama" && vocab.has_at(2, "</s>")).then_some(2);
    let mut retyped = Vec::new();
    for id in tokenizer.roles.iter().map(|(_, id)| id).chain(displaced_eos) {
        let is_marker = match vocab.kind(id) {
            Kind::UserDefined | Kind::Unused => true,
            Kind::Normal => vocab.looks_special(id),
            Kind::Control | Kind::Unknown | Kind::Byte => false,
        };
        if is_marker {
            vocab.set_kind(id, Kind::Control);
            retyped.push(id);
        }
    }
    if !retyped.is_empty() {
        let message = format!("{} with a special role typed CONTROL", vocab.describe(&retyped));
        repair.note(Code::SpecialRetyped, message);
    }
    Ok(())
}

/// Llama-style BPE starts with BOS. T5's unigram and SpeechT5's characters end with EOS.
fn usual_wrapping(family: &Family) -> Wrapping {
    match family.algorithm() {
        Some(Algorithm::ScoredBpe | Algorithm::RankedBpe(_)) => {
            Wrapping { add_bos: true, add_eos: false, pair: Pair::Repeated }
        }
        Some(Algorithm::Unigram | Algorithm::Char) => Wrapping { add_bos: false, add_eos: true, pair: Pair::Joined },
        Some(Algorithm::Word) | None => Wrapping::default(),
    }
}

/// A GGUF reduces the post-processor to three flags, each of which can be absent.
pub(super) fn infer_wrapping(repair: &mut Repair) -> Result<()> {
    let (tokenizer, clues) = (&mut *repair.tokenizer, &repair.clues);
    let usual = match tokenizer.family.algorithm() {
        // llama.cpp goes by the label, also where the scores show a unigram model.
        Some(Algorithm::Unigram) if clues.label == "llama" => Wrapping { add_bos: true, ..Wrapping::default() },
        _ => usual_wrapping(&tokenizer.family),
    };
    let is_wordpiece = matches!(tokenizer.family, Family::WordPiece(_));
    let add_bos = is_wordpiece || clues.add_bos.unwrap_or(usual.add_bos);
    let add_eos = is_wordpiece || clues.add_eos.unwrap_or(usual.add_eos);
    let pair = if is_wordpiece {
        Pair::Segments
    } else if clues.add_sep == Some(true) {
        // RoBERTa's `<s>` is its CLS.
        tokenizer.roles.set(Role::Cls, tokenizer.roles.get(Role::Cls).or(tokenizer.roles.get(Role::Bos)));
        Pair::Separated
    } else if add_eos && !(add_bos && clues.label == "llama") {
        Pair::Joined
    } else {
        Pair::Repeated
    };
    tokenizer.wrapping = Wrapping { add_bos, add_eos, pair };
    Ok(())
}

/// A tokenizer.model does not say what wraps a text.
pub(super) fn assume_wrapping(repair: &mut Repair) -> Result<()> {
    repair.tokenizer.wrapping = usual_wrapping(&repair.tokenizer.family);
    let what = match repair.tokenizer.wrappers() {
        (Some(_), _) => "starts with BOS",
        (_, Some(_)) => "ends with EOS",
        _ => return Ok(()),
    };
    repair.note(Code::WrappingAssumed, format!("a text with special tokens {what}, as is usual for this model type"));
    Ok(())
}
