//! The pre-tokenizer, which a GGUF only names.

use super::Repair;
use crate::error::Result;
use crate::finding::{Code, Finding, Level};
use crate::text::quoted;
use crate::tokenizer::pre_tokenizers::{BOS, NFC, PreTokenizer, RAW, SEP, Shape, WHOLE};
use crate::tokenizer::{Algorithm, ByteLevel, Family, Id, Merges, Pieces, Splitting, Vocab};

/// A special token at a certain id gives a well-known vocabulary away.
const BY_VOCABULARY: &[(Id, &str, &str)] = &[
    (128_000, "<|begin_of_text|>", "llama-bpe"),
    (151_643, "<|endoftext|>", "qwen2"),
    (151_643, "<｜end▁of▁sentence｜>", "deepseek-r1-qwen"),
    (199_999, "<|endoftext|>", "gpt-4o"),
    (32_013, "<｜begin▁of▁sentence｜>", "deepseek-coder"),
    (100_000, "<｜begin▁of▁sentence｜>", "deepseek-llm"),
    (2, "<｜▁pad▁｜>", "deepseek-v3"),
    (50_256, "<|endoftext|>", "gpt-2"),
    (50_264, "<mask>", "roberta-bpe"),
    (1, "<|padding|>", "mpt"),
    (0, ">>TITLE<<", "falcon"),
    (1, "<fim_prefix>", "starcoder"),
    (16, "<empty_output>", "smollm"),
];

/// Architectures whose models nearly all share one pre-tokenizer. `llama` is not among them.
const BY_ARCHITECTURE: &[(&[&str], &str)] = &[
    (&["gpt2", "gptj"], "gpt-2"),
    (&["phi2"], "phi-2"),
    (&["mpt", "gptneox"], "mpt"),
    (&["olmo"], "olmo"),
    (&["falcon"], "falcon"),
    (&["starcoder", "starcoder2"], "starcoder"),
    (&["refact"], "refact"),
    (&["bloom"], "bloom"),
    (&["qwen", "qwen2", "qwen2moe", "qwen2vl", "qwen3", "qwen3moe"], "qwen2"),
    (&["command-r"], "command-r"),
    (&["dbrx"], "dbrx"),
    (&["gpt-oss"], "gpt-4o"),
];

/// Looks the `pre` name up, or infers a missing one. The name can also change the family.
pub(super) fn resolve_name(repair: &mut Repair) -> Result<()> {
    let stated = repair.options.pre.clone().or(repair.clues.pre.clone());
    let known = stated.as_deref().and_then(PreTokenizer::named);
    let pre = match (&repair.tokenizer.family, known) {
        (Family::ByteLevel(_), Some(pre)) => pre,
        (Family::ByteLevel(_), None) => match infer(repair, stated.as_deref()) {
            Ok(pre) => pre,
            Err(reason) => {
                repair.tokenizer.family = byte_level(Splitting::Unknown(reason), false);
                return Ok(());
            }
        },
        // Ollama's converter labels Gemma 4 `llama`, and only the name tells.
        (Family::Pieces(Pieces { algorithm: Algorithm::ScoredBpe, .. }), Some(pre)) if pre.shape == Shape::Pieces => {
            pre
        }
        _ => return Ok(()),
    };
    repair.clues.add_bos.get_or_insert(pre.has(BOS));
    repair.clues.add_sep.get_or_insert(pre.has(SEP));
    repair.clues.pre = Some(pre.name.to_owned());
    repair.tokenizer.family = match pre.shape {
        Shape::ByteLevel(_) => {
            report_doubts(repair, pre);
            byte_level(Splitting::Named(pre), pre.has(WHOLE))
        }
        Shape::Pieces => {
            let message = format!("the pre-tokenizer {} makes this BPE by merge rank on plain text", pre.name);
            repair.note(Code::FamilyRelabelled, message);
            let add_dummy_prefix = repair.clues.add_space_prefix.unwrap_or(false);
            Family::Pieces(Pieces { add_dummy_prefix, ..Pieces::plain(Algorithm::RankedBpe(Merges::default())) })
        }
        Shape::Words => Family::Words { merges: Merges::default(), lowercase: repair.clues.lowercase.unwrap_or(false) },
    };
    Ok(())
}

fn byte_level(splitting: Splitting, ignore_merges: bool) -> Family {
    let merges = Merges { ignore_merges, ..Merges::default() };
    Family::ByteLevel(ByteLevel { merges, splitting, add_prefix_space: false })
}

/// The pre-tokenizer of a file that names none, or why there is none to be had.
fn infer(repair: &mut Repair, unknown_name: Option<&str>) -> Result<PreTokenizer, String> {
    let guess = guess(&repair.tokenizer.vocab, &repair.clues.architecture);
    let remedy = format!(
        "pass --pre NAME, such as {} (`--pre help` lists the names)",
        guess.map_or("gpt-2, llama-bpe or qwen2", |(pre, _)| pre.name)
    );
    if let Some(name) = unknown_name {
        return Err(format!("the pre-tokenizer {} is unknown; {remedy}", quoted(name)));
    }
    let (pre, evidence) = guess
        .ok_or_else(|| format!("it names no pre-tokenizer (tokenizer.ggml.pre), and none can be inferred; {remedy}"))?;
    let message = format!("the file names no pre-tokenizer; {} is inferred from its {evidence}", pre.name);
    repair.findings.push(Finding::warning(Code::PreInferred, message).with_flag("--pre"));
    Ok(pre)
}

fn guess(vocab: &Vocab, architecture: &str) -> Option<(PreTokenizer, &'static str)> {
    let by_vocabulary =
        BY_VOCABULARY.iter().find(|(id, text, _)| vocab.has_at(*id, text)).map(|row| (row.2, "vocabulary"));
    let by_architecture =
        BY_ARCHITECTURE.iter().find(|row| row.0.contains(&architecture)).map(|row| (row.1, "architecture"));
    let (name, evidence) = by_vocabulary.or(by_architecture)?;
    Some((PreTokenizer::named(name)?, evidence))
}

fn report_doubts(repair: &mut Repair, pre: PreTokenizer) {
    let name = pre.name;
    let (level, message) = if name == "default" && repair.options.pre.is_none() {
        let likely = guess(&repair.tokenizer.vocab, &repair.clues.architecture);
        let hint = likely.map_or(String::new(), |(pre, evidence)| format!("; its {evidence} suggests {}", pre.name));
        (
            Level::Warning,
            format!("the pre-tokenizer is llama.cpp's stand-in `default`, which matches no known original{hint}"),
        )
    } else {
        (Level::Note, format!("the patterns of {name} are llama.cpp's rendering of the original's"))
    };
    if !pre.original {
        repair.findings.push(Finding::new(level, Code::PreUnverified, message).with_flag("--pre"));
    }
    if pre.has(NFC) {
        repair.note(Code::NormalizerAssumed, format!("NFC normalization is restored, as {name} tokenizers have it"));
    } else if !pre.has(RAW) {
        repair.note(
            Code::NormalizerAssumed,
            format!("the normalizer of {name} tokenizers is not known; none is assumed"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_guess_is_a_known_name() {
        for name in BY_VOCABULARY.iter().map(|row| row.2).chain(BY_ARCHITECTURE.iter().map(|row| row.1)) {
            assert!(PreTokenizer::named(name).is_some(), "{name}");
        }
    }
}
