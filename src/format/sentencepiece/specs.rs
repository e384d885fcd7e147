//! The trainer and normalizer specs, which follow the pieces.

use prost::Message;

use super::proto::trainer_spec::ModelType;
use super::proto::{ModelProto, NormalizerSpec, TrainerSpec};
use super::tag;
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::{Charsmap, Id, Kind, Model, PieceRules, Pipeline, Role, Roles, Vocab};

/// A tokenizer.model without its pieces, still encoded, so that writing it back loses no field.
#[derive(Clone, Default)]
pub(crate) struct StoredSpecs {
    pub(super) trainer_spec: Vec<u8>,
    pub(super) normalizer_spec: Vec<u8>,
    /// Samples that sentencepiece checks on load. They hold only while nothing is changed.
    pub(super) self_test: Vec<u8>,
    /// Every other field, with its tag.
    pub(super) others: Vec<u8>,
}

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

fn model_type(model: &Model) -> ModelType {
    match model {
        Model::Unigram => ModelType::Unigram,
        Model::Character => ModelType::Char,
        Model::Word => ModelType::Word,
        _ => ModelType::Bpe,
    }
}

/// The specs for the first `len` tokens of a vocabulary that has one UNKNOWN token.
pub(super) fn assemble(
    vocab: &Vocab,
    len: usize,
    model: &Model,
    rules: &PieceRules,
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
        // sentencepiece finds a role by its name and ignores the id, so an unset role needs a name that no CONTROL
        // piece has.
        let mut name = default.to_owned();
        while vocab.ids_of(Kind::Control).any(|id| vocab.text(id) == name.as_bytes()) {
            name.insert_str(0, "no ");
        }
        (Some(-1), Some(name.into_bytes()))
    });
    let model_type = model_type(model);
    // These two only shape training. BPE with byte fallback is trained as Llama's was.
    let like_llama = (model_type == ModelType::Bpe && rules.charsmap.is_none()).then_some(true);
    let trainer = TrainerSpec {
        model_type: Some(model_type.into()),
        vocab_size: Some(len as i32),
        byte_fallback: Some(vocab.ids_of(Kind::Byte).next().is_some()),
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
        add_dummy_prefix: Some(rules.add_dummy_prefix),
        remove_extra_whitespaces: Some(rules.remove_extra_whitespaces),
        escape_whitespaces: Some(true),
        ..charsmap_only(rules.charsmap.as_ref())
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
pub(super) fn carry(stored: &StoredSpecs, model: &Model, rules: &PieceRules, is_repaired: bool) -> Vec<u8> {
    let trainer = TrainerSpec::decode(&stored.trainer_spec[..]).unwrap_or_default();
    let normalizer = NormalizerSpec::decode(&stored.normalizer_spec[..]).unwrap_or_default();
    let changed = |new: bool, old: bool| (new != old).then_some(new);
    let trainer_change = TrainerSpec {
        model_type: Some(model_type(model)).filter(|&new| new != trainer.model_type()).map(i32::from),
        ..TrainerSpec::default()
    };
    let normalizer_change = NormalizerSpec {
        add_dummy_prefix: changed(rules.add_dummy_prefix, normalizer.add_dummy_prefix()),
        remove_extra_whitespaces: changed(rules.remove_extra_whitespaces, normalizer.remove_extra_whitespaces()),
        ..NormalizerSpec::default()
    };
    let is_changed = is_repaired || trainer_change.encoded_len() + normalizer_change.encoded_len() > 0;
    let self_test = if is_changed { &Vec::new() } else { &stored.self_test };
    let mut encoded = Vec::new();
    for (tag, old, change) in [
        (tag::TRAINER_SPEC, &stored.trainer_spec, trainer_change.encode_to_vec()),
        (tag::NORMALIZER_SPEC, &stored.normalizer_spec, normalizer_change.encode_to_vec()),
        (tag::SELF_TEST, self_test, Vec::new()),
    ] {
        if old.len() + change.len() > 0 {
            encoded.push(tag);
            prost::encode_length_delimiter(old.len() + change.len(), &mut encoded).expect("a Vec grows");
            encoded.extend(old.iter().chain(&change));
        }
    }
    encoded.extend(&stored.others);
    encoded
}

impl StoredSpecs {
    /// The specs for `pruned`, which has only the tokens `old_ids`.
    pub(crate) fn renumbered(&self, pruned: &Pipeline, old_ids: &[Id]) -> Self {
        let old = TrainerSpec::decode(&self.trainer_spec[..]).unwrap_or_default();
        let new_id = |id: i32| old_ids.binary_search(&id.try_into().ok()?).ok();
        let moved = |id: i32| Some(new_id(id).map_or(-1, |id| id as i32));
        let change = TrainerSpec {
            vocab_size: Some((pruned.vocab.len() - pruned.tokens_after_model) as i32),
            unk_id: moved(old.unk_id()),
            bos_id: moved(old.bos_id()),
            eos_id: moved(old.eos_id()),
            pad_id: moved(old.pad_id()),
            ..TrainerSpec::default()
        };
        let trainer_spec = [&self.trainer_spec[..], &change.encode_to_vec()].concat();
        Self { trainer_spec, self_test: Vec::new(), ..self.clone() }
    }
}
