//! Whether llama.cpp takes one model as the draft for another. The rules are those of its `common/speculative.cpp`.

use serde::Serialize;

use crate::engine::llama_cpp::Runtime;
use crate::error::{Error, Result};
use crate::format::gguf::names;
use crate::known::model_labels::{GEMMA4, GPT2};
use crate::ops::model::Shard;
use crate::text::{counted, grouped, quoted};
use crate::tokenizer::{Id, Role};

/// By how much the token counts may differ.
const MOST_EXTRA_TOKENS: usize = 128;
/// The texts of the tokens before this one are not compared.
const FIRST_COMPARED: Id = 5;

/// Whether llama.cpp accepts two models as a pair for speculative decoding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DraftPair {
    /// The answer.
    pub accepted: bool,
    /// What messages call the first model.
    pub a: String,
    /// What messages call the second model.
    pub b: String,
    /// The rules that the pair breaks, in the order in which llama.cpp tries them.
    pub broken: Vec<BrokenRule>,
}

/// A rule of llama.cpp that a [`DraftPair`] breaks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BrokenRule {
    /// A name that never changes: `algorithm`, `bos`, `eos`, `token-count` or `token-text`.
    pub rule: &'static str,
    /// One line for people, with the values of both models.
    pub message: String,
}

impl DraftPair {
    /// The JSON object that `gguf2spm compare --draft --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}", crate::report::json(self))
    }
}

/// Both files are taken as they are, without repairs. The rules are the same whichever of them is the draft.
pub(crate) fn draft_pair(first: &Shard, second: &Shard) -> Result<DraftPair> {
    let (a, b) = (load(first)?, load(second)?);
    let mut broken = Vec::new();
    let mut breaks = |rule, message| broken.push(BrokenRule { rule, message });

    // Both of these labels name llama.cpp's BPE.
    let algorithm = |it: &Runtime| if it.label.is(&GEMMA4) { GPT2.name } else { it.label.name };
    if algorithm(&a) != algorithm(&b) {
        breaks(
            "algorithm",
            format!("the algorithms must be the same, and A has {} and B {}", a.label.name, b.label.name),
        );
    }
    for role in [Role::Bos, Role::Eos] {
        let added =
            |it: &Runtime| (if role == Role::Bos { it.add_bos } else { it.add_eos }).then(|| it.roles.get(role));
        let shown = |it: &Runtime| match added(it) {
            Some(Some(id)) => format!("adds {id} {}", quoted(it.vocab.text(id))),
            Some(None) => "is set to add one and has none".to_owned(),
            None => "adds none".to_owned(),
        };
        if added(&a) != added(&b) {
            let name = role.name().to_uppercase();
            breaks(
                role.name(),
                format!("both must add the same {name} or none, and A {} and B {}", shown(&a), shown(&b)),
            );
        }
    }
    let (a, b) = (&a.vocab, &b.vocab);
    if a.len().abs_diff(b.len()) > MOST_EXTRA_TOKENS {
        let [in_a, in_b, gap] = [a.len(), b.len(), a.len().abs_diff(b.len())].map(grouped);
        let rule = format!("the token counts, padding included, may differ by {MOST_EXTRA_TOKENS} at most");
        breaks("token-count", format!("{rule}, and A has {in_a} and B {in_b}, which is {gap} apart"));
    }
    let mut differing = (FIRST_COMPARED..a.len().min(b.len()) as Id).filter(|&id| a.text(id) != b.text(id));
    if let Some(id) = differing.next() {
        let (count, in_a, in_b) = (counted(differing.count() + 1, "id"), quoted(a.text(id)), quoted(b.text(id)));
        let rule = format!("each token from id {FIRST_COMPARED} on must have the same text");
        breaks(
            "token-text",
            format!("{rule}, and that fails for {count} (first: {id} is {in_a} in A and {in_b} in B)"),
        );
    }
    Ok(DraftPair { accepted: broken.is_empty(), a: first.name.clone(), b: second.name.clone(), broken })
}

fn load(shard: &Shard) -> Result<Runtime> {
    let refused = || Error::invalid("llama.cpp does not load a tokenizer from it", "`gguf2spm check` tells why");
    let runtime = if shard.header.has(names::TOKENS) { Runtime::load(&shard.header) } else { Ok(None) };
    runtime.and_then(|runtime| runtime.ok_or_else(refused)).map_err(|error| error.in_file(&shard.name))
}
