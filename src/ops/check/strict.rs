//! What a strict check also holds against a model before it is published.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Cause, Checked, Checker, Fault, Remedy};
use crate::engine::llama_cpp::Runtime;
use crate::error::Result;
use crate::finding::Code;
use crate::format::gguf::shard::ShardName;
use crate::format::gguf::{Header, Item, names};
use crate::text::quoted;
use crate::tokenizer::Role;

/// The words of a file's name that tell only how it was quantized, beside those like `q4`.
const QUANT_WORDS: [&str; 8] = ["gguf", "ud", "i1", "imat", "imatrix", "mxfp4", "nvfp4", "f8"];
/// What follows the `q4` in `Q4_K_M`, `Q4_0_4_8` or `IQ4_XS`.
const QUANT_ENDINGS: [&str; 15] =
    ["0", "1", "4", "8", "k", "l", "m", "s", "xl", "xxl", "xs", "xxs", "nl", "moe", "e4m3"];

impl Checker<'_> {
    pub(super) fn before_upload(&mut self) -> Result<()> {
        let remedy = Remedy::Other("resize the model's embeddings to its tokenizer, and convert it again");
        for finding in self.findings.iter().filter(|finding| finding.is(Code::TokensLeftOut)) {
            let message = format!("added tokens of the original are missing: {}", finding.message());
            self.faults.push(Fault::new(Cause::TokensMissing, names::TOKENS, message).needing(remedy));
        }
        let Some(runtime) = self.runtimes.load(&self.header)? else { return Ok(()) };
        let Runtime { vocab, roles, .. } = &*runtime;
        if let Some(id) = roles.get(Role::Pad).filter(|&id| roles.get(Role::Eos) == Some(id)) {
            let message = format!(
                "it is the EOS, {id} {}, so a fine-tune that masks its padding does not learn to stop",
                quoted(vocab.text(id))
            );
            let fault = Fault::new(Cause::PadIsEos, &names::role(Role::Pad), message);
            self.faults.push(fault.needing(Remedy::Flag("--token pad=TOKEN")));
        }
        Ok(())
    }
}

/// The tokenizer keys of one file, small enough to keep for many.
#[derive(Clone, Debug)]
pub(crate) struct KeySummary {
    architecture: String,
    /// A hash of each value, and its description.
    values: BTreeMap<String, (u64, String)>,
}

impl KeySummary {
    pub(super) fn of(header: &Header) -> Self {
        let keys = header.names().filter(|key| key.starts_with(names::TOKENIZER));
        let summary = |key: &str| {
            let (item, mut hasher) = (header.item(key)?, DefaultHasher::new());
            hash(&item, &mut hasher);
            Some((key.to_owned(), (hasher.finish(), item.describe())))
        };
        let architecture = header.text(names::ARCHITECTURE).ok().flatten().unwrap_or_default();
        Self { architecture, values: keys.filter_map(summary).collect() }
    }
}

/// Converters differ in the types of whole numbers, and that is no disagreement.
fn hash(item: &Item, hasher: &mut DefaultHasher) {
    match item {
        Item::Number(_, bits) => bits.hash(hasher),
        Item::Text(text) => text.hash(hasher),
        Item::Numbers(_, items) => items.hash(hasher),
        Item::Texts(items) => items.hash(hasher),
        Item::Arrays(items) => items.iter().for_each(|item| hash(item, hasher)),
    }
}

/// Adds a fault to each file that has another value for a key than most quants of its model. Each comes with its name.
pub(crate) fn compare_quants<'a>(files: impl Iterator<Item = (String, &'a mut Checked)>) {
    let mut models = BTreeMap::<_, Vec<_>>::new();
    for (name, checked) in files {
        let Some(KeySummary { architecture, values }) = checked.keys.take() else { continue };
        models.entry((model_of(&name), architecture)).or_default().push((name, values, checked));
    }
    for mut quants in models.into_values() {
        let keys: BTreeSet<String> = quants.iter().flat_map(|(_, values, _)| values.keys().cloned()).collect();
        for key in keys {
            let values: Vec<_> = quants.iter().map(|(_, values, _)| values.get(&key).cloned()).collect();
            let mut votes = BTreeMap::<_, usize>::new();
            values.iter().for_each(|value| *votes.entry(value).or_default() += 1);
            // A file in which the check blames this key has no say.
            let is_blamed = |at: usize| quants[at].2.faults.iter().any(|fault| fault.key() == Some(&key));
            let usual = (0..values.len()).rev().max_by_key(|&at| (!is_blamed(at), votes[&values[at]])).unwrap_or(0);
            let shown = |at: usize| values[at].as_ref().map_or("missing", |(_, shown)| shown);
            for at in (0..values.len()).filter(|&at| values[at] != values[usual]) {
                let other = &quants[usual].0;
                let message = if shown(at) == shown(usual) {
                    format!("it is not as in {other}, another quant of this model")
                } else {
                    format!("it is {}, and {} in {other}, another quant of this model", shown(at), shown(usual))
                };
                let remedy = Remedy::Other("fix all the quants with the same flags, or make them again from one file");
                quants[at].2.add(Fault::new(Cause::QuantsDiffer, &key, message).needing(remedy));
            }
        }
    }
}

/// What the paths, URLs or Ollama names of a model's quants have in common: their words, but for the quantization.
fn model_of(name: &str) -> Vec<String> {
    let name = ShardName::parse(name).map_or(name, |shard| shard.stem).to_lowercase();
    let starts_quant = |word: &str| {
        let bits = ["q", "iq", "tq"].iter().find_map(|start| word.strip_prefix(start));
        bits.is_some_and(|bits| bits.starts_with(|c: char| c.is_ascii_digit()))
            || ["f16", "f32", "bf16", "fp16", "fp32"].contains(&word)
            || QUANT_WORDS.contains(&word)
    };
    let (mut words, mut is_quant) = (Vec::new(), false);
    for word in name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        is_quant = starts_quant(word) || is_quant && QUANT_ENDINGS.contains(&word);
        words.extend((!is_quant).then(|| word.to_owned()));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::model_of;

    #[test]
    fn quants_are_told_from_other_models_by_their_names() {
        let model = model_of("repo/Qwen3-8B-F16.gguf");
        for name in
            ["Qwen3-8B.i1-IQ4_XS.gguf", "qwen3_8b_q4_0_4_8.gguf", "UD-Q8_K_XL/Qwen3-8B-UD-Q8_K_XL-00001-of-00002.gguf"]
        {
            assert_eq!(model_of(&format!("repo/{name}")), model, "{name}");
        }
        for name in ["repo/Qwen3-8B-Base-F16.gguf", "repo/Qwen3-4B-F16.gguf", "other/Qwen3-8B-F16.gguf"] {
            assert_ne!(model_of(name), model, "{name}");
        }
    }
}
