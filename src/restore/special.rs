//! Special tokens: who has which role, their types, and how they wrap a text.

use super::settings::Sources;
use super::{Repair, user_defined};
use crate::error::Result;
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::gguf::names;
use crate::known::layouts::USUAL_EOS;
use crate::known::model_labels::{GEMMA4, LLAMA};
use crate::known::pre_tokenizers::{BOS, SEP};
use crate::text::quoted;
use crate::tokenizer::{Id, Kind, Model, Pair, Pipeline, Role, Wrapping};

/// The names that a role's token usually has.
fn usual_names(role: Role, is_wordpiece: bool) -> &'static [&'static str] {
    match (role, is_wordpiece) {
        (Role::Unk, false) => &["<unk>", "[UNK]", "<|unk|>"],
        (Role::Unk, true) => &["[UNK]", "<unk>", "<|unk|>"],
        (Role::Pad, false) => &["<pad>"],
        (Role::Pad, true) => &["[PAD]", "<pad>"],
        (Role::Mask, _) => &["<mask>", "[MASK]"],
        (Role::Bos, false) => &["<s>", "<bos>"],
        (Role::Eos, false) => &["</s>", "<eos>"],
        (Role::Bos, true) => &["[CLS]", "<s>"],
        (Role::Eos, true) => &["[SEP]", "</s>"],
        _ => &[],
    }
}

/// A role without a key goes to the token with its usual name, else to llama.cpp's default if that is special.
pub(super) fn infer_roles(repair: &mut Repair) -> Result<()> {
    let (vocab, roles, labels) = (&repair.pipeline.vocab, &mut repair.pipeline.roles, &repair.labels);
    let is_wordpiece = repair.pipeline.model.is_wordpiece();
    if is_wordpiece {
        // Older BERT files say CLS and SEP, newer ones BOS and EOS.
        roles.set(Role::Bos, roles.get(Role::Cls).or(roles.get(Role::Bos)));
        roles.set(Role::Eos, roles.get(Role::Sep).or(roles.get(Role::Eos)));
    }
    let (mut inferred, mut ids) = (Vec::new(), Vec::new());
    for role in Role::COMMON {
        if roles.get(role).is_some() || labels.stated_roles.contains(&role) {
            continue;
        }
        let is_special = |&id: &Id| match vocab.kind(id) {
            Kind::Control => true,
            Kind::Normal => !labels.has_types && vocab.looks_special(id),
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
            repair
                .label
                .and_then(|label| label.default_id(role))
                .filter(|&id| (id as usize) < vocab.len() && !roles.has(id))
                .filter(is_special)
        };
        if let Some(id) = by_type().or_else(by_name).or_else(by_default) {
            roles.set(role, Some(id));
            ids.push(id);
            inferred.push(format!("{} is {id} {}", role.name(), quoted(vocab.text(id))));
        }
    }
    if is_wordpiece {
        roles.set(Role::Cls, roles.get(Role::Bos));
        roles.set(Role::Sep, roles.get(Role::Eos));
    }
    if !inferred.is_empty() {
        let message = format!("inferred from types, names or llama.cpp's defaults: {}", inferred.join(", "));
        repair
            .findings
            .push(Finding::note(Code::SpecialInferred, message).with_evidence(Evidence::Guessed).with_ids(ids));
    }
    Ok(())
}

/// SentencePiece and WordPiece need exactly one UNKNOWN token.
pub(super) fn keep_one_unknown(repair: &mut Repair) -> Result<()> {
    let pipeline = &mut *repair.pipeline;
    if !pipeline.has_pieces() && !pipeline.model.is_wordpiece() {
        return Ok(());
    }
    let needs_one = !pipeline.unknowns.byte_fallback;
    let (vocab, roles) = (&mut pipeline.vocab, &mut pipeline.roles);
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
            let message = format!("there is no unknown token, so <unk> is appended as id {id}, which the model lacks");
            repair.findings.push(Finding::believed(Evidence::Guessed, Code::UnknownAdded, message).with_ids([id]));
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
        let finding = Finding::believed(Evidence::Proven, Code::UnknownRetyped, message);
        repair.findings.push(finding.with_key(names::TYPES).with_ids([unknown]));
    }
    Ok(())
}

/// sentencepiece reports BOS, EOS and padding only if they are CONTROL. An ordinary word is left as it is.
pub(super) fn type_as_control(repair: &mut Repair) -> Result<()> {
    // A model that stops on another token can list the usual one as an added token.
    let (id, text) = USUAL_EOS;
    let displaced_eos = (repair.is_labelled(&LLAMA) && repair.pipeline.vocab.has_at(id, text)).then_some(id);
    let mut ids: Vec<Id> = repair.pipeline.roles.iter().map(|(_, id)| id).chain(displaced_eos).collect();
    // A piece that the original matches in text must stay USER_DEFINED.
    let shows_user_defined = user_defined::are_shown_by_score(repair);
    ids.retain(|&id| match repair.known_token(id) {
        Some(token) => !token.is_piece,
        None => !(shows_user_defined && user_defined::has_their_score(&repair.pipeline.vocab, id)),
    });
    let vocab = &mut repair.pipeline.vocab;
    let mut retyped = Vec::new();
    for id in ids {
        let is_special = match vocab.kind(id) {
            Kind::UserDefined | Kind::Unused => true,
            Kind::Normal => vocab.looks_special(id),
            Kind::Control | Kind::Unknown | Kind::Byte => false,
        };
        if is_special {
            vocab.set_kind(id, Kind::Control);
            retyped.push(id);
        }
    }
    if !retyped.is_empty() {
        let message = format!("{} with a special role typed CONTROL", vocab.describe(&retyped));
        let finding = Finding::believed(Evidence::Stated, Code::SpecialRetyped, message);
        repair.findings.push(finding.with_key(names::TYPES).with_ids(retyped));
    }
    Ok(())
}

/// BPE on pieces usually starts with BOS. Unigram and character models usually end with EOS.
fn usual_wrapping(pipeline: &Pipeline) -> Wrapping {
    match pipeline.model {
        Model::ScoredBpe | Model::ListedBpe(_) if pipeline.has_pieces() => {
            Wrapping { add_bos: true, add_eos: false, pair: Pair::Repeated }
        }
        Model::Unigram | Model::Character => Wrapping { add_bos: false, add_eos: true, pair: Pair::Joined },
        _ => Wrapping::default(),
    }
}

/// A GGUF reduces the post-processor to three flags, each of which can be absent.
pub(super) fn infer_wrapping(repair: &mut Repair) -> Result<()> {
    let (is_llama, labels) = (repair.is_labelled(&LLAMA), repair.labels);
    let name_has_bos = repair.pre_has(BOS);
    // Gemma 4's published config says no, and llama.cpp overrules it, because the model fails without a BOS.
    let needs_bos = repair.mentions(&GEMMA4);
    let add_sep = labels.add_sep.unwrap_or(repair.pre_has(SEP));
    let is_wordpiece = repair.pipeline.model.is_wordpiece();
    let mut choose = |is_fixed: bool, setting, key, stated, in_row| match is_fixed {
        true => Some(true),
        false => repair.choose(&Sources { setting, key, flag: None, given: None, stated, in_row }),
    };
    let add_bos = choose(is_wordpiece || needs_bos, Setting::AddBos, names::ADD_BOS, labels.add_bos, |row| row.add_bos);
    let add_eos = choose(is_wordpiece, Setting::AddEos, names::ADD_EOS, labels.add_eos, |row| row.add_eos);
    let pipeline = &mut *repair.pipeline;
    let usual = match repair.pre {
        Some(pre) => Wrapping { add_bos: pre.has(BOS), ..Wrapping::default() },
        // llama.cpp goes by the label, also where the scores show a unigram model.
        None if is_llama && pipeline.model.is_unigram() => Wrapping { add_bos: true, ..Wrapping::default() },
        None => usual_wrapping(pipeline),
    };
    let original = repair.original.as_ref();
    // Without a key llama.cpp adds a BOS under some names, also where the original leaves that to its chat template.
    let add_bos = add_bos.unwrap_or(usual.add_bos) || name_has_bos && labels.add_bos.is_none();
    let add_eos = add_eos.unwrap_or(usual.add_eos);
    for (role, is_added, id) in
        [(Role::Bos, add_bos, original.and_then(|row| row.bos)), (Role::Eos, add_eos, original.and_then(|row| row.eos))]
    {
        if is_added && pipeline.roles.get(role).is_none() && !labels.stated_roles.contains(&role) {
            pipeline.roles.set(role, id.filter(|id| pipeline.vocab.ids().contains(id)));
        }
    }
    let pair = if is_wordpiece {
        Pair::Segments
    } else if add_sep {
        // RoBERTa's `<s>` is its CLS.
        pipeline.roles.set(Role::Cls, pipeline.roles.get(Role::Cls).or(pipeline.roles.get(Role::Bos)));
        Pair::Separated
    } else if add_eos && !(add_bos && is_llama) {
        Pair::Joined
    } else {
        Pair::Repeated
    };
    pipeline.wrapping = Wrapping { add_bos, add_eos, pair };
    Ok(())
}

/// A tokenizer.model does not say what wraps a text.
pub(super) fn assume_wrapping(repair: &mut Repair) -> Result<()> {
    repair.pipeline.wrapping = usual_wrapping(repair.pipeline);
    let what = match repair.pipeline.wrappers() {
        (Some(_), _) => "starts with BOS",
        (_, Some(_)) => "ends with EOS",
        _ => return Ok(()),
    };
    let message = format!("a text with special tokens {what}, as is usual for this model type");
    repair.findings.push(Finding::note(Code::WrappingAssumed, message).with_evidence(Evidence::Guessed));
    Ok(())
}
