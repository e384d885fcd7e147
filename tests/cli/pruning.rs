//! `prune`.

mod other_keys;

use serde_json::{Value, json};

use crate::support::gguf::{self, Gguf, Tensor};
use crate::support::judge::{Calls, Judge};
use crate::support::{Folder, Run, testdata};

const CORPUS: &str = "The harbour wakes before the town does.\n\n  the the the sea 🐉\nLe café, extraordinarily<sep>\n";

fn old_ids(folder: &Folder) -> Vec<u32> {
    serde_json::from_value(folder.json("map.json")).unwrap()
}

fn prune(folder: &Folder, input: &str, flags: &[&str]) -> Run {
    folder.run(&[&["prune", &testdata(input), "-o", "out.json", "--map", "map.json"], flags].concat())
}

#[test]
fn the_corpus_keeps_its_tokens_through_the_map() {
    let folder = Folder::new();
    folder.write("corpus.txt", CORPUS);
    for (input, to) in [
        ("llama.gguf", "spm"),
        ("llama.gguf", "json"),
        ("llama.model", "spm"),
        ("t5.gguf", "json"),
        ("t5.model", "spm"),
        ("char.model", "spm"),
        ("char.model", "json"),
        ("gpt2.gguf", "json"),
        ("gpt2.json", "json"),
        ("bert.gguf", "json"),
        ("bert.json", "json"),
    ] {
        let before = Judge::load(&folder.run(&[&testdata(input), "--to", to, "-o", "-"]).ok().stdout);
        prune(&folder, input, &["--corpus", "corpus.txt", "--to", to, "--strict"])
            .ok()
            .says(&format!("{} -> ", before.len()));
        let (after, map) = (Judge::load(&folder.read("out.json")), old_ids(&folder));
        assert!(map.is_sorted() && map.len() == after.len() && after.len() < before.len(), "{input}");
        for line in CORPUS.lines() {
            assert_eq!(
                after.encode(line).iter().map(|&id| map[id as usize]).collect::<Vec<_>>(),
                before.encode(line),
                "{input}"
            );
        }
    }
}

#[test]
fn any_text_can_still_be_encoded() {
    let folder = Folder::new();
    folder.write("corpus.txt", "the");
    for input in ["llama.gguf", "gpt2.gguf"] {
        prune(&folder, input, &["--corpus", "corpus.txt"]).ok().says("merges");
        let ids = folder.run(&["encode", "out.json", "Zebra 한 🐉"]).ok();
        assert_eq!(folder.run(&["decode", "out.json", ids.text()]).text(), "Zebra 한 🐉\n");
    }
}

#[test]
fn every_place_that_holds_an_id_follows() {
    let folder = Folder::new();
    let mut json: Value = serde_json::from_slice(&std::fs::read(testdata("gpt2.json")).unwrap()).unwrap();
    let roberta = json!({"type": "RobertaProcessing", "cls": ["<sep>", 561], "sep": ["<|endoftext|>", 560], "trim_offsets": true, "add_prefix_space": false});
    json["post_processor"] = json!({"type": "Sequence", "processors": [roberta]});
    json["padding"] = json!({"strategy": "BatchLongest", "direction": "Left", "pad_to_multiple_of": null, "pad_id": 561, "pad_type_id": 0, "pad_token": "<sep>"});
    let config = json!({"eos_token": "<|endoftext|>", "eos_token_id": 560, "vocab_size": 562, "mine": 7});
    folder
        .write("in/tokenizer.json", json.to_string())
        .write("in/tokenizer_config.json", config.to_string())
        .write("ids.txt", "0");
    folder
        .run(&["prune", "in", "--keep-ids", "ids.txt", "--to", "hf", "-o", "out"])
        .ok()
        .says("562 -> 258 tokens, 304 -> 0 merges");
    let tokenizer = tokenizers::from_bytes(folder.read("out/tokenizer.json")).unwrap();
    assert_eq!(tokenizer.wrapped_ids("<sep>"), [257, 257, 256]);
    assert_eq!(tokenizer.get_padding().unwrap().pad_id, 257);
    let config = folder.json("out/tokenizer_config.json");
    assert_eq!([&config["eos_token_id"], &config["vocab_size"], &config["mine"]], [256, 258, 7]);
    assert_eq!(config["added_tokens_decoder"]["257"]["content"], "<sep>");
}

#[test]
fn parts_are_kept_unless_exact() {
    let folder = Folder::new();
    folder.write("tokens.txt", "Ġthe\n");
    prune(&folder, "gpt2.json", &["--keep-tokens", "tokens.txt"]).ok();
    assert_eq!(Judge::load(&folder.read("out.json")).encode(" the").len(), 1);
    let exact = prune(&folder, "gpt2.json", &["--keep-tokens", "tokens.txt", "--exact"])
        .ok()
        .says("259 tokens")
        .says("1 token unreachable");
    assert_eq!(exact.codes("warning"), ["tokens-unreachable"]);
}

#[test]
fn min_count_and_size_keep_the_most_frequent() {
    let folder = Folder::new();
    folder.write("a.txt", "the the and\n").write("b.txt", "the and of").write("ids.txt", "399");
    let kept = |flags: &[&str]| {
        prune(&folder, "bert.json", &[&["--corpus", "a.txt", "b.txt"], flags].concat()).ok();
        let mut tokens: Vec<String> =
            folder.json("out.json")["model"]["vocab"].as_object().unwrap().keys().skip(5).cloned().collect();
        tokens.sort();
        tokens
    };
    assert_eq!(kept(&[]), ["and", "of", "the"]);
    assert_eq!(kept(&["--min-count", "2"]), ["and", "the"]);
    assert_eq!(kept(&["--size", "6"]), ["the"]);
    assert_eq!((kept(&["--size", "7", "--keep-ids", "ids.txt"]).len(), old_ids(&folder)[6]), (2, 399));
    prune(&folder, "bert.json", &["--corpus", "a.txt", "--size", "4"])
        .exits(1)
        .says("below the 5 tokens that must be kept");
}

#[test]
fn a_list_is_read_however_it_was_saved() {
    let folder = Folder::new();
    let map = |flag: &str, list: &str| {
        prune(folder.write("list", list), "bert.json", &[flag, "list"]).ok();
        old_ids(&folder)
    };
    let expected = map("--keep-tokens", "[CLS]\nthe\n{\n");
    let [.., first, second] = expected[..] else { panic!("{expected:?}") };
    for list in ["\u{feff}{\r\n\r\nthe \r\n  \r\n", r#"["the", "{"]"#, "{\n  \"the\": 1,\n  \"{\": 2\n}"] {
        assert_eq!(map("--keep-tokens", list), expected);
    }
    for list in [format!("\u{feff} {first}\r\n\r\n{second}"), format!("[{second}, {first}]")] {
        assert_eq!(map("--keep-ids", &list), expected);
    }
}

#[test]
fn a_bad_entry_is_named_with_its_line() {
    let folder = Folder::new();
    for (flag, list, message) in [
        ("--keep-tokens", "a\n\n the\n", "list: line 3: \" the\" is not a token; the vocabulary spells it \"Ġthe\""),
        ("--keep-tokens", "[\n\"a\",\n\"zzzz\"]", "line 3: \"zzzz\" is not a token"),
        ("--keep-tokens", "{\"a\": 1,\n\"zzzz\": 2}", "line 2: \"zzzz\" is not a token"),
        ("--keep-tokens", "[\"a\", ]", "malformed JSON"),
        ("--keep-ids", "id\n1\n", "line 1: \"id\" is not an id"),
        ("--keep-ids", "[1,\n562]", "line 2: id 562 is out of range"),
        ("--keep-ids", "\n", "lists nothing"),
        ("--corpus", "", "the corpus has no text"),
    ] {
        prune(folder.write("list", list), "gpt2.json", &[flag, "list"]).exits(1).says(message);
        assert_eq!(folder.files(), ["list"]);
    }
}

#[test]
fn no_input_is_overwritten_and_no_half_result_is_left() {
    let folder = Folder::new();
    folder.write("corpus.txt", CORPUS).write("in.json", std::fs::read(testdata("gpt2.json")).unwrap());
    for (output, map) in [
        ("in.json", "m"),
        ("o.json", "in.json"),
        ("o.json", "corpus.txt"),
        ("o.json", "./o.json"),
        ("o.json", "corpus.txt/m"),
    ] {
        folder.run(&["prune", "in.json", "--corpus", "corpus.txt", "-o", output, "--map", map]).exits(1);
        assert_eq!(
            (folder.files(), folder.read("corpus.txt")),
            (vec!["corpus.txt".into(), "in.json".into()], CORPUS.into())
        );
    }
}

#[test]
fn an_input_folder_is_left_as_it_is() {
    let folder = Folder::new();
    folder.write("corpus.txt", CORPUS).run(&[&testdata("llama.gguf"), "--to", "hf", "-o", "in"]).ok();
    folder.run(&["prune", "in", "--corpus", "corpus.txt", "-o", "in/tokenizer.model"]).exits(1).says("same file");
}

#[test]
fn a_line_that_cannot_be_encoded_is_named() {
    // Without an unknown token, tokenizers fails on a character that is no token.
    let model = json!({"type": "Unigram", "unk_id": null, "vocab": [["a", -1.0], ["b", -2.0]]});
    let folder = Folder::new();
    folder.write("in.json", json!({"model": model}).to_string()).write("text", "a\nc\nb\n");
    folder.run(&["prune", "in.json", "--corpus", "text", "-o", "out.json"]).exits(1).says("text, line 2: ");
    folder.pipe(&["encode", "in.json"], &folder.read("text")).exits(1).says("input, line 2: ").prints("0\n");
    folder.write("text", format!("a\n{}\nb\n", " ".repeat(2 << 20)));
    let llama = testdata("llama.model");
    folder.run(&["compare", &llama, &llama, "--text", "text"]).exits(2).says("text, line 2: ");
}

#[test]
fn a_word_that_wordpiece_gives_up_on_stays_unknown() {
    let vocab = json!({"[UNK]": 0, "a": 1, "ab": 2, "##bc": 3, "d": 4});
    let model = json!({"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9});
    let folder = Folder::new();
    folder
        .write("in.json", json!({"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}}).to_string())
        .write("corpus.txt", "abc a dbc");
    folder.run(&["prune", "in.json", "--corpus", "corpus.txt", "-o", "out.json"]).ok();
    assert_eq!(Judge::load(&folder.read("out.json")).encode("abc"), [0]);
}

fn prune_model(folder: &Folder, model: Vec<u8>) -> Run {
    folder.write("m.gguf", model).write("corpus.txt", CORPUS);
    folder.run(&["prune", "m.gguf", "--corpus", "corpus.txt", "-o", "small.gguf", "--map", "map.json"])
}

#[test]
fn a_whole_model_keeps_the_rows_of_its_kept_tokens() {
    let tensors = [
        Tensor::new("token_embd.weight", &[64, 562], Tensor::Q4_0),
        Tensor::new("blk.0.ffn_up.weight", &[1, 562], Tensor::F32),
        Tensor::new("output.weight", &[32, 562], Tensor::Q8_0),
        Tensor::new("output.bias", &[562], Tensor::F32),
        Tensor::new("per_layer_token_embd.weight", &[3, 562], Tensor::F32),
    ];
    let old = Gguf::gpt2()
        .key("general.alignment", 64)
        .key("llama.vocab_size", 562)
        .key("llama.decoder_start_token_id", gguf::Value::Number(5, 555.0))
        .set("fim_pre_token_id", 561)
        .set("padding_token_id", u32::MAX)
        .set("suppress_tokens", gguf::Value::numbers(5, [554, 560]))
        .with_arrays();
    let (folder, file) = (Folder::new(), old.with_tensors(&tensors));
    let run = prune_model(&folder, file.clone()).ok();
    run.says(&format!("({} saved)", {
        let saved = file.len() - folder.read("small.gguf").len();
        format!("{},{:03}", saved / 1000, saved % 1000)
    }));
    let ((new, cut), map) = (Gguf::parse(&folder.read("small.gguf")), old_ids(&folder));
    assert!(map.len() < 400 && !map.contains(&554));
    for (before, after) in tensors.iter().zip(&cut).filter(|(before, _)| !before.name.starts_with("blk.")) {
        let rows: Vec<&[u8]> = before.data.chunks(before.data.len() / 562).collect();
        assert_eq!(
            after.data,
            map.iter().flat_map(|&id| rows[id as usize]).copied().collect::<Vec<_>>(),
            "{}",
            after.name
        );
    }
    assert_eq!(cut[1], tensors[1]);
    let new_id = |old| map.binary_search(&old).unwrap() as u32;
    for (key, value) in [
        ("llama.vocab_size", (map.len() as u32).into()),
        ("llama.decoder_start_token_id", gguf::Value::Number(5, new_id(555).into())),
        ("eos_token_id", new_id(560).into()),
        ("fim_pre_token_id", new_id(561).into()),
        ("padding_token_id", u32::MAX.into()),
        ("suppress_tokens", gguf::Value::numbers(5, [new_id(560)])),
    ] {
        assert_eq!(new.get(key), Some(&value), "{key}");
    }
    let [before, after] =
        ["m.gguf", "small.gguf"].map(|name| Judge::load(&folder.run(&[name, "--to", "json", "-o", "-"]).ok().stdout));
    assert_eq!(after.encode(CORPUS), before.encode(CORPUS).into_iter().map(new_id).collect::<Vec<_>>());
    folder.run(&["check", "small.gguf"]).ok();
}

#[test]
fn a_tensor_that_cannot_be_cut_is_refused_by_name() {
    let folder = Folder::new();
    for (name, shape, type_code, cause) in [
        ("blk.0.router.weight", &[2, 700][..], Tensor::F32, "its role is not known"),
        ("output.weight", &[2, 600], Tensor::F32, "there are 700 tokens"),
        ("token_embd.weight", &[32, 700], 99, "the type 99"),
    ] {
        prune_model(&folder, Gguf::llama().with_tensors(&[Tensor::new(name, shape, type_code)]))
            .exits(1)
            .says(name)
            .says(cause);
    }
    assert_eq!(folder.files(), ["corpus.txt", "m.gguf"]);
    let file = Gguf::llama().with_tensors(&[Tensor::new("token_embd.weight", &[2, 700], Tensor::F32)]);
    folder.pipe(&["prune", "-", "--corpus", "corpus.txt", "-o", "small.gguf"], &file).exits(1).says("path or URL");
}

#[test]
fn a_faulty_model_is_mended_as_it_is_pruned() {
    let (folder, embedding) = (Folder::new(), [Tensor::new("token_embd.weight", &[2, 700], Tensor::F32)]);
    let run = prune_model(&folder, Gguf::llama().set("eos_token_id", 400).with_tensors(&embedding)).ok();
    assert!(run.codes("warning").contains(&"keys-mended"));
    folder.run(&["check", "small.gguf"]).ok();

    // The order that would stand in for these scores is a guess.
    let folder = Folder::new();
    let run = prune_model(&folder, crate::checking::without_scores().with_tensors(&embedding)).ok();
    assert_eq!(run.codes("warning"), ["scores-rebuilt"]);
    let (small, _) = Gguf::parse(&folder.read("small.gguf"));
    assert!(small.items("scores").iter().all(|score| *score == gguf::Value::Number(6, -1000.0)));
}

#[test]
fn line_breaks_and_the_template_keep_their_tokens_unless_turned_off() {
    let mut merges = Gguf::gpt2().items("merges").to_vec();
    merges.push("Ċ Ċ".into());
    let model = Gguf::gpt2().token("ĊĊ", 0.0, gguf::NORMAL).set("merges", gguf::Value::Array(8, merges));
    let template =
        "{% for m in messages %} harbour{{ m.content + eos_token }}{% if tools %} the{% endif %}{% endfor %}";
    let folder = Folder::new();
    // The only blank lines lie where one chunk of the file ends and the next begins.
    folder.write("corpus.txt", format!("{}\n\nb\n", "a\n".repeat((64 << 10) / 3 + 1)));
    folder.write("m.gguf", model.key("tokenizer.chat_template", template).bytes());
    let whole = Judge::load(&folder.run(&["m.gguf", "--to", "json", "-o", "-"]).ok().stdout);
    let has = |text| whole.encode(text).iter().all(|id| old_ids(&folder).contains(id));
    for (flags, kept) in [
        (&["-o", "out.json"][..], [true, true]),
        (&["--whole-files", "--keep-template", "-o", "out.json"], [true, true]),
        (&["-o", "out.json", "--keep-template=false"], [true, false]),
        (&["-o", "out.json", "--whole-files=false"], [false, true]),
        (&["-o", "out.gguf"], [true, true]),
        (&["-o", "out.gguf", "--whole-files=false", "--keep-template=false"], [false, false]),
    ] {
        let run =
            folder.run(&[&["prune", "m.gguf", "--corpus", "corpus.txt", "--map", "map.json"], flags].concat()).ok();
        assert_eq!([has("a\n\n\nb"), has(" harbour") && has(" the")], kept, "{flags:?}");
        assert_eq!(["--whole-files", "--keep-template"].map(|flag| !run.stderr.contains(flag)), kept, "{flags:?}");
    }
}

#[test]
fn a_template_that_cannot_be_rendered_is_named_and_keeps_its_fixed_texts() {
    let folder = Folder::new();
    let model = Gguf::gpt2().key("tokenizer.chat_template", " harbour{{ raise_exception('no') }}");
    folder.write("m.gguf", model.bytes()).write("corpus.txt", "a");
    let run = folder.run(&["prune", "m.gguf", "--corpus", "corpus.txt", "-o", "out.json"]).ok();
    assert_eq!(run.codes("warning"), ["template-not-rendered"]);
    let [small, whole] = [folder.read("out.json"), std::fs::read(testdata("gpt2.json")).unwrap()];
    assert_eq!(Judge::load(&small).encode(" harbour").len(), Judge::load(&whole).encode(" harbour").len());
}

#[test]
fn a_line_that_two_windows_share_counts_once() {
    let folder = Folder::new();
    folder.write("corpus.txt", format!("{}the\na\n", "a ".repeat(40_000)));
    prune(&folder, "bert.json", &["--corpus", "corpus.txt", "--min-count", "2"]).ok();
    let vocab = &folder.json("out.json")["model"]["vocab"];
    assert!(vocab.get("a").is_some() && vocab.get("the").is_none());
}

fn dataset(texts: &[&str]) -> String {
    texts.iter().map(|text| format!("{}\r\n\r\n", json!({"id": 1, "text": text}))).collect()
}

#[test]
fn each_record_keeps_the_tokens_of_its_text() {
    let (folder, texts) = (Folder::new(), [CORPUS, "before\n\nthe \"town\""]);
    folder.write("data.jsonl", format!("\u{feff}{}", dataset(&texts)));
    prune(&folder, "gpt2.json", &["--corpus", "data.jsonl", "--jsonl", "text"]).ok();
    let (whole, map) = (Judge::load(&std::fs::read(testdata("gpt2.json")).unwrap()), old_ids(&folder));
    for text in texts {
        let ids = Judge::load(&folder.read("out.json")).encode(text);
        assert_eq!(ids.iter().map(|&id| map[id as usize]).collect::<Vec<_>>(), whole.encode(text));
    }
    prune(&folder, "gpt2.json", &["--corpus", "data.jsonl", "--jsonl", "body"])
        .exits(1)
        .says("data.jsonl, line 1: the record has no field \"body\"");
}

#[test]
fn a_record_longer_than_a_line_may_be_keeps_its_last_words() {
    let folder = Folder::new();
    let map = |text: &str| {
        folder.write("data", dataset(&[text]));
        let flags = ["--corpus", "data", "--jsonl", "text", "--to", "spm"];
        prune(&folder, "llama.model", &flags).ok();
        old_ids(&folder)
    };
    assert_eq!(map(&("the ".repeat(300_000) + "harbour")), map("the harbour"));
}

#[test]
fn json_lines_without_the_flag_are_refused_and_lookalikes_are_not() {
    let (folder, records) = (Folder::new(), dataset(&["a\nb", "c"]));
    let chat = format!("{}\n", json!({"messages": [{"content": "a"}]}));
    for (name, content) in [
        ("data.txt", format!("\u{feff}{records}")),
        ("chats", chat.repeat(12) + "{\"messages\": [{\"con"),
        ("one.JSONL", dataset(&["a"])),
        ("long.ndjson", dataset(&[&"a".repeat(2 << 20)])),
    ] {
        prune(folder.write(name, content), "gpt2.json", &["--corpus", name]).exits(1).says(name).says("--jsonl FIELD");
        assert!(!folder.path("out.json").exists());
    }
    folder
        .pipe(&["prune", &testdata("gpt2.json"), "--corpus", "-", "-o", "out.json"], records.as_bytes())
        .exits(1)
        .says("the first record has \"text\"");
    for (name, content) in [
        ("notes.txt", format!("{records}These are two records.\n")),
        ("package.json", "{\"name\": \"a\"}\n".into()),
        ("pretty.json", format!("{:#}", json!([{"a": "b"}, {"a": "c"}]))),
        ("code.c", "{}\n{}\n{ a; }\n".into()),
        ("quotes.txt", "\"Yes.\"\n\"No.\"\n1\n".into()),
        ("misnamed.jsonl", CORPUS.into()),
    ] {
        prune(folder.write(name, content), "gpt2.json", &["--corpus", name]).ok();
    }
}
