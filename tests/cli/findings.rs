//! Each finding, with what it does to the ids or the output. Those that are not here are beside their feature's tests.

use std::fs;
use std::path::Path;

use sentencepiece_rs::SentencePieceModel;
use serde_json::{Value as Json, json};

use crate::support::gguf::{CONTROL, Gguf, NORMAL, UNKNOWN, UNUSED, USER_DEFINED, Value};
use crate::support::judge::{Calls, Judge};
use crate::support::{Folder, Run, testdata};

/// How many tokens [`Gguf::llama`] and [`Gguf::gpt2`] have, which is the id of one that is appended.
const LLAMA_END: u32 = 700;
const GPT2_END: u32 = 562;

fn convert(input: &[u8], to: &str, flags: &[&str]) -> Run {
    Folder::new().pipe(&[&["-", "-v", "--to", to, "-o", "-"], flags].concat(), input)
}

fn to_model(gguf: &Gguf) -> Run {
    convert(&gguf.bytes(), "spm", &[]).ok()
}

fn to_json(gguf: &Gguf) -> Run {
    convert(&gguf.bytes(), "json", &[]).ok()
}

fn read(name: &str) -> Vec<u8> {
    fs::read(testdata(name)).unwrap()
}

fn json_of(name: &str) -> Json {
    convert(&read(name), "json", &[]).ok().json()
}

impl Run {
    #[track_caller]
    fn finds(self, level: &str, code: &str) -> Self {
        assert!(self.codes(level).contains(&code), "no {level} {code} in: {}", self.stderr);
        self
    }

    #[track_caller]
    fn lacks(self, code: &str) -> Self {
        assert!(!self.codes("").contains(&code), "{code} in: {}", self.stderr);
        self
    }

    fn ids(&self, text: &str) -> Vec<u32> {
        Judge::load(&self.stdout).encode(text)
    }

    /// With the special tokens that the tokenizer.json puts around the text.
    fn wrapped_ids(&self, text: &str) -> Vec<u32> {
        tokenizers::from_bytes(&self.stdout).unwrap().wrapped_ids(text)
    }

    fn model(&self) -> SentencePieceModel {
        SentencePieceModel::from_slice(&self.stdout).unwrap()
    }

    #[track_caller]
    fn keeps_ids_of(&self, name: &str) {
        Judge::load(&self.stdout).agrees_with(name);
    }
}

/// The pieces of `testdata/t5.model`, without its charsmap: `<pad>`, `</s>`, `<unk>`, then trained ones.
fn t5() -> Gguf {
    let model = SentencePieceModel::open(testdata("t5.model")).unwrap();
    let pieces = model.pieces().iter().enumerate();
    pieces.fold(Gguf::new("t5").set("add_space_prefix", true), |gguf, (id, piece)| {
        gguf.token(&piece.piece, piece.score, *[CONTROL, CONTROL, UNKNOWN].get(id).unwrap_or(&NORMAL))
    })
}

fn with_padding(gguf: Gguf, count: usize) -> Gguf {
    let ids = gguf.tokens.len()..gguf.tokens.len() + count;
    ids.fold(gguf, |gguf, id| gguf.token(format!("[PAD{id}]"), -10000.0, UNUSED))
}

/// Fills a unigram vocabulary up to `size` with pieces that no test's text has.
fn filled(gguf: Gguf, size: usize) -> Gguf {
    (gguf.tokens.len()..size).fold(gguf, |gguf, id| gguf.token(format!("§{id}"), -20.0 - id as f32 / 1e4, NORMAL))
}

/// [`Gguf::llama`] with its merges listed and its scores lost.
fn llama_by_merges() -> Gguf {
    let json = json_of("llama.gguf");
    let merges = json["model"]["merges"].as_array().unwrap().iter().map(|merge| merge.as_str().unwrap());
    Gguf::llama().without("scores").set("merges", Value::strings(merges))
}

/// The codes in the tables of docs/findings.md.
pub fn documented_codes() -> Vec<&'static str> {
    let rows = include_str!("../../docs/findings.md").lines();
    rows.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect()
}

#[test]
fn every_documented_code_is_named_in_a_test() {
    // The tests of the released surface list codes without producing them.
    let is_test = |path: &Path| {
        path.extension().is_some_and(|extension| extension == "rs" || extension == "py")
            && !path.file_stem().unwrap().to_string_lossy().ends_with("released")
    };
    let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let paths = files.into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| is_test(path));
    let tests: String = paths.map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut codes = documented_codes();
    assert!(codes.len() >= 44, "{codes:?}");
    codes.retain(|code| !tests.contains(&format!("\"{code}\"")) && !tests.contains(&format!("[{code}]")));
    assert!(codes.is_empty(), "no test names {codes:?}");
}

#[test]
fn padding_is_dropped_or_kept_and_never_matches() {
    let padded = with_padding(Gguf::llama(), 2).edit(|tokens| tokens[LLAMA_END as usize].kind = USER_DEFINED);
    let dropped = to_model(&padded).finds("note", "padding-dropped").lacks("padding-kept");
    assert_eq!(dropped.model().vocab_size(), LLAMA_END as usize);
    let kept = convert(&padded.bytes(), "spm", &["--keep-padding"]).ok().finds("note", "padding-kept");
    assert_eq!(kept.model().vocab_size(), LLAMA_END as usize + 2);
    assert_eq!(kept.lacks("padding-dropped").ids("[PAD700]"), dropped.ids("[PAD700]"));
}

#[test]
fn sentinels_are_certain_only_in_a_vocabulary_of_t5s_size() {
    for (size, level) in [(32_000, "note"), (300, "warning")] {
        let run = to_json(&with_padding(filled(t5(), size), 128)).finds(level, "tokens-restored");
        assert_eq!(run.ids("<extra_id_99><extra_id_0>"), [size as u32, size as u32 + 99]);
    }
}

#[test]
fn spaces_in_a_user_defined_token_are_escaped_unless_that_spelling_is_taken() {
    let escaped = to_model(&Gguf::llama().token("z z", -1000.0, USER_DEFINED)).finds("note", "spaces-escaped");
    assert_eq!(escaped.ids("z z").last(), Some(&LLAMA_END));
    let taken = to_model(&Gguf::llama().token(" the", -1000.0, USER_DEFINED)).finds("warning", "spaces-escaped");
    assert_eq!(taken.model().id_to_piece(LLAMA_END as usize).unwrap(), " the");
    taken.keeps_ids_of("llama");
}

#[test]
fn a_token_of_an_undefined_type_is_an_ordinary_one() {
    for kind in [0, 7, -1] {
        let run = to_model(&Gguf::llama().edit(|tokens| tokens[262].kind = kind)).finds("warning", "types-undefined");
        assert_eq!(run.ids("the"), [262]);
    }
}

#[test]
fn tokens_that_no_merge_yields_become_added_ones() {
    let untyped = Gguf::gpt2().token("<|spare|>", 0.0, NORMAL).without("token_type");
    assert_eq!(to_json(&untyped).finds("warning", "controls-restored").ids("<|spare|>"), [GPT2_END]);
    let gemma = llama_by_merges().set("model", "gemma4").token("\n\n\n", 0.0, NORMAL);
    assert_eq!(to_json(&gemma).finds("warning", "controls-restored").ids("\n\n\n"), [LLAMA_END]);
}

#[test]
fn a_gap_in_the_ids_shifts_none() {
    let mut json = json_of("llama.gguf");
    json["model"]["vocab"]["☃"] = (LLAMA_END + 2).into();
    let run = convert(json.to_string().as_bytes(), "spm", &[]).ok().finds("note", "ids-missing");
    assert_eq!(run.ids("☃").last(), Some(&(LLAMA_END + 2)));
    let model = run.model();
    for gap in [LLAMA_END, LLAMA_END + 1] {
        assert!(!run.ids(model.id_to_piece(gap as usize).unwrap()).contains(&gap));
    }
}

#[test]
fn a_role_without_a_key_is_inferred_and_one_without_a_token_is_unset() {
    let inferred = to_json(&Gguf::llama().without("bos_token_id")).finds("note", "special-inferred");
    assert_eq!(inferred.wrapped_ids("the"), [1, 262]);
    let unset = Gguf::llama().set("bos_token_id", LLAMA_END);
    assert_eq!(to_json(&unset).finds("note", "special-unset").wrapped_ids("the"), [262]);
    assert_eq!(to_model(&unset).model().bos_id(), None);
}

#[test]
fn a_marker_with_a_role_is_retyped_and_a_word_is_not() {
    let marker = Gguf::llama().token("<|end|>", -1000.0, USER_DEFINED).set("eos_token_id", LLAMA_END);
    let retyped = to_model(&marker).finds("note", "special-retyped").lacks("special-unreported");
    assert_eq!(retyped.model().eos_id(), Some(LLAMA_END as usize));
    assert!(!retyped.ids("<|end|>").contains(&LLAMA_END));

    let word = to_model(&Gguf::llama().set("eos_token_id", 262)).finds("note", "special-unreported");
    assert_eq!((word.model().eos_id(), word.lacks("special-retyped").ids("the")), (None, vec![262]));
}

#[test]
fn a_second_unknown_token_is_retyped() {
    let run = to_model(&t5().token("<spare>", 0.0, UNKNOWN)).finds("note", "unknown-retyped");
    assert_eq!((run.model().unk_id(), run.ids("🐉").pop()), (2, Some(2)));
}

#[test]
fn an_unknown_token_that_no_text_produces_is_added_with_a_note() {
    let none = Gguf::llama().edit(|tokens| (tokens[0].text, tokens[0].kind) = (b"<first>".into(), CONTROL));
    let run = to_model(&none.set("unknown_token_id", u32::MAX)).finds("note", "unknown-added");
    assert_eq!(run.model().unk_id(), LLAMA_END as usize);
    run.keeps_ids_of("llama");
}

#[test]
fn a_mask_takes_the_space_before_it_only_where_the_original_does() {
    let masked = Gguf::gpt2().token("<mask>", 0.0, CONTROL);
    assert_eq!(to_json(&masked).lacks("strip-restored").ids(" <mask>").len(), 2);
    assert_eq!(to_json(&masked.set("pre", "roberta-bpe")).finds("note", "strip-restored").ids(" <mask>"), [GPT2_END]);
}

#[test]
fn a_bare_model_is_wrapped_as_its_type_usually_is() {
    for (name, expected) in [("llama.model", [1, 262]), ("t5.model", [5, 1])] {
        let run = convert(&read(name), "json", &[]).ok().finds("note", "wrapping-assumed");
        assert_eq!(run.wrapped_ids("the"), expected);
    }
    let folder = Folder::new();
    folder.write("tokenizer.model", read("llama.model"));
    folder.write("tokenizer_config.json", r#"{"add_bos_token": false, "add_eos_token": true}"#);
    let stated = folder.run(&["tokenizer.model", "-v", "--to", "json", "-o", "-"]).ok();
    assert_eq!(stated.lacks("wrapping-assumed").wrapped_ids("the"), [262, 2]);
}

#[test]
fn merges_stand_in_for_lost_scores() {
    to_model(&llama_by_merges()).finds("note", "scores-from-merges").keeps_ids_of("llama");

    // With any score, SentencePiece would join these two letters. The tokenizer.json has no merge for them.
    let mut json = json_of("llama.gguf");
    json["model"]["vocab"]["hh"] = LLAMA_END.into();
    let input = json.to_string();
    let run = convert(input.as_bytes(), "spm", &[]).ok().finds("note", "scores-from-merges");
    assert_eq!(run.ids("1hh"), Judge::load(input.as_bytes()).encode("1hh"));
}

#[test]
fn derived_merges_give_the_ids_of_the_listed_ones() {
    let kimi = Gguf::gpt2().set("pre", "kimi-k2");
    let listed = to_json(&kimi).lacks("merges-derived");
    let derived = to_json(&kimi.without("merges")).finds("note", "merges-derived");
    let text = String::from_utf8(read("text.txt")).unwrap();
    assert_eq!(derived.ids(&text), listed.ids(&text));
}

#[test]
fn a_prefix_is_assumed_for_pieces_and_not_for_bytes() {
    assert_eq!(to_model(&Gguf::llama()).finds("note", "dummy-prefix-assumed").ids("the"), [262]);
    assert_eq!(
        to_model(&Gguf::llama().set("add_space_prefix", false)).lacks("dummy-prefix-assumed").ids(" the"),
        [262]
    );
    to_json(&Gguf::gpt2().set("add_space_prefix", true)).finds("warning", "dummy-prefix-assumed").keeps_ids_of("gpt2");
}

#[test]
fn the_assumed_normalizer_is_the_pre_tokenizers_or_none() {
    let qwen = to_json(&Gguf::gpt2().set("pre", "qwen2")).finds("note", "normalizer-assumed");
    assert_eq!(qwen.ids("e\u{301}"), qwen.ids("é"));
    let llama = to_model(&Gguf::llama()).finds("note", "normalizer-assumed");
    assert_ne!(llama.ids("e\u{301}"), llama.ids("é"));
    assert_ne!(llama.ids("the  sea"), llama.ids("the sea"));
}

#[test]
fn a_vocabulary_like_xlm_robertas_removes_extra_spaces_unless_a_key_says_no() {
    let roberta = t5().edit(|tokens| tokens.insert(0, Gguf::llama().tokens.swap_remove(1)));
    let silent = filled(roberta, 250_002);
    assert_eq!(to_model(&silent).finds("warning", "whitespace-restored").ids("  the   the "), [6, 6]);
    let stated = to_model(&silent.set("remove_extra_whitespaces", false)).finds("warning", "original-contradicted");
    assert_ne!(stated.ids("  the   the "), [6, 6]);
}

#[test]
fn a_charsmap_in_base64_normalizes() {
    let json = json_of("t5.gguf");
    let letters = json["normalizer"]["precompiled_charsmap"].as_str().unwrap().as_bytes().chunks(1);
    let run = to_model(&t5().set("precompiled_charsmap", Value::strings(letters))).finds("note", "charsmap-decoded");
    assert_eq!(run.ids("the\tthe"), [5, 5]);
    assert_ne!(to_model(&t5()).ids("the\tthe"), [5, 5]);
}

#[test]
fn case_and_accents_follow_a_wordpiece_vocabulary() {
    let bert = ["[UNK]", "[CLS]", "[SEP]"].iter().fold(Gguf::new("bert"), |gguf, text| gguf.token(text, 0.0, CONTROL));
    let uncased = bert.token("▁e", 0.0, NORMAL);
    assert_eq!(to_json(&uncased).finds("note", "case-inferred").ids("É"), [3]);
    assert_eq!(to_json(&uncased.clone().token("▁é", 0.0, NORMAL)).finds("warning", "case-inferred").ids("É"), [4]);
    assert_eq!(to_json(&uncased.set("normalizer.lowercase", false)).lacks("case-inferred").ids("E"), [0]);
}

#[test]
fn a_guessed_or_unverified_pre_tokenizer_is_the_one_that_is_written() {
    let gptneox = Gguf::gpt2().without("pre").key("general.architecture", "gptneox");
    let inferred = to_json(&gptneox).finds("warning", "pre-inferred");
    assert!(inferred.stdout == to_json(&gptneox.set("pre", "mpt")).lacks("pre-inferred").stdout);

    // The stand-in cuts at an apostrophe. Asking for it by name makes it no guess.
    let stand_in = to_json(&Gguf::gpt2().set("pre", "default")).finds("warning", "pre-unverified");
    assert_eq!(stand_in.ids("'s"), [stand_in.ids("'"), stand_in.ids("s")].concat());
    let asked = convert(&Gguf::gpt2().bytes(), "json", &["--pre", "default"]).ok().finds("note", "pre-unverified");
    assert!(asked.stdout == stand_in.stdout);
}

#[test]
fn gemma4_under_another_label_is_still_gemma4() {
    let gemma = llama_by_merges().set("pre", "gemma4");
    for label in ["llama", "gpt2"] {
        let run = to_model(&gemma.clone().set("model", label)).finds("note", "family-relabelled");
        assert_eq!(run.ids(" the sea"), [262, 269, 334]);
    }
}

#[test]
fn an_unused_override_changes_no_byte() {
    let input = Gguf::llama().bytes();
    let run = convert(&input, "spm", &["--pre", "qwen2"]).ok().finds("warning", "override-unused");
    assert!(run.stdout == convert(&input, "spm", &[]).stdout);
}

#[test]
fn an_embedded_tokenizer_json_wins_over_the_keys() {
    let gguf = Gguf::llama().key("tokenizer.huggingface.json", Value::String(read("bert.json")));
    to_json(&gguf).finds("note", "embedded-json").keeps_ids_of("bert");
}

#[test]
fn an_unknown_id_past_the_end_is_mended() {
    let mut json = json_of("t5.gguf");
    json["model"]["unk_id"] = 9999.into();
    let run = convert(json.to_string().as_bytes(), "json", &[]).ok().finds("warning", "json-repaired");
    assert_eq!(run.ids("🐉").last(), Some(&2));
}

#[test]
fn the_libraries_differ_where_a_warning_says_so() {
    // SentencePiece reaches this piece through a character that is no piece, which no merge can.
    let gguf = Gguf::llama().token("a☃", -900.0, NORMAL);
    assert_eq!(to_model(&gguf).ids("1a☃").last(), Some(&LLAMA_END));
    assert!(!to_json(&gguf).finds("warning", "engines-differ").ids("1a☃").contains(&LLAMA_END));
}

#[test]
fn metaspace_differs_at_a_leading_space_unless_the_prefix_is_turned_off() {
    let mut json = to_json(&Gguf::llama().edit(|tokens| tokens[3].kind = CONTROL)).json();
    json["normalizer"] = Json::Null;
    json["pre_tokenizer"] = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    let input = json.to_string().into_bytes();
    let (original, warned) = (Judge::load(&input), convert(&input, "spm", &[]).ok().finds("warning", "leading-space"));
    assert_eq!(warned.ids("the"), original.encode("the"));
    assert_ne!(warned.ids(" the"), original.encode(" the"));
    assert!(convert(&input, "spm", &["--strict"]).exits(1).says("[leading-space]").stdout.is_empty());

    let [model, json] = ["spm", "json"]
        .map(|to| convert(&input, to, &["--add-dummy-prefix", "false", "--strict"]).ok().lacks("leading-space"));
    assert_eq!(model.ids(" the"), [262]);
    for text in ["the", " the", "  the sea"] {
        assert_eq!(model.ids(text), json.ids(text), "{text:?}");
    }
}

#[test]
fn an_exactly_pruned_token_can_be_out_of_reach() {
    let folder = Folder::new();
    folder.write("keep.txt", "Ġthe");
    let input = testdata("gpt2.json");
    let prune = ["prune", &input, "--keep-tokens", "keep.txt", "--to", "json", "-o", "-"];
    assert_eq!(folder.run(&prune).ok().lacks("tokens-unreachable").ids(" the").len(), 1);
    let exact = folder.run(&[&prune[..], &["--exact"]].concat()).ok().finds("warning", "tokens-unreachable");
    assert_eq!((exact.json()["model"]["vocab"]["Ġthe"].is_u64(), exact.ids(" the").len()), (true, 4));
}
