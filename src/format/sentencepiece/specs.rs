//! The trainer and normalizer specs, which follow the pieces.

use prost::Message;

use super::proto::trainer_spec::ModelType;
use super::proto::{ModelProto, NormalizerSpec, TrainerSpec};
use super::tag;
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::{Algorithm, Charsmap, Id, Kind, ModelRest, Pieces, Role, Roles, Vocab};

/// The sizes of the `nmt_nfkc` charsmaps that sentencepiece has shipped. The name is only a label.
const NMT_NFKC_BYTES: [usize; 2] = [237_539, 237_561];

/// The roles that sentencepiece finds by name, each with its default name.
const NAMED_ROLES: [(Role, &str); 3] = [(Role::Bos, "<s>"), (Role::Eos, "</s>"), (Role::Pad, "<pad>")];

/// What `unk_id()`, `bos_id()`, `eos_id()` and `pad_id()` return. They ignore the spec's id fields.
pub(super) fn reported_roles(vocab: &Vocab, trainer: &TrainerSpec) -> Roles {
    let mut roles = Roles::default();
    roles.set(Role::Unk, vocab.ids_of(Kind::Unknown).next());
    for ((role, default), name) in
        NAMED_ROLES.into_iter().zip([trainer.bos_piece(), trainer.eos_piece(), trainer.pad_piece()])
    {
        let name = if name.is_empty() { default.as_bytes() } else { name };
        roles.set(role, vocab.ids_of(Kind::Control).find(|&id| vocab.text(id) == name));
    }
    roles
}

fn model_type(algorithm: &Algorithm) -> ModelType {
    match algorithm {
        Algorithm::ScoredBpe | Algorithm::RankedBpe(_) => ModelType::Bpe,
        Algorithm::Unigram => ModelType::Unigram,
        Algorithm::Char => ModelType::Char,
        Algorithm::Word => ModelType::Word,
    }
}

/// The specs for the first `len` tokens of a vocabulary that has one UNKNOWN token.
pub(super) fn assemble(
    vocab: &Vocab,
    len: usize,
    pieces: &Pieces,
    roles: Roles,
    findings: &mut Vec<Finding>,
) -> ModelProto {
    let unknown = vocab.ids_of(Kind::Unknown).next().unwrap_or_default();
    let [bos, eos, pad] = NAMED_ROLES.map(|(role, default)| {
        let id = roles.get(role).filter(|&id| (id as usize) < len);
        if let Some(id) = id.filter(|&id| vocab.kind(id) == Kind::Control) {
            return (Some(id as i32), Some(vocab.text(id).to_vec()));
        }
        if let Some(id) = id {
            let (role, text) = (role.name(), quoted(vocab.text(id)));
            let message =
                format!("{role}_id() will be -1: sentencepiece reports only CONTROL pieces, and {id} {text} is none");
            findings.push(Finding::note(Code::SpecialUnreported, message));
        }
        // Only a name that is no CONTROL piece turns a role off.
        let mut name = default.to_owned();
        while vocab.ids_of(Kind::Control).any(|id| vocab.text(id) == name.as_bytes()) {
            name.insert_str(0, "no ");
        }
        (Some(-1), Some(name.into_bytes()))
    });
    let model_type = model_type(&pieces.algorithm);
    // These two only shape training. BPE with byte fallback is trained as Llama's was.
    let like_llama = (model_type == ModelType::Bpe && pieces.charsmap.is_none()).then_some(true);
    let trainer = TrainerSpec {
        model_type: Some(model_type.into()),
        vocab_size: Some(len as i32),
        byte_fallback: Some(pieces.byte_fallback),
        split_digits: like_llama,
        allow_whitespace_only_pieces: like_llama,
        unk_id: Some(unknown as i32),
        unk_piece: Some(vocab.text(unknown).to_vec()),
        bos_id: bos.0,
        bos_piece: bos.1,
        eos_id: eos.0,
        eos_piece: eos.1,
        pad_id: pad.0,
        pad_piece: pad.1,
        ..TrainerSpec::default()
    };
    let normalizer = NormalizerSpec {
        add_dummy_prefix: Some(pieces.add_dummy_prefix),
        remove_extra_whitespaces: Some(pieces.remove_extra_whitespaces),
        escape_whitespaces: Some(true),
        ..charsmap_only(pieces.charsmap.as_ref())
    };
    ModelProto { trainer_spec: Some(trainer), normalizer_spec: Some(normalizer), ..ModelProto::default() }
}

/// A normalizer that applies a charsmap and leaves spaces alone.
pub(super) fn charsmap_only(charsmap: Option<&Charsmap>) -> NormalizerSpec {
    let blob = charsmap.map_or(&[][..], Charsmap::as_bytes);
    let name = match blob.len() {
        0 => "identity",
        len if NMT_NFKC_BYTES.contains(&len) => "nmt_nfkc",
        _ => "user_defined",
    };
    NormalizerSpec {
        name: Some(name.into()),
        precompiled_charsmap: Some(blob.to_vec()),
        add_dummy_prefix: Some(false),
        remove_extra_whitespaces: Some(false),
        escape_whitespaces: Some(false),
        normalization_rule_tsv: None,
    }
}

/// The specs of a model that was read, with every field kept.
/// What an override changed is appended, since the last value of a field wins.
pub(super) fn carry(rest: &ModelRest, pieces: &Pieces) -> Vec<u8> {
    let trainer = TrainerSpec::decode(&rest.trainer_spec[..]).unwrap_or_default();
    let normalizer = NormalizerSpec::decode(&rest.normalizer_spec[..]).unwrap_or_default();
    let changed = |new: bool, old: bool| (new != old).then_some(new);
    let trainer_change = TrainerSpec {
        model_type: Some(model_type(&pieces.algorithm)).filter(|&new| new != trainer.model_type()).map(i32::from),
        ..TrainerSpec::default()
    };
    let normalizer_change = NormalizerSpec {
        add_dummy_prefix: changed(pieces.add_dummy_prefix, normalizer.add_dummy_prefix()),
        remove_extra_whitespaces: changed(pieces.remove_extra_whitespaces, normalizer.remove_extra_whitespaces()),
        ..NormalizerSpec::default()
    };
    let mut encoded = Vec::new();
    for (tag, old, change) in [
        (tag::TRAINER_SPEC, &rest.trainer_spec, trainer_change.encode_to_vec()),
        (tag::NORMALIZER_SPEC, &rest.normalizer_spec, normalizer_change.encode_to_vec()),
        (tag::SELF_TEST, &rest.self_test, Vec::new()),
    ] {
        if old.len() + change.len() > 0 {
            encoded.push(tag);
            prost::encode_length_delimiter(old.len() + change.len(), &mut encoded).expect("a Vec grows");
            encoded.extend(old.iter().chain(&change));
        }
    }
    encoded.extend(&rest.others);
    encoded
}

/// Makes a carried trainer spec true of a vocabulary that has `len` pieces left.
pub(crate) fn renumber(rest: &mut ModelRest, len: usize, new_id: impl Fn(Id) -> Option<Id>) {
    let old = TrainerSpec::decode(&rest.trainer_spec[..]).unwrap_or_default();
    let moved = |id: i32| Some(Id::try_from(id).ok().and_then(&new_id).map_or(-1, |id| id as i32));
    let change = TrainerSpec {
        vocab_size: Some(len as i32),
        unk_id: moved(old.unk_id()),
        bos_id: moved(old.bos_id()),
        eos_id: moved(old.eos_id()),
        pad_id: moved(old.pad_id()),
        ..TrainerSpec::default()
    };
    rest.trainer_spec.extend(change.encode_to_vec());
    rest.self_test.clear();
}
