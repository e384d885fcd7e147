//! Byte-level BPE as a SentencePiece model: the order of its merges, its guards, and the shares that it reports.

use serde_json::{Value, json};

use crate::support::judge::Judge;
use crate::support::{Folder, Run, testdata};

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// Enough for 300 added pieces.
const TOKENS: usize = 30_000;

/// A tokenizer.json with `pattern`, the bytes, these merges, and filler tokens that no text gives.
fn tokenizer(pattern: &str, merges: &[&str]) -> String {
    let bytes: Vec<char> = ['!'..='~', '¡'..='¬', '®'..='\u{143}'].into_iter().flatten().collect();
    let texts = bytes.into_iter().map(String::from).chain(merges.iter().map(|merge| merge.replace(' ', "")));
    let texts = texts.chain((0..).map(|number| format!("filler{number}"))).take(TOKENS);
    let vocab: serde_json::Map<String, Value> = texts.zip(0..).map(|(text, id)| (text, json!(id))).collect();
    let spell = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false});
    let split = json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false});
    json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, spell]},
        "decoder": spell,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    })
    .to_string()
}

#[track_caller]
fn assert_same_ids(pattern: &str, merges: &[&str], texts: &[&str]) {
    let (folder, original) = (Folder::new(), tokenizer(pattern, merges));
    folder.write("original.json", &original).run(&["original.json", "--approximate"]).ok();
    assert!(Judge::load(&folder.read("tokenizer.model")).len() <= TOKENS + TOKENS / 100);
    let original = Judge::load(original.as_bytes());
    // sentencepiece-rs does not split UNUSED pieces again. tests/python/test_approximate.py asks the real library.
    for text in texts {
        let run = folder.run(&["encode", "tokenizer.model", text]).ok();
        let ids: Vec<u32> = run.text().split_whitespace().map(|id| id.parse().unwrap()).collect();
        assert_eq!(ids, original.encode(text), "{text:?}");
    }
}

#[test]
fn punctuation_is_merged_before_the_word_after_it() {
    assert_same_ids(LLAMA3, &["( x", "( (", "Ġ (", "Ċ Ċ", ") Ċ"], &["((x", "f(x", "f (x", "x)\n", "x\n\n"]);
}

#[test]
fn the_order_is_kept_where_the_pattern_joins_letters_and_punctuation() {
    assert_same_ids(r" ?\S+|\s+(?!\S)|\s+", &["( x", "( (", "2 3", "1 2"], &["((x", "123"]);
}

#[test]
fn digits_are_grouped_as_the_pattern_groups_them() {
    let merges = ["3 4", "5 6", "1 2", "2 3", "12 3", "4 5"];
    assert_same_ids(LLAMA3, &merges, &["1234", "12345", "34", "3456"]);
    assert_same_ids(GPT2, &merges, &["1234", "12345", "34", "3456"]);
}

#[test]
fn a_token_is_left_out_only_if_the_pattern_cuts_it() {
    for pattern in [LLAMA3, GPT2] {
        assert_same_ids(pattern, &["Ġ 1", "Ġ Ġ"], &["a 1", "a  1", "a   1"]);
    }
}

#[test]
fn guards_keep_the_last_whitespace_and_the_last_mark_apart() {
    assert_same_ids(GPT2, &["Ċ Ċ", "T h", "Th e"], &["a\n\n# b", "a\n\nThe", "a\n\n", "a\n\n\n-", "a\n\n b"]);
    assert_same_ids(LLAMA3, &["[ u", "Ġ Ġ", "ĉ ĉ", "& &"], &["&[u", "a[u", "a  7", "a\t\t}", "a\t\t"]);
}

/// The arguments of the command in a warning, with `text.txt` for its `FILE`.
fn printed_command(run: &Run) -> Vec<&str> {
    let command = run.stderr.split("`gguf2spm ").nth(1).unwrap().split('`').next().unwrap();
    let parts = command.split(['"', '\'']).enumerate();
    let words = parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
    words.map(|word| if word == "FILE" { "text.txt" } else { word }).collect()
}

#[test]
fn the_printed_command_measures_the_users_text() {
    let folder = Folder::new();
    folder.write("my model.json", tokenizer(GPT2, &["Ċ Ċ"]));
    // The second block has a character after its empty line that no guard serves.
    let text = ["a\n".repeat(8), "a\n\né\n".to_owned(), "a\n".repeat(5), "a\n\n# b\n".to_owned()].concat();
    for (output, text) in [("my output.model", text.clone()), ("-", format!("\u{feff}{}", text.replace('\n', "\r\n")))]
    {
        let run = folder.run(&["my model.json", "--approximate", "-o", output]).ok().says("% of prose and ");
        let compared = folder.write("text.txt", text).run(&printed_command(&run)).exits(1);
        assert!(!compared.says("66% of blocks of 8 lines get the same ids (2 of 3)").text().contains("tokens: "));
        let report = folder.run(&[&printed_command(&run)[..], &["--json"]].concat()).json();
        assert_eq!(report["blocks"], json!({"tried": 3, "different": 1}));
    }
}

#[test]
fn the_printed_command_repeats_the_override() {
    let folder = Folder::new();
    folder.write("model.gguf", std::fs::read(testdata("gpt2.gguf")).unwrap()).write("text.txt", "the sea\n");
    let run = folder.run(&["model.gguf", "--approximate", "--pre", "qwen2"]).ok();
    assert_eq!(printed_command(&run).join(" "), "compare model.gguf tokenizer.model --pre qwen2 --text text.txt");
    folder.run(&printed_command(&run)).says("(1 of 1)");
    // Two exact tokenizers have no such share.
    let report = folder.run(&["compare", "model.gguf", "model.gguf", "--text", "text.txt", "--json"]).ok().json();
    assert_eq!(report["blocks"], Value::Null);
}
