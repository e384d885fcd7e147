//! What release 9d71094 promised. Every expected value is that release's. A later one may add flags and fields.

use std::error::Error as StdError;
use std::ffi::OsString;
use std::fmt::Debug;

use gguf2spm::{Error, ErrorKind, Finding, Format, Level, ModelType, Options, Tokenizer};
use serde_json::{Value as Json, json};

use crate::findings::documented_codes;
use crate::support::gguf::{Gguf, Value};
use crate::support::{Folder, Run, testdata};

const LLAMA: &str = "02e280c540cbe40ed3b3f5c530474885d302fa4e331160eedd31dc2616b67020";
const T5: &str = "eb51267917ae97e911708f6a6a8ca1dbf2d9b82d775a1c936e5f3162941c9ab0";

const FINGERPRINTS: [(&str, &str); 10] = [
    ("bert.gguf", "303044323e96aade19980db38a290016ae0f708c4431de1620099f5046e3fa4f"),
    ("bert.json", "bf1f98c4d0bb4577b456758e50b6b9de1cf550f63b48474ca2c8e1330495ebe6"),
    ("char.model", "83641a80178793f031addeca0b9bee768ae7d5801f3034aa0822ae6f94727a9e"),
    ("gpt2.gguf", "1050ec31f4d00839a72ca9b031547abb3d1969d65c33008bf7662e6606a049ed"),
    ("gpt2.json", "00e8a31eea8ae2509e2e464884866bb957342dbfc521ef8f6339ba1cbe3a1b04"),
    ("llama-big-endian.gguf", LLAMA),
    ("llama.gguf", LLAMA),
    ("llama.model", LLAMA),
    ("t5.gguf", T5),
    ("t5.model", T5),
];

/// In an expected value, any string or any number: wording can change, and so can the texts that `compare` tries.
const TEXT: &str = "(any text)";
const NUMBER: &str = "(any number)";

fn folder() -> Folder {
    let folder = Folder::new();
    for name in FINGERPRINTS.map(|(name, _)| name).into_iter().chain(["text.txt"]) {
        folder.write(name, std::fs::read(testdata(name)).unwrap());
    }
    folder.write("ids.txt", "262\n").write("tokens.txt", "▁the\n").write("empty.gguf", "");
    folder
}

#[track_caller]
fn run(folder: &Folder, line: &str, code: i32) -> Run {
    let run = folder.run(&line.split_whitespace().collect::<Vec<_>>());
    assert_eq!(run.code, Some(code), "gguf2spm {line}: {}", run.stderr);
    run
}

/// Whether `found` has all that `released` has. An object can gain fields, and a list of objects can gain items.
fn keeps(found: &Json, released: &Json) -> bool {
    match (found, released) {
        (Json::Object(found), Json::Object(released)) => {
            released.iter().all(|(key, value)| found.get(key).is_some_and(|found| keeps(found, value)))
        }
        (Json::Array(found), Json::Array(released)) if released.first().is_some_and(Json::is_object) => {
            released.iter().all(|item| found.iter().any(|found| keeps(found, item)))
        }
        _ if released == TEXT => found.is_string(),
        _ if released == NUMBER => found.is_number(),
        _ => found == released,
    }
}

#[track_caller]
fn assert_keeps(found: &Json, released: Json) {
    assert!(keeps(found, &released), "{found:#}\nno longer has all of\n{released:#}");
}

#[test]
fn fingerprints() {
    let folder = folder();
    for (name, fingerprint) in FINGERPRINTS {
        assert_eq!(run(&folder, &format!("inspect {name} --json"), 0).json()["fingerprint"], fingerprint, "{name}");
    }
}

#[test]
fn every_command_takes_its_flags() {
    let folder = folder();
    let overrides =
        "--keep-padding --add-dummy-prefix true --remove-extra-whitespaces false --model-type bpe --approximate";
    run(&folder, &format!("inspect llama.gguf --json {overrides} --pre qwen2"), 0);
    for line in [
        "llama.gguf -o a.model --to spm",
        "llama.gguf --output a.json --to json",
        "llama.gguf -o a --to hf",
        "encode llama.gguf the --bos --eos --pieces --engine sentencepiece",
        "decode llama.gguf 262 269 --engine tokenizers",
        "compare llama.gguf llama.model --text text.txt --json",
        "batch llama.gguf llama.model -o zoo -j 1 -n --to hf",
        "batch llama.gguf --output zoo --jobs 2 --dry-run --report report.jsonl",
        "prune llama.gguf --corpus text.txt tokens.txt --min-count 2 --size 400 -o b.model --map map.json",
        "prune llama.gguf --keep-ids ids.txt --keep-tokens tokens.txt --output b.json --to json",
    ] {
        for flags in [&*format!("{overrides} --strict -q"), "--pre qwen2 -v", "--quiet", "--verbose"] {
            run(&folder, &format!("{line} {flags}"), 0);
        }
    }
    run(&folder, "prune llama.gguf --keep-ids ids.txt --exact -o c.model", 0);
    for (model_type, family) in [("bpe", "sentencepiece-bpe"), ("unigram", "unigram"), ("char", "char")] {
        let report = run(&folder, &format!("inspect llama.gguf --json --model-type {model_type}"), 0).json();
        assert_eq!(report["family"], family);
    }
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        run(&folder, &format!("completions {shell}"), 0).prints("gguf2spm");
    }
    for flag in ["-h", "--help", "-V", "--version"] {
        run(&folder, flag, 0).prints("gguf2spm");
    }
}

#[test]
fn exit_codes() {
    let folder = folder();
    for (line, code) in [
        ("llama.gguf", 0),
        // Without -o, the file that is there now is left alone.
        ("llama.gguf", 1),
        ("absent.gguf -o out", 1),
        ("empty.gguf -o out", 1),
        ("gpt2.gguf -o out.model", 1),
        ("gpt2.gguf -o out.model --approximate --strict", 1),
        ("gpt2.gguf -o out.model --approximate", 0),
        ("", 2),
        ("llama.gguf --no-such-flag", 2),
        ("llama.gguf --to no-such-format", 2),
        ("gpt2.gguf --pre help", 2),
        ("inspect empty.gguf", 1),
        ("inspect", 2),
        ("encode t5.gguf the --bos", 1),
        ("decode llama.gguf 700", 1),
        ("compare llama.gguf llama.model", 0),
        ("compare llama.gguf t5.model", 1),
        ("compare llama.gguf absent.gguf", 2),
        ("batch llama.gguf -o zoo", 0),
        ("batch llama.gguf empty.gguf -o zoo", 1),
        ("batch llama.gguf", 2),
        ("prune llama.gguf --corpus text.txt --size 3 -o out", 1),
        ("prune llama.gguf -o out", 2),
    ] {
        run(&folder, line, code);
    }
}

#[test]
fn what_is_printed_and_where_files_go() {
    let folder = folder();
    for (line, printed) in [
        ("encode llama.gguf sea --bos --eos", "1 269 334 2\n"),
        ("encode llama.gguf sea --pieces", "269=\"▁s\" 334=\"ea\"\n"),
        ("decode llama.gguf 262 269 334", "the sea\n"),
        ("llama.gguf", ""),
        ("llama.gguf --to json", ""),
        ("llama.gguf --to hf", ""),
        ("prune llama.gguf --keep-ids ids.txt --exact --keep-template=false -o small.model --map map.json", ""),
    ] {
        assert_eq!(run(&folder, line, 0).text(), printed, "{line}");
    }
    assert!(folder.read("tokenizer/tokenizer.model") == folder.read("tokenizer.model"));
    assert!(folder.read("tokenizer/tokenizer.json") == folder.read("tokenizer.json"));
    let config = json!({"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "model_max_length": 512});
    assert_keeps(&folder.json("tokenizer/tokenizer_config.json"), config);
    assert_eq!(folder.json("map.json"), (0..260).chain([262]).collect::<Json>());
}

#[test]
fn the_fields_of_inspect() {
    let folder = folder();
    let inspect = |name: &str| run(&folder, &format!("inspect {name} --json"), 0).json();
    let possible = json!({"possible": true, "reason": null});
    let t5 = json!({
        "input": "t5.gguf", "format": "gguf", "family": "unigram", "fingerprint": T5, "tokens": 260, "merges": null,
        "token_types": {"normal": 257, "unknown": 1, "control": 2, "user_defined": 0, "unused": 0, "byte": 0},
        "special_tokens": {"unk": {"id": 2, "text": "<unk>"}, "eos": {"id": 1, "text": "</s>"}, "pad": {"id": 0}},
        "text_handling": {"add_bos": false, "add_eos": true, "add_dummy_prefix": true,
            "remove_extra_whitespaces": true, "byte_fallback": false, "charsmap": true},
        "max_length": 512, "chat_templates": {}, "outputs": {"spm": possible, "json": possible, "hf": possible},
        "findings": [{"code": "special-inferred", "level": "note", "message": TEXT, "flag": null}],
    });
    assert_keeps(&inspect("t5.gguf"), t5);
    let gpt2 = json!({
        "family": "byte-level-bpe", "merges": 304, "outputs": {"spm": {"possible": false, "reason": TEXT}},
        "text_handling": {"ignore_merges": false, "pre": "gpt-2", "nfc": false},
    });
    assert_keeps(&inspect("gpt2.gguf"), gpt2);
    let bert = json!({
        "family": "wordpiece", "text_handling": {"lowercase": true, "strip_accents": true},
        "special_tokens": {"bos": {"id": 2}, "sep": {"id": 3}, "cls": {"id": 2}, "mask": {"id": 4}},
    });
    assert_keeps(&inspect("bert.gguf"), bert);
    folder.write("turns.gguf", Gguf::llama().set("eot_token_id", 2).set("eom_token_id", 1).bytes());
    assert_keeps(&inspect("turns.gguf"), json!({"special_tokens": {"eot": {"id": 2}, "eom": {"id": 1}}}));
    assert_keeps(&inspect("llama.gguf"), json!({"chat_templates": {"default": TEXT}}));
    assert_keeps(&inspect("llama.model"), json!({"format": "spm", "max_length": null}));
    assert_keeps(&inspect("gpt2.json"), json!({"format": "json"}));
}

#[test]
fn the_fields_of_compare() {
    let folder = folder();
    let different = json!({
        "same": false,
        "a": {"input": "llama.model", "library": "sentencepiece"}, "b": {"input": "t5.model", "library": "sentencepiece"},
        "tokens": {"different": 700, "first": [{"id": 0, "a": "<unk>", "b": "<pad>", "scores": null}]},
        "special_ids": [{"name": "unk", "a": 0, "b": 2, "counted": true}, {"name": "bos", "a": 1, "b": null, "counted": false}],
        "settings": [{"name": "byte_fallback", "a": true, "b": false, "counted": false}],
        "texts": {"tried": NUMBER, "different": NUMBER, "not_counted": {}, "shortest": {"text": " ", "a": [266], "b": []}},
    });
    assert_keeps(&run(&folder, "compare llama.model t5.model --json", 1).json(), different);
    run(&folder, "llama.gguf -o llama.json", 0);
    let same = json!({
        "same": true, "b": {"library": "tokenizers"}, "tokens": {"different": 0, "first": []},
        "texts": {"different": 0, "not_counted": {"special-token-in-text": NUMBER}, "shortest": null},
    });
    assert_keeps(&run(&folder, "compare llama.model llama.json --json", 0).json(), same);
}

#[test]
fn the_fields_of_a_batch_report() {
    let folder = folder();
    folder.write("projector.gguf", Gguf::empty().key("general.architecture", "clip").bytes());
    let run = run(&folder, "batch projector.gguf llama.gguf empty.gguf -o zoo --report -", 1);
    let rows: Json = run.text().lines().map(|line| serde_json::from_str::<Json>(line).unwrap()).collect();
    let output = std::path::Path::new("zoo").join("llama").join("tokenizer.model");
    let released = json!([
        {"input": "empty.gguf", "status": "failed", "outputs": [], "fingerprint": null, "findings": [], "error": TEXT},
        {"input": "llama.gguf", "status": "converted", "outputs": [output], "fingerprint": LLAMA, "error": null,
            "findings": [{"code": "padding-dropped", "level": "note", "message": TEXT, "flag": "--keep-padding"}],
            "alias": null},
        {"input": "projector.gguf", "status": "skipped", "error": TEXT},
    ]);
    assert_keeps(&rows, released);
}

#[test]
fn finding_codes() {
    let released = "added-id-ignored approximate byte-fallback-off bytes-retyped case-inferred charsmap-decoded \
        config-ignored controls-restored dummy-prefix-assumed embedded-json engines-differ family-relabelled \
        ids-missing json-repaired leading-space merges-derived merges-dropped model-type-inferred normalizer-assumed \
        nul-stand-in override-unused padding-dropped padding-kept pre-inferred pre-unverified scores-from-merges \
        scores-not-finite scores-rebuilt spaces-escaped special-inferred special-retyped special-unreported \
        special-unset stale-file strip-restored token-retired tokens-restored tokens-unreachable types-undefined \
        unknown-added unknown-retyped user-defined-restored whitespace-restored wrapping-assumed";
    let codes = documented_codes();
    released.split(' ').for_each(|code| assert!(codes.contains(&code), "{code}"));
}

#[test]
fn a_rust_program() -> Result<(), Box<dyn StdError>> {
    fn is_shared<T: Debug + Send + Sync + 'static>() {}
    fn is_value<T: Clone + Debug + Eq + Send + Sync>() {}
    fn is_name<T: Copy + Debug + Eq + Send + Sync>() {}
    let _ = [is_shared::<Tokenizer>, is_shared::<Options>, is_shared::<Error>, is_value::<Finding>];
    let _ = [is_name::<Format>, is_name::<ModelType>, is_name::<Level>, is_name::<ErrorKind>];
    let _: fn(Vec<OsString>) -> u8 = gguf2spm::run_command;

    let folder = folder();
    let tokenizer = Tokenizer::open(folder.path("llama.gguf"))?;
    let findings: Vec<Finding> = tokenizer.save(folder.path("a.model"), Format::for_path("a.model"))?;
    let padding = findings.iter().find(|finding| finding.code() == "padding-dropped").unwrap();
    assert_eq!((padding.level(), padding.flag()), (Level::Note, Some("--keep-padding")));
    assert!(padding.to_string().starts_with(padding.message()));
    assert_eq!(format!("{} {}", Level::Note, Level::Warning), "note warning");
    let mut model = Vec::new();
    assert_eq!(tokenizer.write(&mut model, Format::SentencePiece)?, findings);
    assert!(model == folder.read("a.model"));
    assert_eq!(serde_json::from_str::<Json>(&tokenizer.inspect())?["fingerprint"], LLAMA);

    assert_eq!(["spm".parse::<Format>()?, "hf".parse()?], [Format::SentencePiece, Format::Folder]);
    assert_eq!(["json".parse()?, Format::for_path("a.json")], [Format::Json; 2]);
    assert_eq!(["bpe".parse::<ModelType>()?, "unigram".parse()?], [ModelType::Bpe, ModelType::Unigram]);
    let mut options = Options::default();
    (options.keep_padding, options.model_type) = (true, Some(ModelType::Char));
    (options.add_dummy_prefix, options.remove_extra_whitespaces) = (Some(false), Some(true));
    let changed = Tokenizer::open_with(folder.path("llama.gguf"), &options.clone())?.inspect();
    let handling = json!({"add_dummy_prefix": false, "remove_extra_whitespaces": true});
    assert_keeps(&serde_json::from_str(&changed)?, json!({"tokens": 704, "family": "char", "text_handling": handling}));

    let plain = Options::default();
    let mut strict = Options::default();
    (strict.approximate, strict.strict, strict.pre) = (true, true, Some("gpt-2".to_owned()));
    let failure = |bytes: Vec<u8>, options: &Options| -> Error {
        let written = Tokenizer::from_bytes(bytes, options).and_then(|t| t.write(Vec::new(), Format::SentencePiece));
        written.unwrap_err()
    };
    let nested = (0..20).fold(1.into(), |inner, depth| Value::Array(if depth == 0 { 4 } else { 9 }, vec![inner]));
    for (error, kind) in [
        (Tokenizer::open(folder.path("absent.gguf")).unwrap_err(), ErrorKind::NotFound),
        (tokenizer.save(folder.path("text.txt/a.model"), Format::SentencePiece).unwrap_err(), ErrorKind::Io),
        (failure(folder.read("text.txt"), &plain), ErrorKind::Invalid),
        (failure(Gguf::empty().key("general.architecture", "clip").bytes(), &plain), ErrorKind::NoTokenizer),
        (failure(folder.read("gpt2.gguf"), &plain), ErrorKind::Unsupported),
        (failure(Gguf::llama().key("nested", nested).bytes(), &plain), ErrorKind::TooLarge),
        (failure(folder.read("gpt2.gguf"), &strict), ErrorKind::Strict),
    ] {
        assert_eq!(error.clone().kind(), kind, "{error}");
    }
    Ok(())
}
