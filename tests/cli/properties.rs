//! Promises that hold for generated tokenizers and for damaged files. Seeded, so every run is the same.

use std::collections::BTreeSet;

use gguf2spm::{Format, Options, Tokenizer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::gguf::{BYTE, CONTROL, Gguf, NORMAL, UNKNOWN, USER_DEFINED, Value};
use crate::support::judge::Judge;
use crate::support::{Folder, testdata};

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..ProptestConfig::default() }
}

fn convert(file: &[u8], format: Format) -> Result<Vec<u8>, gguf2spm::Error> {
    let mut converted = Vec::new();
    Tokenizer::from_bytes(file.to_vec(), &Options::default())?.write(&mut converted, format)?;
    Ok(converted)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    Bpe,
    RankedBpe,
    Unigram,
    Char,
    ByteLevel,
    WordPiece,
}

#[derive(Clone, Debug)]
struct Generated {
    family: Family,
    gguf: Gguf,
}

impl Generated {
    fn formats(&self) -> &'static [Format] {
        if matches!(self.family, Family::ByteLevel | Family::WordPiece) {
            &[Format::Json]
        } else {
            &[Format::Json, Format::SentencePiece]
        }
    }
}

/// A vocabulary that grows as BPE's does, by joining two tokens at a time, under random settings.
fn tokenizers() -> impl Strategy<Value = Generated> {
    use Family::*;
    let families = proptest::sample::select(vec![Bpe, RankedBpe, Unigram, Char, ByteLevel, WordPiece]);
    (families, vec(any::<(Index, Index)>(), 1..40), any::<[bool; 4]>()).prop_map(
        |(family, joins, [prefix, trims, bytes, marker])| {
            let space = if family == ByteLevel { "Ġ" } else { "▁" };
            let (mut texts, mut merges) = (["a", "b", "c", "é", space].map(String::from).to_vec(), Vec::new());
            for (left, right) in joins.into_iter().filter(|_| family != Char) {
                let (left, right) = (left.get(&texts).clone(), right.get(&texts).clone());
                let joined = format!("{left}{right}");
                if !texts.contains(&joined) && joined.chars().count() <= 6 {
                    texts.push(joined);
                    merges.push(format!("{left} {right}"));
                }
            }
            let label = ["llama", "gemma4", "t5", "llama", "gpt2", "bert"][family as usize];
            let mut gguf =
                Gguf::new(label).token("<unk>", 0.0, UNKNOWN).token("<s>", 0.0, CONTROL).token("</s>", 0.0, CONTROL);
            for (at, text) in texts.iter().enumerate() {
                // Irregular scores, so that unigram paths tie only by order.
                let log_probability = -1.0 - (at as f32 * 7.3 + 2.1).sqrt() % 1.0 * 25.0 / text.chars().count() as f32;
                gguf = gguf.token(
                    text,
                    if matches!(family, Unigram | Char) { log_probability } else { -1.0 - at as f32 },
                    NORMAL,
                );
            }
            if matches!(family, RankedBpe | ByteLevel) {
                gguf = gguf
                    .set("merges", Value::strings(merges))
                    .set("pre", if family == ByteLevel { ["gpt-2", "llama-bpe"][usize::from(prefix)] } else { "" });
            }
            if !matches!(family, ByteLevel | WordPiece) {
                gguf = gguf.set("add_space_prefix", prefix).set("remove_extra_whitespaces", trims);
                gguf = (0..=255u8)
                    .filter(|_| bytes)
                    .fold(gguf, |gguf, byte| gguf.token(format!("<0x{byte:02X}>"), 0.0, BYTE));
            }
            Generated { family, gguf: if marker { gguf.token("[m]", 0.0, USER_DEFINED) } else { gguf } }
        },
    )
}

fn lines() -> impl Strategy<Value = Vec<String>> {
    vec(r"(a|b|c|ab|é| | |x|\[m\]){1,12}", 1..12)
}

/// Unigram paths that differ only in their order tie, and the libraries round differently.
fn comparable(mut ids: Vec<u32>, family: Family) -> Vec<u32> {
    if family == Family::Unigram {
        ids.sort_unstable();
    }
    ids
}

proptest! {
    #![proptest_config(cases(120))]

    #[test]
    fn ids_survive_every_pair_of_formats(generated in tokenizers(), lines in lines()) {
        let file = generated.gguf.bytes();
        let reference = Judge::load(&convert(&file, *generated.formats().last().unwrap()).unwrap());
        for &first in generated.formats() {
            let once = convert(&file, first).unwrap();
            let twice = generated.formats().iter().map(|&second| convert(&once, second).unwrap());
            for judge in twice.chain([once.clone()]).map(|file| Judge::load(&file)) {
                for line in &lines {
                    let [ours, expected] = [&judge, &reference].map(|judge| comparable(judge.encode(line), generated.family));
                    prop_assert_eq!(ours, expected, "{:?} after {:?}", line, first);
                }
            }
        }
    }

    #[test]
    fn pruning_keeps_the_corpus_tokenized_as_before(generated in tokenizers(), lines in lines(), format in any::<Index>()) {
        let (file, format) = (generated.gguf.bytes(), *format.get(generated.formats()));
        let output = if format == Format::Json { "out.json" } else { "out.model" };
        let folder = Folder::new();
        folder.write("in.gguf", &file).write("corpus.txt", lines.join("\n") + "\nab");
        folder.run(&["prune", "in.gguf", "--corpus", "corpus.txt", "-o", output, "--map", "map.json"]).ok();
        let map: Vec<u32> = serde_json::from_value(folder.json("map.json")).unwrap();
        let (before, after) = (Judge::load(&convert(&file, format).unwrap()), Judge::load(&folder.read(output)));
        prop_assert_eq!(map.iter().collect::<BTreeSet<_>>().len(), after.len());
        for line in &lines {
            prop_assert_eq!(after.encode(line).iter().map(|&id| map[id as usize]).collect::<Vec<_>>(), before.encode(line), "{:?}", line);
        }
    }

    #[test]
    fn encode_gives_the_ids_of_the_whole_library(generated in tokenizers(), lines in lines()) {
        let file = convert(&generated.gguf.bytes(), *generated.formats().last().unwrap()).unwrap();
        let folder = Folder::new();
        let run = folder.write("in", &file).pipe(&["encode", "in"], lines.join("\n").as_bytes()).ok();
        let printed: Vec<Vec<u32>> = run.text().lines().map(|line| line.split_whitespace().map(|id| id.parse().unwrap()).collect()).collect();
        let judge = Judge::load(&file);
        prop_assert_eq!(printed, lines.iter().map(|line| judge.encode(line)).collect::<Vec<_>>());
    }
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn a_damaged_file_is_refused_or_converts_to_one_that_loads(
        name in proptest::sample::select(vec!["llama.gguf", "t5.gguf", "gpt2.gguf", "bert.gguf", "t5.model", "char.model", "bert.json"]),
        damage in vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut file = std::fs::read(testdata(name)).unwrap();
        for (at, byte) in damage {
            *at.get_mut(&mut file) = byte;
        }
        for format in [Format::SentencePiece, Format::Json] {
            match convert(&file, format) {
                Ok(converted) => prop_assert!(Judge::load(&converted).len() > 0),
                Err(error) => prop_assert!(error.to_string().contains("; "), "no way out in: {}", error),
            }
        }
    }
}
