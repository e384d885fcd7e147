//! What the files in `testdata/` do not reach: a second thread, threads that cannot start, WordLevel and end-of-word suffixes.

use serde_json::{Value as Json, json};

use crate::support::Folder;
use crate::support::gguf::{Gguf, NORMAL, Value};
use crate::support::judge::Judge;

/// Every pair of 250 letters is a token with a merge, which is past the 60,000 at which a second thread starts.
fn large_vocabulary() -> (Gguf, Vec<String>) {
    let letters: Vec<char> = ('\u{4e00}'..).take(250).collect();
    let merges: Vec<String> = letters.iter().flat_map(|a| letters.iter().map(move |b| format!("{a} {b}"))).collect();
    let texts = letters.iter().map(char::to_string).chain(merges.iter().map(|merge| merge.replace(' ', "")));
    let gguf = texts.fold(Gguf::new("whitespace"), |gguf, text| gguf.token(text, 0.0, NORMAL));
    (gguf.without("scores"), merges)
}

#[test]
fn two_threads_keep_the_order_of_merges_and_report_the_faults_of_both() {
    let (gguf, sound) = large_vocabulary();
    let last = gguf.tokens.len() as u32 - 1;
    let gguf = gguf.token("一", 0.0, NORMAL).token(b"\xff", 0.0, NORMAL).token("z", 0.0, NORMAL);
    let mut merges = sound.clone();
    merges.insert(60_000, "late absent".into());
    merges.insert(10, "early absent".into());
    let input = gguf.set("merges", Value::strings(&merges)).bytes();
    let run = Folder::new().pipe(&["-", "--to", "json", "-o", "-"], &input).ok();
    let run = run.says("2 merges dropped").says("early absent");
    assert_eq!(run.codes("warning"), ["token-retired", "token-retired", "merges-dropped"]);
    assert!(run.json()["model"]["merges"] == json!(sound));
    // The pair that starts with the first letter is in the early half, so it merges before the one to its left.
    assert_eq!(Judge::load(&run.stdout).encode("仹一丁 仹仹 一 z"), [249, 251, last, 0, last + 3]);
}

#[test]
fn a_merge_that_only_the_second_thread_drops_is_reported() {
    let (gguf, mut merges) = large_vocabulary();
    merges.push("late absent".into());
    let input = gguf.set("merges", Value::strings(&merges)).bytes();
    Folder::new().pipe(&["-", "--to", "json", "--strict"], &input).exits(1).says("1 merge dropped").says("late absent");
}

/// A tokenizer.json that cuts at whitespace and gives `tokens` their ids in order. The first is the unknown one.
fn words_file(tokens: &[&str], mut model: Json) -> Json {
    model["vocab"] = tokens.iter().zip(0..).map(|(&token, id)| (token, json!(id))).collect();
    model["unk_token"] = tokens[0].into();
    let unknown = json!({"id": 0, "content": tokens[0], "special": true,
        "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    json!({"version": "1.0", "added_tokens": [unknown], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model})
}

fn word_level() -> Json {
    words_file(&["<unk>", "the", "sea", "harbour", "wakes"], json!({"type": "WordLevel"}))
}

/// BPE as CLIP has it, where a word's last token ends in `</w>`.
fn suffixed() -> Json {
    let tokens = ["<unk>", "a", "b", "c", "a</w>", "b</w>", "c</w>", "ab", "bc</w>", "ab</w>", "abc</w>", "ca"];
    let merges = ["a b", "b c</w>", "a b</w>", "ab c</w>", "c a"];
    let mut json = words_file(&tokens, json!({"type": "BPE", "end_of_word_suffix": "</w>", "merges": merges}));
    json["decoder"] = json!({"type": "BPEDecoder", "suffix": "</w>"});
    json
}

fn folder_with(json: &Json) -> Folder {
    let folder = Folder::new();
    folder.write("in.json", json.to_string());
    folder
}

#[test]
fn both_convert_to_json_and_are_refused_as_a_model() {
    for (json, family, obstacle, text, ids) in [
        (word_level(), "word", "WordLevel", "the harbour <unk> sea", [1, 3, 0, 2]),
        (suffixed(), "bpe", "end_of_word_suffix", "abc ab aba", [10, 9, 7, 4]),
    ] {
        let folder = folder_with(&json);
        assert_eq!(folder.run(&["inspect", "in.json", "--json"]).ok().json()["family"], family);
        folder.run(&["in.json", "-o", "out.model"]).exits(1).says(obstacle).says("tokenizer.json");
        folder.run(&["in.json", "--to", "hf", "-o", "out", "--strict"]).ok();
        assert_eq!(folder.files(), ["in.json", "out/tokenizer.json", "out/tokenizer_config.json"]);
        assert_eq!(Judge::load(&folder.read("out/tokenizer.json")).encode(text), ids);

        let printed = ids.map(|id| id.to_string()).join(" ");
        assert_eq!(folder.run(&["encode", "in.json", text]).ok().text().trim_end(), printed);
        assert_eq!(folder.run(&["decode", "in.json", &printed]).ok().text().trim_end(), text);
        folder.run(&["compare", "in.json", "out/tokenizer.json"]).ok();
    }
}

#[test]
fn compare_shows_a_text_on_which_they_really_differ() {
    let edited = |mut json: Json, pointer: &str, value: Json| {
        *json.pointer_mut(pointer).unwrap() = value;
        json
    };
    let reordered = json!(["b c</w>", "a b", "a b</w>", "ab c</w>", "c a"]);
    for (a, b) in [
        (word_level(), edited(word_level(), "/model/vocab", json!({"<unk>": 0, "sea": 1, "the": 2}))),
        (word_level(), edited(word_level(), "/model/unk_token", json!("sea"))),
        (suffixed(), edited(suffixed(), "/model/merges", reordered)),
        (suffixed(), edited(suffixed(), "/model/end_of_word_suffix", Json::Null)),
    ] {
        let folder = folder_with(&a);
        let run = folder.write("b.json", b.to_string()).run(&["compare", "in.json", "b.json", "--json"]).exits(1);
        let shortest = &run.json()["texts"]["shortest"];
        let ids = ["in.json", "b.json"]
            .map(|name| json!(Judge::load(&folder.read(name)).encode(shortest["text"].as_str().unwrap())));
        assert_ne!(ids[0], ids[1]);
        assert_eq!([&shortest["a"], &shortest["b"]], ids.each_ref());
    }
}

#[test]
fn pruning_keeps_the_corpus_and_what_it_is_merged_from() {
    for (json, corpus, kept) in [
        (word_level(), "wakes the town", &[0, 1, 4][..]),
        // `ab` is in no line's ids, but `abc</w>` is made from it.
        (suffixed(), "abc abc", &[0, 1, 2, 6, 7, 10]),
    ] {
        let folder = folder_with(&json);
        folder.write("corpus.txt", corpus);
        folder.run(&["prune", "in.json", "--corpus", "corpus.txt", "-o", "out.json", "--map", "map.json"]).ok();
        assert_eq!(folder.json("map.json"), json!(kept));
        let [before, after] = ["in.json", "out.json"].map(|name| Judge::load(&folder.read(name)).encode(corpus));
        assert_eq!(after.iter().map(|&id| kept[id as usize]).collect::<Vec<_>>(), before);
    }
}

#[cfg(target_os = "linux")]
mod without_threads {
    use std::process::Command;

    use crate::support::gguf::{CONTROL, Gguf, Tensor};
    use crate::support::{BINARY, Folder, Run};

    /// A model whose answers end in token 700, which only its template shows. Each `elif` asks for more stack.
    fn folder(elifs: usize) -> Folder {
        let padding = format!("{{% if a %}}{}{{% endif %}}", "{%elif a%}".repeat(elifs));
        let template = padding + "{% for m in messages %}{{ m.content }}<|over|>{% endfor %}";
        let model = Gguf::llama().token("<|over|>", -1000.0, CONTROL).key("tokenizer.chat_template", &*template);
        let folder = Folder::new();
        folder.write("m.gguf", model.with_tensors(&[Tensor::new("token_embd.weight", &[2, 701], Tensor::F32)]));
        folder.write("corpus.txt", "the sea\n");
        folder
    }

    fn in_250_mb(folder: &Folder, arguments: &str) -> Run {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -v 250000 && exec \"$0\" {arguments}"), BINARY]);
        // Otherwise the address space that is taken grows with the number of cores.
        shell.env("RAYON_NUM_THREADS", "1").env("MALLOC_ARENA_MAX", "1");
        Run::of(shell.current_dir(folder.path("")), b"")
    }

    #[test]
    fn an_ordinary_template_is_rendered_under_a_limit_on_memory() {
        let report = in_250_mb(&folder(20), "inspect m.gguf --json").ok().json();
        assert_eq!(report["stop_tokens"][1]["id"], 700);
    }

    #[test]
    fn a_template_that_did_not_run_is_named() {
        let folder = folder(25_000);
        in_250_mb(&folder, "inspect m.gguf").ok().prints("[template-not-rendered]");
        for output in ["--to hf -o out", "-o out.gguf"] {
            let run = in_250_mb(&folder, &format!("m.gguf {output}")).ok().says("its thread cannot start");
            assert!(run.codes("warning").contains(&"template-not-rendered"));
        }
        in_250_mb(&folder, "check m.gguf").prints("not checked: its thread cannot start");
        in_250_mb(&folder, "prune m.gguf --corpus corpus.txt -o small.json").exits(1).says("its thread cannot start");
        assert!(!folder.path("small.json").exists());
    }

    #[test]
    fn work_on_all_cores_says_why_it_cannot_start() {
        let folder = folder(0);
        // No system has room for a thread with such a stack.
        let run =
            |arguments: &[&str]| Run::of(folder.command(arguments).env("RUST_MIN_STACK", "999999999999999999"), b"a\n");
        for (arguments, status) in [
            (&["encode", "m.gguf"][..], 1),
            (&["count", "m.gguf", "corpus.txt"], 1),
            (&["compare", "m.gguf", "m.gguf"], 2),
            (&["check", "m.gguf"], 2),
            (&["prune", "m.gguf", "--corpus", "corpus.txt", "-o", "small.json"], 1),
        ] {
            run(arguments).exits(status).says("cannot start threads");
        }
    }
}
