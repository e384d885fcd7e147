//! One thing in a tokenizer is changed at random. Whenever a brute-force search with the `tokenizers` library
//! finds a text that shows the change, `compare` must find one too.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

use super::{PATTERN, compared, with_pattern};
use crate::support::judge::Calls;
use crate::support::{Folder, testdata};

const STAGES: [&str; 4] = ["/normalizer", "/pre_tokenizer", "/post_processor", "/decoder"];
const PARTS: [&str; 24] = [
    " ", "  ", "\n", "\r", "\t", "'", "'s", "'t", "'re", "'ve", "'m", "'ll", "'D", "e", "he", "ing", "T", "1", "12",
    ".", "é", "中", "\u{7}", "##",
];

fn original(which: usize) -> Value {
    let converted = |name| Folder::new().run(&[&testdata(name), "--to", "json", "-o", "-"]).ok().json();
    match which {
        0 => with_pattern(PATTERN),
        _ => converted(["gpt2.gguf", "llama.gguf", "t5.gguf", "bert.gguf"][which - 1]),
    }
}

/// Each way to change one thing at or below `pointer`, as the place and its new value.
fn changes(value: &Value, pointer: &str) -> Vec<(String, Value)> {
    let is_at = |name: &str| pointer.ends_with(name);
    let (mut own, mut below) = (Vec::new(), Vec::new());
    match value {
        Value::Bool(flag) => own.push(json!(!flag)),
        Value::Number(number) => own.extend(number.as_u64().map(|number| json!(number + 1))),
        Value::String(pattern) if is_at("/Regex") => {
            // Each branch is left out, and each character.
            let bars: Vec<usize> = pattern.match_indices('|').map(|(at, _)| at).chain([pattern.len()]).collect();
            let cuts = bars.windows(2).map(|bars| (bars[0], bars[1]));
            let cuts = cuts.chain(pattern.char_indices().map(|(at, c)| (at, at + c.len_utf8())));
            own.extend(cuts.map(|(start, end)| json!([&pattern[..start], &pattern[end..]].concat())));
        }
        Value::String(_) if is_at("/behavior") => {
            own.extend(["Removed", "Contiguous", "MergedWithNext"].map(Value::from))
        }
        Value::String(_) if is_at("/prepend_scheme") => own.extend(["first", "never"].map(Value::from)),
        Value::String(text) if !is_at("/type") && text.len() < 9 => own.extend([json!(""), json!(text.repeat(2))]),
        Value::Array(items) => {
            for (at, item) in items.iter().enumerate() {
                own.push([&items[..at], &items[at + 1..]].concat().into());
                below.extend(changes(item, &format!("{pointer}/{at}")));
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                below.extend(changes(field, &format!("{pointer}/{}", name.replace('/', "~1"))));
            }
        }
        _ => {}
    }
    own.into_iter().map(|value| (pointer.to_owned(), value)).chain(below).collect()
}

fn mutated(original: &Value, kind: usize, [first, second]: [Index; 2]) -> Option<Value> {
    let mut json = original.clone();
    let mut change_below = |pointer: &str| {
        let changes = changes(original.pointer(pointer)?, pointer);
        let (place, value) = changes.get(first.index(changes.len().max(1)))?;
        json.pointer_mut(place).map(|old| *old = value.clone())
    };
    match kind {
        0..4 => change_below(STAGES[kind])?,
        4 => change_below("/pre_tokenizer")?,
        5 => change_below("/added_tokens")?,
        6 => _ = json.pointer_mut(STAGES[first.index(STAGES.len())])?.take(),
        7 => {
            let added = json!({"type": first.get(&["NFC", "NFD", "NFKC", "Lowercase", "Nmt"])});
            let steps: Vec<Value> =
                [added, json["normalizer"].take()].into_iter().filter(|step| !step.is_null()).collect();
            json["normalizer"] = json!({"type": "Sequence", "normalizers": steps});
        }
        8 => {
            let flag = json["model"].get_mut(first.get(&["ignore_merges", "byte_fallback", "fuse_unk"]))?;
            *flag = json!(!flag.as_bool()?);
        }
        _ => {
            let merges = json["model"]["merges"].as_array_mut()?;
            let (from, to) = (first.index(merges.len()), second.index(merges.len()));
            if kind == 9 { merges.swap(from, to) } else { _ = merges.remove(from) }
        }
    }
    Some(json).filter(|json| json != original)
}

/// Tries each token and each two parts between parts, and each two tokens of a sample.
fn brute_force(sides: &[Tokenizer; 2], offset: usize) -> Option<String> {
    let ids = 0..sides[0].get_vocab_size(true) as u32;
    let tokens: Vec<String> = ids.filter_map(|id| sides[0].text_of(&[id]).ok()).collect();
    let parts = PARTS.iter().flat_map(|a| PARTS.iter().flat_map(move |b| [format!("{a}{b}"), format!("{a}{b}er")]));
    let mixed = tokens.iter().enumerate().flat_map(|(at, token)| {
        let (part, other) = (PARTS[(at + offset) % PARTS.len()], &tokens[(at * 7 + offset) % tokens.len()]);
        [token.clone(), format!("{part}{token}"), format!("{token}{part}"), format!("{token}{other}")]
    });
    let outcome = |side: &Tokenizer, text: &str| {
        let ids = side.encoding(text, true).ok()?.ids().to_vec();
        Some((side.text_of(&ids).ok()?, ids))
    };
    parts.chain(mixed).find(|text| outcome(&sides[0], text) != outcome(&sides[1], text))
}

/// `PROPTEST_CASES=2000 cargo test --release --test cli mutation` searches for longer.
fn config() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        max_shrink_iters: 0,
        max_global_rejects: u32::MAX,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn compare_notices_each_mutation_that_brute_force_does(which in 0..5_usize, kind in 0..11_usize, picks: [Index; 2]) {
        let a = original(which);
        let b = mutated(&a, kind, picks).ok_or(TestCaseError::reject("this tokenizer has no such part"))?;
        let load = |json: &Value| tokenizers::from_bytes(json.to_string()).map_err(|_| TestCaseError::reject("not loadable"));
        let sides = [load(&a)?, load(&b)?];
        // The library panics on some files that it loads.
        let found = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| brute_force(&sides, picks[1].index(1000))));
        let text = found.ok().flatten().ok_or(TestCaseError::reject("no text shows it"))?;
        let run = compared(&a, &b, &["--strict"]);
        prop_assert_ne!(run.code, Some(0), "{:?} differs, but: {}", text, run.text());
    }
}
