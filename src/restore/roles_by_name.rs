//! The special tokens of a tokenizer.json that comes without a config.

use crate::evidence::Evidence;
use crate::finding::{Code, Finding};
use crate::text::quoted;
use crate::tokenizer::{Pipeline, Role};

/// The usual names of each role, the likeliest first.
const USUAL_NAMES: [(Role, &[&str]); 6] = [
    (Role::Bos, &["<s>", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "<｜begin▁of▁sentence｜>"]),
    (Role::Eos, &["</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>", "<|im_end|>", "<｜end▁of▁sentence｜>"]),
    (Role::Pad, &["<pad>", "[PAD]"]),
    (Role::Mask, &["<mask>", "[MASK]"]),
    (Role::Cls, &["[CLS]"]),
    (Role::Sep, &["[SEP]"]),
];

/// Without a tokenizer_config.json, the roles that the post-processor leaves open go by name.
pub(super) fn infer_roles(pipeline: &mut Pipeline, findings: &mut Vec<Finding>) {
    let vocab = &pipeline.vocab;
    let mut sources = Vec::new();
    for (role, names) in USUAL_NAMES {
        // A large vocabulary has learned `<s>` as an ordinary token, so only added ones count if there are any.
        let find = |name: &&str| if pipeline.added.is_empty() { vocab.find(name) } else { pipeline.find_added(name) };
        let (id, source) = match pipeline.roles.get(role) {
            Some(id) => (id, "the stages"),
            None => match names.iter().find_map(find) {
                Some(id) => (id, "its name"),
                None => continue,
            },
        };
        pipeline.roles.set(role, Some(id));
        sources.push(format!("{} is {id} {} by {source}", role.name(), quoted(vocab.text(id))));
    }
    if !sources.is_empty() {
        let message = format!("no config names the special tokens: {}", sources.join(", "));
        findings.push(Finding::note(Code::SpecialInferred, message).with_evidence(Evidence::Guessed));
    }
    if pipeline.model.is_wordpiece() {
        pipeline.roles.set(Role::Cls, pipeline.roles.get(Role::Bos));
        pipeline.roles.set(Role::Sep, pipeline.roles.get(Role::Eos));
    }
}
