//! What in a tokenizer's keys stops llama.cpp from loading a file.

use super::special::stripping_name;
use crate::error::Result;
use crate::format::gguf::{Edit, Header, Item, Number, Type, Value, names};
use crate::known::llama_cpp::UNSTRIPPED;
use crate::known::model_labels::{BERT, GEMMA4, GPT2, LLAMA, RWKV, T5};
use crate::known::pre_tokenizers::{IDS_ARE_RANKS, PREFIXED_WORDS, PreTokenizer};
use crate::known::token_names::FILL_ROLES;
use crate::text::{grouped, quoted};
use crate::tokenizer::{Id, Index, Kind, Prefix, Role, Vocab};

pub(crate) struct Refusal {
    pub(crate) key: String,
    /// What is wrong with the key.
    pub(crate) message: String,
    /// The same value in a form that llama.cpp takes, where that needs no other knowledge.
    pub(crate) edit: Option<Edit>,
}

impl Refusal {
    fn new(key: &str, message: String) -> Self {
        Self { key: key.to_owned(), message, edit: None }
    }
}

pub(crate) fn of(header: &Header) -> Result<Vec<Refusal>> {
    let vocab = super::stated_vocab(header)?;
    let text = |key| header.text(key).ok().flatten();
    let label = text(names::MODEL).unwrap_or_default();
    let mut found = scalars(header);
    found.extend(arrays(header, &vocab, &label));

    if !header.has(names::MODEL) {
        found.push(Refusal::new(names::MODEL, "this key is missing".into()));
    } else if label.is_empty() {
        found.push(Refusal::new(names::MODEL, "it is empty".into()));
    }
    let pre = text(names::PRE).filter(|name| !name.is_empty() && label == GPT2.name);
    found.extend(pre.as_deref().and_then(refused_pre));
    found.extend(text(names::PREPEND_SCHEME).and_then(|scheme| refused_scheme(&scheme, &label, pre.as_deref())));
    let may_lack_merges = pre.and_then(|name| PreTokenizer::named(&name)).is_some_and(|pre| pre.has(IDS_ARE_RANKS));
    if [GPT2.name, GEMMA4.name].contains(&&*label) && !header.has(names::MERGES) && !may_lack_merges {
        found.push(Refusal::new(names::MERGES, "this key is missing".into()));
    }

    let (index, mut duplicates) = Index::with_duplicates(&vocab);
    duplicates.retain(|&id| !vocab.text(id).is_empty());
    if !duplicates.is_empty() {
        found.push(Refusal::new(
            names::TOKENS,
            format!("it has {} with the text of an earlier one", vocab.describe(&duplicates)),
        ));
    }
    found.extend(refused_bytes(&vocab, &label));
    let lacking = UNSTRIPPED.iter().chain(&["</s>"]).find(|text| index.get(&vocab, *text).is_none());
    if let Some((part, lacking)) = stripping_name(header).zip(lacking) {
        let message =
            format!("it has \"{part}\" in it, so the model is taken for Phi-3 and must have the token {lacking}");
        found.push(Refusal::new(names::NAME, message));
    }
    Ok(found)
}

/// llama.cpp reads a BYTE token's value from the fourth byte of its text on, and WordPiece has no such tokens.
fn refused_bytes(vocab: &Vocab, label: &str) -> Option<Refusal> {
    let is_refused = |&id: &Id| label == BERT.name || label != RWKV.name && (1..3).contains(&vocab.text(id).len());
    let misnamed = Some(Vec::from_iter(vocab.ids_of(Kind::Byte).filter(is_refused))).filter(|ids| !ids.is_empty())?;
    let mut mended = vocab.clone();
    misnamed.iter().for_each(|&id| mended.set_kind(id, Kind::Normal));
    // With scores, it can be a byte token that has lost its name.
    let edit = (![LLAMA.name, T5.name].contains(&label)).then(|| Edit::types(&mended));
    Some(Refusal {
        edit,
        ..Refusal::new(names::TYPES, format!("it has the type BYTE for {}", vocab.describe(&misnamed)))
    })
}

/// A name that is not known here is no refusal, because a later release may know it.
fn refused_pre(name: &str) -> Option<Refusal> {
    let pre = PreTokenizer::named(name).filter(|pre| pre.name != name)?;
    let refusal = Refusal::new(names::PRE, format!("it is {}, and letter case counts", quoted(name)));
    Some(Refusal { edit: Some(Edit::set(names::PRE, pre.name)), ..refusal })
}

fn refused_scheme(name: &str, label: &str, pre: Option<&str>) -> Option<Refusal> {
    let (why, edit) = match Prefix::named(name) {
        None => {
            let meant = Prefix::named(&name.to_ascii_lowercase());
            ("and must be always, first or never", meant.map(|meant| Edit::set(names::PREPEND_SCHEME, meant.name())))
        }
        Some(Prefix::Always) if [GPT2.name, GEMMA4.name].contains(&label) => {
            let is_in_name = pre.and_then(PreTokenizer::named).is_some_and(|pre| pre.has(PREFIXED_WORDS));
            ("which BPE by merges cannot have", is_in_name.then(|| Edit::remove(names::PREPEND_SCHEME)))
        }
        Some(_) => return None,
    };
    Some(Refusal { edit, ..Refusal::new(names::PREPEND_SCHEME, format!("it is {}, {why}", quoted(name))) })
}

fn wrong_type(key: &str, value: Value, expected: &str, item: Option<Item>) -> Refusal {
    let actual = value.type_name();
    let edit = Some(Edit { item, ..Edit::remove(key) });
    Refusal { edit, ..Refusal::new(key, format!("its type is {actual}, and must be {expected}")) }
}

fn scalars(header: &Header) -> Vec<Refusal> {
    let text = |key: &str| header.text(key).ok().flatten().map(|text| text.trim().to_ascii_lowercase());
    let mut found = Vec::new();
    for key in [names::ARCHITECTURE, names::NAME, names::MODEL, names::PRE, names::PREPEND_SCHEME] {
        let value = header.value(key).filter(|value| !matches!(value, Value::String(_)));
        found.extend(value.map(|value| wrong_type(key, value, "string", None)));
    }
    for key in [
        names::ADD_BOS,
        names::ADD_EOS,
        names::ADD_SEP,
        names::PREFIX,
        names::EXTRA_SPACES,
        names::LOWERCASE,
        names::STRIP_ACCENTS,
        names::NFC,
        names::CLEAN_SPACES,
        names::DNA_TAGS,
    ] {
        let value = header.value(key).filter(|value| !matches!(value, Value::Number(Number::Bool, _)));
        let flag = || header.flag(key).ok().flatten().or_else(|| text(key)?.parse().ok());
        found.extend(value.map(|value| wrong_type(key, value, "bool", flag().map(Item::from))));
    }
    let roles = Role::ALL.into_iter().filter(|&role| role != Role::Cls).map(names::role);
    for key in roles.chain(FILL_ROLES.iter().flat_map(|role| role.keys).map(|name| names::id_of(name))) {
        let value = header.value(&key).filter(|value| !matches!(value, Value::Number(Number::Unsigned(4), _)));
        let stated = || header.number(&key).ok().flatten()?.whole::<u32>();
        let id = || stated().or_else(|| text(&key)?.parse().ok());
        found.extend(value.map(|value| wrong_type(&key, value, "u32", id().map(Item::from))));
    }
    found
}

fn arrays(header: &Header, vocab: &Vocab, label: &str) -> Vec<Refusal> {
    use Number::{Float, Signed, Unsigned};
    let mut found = Vec::new();
    for (key, allowed) in [(names::SCORES, &[Float(4), Signed(4)][..]), (names::TYPES, &[Signed(4)])] {
        let Some(value) = header.value(key) else { continue };
        let count = if let Value::Array { item: Type::Number(_), count, .. } = value { count } else { 0 };
        // The tokens that a short array leaves out are ordinary ones that merge last.
        let item = || {
            let lowest = vocab.scores().iter().copied().fold(0.0, f32::min);
            let score = |id| if (id as usize) < count { vocab.score(id) } else { lowest };
            let item =
                if key == names::SCORES { Some(Item::floats(vocab.ids().map(score))) } else { Edit::types(vocab).item };
            item.filter(|_| count > 0)
        };
        if !matches!(value, Value::Array { item: Type::Number(number), .. } if allowed.contains(&number)) {
            found.push(wrong_type(key, value, &format!("array of {}", Type::Number(allowed[0])), item()));
        } else if count < vocab.len() {
            let message = format!("it has {} entries for {} tokens", grouped(count), grouped(vocab.len()));
            found
                .push(Refusal { edit: Some(Edit { item: item(), ..Edit::remove(key) }), ..Refusal::new(key, message) });
        }
    }
    let is_ids = |value: &Value| matches!(value, Value::Array { item: Type::Number(Signed(4)), .. });
    if let Some(value) = header.value(names::SUPPRESSED).filter(|value| !is_ids(value)) {
        let ids = header.numbers(names::SUPPRESSED, vocab.len(), |id| u64::from(id as i32 as u32)).ok().flatten();
        found.push(wrong_type(names::SUPPRESSED, value, "array of i32", ids.map(|ids| Item::Numbers(Signed(4), ids))));
    }
    let merges = header.value(names::MERGES).filter(|_| [GPT2.name, GEMMA4.name].contains(&label));
    if let Some(value) = merges.filter(|value| !matches!(value, Value::Array { item: Type::String, .. })) {
        found.push(wrong_type(names::MERGES, value, "array of string", None));
    }
    let is_bytes = |value: &Value| matches!(value, Value::Array { item: Type::Number(Unsigned(1) | Signed(1)), .. });
    if let Some(value) = header.value(names::CHARSMAP).filter(|value| label == T5.name && !is_bytes(value)) {
        // The reader decodes the forms that are known, so the key stays for it.
        found.push(Refusal { edit: None, ..wrong_type(names::CHARSMAP, value, "array of u8", None) });
    }
    found
}
