//! Pruning a GGUF with its tensors: the rows of the dropped tokens are cut out, and nothing is requantized.

use crate::engine::llama_cpp::{Runtime, Runtimes, unknown_pre};
use crate::error::{Error, Result};
use crate::evidence::{Evidence, Setting};
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::format::gguf::tensors::Tensor;
use crate::format::gguf::{Edit, Header, Item, Number, Type, Value, names};
use crate::known::llama_cpp::{DRAFT_TENSORS, HASHING_KEYS, TOKEN_TENSORS, UNINDEXED_TENSORS, is_unknown_key};
use crate::known::model_labels::LLAMA;
use crate::limits;
use crate::ops::cancel::Cancel;
use crate::ops::check::{Goal, Remedy, find_faults};
use crate::ops::model::{Model, Shard, Stretch};
use crate::ops::read_back;
use crate::options::Options;
use crate::text::{grouped, quoted};
use crate::tokenizer::{Id, byte_alphabet};

/// Whole tokenizers that would still describe the old vocabulary.
const STALE_KEYS: [&str; 2] = [names::EMBEDDED_JSON, names::EMBEDDED_RWKV];

const CUT_ELSEWHERE: &str = "prune to another format with --map, and cut the original weights";

/// Whether a key holds one id or several, as `t5.decoder_start_token_id` does.
fn holds_ids(key: &str) -> bool {
    key.contains("token_id") || key.ends_with("token_index") || key.ends_with(".suppress_tokens")
}

/// Whether a number under this key may be an id, as under `bos_id` or `image_token`, or may be something else.
fn may_name_token(key: &str) -> bool {
    key.ends_with("_id") || key.ends_with("_token") && !key.ends_with("per_token")
}

/// Rows are found by the sizes of the types, so those must agree with the offsets.
fn check_offsets(shard: &Shard) -> Result<()> {
    let mut in_order: Vec<&Tensor> = shard.tensors.iter().collect();
    in_order.sort_by_key(|tensor| (tensor.offset, tensor.end()));
    let refuse = |why| Error::unsupported(format!("{why}, so its rows cannot be found"), CUT_ELSEWHERE);
    shard.describe_misplaced(in_order).map_or(Ok(()), |why| Err(refuse(why).in_file(&shard.name)))
}

pub(crate) struct WholeModel {
    shards: Vec<Shard>,
    /// The keys, with the tokenizer mended.
    header: Header,
    pub(super) runtime: Runtime,
    /// The tokenizer, as far as it is more than a guess.
    reading: Option<Reading>,
    pub(crate) findings: Vec<Finding>,
}

impl WholeModel {
    /// Fails for a model that cannot be cut, so that this is known before the corpus is read.
    pub(crate) fn new(model: Model, options: &Options, cancel: &Cancel) -> Result<Self> {
        let runtimes = Runtimes::default();
        let checker = find_faults(&model, Goal { only_faults: true, ..Goal::new(None, options, cancel) }, &runtimes)?;
        checker.prove_harmless()?;
        if let Some(name) = unknown_pre(&checker.header) {
            let cause = format!("its pre-tokenizer {} is not known, so neither are the tokens of a text", quoted(name));
            return Err(Error::unsupported(cause, "pass --pre NAME to replace it with a known one"));
        }
        let mended = checker.changed_keys(&model.first.header);
        let mut findings = Vec::new();
        if !mended.is_empty() {
            let message = format!("the tokenizer is also mended, as `fix` does it: {}", mended.join(", "));
            findings.push(Finding::warning(Code::KeysMended, message));
        }
        let Some(runtime) = Runtime::load(&checker.header)? else {
            let fault = checker.faults.iter().find(|fault| fault.remedy != Remedy::Fix).map(ToString::to_string);
            return Err(Error::unsupported(fault.unwrap_or_default(), "mend it first with `gguf2spm fix`"));
        };
        let later = model.later_shards().collect::<Result<Vec<_>>>()?;
        let shards = [model.first].into_iter().chain(later).collect();
        let model = Self { shards, header: checker.header, runtime, reading: checker.reference, findings };
        model.check_keys()?;
        model.shards.iter().try_for_each(check_offsets)?;
        model.shards.iter().try_for_each(Shard::check_whole)?;
        model.tensors().try_for_each(|(_, tensor)| model.row_bytes(tensor).map(drop))?;
        Ok(model)
    }

    /// Refuses a key that may depend on the ids in a way that is not known.
    fn check_keys(&self) -> Result<()> {
        let is_whole = |number| matches!(number, Number::Signed(_) | Number::Unsigned(_));
        let depends_on_ids = |key: &&str| match self.header.value(key) {
            _ if HASHING_KEYS.iter().any(|part| key.contains(part)) => true,
            _ if holds_ids(key) || key.starts_with(names::TOKENIZER) && !is_unknown_key(key) => false,
            Some(Value::Array { count, .. }) if count == self.runtime.vocab.len() => true,
            Some(Value::Array { item: Type::Number(number), .. }) => is_whole(number) && key.contains("token"),
            Some(Value::Number(number, _)) => is_whole(number) && (is_unknown_key(key) || may_name_token(key)),
            _ => false,
        };
        let Some(key) = self.header.names().filter(depends_on_ids).min() else { return Ok(()) };
        let cause = format!("its key {} may depend on the ids of tokens, and cannot be renumbered", quoted(key));
        Err(Error::unsupported(cause, CUT_ELSEWHERE))
    }

    /// The name of a key of the model's architecture.
    fn own_key(&self, end: &str) -> String {
        self.header.text(names::ARCHITECTURE).ok().flatten().unwrap_or_default() + end
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.shards.iter().map(Shard::size).sum()
    }

    /// Each tensor with its shard, in the order of their data.
    fn tensors(&self) -> impl Iterator<Item = (usize, &Tensor)> {
        let mut all: Vec<_> = self
            .shards
            .iter()
            .enumerate()
            .flat_map(|(at, shard)| shard.tensors.iter().map(move |it| (at, it)))
            .collect();
        all.sort_by_key(|&(at, tensor)| (at, tensor.offset));
        all.into_iter()
    }

    /// The bytes that each token has in `tensor`. `None` if it is not indexed by token.
    fn row_bytes(&self, tensor: &Tensor) -> Result<Option<u64>> {
        let (name, tokens) = (String::from_utf8_lossy(&tensor.name), self.runtime.vocab.len() as u64);
        let refuse =
            |why: String| Error::unsupported(format!("its tensor {} {why}", quoted(&tensor.name)), CUT_ELSEWHERE);
        // The name without its layer's number.
        let role = name.split_once("blk.").and_then(|(_, rest)| rest.split_once('.')).map_or(&*name, |(_, role)| role);
        let stem = role.strip_suffix(".weight").or(role.strip_suffix(".bias")).unwrap_or(role);
        if tensor.len().is_none() {
            return Err(refuse(format!("has the type {}, whose size is not known for that shape", tensor.type_code)));
        }
        if DRAFT_TENSORS.contains(&stem) {
            return Err(refuse("ties this draft model to the ids of another model".into()));
        }
        if !TOKEN_TENSORS.contains(&stem) {
            let is_unclear =
                tensor.shape.contains(&tokens) && !UNINDEXED_TENSORS.split_whitespace().any(|known| known == stem);
            return if is_unclear {
                Err(refuse("has the size of the vocabulary, and its role is not known".into()))
            } else {
                Ok(None)
            };
        }
        // A shape can end in dimensions of size 1, which are skipped.
        let dimensions = tensor.shape.iter().rposition(|&size| size != 1).map_or(0, |at| at + 1);
        match tensor.shape[..dimensions].split_last() {
            Some((&rows, row)) if rows == tokens => {
                tensor.bytes_of(row).map(Some).ok_or_else(|| refuse("has blocks that span tokens".into()))
            }
            _ => Err(refuse(format!("has the shape {:?}, and there are {} tokens", tensor.shape, grouped(tokens)))),
        }
    }

    /// The keys that hold ids, with their values.
    fn id_keys(&self) -> impl Iterator<Item = (&str, Item)> {
        self.header
            .names()
            .filter(|key| holds_ids(key))
            .take(limits::TOKENIZER_KEYS.max)
            .filter_map(|key| Some((key, self.header.item(key)?)))
    }

    /// The tokens that a key names, or that llama.cpp gives a meaning to.
    pub(super) fn held_ids(&self) -> Vec<Id> {
        let (runtime, vocab) = (&self.runtime, &self.runtime.vocab);
        let named =
            self.id_keys().filter(|(key, _)| !key.ends_with(".suppress_tokens")).flat_map(|(_, item)| match item {
                Item::Number(number, bits) => vec![number.value_of(bits).whole()],
                Item::Numbers(number, items) => items.into_iter().map(|bits| number.value_of(bits).whole()).collect(),
                _ => Vec::new(),
            });
        let specials = vocab.ids().filter(|&id| runtime.is_special(id) && !vocab.is_padding(id));
        let labels = match self.header.item(&self.own_key(names::DECISION_LABELS)) {
            Some(Item::Texts(texts)) => texts,
            _ => Vec::new(),
        };
        let labels = labels.iter().flat_map(|text| runtime.encode(&String::from_utf8_lossy(text)).unwrap_or_default());
        let all = named.flatten().chain(labels).chain(runtime.roles.iter().map(|(_, id)| id)).chain(specials);
        all.filter(|id| vocab.ids().contains(id)).collect()
    }

    /// The keys for the tokens `old_ids`. Each keeps its type.
    fn edits(&self, old_ids: &[Id]) -> Result<Vec<Edit>> {
        let (header, vocab) = (&self.header, &self.runtime.vocab);
        let new_id = |old: Id| old_ids.binary_search(&old).ok().map(|new| new as u64);
        let mut edits = Vec::new();
        for key in [names::TOKENS, names::SCORES, names::TYPES] {
            edits.extend(
                match header.item(key) {
                    Some(Item::Texts(all)) => {
                        Some(Item::Texts(old_ids.iter().map(|&id| all[id as usize].clone()).collect()))
                    }
                    Some(Item::Numbers(number, all)) => {
                        Some(Item::Numbers(number, old_ids.iter().map(|&id| all[id as usize]).collect()))
                    }
                    _ => None,
                }
                .map(|item| Edit::set(key, item)),
            );
        }
        if let Some(Item::Texts(mut merges)) = header.item(names::MERGES) {
            let is_kept = |text: &str| {
                let find = |text: &str| self.runtime.index.get(vocab, text);
                find(text).or_else(|| find(&text.replace(byte_alphabet::SPACE, " "))).and_then(new_id).is_some()
            };
            merges.retain(|merge| {
                let merge = String::from_utf8_lossy(merge);
                let cut =
                    merge.bytes().skip(1).position(|byte| byte == b' ').map(|at| (&merge[..=at], &merge[at + 2..]));
                cut.is_some_and(|(left, right)| [left, right, &[left, right].concat()].into_iter().all(is_kept))
            });
            edits.push(Edit::set(names::MERGES, Item::Texts(merges)));
        }
        // Where a role has no key, llama.cpp assumes a fixed id. If that token moves, the role needs a key.
        let defaults = self.runtime.roles.iter().map(|(role, id)| (names::role(role), id));
        let moved: Vec<Edit> = defaults
            .filter_map(|(key, id)| {
                let new = new_id(id)? as Id;
                let is_stated = header.number(&key).ok()?.and_then(|stated| stated.whole()) == Some(id);
                (new != id && !is_stated).then(|| Edit::set(&key, new))
            })
            .collect();
        for (key, item) in self.id_keys() {
            edits.extend(
                match item {
                    // An id that is no token, such as -1, stays none.
                    Item::Number(number, bits) => number
                        .value_of(bits)
                        .whole()
                        .and_then(new_id)
                        .map(|id| Item::Number(number, number.bits_of(id))),
                    Item::Numbers(number, items) => {
                        // Lists can be parallel, so an entry that is no token keeps its place.
                        let follow = |bits| match number.value_of(bits).whole().filter(|id| vocab.ids().contains(id)) {
                            Some(id) => new_id(id).map(|id| number.bits_of(id)),
                            None => Some(bits).filter(|_| !key.starts_with(names::TOKENIZER)),
                        };
                        Some(Item::Numbers(number, items.into_iter().filter_map(follow).collect()))
                    }
                    _ => None,
                }
                .map(|item| Edit::set(key, item)),
            );
        }
        edits.extend(moved);
        for size in [names::VOCAB_SIZE, names::UNPADDED_SIZE].map(|end| self.own_key(end)) {
            if let Some(Item::Number(number, _)) = header.item(&size) {
                edits.push(Edit::set(&size, Item::Number(number, number.bits_of(old_ids.len() as u64))));
            }
        }
        // The shards become one file.
        edits.extend(
            header.names().filter(|key| key.starts_with(names::SPLIT) || STALE_KEYS.contains(key)).map(Edit::remove),
        );
        Ok(edits)
    }

    /// The keys for what only the recognised original showed, because a pruned vocabulary is no longer recognised.
    /// llama.cpp ignores them, or has their values for its defaults.
    fn known_settings(&self) -> Vec<Edit> {
        let Some(reading) = self.reading.as_ref().filter(|_| self.runtime.label.is(&LLAMA)) else { return Vec::new() };
        let Some(rules) = reading.pipeline.piece_rules_beside_nfc() else { return Vec::new() };
        let is_sure = |setting| reading.provenance.evidence.get(setting) > Some(Evidence::Guessed);
        let prefix = is_sure(Setting::DummyPrefix) && rules.add_dummy_prefix && !self.header.has(names::PREFIX);
        let spaces = is_sure(Setting::ExtraWhitespaces).then_some(rules.remove_extra_whitespaces);
        let flags = [(names::PREFIX, prefix.then_some(true)), (names::EXTRA_SPACES, spaces)];
        flags.into_iter().filter_map(|(key, flag)| Some(Edit::set(key, flag?))).collect()
    }

    /// The model with only the tokens `old_ids`, which ascend.
    pub(crate) fn cut(self, old_ids: &[Id]) -> Result<Vec<Stretch>> {
        let mut header = self.header.edited(self.edits(old_ids)?.iter().chain(&self.known_settings()))?;
        if let Some(reading) = &self.reading {
            let kept = &old_ids[..old_ids.partition_point(|id| reading.pipeline.vocab.ids().contains(id))];
            header = read_back::completed(header, &super::rewrite::keep(reading, kept))?;
        }
        let alignment = header.alignment()?;
        let (mut table, mut stretches, mut offset) = (Vec::new(), Vec::new(), 0u64);
        for (shard, old) in self.tensors() {
            let mut new = Tensor { offset, ..old.clone() };
            if let Some(row) = self.row_bytes(old)? {
                new.shape
                    .iter_mut()
                    .rfind(|size| **size != 1)
                    .into_iter()
                    .for_each(|rows| *rows = old_ids.len() as u64);
                let at = |id: Id| old.offset + u64::from(id) * row;
                let runs = old_ids.chunk_by(|a, b| a + 1 == *b);
                stretches.extend(runs.map(|run| Stretch::Old(shard, at(run[0])..at(run[run.len() - 1] + 1))));
            } else {
                stretches.push(Stretch::Old(shard, old.offset..old.end()));
            }
            offset = new
                .end()
                .checked_next_multiple_of(alignment)
                .ok_or_else(|| Error::damaged("its tensors are too large"))?;
            stretches.push(Stretch::Zeros(offset - new.end()));
            table.push(new);
        }
        stretches.insert(0, Stretch::New(header.front_bytes(&table)?));
        Ok(stretches)
    }
}
