//! `gguf2spm batch` on local zoos. Repositories on the Hub are in `remote`.

use std::fs::{self, File};
use std::process::Stdio;
use std::sync::{Condvar, Mutex, mpsc};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::gguf::{Gguf, NORMAL};
use crate::support::server::{Fault, Reply, Server};
use crate::support::{Folder, Run, native, testdata};

fn llama() -> Vec<u8> {
    Gguf::llama().bytes()
}

/// A model with a tokenizer of its own.
fn marked(mark: &str) -> Vec<u8> {
    Gguf::llama().token(format!("mark{mark}"), -1e6, NORMAL).bytes()
}

fn projector() -> Vec<u8> {
    Gguf::empty().key("general.architecture", "clip").bytes()
}

fn manifest(digest: &str) -> String {
    let layer = |kind, digest| json!({"mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": digest});
    json!({"schemaVersion": 2, "layers": [layer("projector", "sha256:ff"), layer("model", digest)]}).to_string()
}

fn batch(folder: &Folder, arguments: &[&str]) -> Run {
    folder.run(&[&["batch", "-o", "out"], arguments].concat())
}

/// The files below `out`, without the records of checksums.
fn outputs(folder: &Folder) -> Vec<String> {
    folder.files_without_records().iter().filter_map(|name| name.strip_prefix("out/")).map(str::to_owned).collect()
}

/// The folders that hold a tokenizer.model.
fn models(folder: &Folder) -> Vec<String> {
    outputs(folder).iter().filter_map(|name| name.strip_suffix("/tokenizer.model")).map(str::to_owned).collect()
}

fn lines(report: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(report).into_iter().map(Result::unwrap).collect()
}

/// The table's counts: converted, skipped, failed and distinct.
#[track_caller]
fn counts(run: &Run) -> [usize; 4] {
    ["converted", "skipped", "failed", "distinct"].map(|title| {
        let row = run.text().lines().find_map(|line| line.strip_prefix(title)).unwrap();
        row.split_whitespace().next().unwrap().parse().unwrap()
    })
}

fn single(folder: &Folder, input: &str, format: &str) -> Vec<u8> {
    folder.run(&[input, "--to", format, "-o", "-"]).ok().stdout
}

fn link(folder: &Folder, name: &str, target: &str) {
    let path = folder.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(target, path).unwrap();
    #[cfg(windows)]
    {
        use std::os::windows::fs::{symlink_dir, symlink_file};
        let target = target.replace('/', "\\");
        let is_folder = path.with_file_name(&target).is_dir();
        if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }.unwrap();
    }
}

#[test]
fn a_folder_is_mirrored_with_each_models_exact_form() {
    let folder = Folder::new();
    folder.write("zoo/a/model.gguf", llama()).write("zoo/.hidden/x/y/v0.1.Q4.GGUF", llama());
    folder.write("zoo/bpe.gguf", Gguf::gpt2().bytes()).write("zoo/README.md", "text").write("zoo/._bpe.gguf", "x");
    folder.write("zoo/.gitignore", "*.gguf").write("zoo/.ignore", "*.gguf");
    let run = batch(&folder, &["zoo", "--approximate"]).ok();
    assert_eq!(counts(&run), [3, 0, 0, 2]);
    assert_eq!(
        outputs(&folder),
        [".hidden/x/y/v0.1.Q4/tokenizer.model", "a/model/tokenizer.model", "bpe/tokenizer.json"]
    );
    assert!(folder.read("out/a/model/tokenizer.model") == single(&folder, "zoo/a/model.gguf", "spm"));
    assert!(folder.read("out/bpe/tokenizer.json") == single(&folder, "zoo/bpe.gguf", "json"));
}

#[test]
fn to_picks_one_form_for_all() {
    let hf = [
        "a/generation_config.json",
        "a/tokenizer.json",
        "a/tokenizer.model",
        "a/tokenizer_config.json",
        "b/generation_config.json",
        "b/merges.txt",
        "b/tokenizer.json",
        "b/tokenizer_config.json",
        "b/vocab.json",
    ];
    for (arguments, code, expected) in [
        (&["--to", "json"][..], 0, &["a/tokenizer.json", "b/tokenizer.json"][..]),
        (&["--to", "spm"], 1, &["a/tokenizer.model"]),
        (&["--to", "spm", "--approximate"], 0, &["a/tokenizer.model", "b/tokenizer.model"]),
        (&["--to", "hf"], 0, &hf),
    ] {
        let folder = Folder::new();
        folder.write("zoo/a.gguf", llama()).write("zoo/b.gguf", Gguf::gpt2().bytes());
        batch(&folder, &[&["zoo"], arguments].concat()).exits(code);
        assert_eq!(outputs(&folder), expected);
    }
}

#[test]
fn bad_files_do_not_stop_the_rest() {
    let folder = Folder::new();
    folder.write("zoo/cut1.gguf", &llama()[..900]).write("zoo/cut2.gguf", &llama()[..2000]).write("zoo/empty.gguf", "");
    folder.write("zoo/good.gguf", llama()).write("zoo/mmproj.gguf", projector());
    let run = batch(&folder, &["missing", "zoo"])
        .exits(1)
        .says("error: missing: no such file")
        .says("cut2.gguf: the file is cut off");
    assert_eq!(counts(&run), [1, 1, 4, 1]);
    run.prints("2  the file is cut off").prints("1  the file is empty").prints("1  it holds no tokenizer");
    assert_eq!(models(&folder), ["good"]);

    let quiet = batch(&folder, &["zoo", "-q"]).exits(1);
    assert_eq!((quiet.text(), quiet.stderr.lines().count()), ("", 3));
}

#[test]
fn projectors_adapters_and_downloads_are_skipped() {
    let folder = Folder::new();
    folder
        .write("zoo/mmproj.gguf", projector())
        .write("zoo/lora.gguf", Gguf::empty().key("general.type", "adapter").bytes());
    for name in ["a.gguf.incomplete", "b.gguf.downloadInProgress", "downloading_c.gguf.part", "d.gguf", "d.gguf.aria2"]
    {
        folder.write(&format!("zoo/{name}"), &llama()[..900]);
    }
    folder.write("zoo/film.mkv.part", "");
    assert_eq!(counts(&batch(&folder, &["zoo"]).ok().prints("4  it is an unfinished download")), [0, 6, 0, 0]);
    assert_eq!(outputs(&folder).len(), 0);
}

#[test]
fn a_split_model_counts_once() {
    let (folder, later) = (Folder::new(), Gguf::empty().key("split.no", 1).bytes());
    folder.write("zoo/big-00001-of-00003.gguf", llama());
    for name in ["big-00002", "big-00003", "headless-00002", "headless-00003"] {
        folder.write(&format!("zoo/{name}-of-00003.gguf"), &later);
    }
    let run = batch(&folder, &["zoo/big-00003-of-00003.gguf", "zoo", "--report", "report"]).exits(1);
    assert_eq!(counts(&run.says("headless-00001-of-00003.gguf is missing")), [1, 0, 1, 1]);
    assert!(lines(&folder.read("report"))[0]["input"].as_str().unwrap().ends_with("big-00001-of-00003.gguf"));
    assert_eq!(models(&folder), ["big"]);
}

#[test]
fn lists_are_read_as_people_save_them() {
    let text = "\u{feff}# models\r\n\"zoo/a b.gguf\"\r\n\r\n  'zoo/é.gguf'\t\r\nGGUF\r\nzoo/é.gguf";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for list in [text.as_bytes(), &utf16, "GGUF/c.gguf\0zoo/a b.gguf\0zoo/é.gguf\0".as_bytes(), b"\nGGUF\nzoo\n"] {
        for source in ["list", "-"] {
            let folder = Folder::new();
            folder
                .write("zoo/a b.gguf", llama())
                .write("zoo/é.gguf", llama())
                .write("GGUF/c.gguf", llama())
                .write("list", list);
            assert_eq!(counts(&folder.pipe(&["batch", source, "-o", "out"], list).ok()), [3, 0, 0, 1]);
            assert_eq!(models(&folder), ["a b", "c", "é"]);
        }
    }
}

#[test]
fn a_list_can_hold_urls() {
    let (folder, server) = (Folder::new(), Server::start(|request| Reply::range(request, &llama(), 1 << 32)));
    folder.write("home/c.gguf", llama());
    folder.write("list.txt", format!("{}\nhf://org/repo/Q4/b.gguf\n~/c.gguf", server.url("/x/a.gguf?download=true")));
    server.run(&folder, &["batch", "list.txt", "-o", "out"], &[]).ok();
    assert_eq!(models(&folder), ["a", "b", "c"]);
}

#[test]
fn lists_are_told_from_models_and_from_other_text() {
    let folder = Folder::new();
    folder
        .write("a.gguf", llama())
        .write("text.gguf", "a.gguf\n")
        .write("notes.md", "Some\nprose\n")
        .write("bare", llama());
    folder.write("pointer", "version https://git-lfs.github.com/spec/v1\n").write("self.txt", "self.txt\n");
    let run =
        batch(&folder, &["text.gguf", "notes.md", "bare", "pointer", &testdata("t5.model"), &testdata("gpt2.json")]);
    let run = run.exits(1).says("text.gguf: it is not a GGUF").says("notes.md: it is neither").says("Git LFS pointer");
    assert_eq!(counts(&run), [3, 0, 3, 3]);
    batch(&folder, &["self.txt"]).exits(1).says("self.txt: it is not a GGUF");
    folder.pipe(&["batch", "-", "-o", "out"], &llama()).exits(1).says("standard input: it is neither");
    batch(&folder, &["-"]).ok().says("standard input: no models were found");
}

#[test]
fn an_ollama_store_is_named_by_model_and_tag() {
    let folder = Folder::new();
    folder.write("store/blobs/sha256-aa", llama()).write("store/blobs/sha256-bb", marked("b"));
    folder.write("store/blobs/sha256-ff", projector()).write("store/blobs/sha256-cc-partial", "GG");
    folder.write("store/blobs/sha256-cc-partial-0", "{}").write("outside.gguf", llama());
    for (name, content) in [
        ("registry.ollama.ai/library/llama3.2/3b", manifest("sha256:aa")),
        ("registry.ollama.ai/library/llama3.2/latest", manifest("sha256:aa")),
        ("registry.ollama.ai/library/llama3.2/.DS_Store", String::new()),
        ("registry.ollama.ai/me/tuned/v1.5", format!("\u{feff}{}", manifest("sha256:bb"))),
        ("hub.test/library/repo/Q4_K_M", manifest("sha256:bb")),
        ("registry.ollama.ai/library/remote/cloud", r#"{"layers": null}"#.into()),
        ("registry.ollama.ai/library/bad/gone", manifest("sha256:dd")),
        ("registry.ollama.ai/library/bad/path", manifest("sha256:aa/../../../outside.gguf")),
        ("registry.ollama.ai/library/bad/json", "{".into()),
    ] {
        folder.write(&format!("store/manifests/{name}"), content);
    }
    let run = batch(&folder, &["store", "store/manifests", "--report", "report"]).exits(1);
    let run = run
        .says("bad:gone: the blob that its manifest names is missing; run `ollama pull`")
        .says("which is no SHA-256")
        .says("bad:json: it is not an Ollama manifest");
    assert_eq!(counts(&run), [4, 2, 3, 2]);
    assert_eq!(models(&folder), ["hub.test/library/repo/Q4_K_M", "llama3.2/3b", "llama3.2/latest", "me/tuned/v1.5"]);
    assert_eq!(lines(&folder.read("report"))[0]["alias"], "llama3.2:3b");
    folder.run(&["batch", ".", "-o", "above"]).exits(1);
    assert!(
        folder.read("above/store/me/tuned/v1.5/tokenizer.model") == single(&folder, "store/blobs/sha256-bb", "spm")
    );
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symbolic links")]
fn the_hub_cache_is_named_by_repository() {
    let (folder, repo) = (Folder::new(), "hub/models--org--repo");
    folder.write(&format!("{repo}/blobs/same"), llama()).write(&format!("{repo}/blobs/old"), marked("old"));
    folder.write("hub/blobs/shared", marked("new")).write(&format!("{repo}/blobs/coming.incomplete"), "GG");
    folder.write(&format!("{repo}/refs/main"), "bbb").write(&format!("{repo}/.no_exist/bbb/absent.gguf"), "");
    link(&folder, &format!("{repo}/blobs/new"), "../../blobs/shared");
    for (name, blob) in [("aaa/same", "same"), ("bbb/same", "same"), ("aaa/fixed", "old"), ("bbb/fixed", "new")] {
        link(&folder, &format!("{repo}/snapshots/{name}.gguf"), &format!("../../blobs/{blob}"));
    }
    for source in ["hub", repo] {
        assert_eq!(counts(&batch(&folder, &[source]).ok()), [3, 1, 0, 3]);
        assert_eq!(models(&folder), ["org/repo/fixed", "org/repo/same", "org/repo@aaa/fixed"]);
    }
    assert!(folder.read("out/org/repo/fixed/tokenizer.model") == single(&folder, "hub/blobs/shared", "spm"));
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symbolic links")]
fn repositories_that_share_a_blob_each_get_a_folder() {
    let folder = Folder::new();
    folder.write("hub/blobs/shared", llama());
    for repo in ["a--one", "b--two"] {
        link(&folder, &format!("hub/models--{repo}/blobs/x"), "../../blobs/shared");
        link(&folder, &format!("hub/models--{repo}/snapshots/c/m.gguf"), "../../blobs/x");
    }
    link(&folder, "alias.gguf", "hub/blobs/shared");
    let run = batch(&folder, &["alias.gguf", "hub", "hub/models--b--two/snapshots/c/m.gguf"]).ok();
    assert_eq!((counts(&run), models(&folder)), ([2, 0, 0, 1], vec!["a/one/m".to_owned(), "b/two/m".to_owned()]));
}

/// A store with the GGUF `llama3:8b`, the same as `me/Tuned:latest`, and the safetensors model `mlx:1b`.
fn ollama_store(store: &str) -> Folder {
    let (folder, layer) = (
        Folder::new(),
        |kind, name, digest| json!({"mediaType": format!("application/vnd.ollama.image.{kind}"), "name": name, "digest": digest}),
    );
    let layers = [
        layer("tensor", "model.norm.weight", "sha256:ee"),
        layer("json", "tokenizer_config.json", "sha256:cc"),
        layer("json", "tokenizer.json", "sha256:bb"),
    ];
    for (name, content) in [
        ("blobs/sha256-aa", llama()),
        ("blobs/sha256-bb", fs::read(testdata("gpt2.json")).unwrap()),
        ("blobs/sha256-cc", br#"{"chat_template": "{{ chat }}"}"#.to_vec()),
        ("manifests/registry.ollama.ai/library/llama3/8b", manifest("sha256:aa").into()),
        ("manifests/registry.ollama.ai/me/Tuned/latest", manifest("sha256:aa").into()),
        ("manifests/registry.ollama.ai/library/mlx/1b", json!({"layers": layers}).to_string().into()),
    ] {
        folder.write(&format!("{store}/{name}"), content);
    }
    folder
}

#[test]
fn an_ollama_safetensors_model_is_read_from_its_layers() {
    let folder = ollama_store("store");
    assert_eq!(counts(&batch(&folder, &["store", "--to", "hf"]).ok()), [3, 0, 0, 2]);
    assert_eq!(folder.json("out/mlx/1b/tokenizer_config.json")["chat_template"], "{{ chat }}");
    folder.run(&["compare", "out/mlx/1b", &testdata("gpt2.json")]).ok();
    batch(&folder, &["store", "--report", "store/blobs/sha256-cc"]).exits(1).says("into the blobs");
    fs::remove_file(folder.path("store/blobs/sha256-cc")).unwrap();
    batch(&folder, &["store"]).exits(1).says("is missing; run `ollama pull`");
}

#[test]
fn an_ollama_name_is_an_input() {
    let folder = ollama_store("home/.ollama/models");
    let run = |arguments: &[&str]| Run::of(folder.command(arguments).env("OLLAMA_MODELS", "home/.ollama/models"), b"");
    let expected = single(&folder, "home/.ollama/models/blobs/sha256-aa", "spm");
    for name in ["ollama://llama3:8b", "OLLAMA://registry.ollama.ai/library/Llama3:8B", "ollama://me/tuned"] {
        assert!(run(&[name, "-o", "-"]).ok().stdout == expected, "{name}");
    }
    let mut at_home = folder.command(&["ollama://llama3:8b", "-o", "-"]);
    at_home.env_remove("OLLAMA_MODELS").envs(["HOME", "USERPROFILE"].map(|name| (name, folder.path("home"))));
    assert!(Run::of(&mut at_home, b"").ok().stdout == expected);
    let report = run(&["inspect", "ollama://mlx:1b", "--json"]).ok().json();
    assert_eq!(
        (&report["input"], &report["chat_templates"]["default"]),
        (&json!("ollama://mlx:1b"), &json!("{{ chat }}"))
    );

    run(&["ollama://llama3"]).exits(1).says("no tag \"latest\"; use one that it has: 8b");
    run(&["ollama://absent"]).exits(1).says("no such model in home/.ollama/models; check `ollama list`");
    for name in ["ollama://", "ollama://../llama3:8b", "ollama://a/b/c/d:e", "ollama://llama3:"] {
        run(&[name]).exits(1).says("write ollama://NAME[:TAG]");
    }
    for file in ["blobs/sha256-aa", "manifests/registry.ollama.ai/library/llama3/8b"] {
        run(&["ollama://llama3:8b", "-o", &format!("home/.ollama/models/{file}")])
            .exits(1)
            .says("same file as the input");
    }
    assert_eq!(
        counts(&run(&["batch", "ollama://llama3:8b", "ollama://mlx:1b", "ollama://x", "-o", "out"]).exits(1)),
        [2, 0, 1, 2]
    );
    assert_eq!(outputs(&folder), ["llama3/8b/tokenizer.model", "mlx/1b/tokenizer.json"]);
}

#[test]
fn a_model_in_parts_is_read_from_the_first() {
    let folder = Folder::new();
    for (first, later) in [
        ("a.Q8.gguf.part1of2", "a.Q8.gguf.part2of2"),
        ("b.gguf-split-a", "b.gguf-split-b"),
        ("c.gguf.part01of12", "c.gguf.part12of12"),
        ("joined.gguf.part1of2", "joined.gguf.part2of2"),
    ] {
        folder.write(&format!("zoo/{first}"), llama()).write(&format!("zoo/{later}"), "tensors");
        assert!(single(&folder, &format!("zoo/{later}"), "spm") == single(&folder, &format!("zoo/{first}"), "spm"));
    }
    folder.write("zoo/joined.gguf", llama()).write("zoo/lost.gguf-split-b", "x").write("zoo/lost.gguf-split-c", "x");
    let run = batch(&folder, &["zoo"]).exits(1).says("lost.gguf-split-a is missing");
    assert_eq!(counts(&run), [4, 0, 1, 1]);
    assert_eq!(models(&folder), ["a.Q8", "b", "c", "joined"]);
}

#[test]
fn a_vocabulary_is_never_a_list() {
    let folder = Folder::new();
    folder.write("home/a.gguf", llama()).write("models/b.gguf", llama());
    let words: String = (0..50).map(|number| format!("word{number}\n")).collect();
    for (name, text) in [
        ("vocab.txt", "models\n".to_owned()),
        ("renamed.txt", "[PAD]\n.\n~\nmodels\n".into()),
        ("words", format!("{words}models\n")),
    ] {
        folder.write(name, &text);
        for source in [name, "-"].into_iter().take(if name == "vocab.txt" { 1 } else { 2 }) {
            let mut command = folder.command(&["batch", source, "-o", "out", "--report", "-"]);
            command.envs(["HOME", "USERPROFILE"].map(|name| (name, folder.path("home"))));
            let report = lines(&Run::of(&mut command, text.as_bytes()).stdout);
            assert!(report.len() == 1 && !report[0]["input"].as_str().unwrap().ends_with(".gguf"), "{report:?}");
        }
    }
}

#[test]
fn a_tokenizer_folder_without_a_gguf_is_a_source() {
    let (folder, model) = (Folder::new(), fs::read(testdata("llama.model")).unwrap());
    folder.write("plain/tokenizer.model", &model).write("plain/tokenizer_config.json", r#"{"model_max_length": 77}"#);
    folder.write("both/tokenizer.model", &model).write("both/m.gguf", llama()).write("above/x/tokenizer.model", &model);
    let run = batch(&folder, &["plain", "both", "above", "--to", "hf"]).ok().says("above: no models were found");
    assert_eq!((counts(&run)[0], models(&folder)), (2, vec!["m".to_owned(), "plain".to_owned()]));
    assert_eq!(folder.json("out/plain/tokenizer_config.json")["model_max_length"], 77);

    // Its own files are inputs, also those that were not read.
    batch(&folder, &["plain", "--report", "plain/tokenizer_config.json"]).exits(1).says("replace an input");
    folder.write("out/plain/tokenizer.model", "the original");
    folder.run(&["batch", "out/plain", "-o", "out"]).exits(1).says("would replace another input");
    assert_eq!(folder.read("out/plain/tokenizer.model"), b"the original");
}

#[test]
fn a_folder_without_a_tokenizer_file_is_its_one_model() {
    let folder = Folder::new();
    folder.write("m/big-00001-of-00002.gguf", llama()).write("m/big-00002-of-00002.gguf", "later");
    folder.write("m/mmproj-f16.gguf", projector()).write("m/a-vision.gguf", projector()).write("m/README.md", "text");
    assert!(single(&folder, "m", "spm") == single(&folder, "m/big-00001-of-00002.gguf", "spm"));
    folder.write("m/small.gguf", llama()).run(&["m"]).exits(1).says("2 GGUF files").says("name one of them");
    folder.write("m/tokenizer.json", fs::read(testdata("bert.json")).unwrap());
    assert_eq!(folder.run(&["inspect", "m", "--json"]).ok().json()["family"], "wordpiece");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_loops_survived() {
    let folder = Folder::new();
    folder.write("zoo/pub/real.gguf", llama()).write("disk/imported", llama()).write("disk/more/far.gguf", llama());
    folder.write("beside.gguf", llama());
    fs::hard_link(folder.path("disk/imported"), folder.path("zoo/pub/hard.gguf")).unwrap();
    for (name, target) in [
        ("zoo/pub/import.gguf", "../../disk/imported"),
        ("zoo/alias.gguf", "pub/real.gguf"),
        ("zoo/again", "pub"),
        ("zoo/linked", "../disk/more"),
        ("zoo/pub/loop", ".."),
        ("zoo/up", ".."),
        ("disk/more/back", "../../zoo"),
        ("zoo/knot", "knot"),
        ("zoo/dangling.gguf", "nowhere"),
    ] {
        link(&folder, name, target);
    }
    // Two links on each of 40 levels are 2⁴⁰ ways down.
    for (level, name) in (0..40).flat_map(|level| [(level, "a"), (level, "b")]) {
        link(&folder, &format!("zoo/maze/{level}/{name}"), &format!("../{}", level + 1));
    }
    assert!(std::process::Command::new("mkfifo").arg(folder.path("zoo/pipe.gguf")).status().unwrap().success());
    assert_eq!(counts(&batch(&folder, &["zoo"]).exits(1).says("dangling.gguf: no such file")), [4, 1, 1, 1]);
    assert_eq!(models(&folder), ["linked/far", "pub/hard", "pub/import", "pub/real"]);
}

#[test]
fn a_file_that_is_reached_twice_counts_once() {
    let folder = Folder::new();
    folder.write("zoo/a/m.gguf", llama());
    let run = batch(&folder, &["zoo", "./zoo/", "zoo/a/../a/m.gguf", folder.path("zoo/a").to_str().unwrap()]).ok();
    assert_eq!((counts(&run), models(&folder)), ([1, 0, 0, 1], vec!["a/m".to_owned()]));
}

#[test]
fn two_inputs_never_share_an_output() {
    let folder = Folder::new();
    let names = ["one/m", "two/m", "one/x/n", "deep/one/x/n", "one/Case", "two/case", "one/é", "two/e\u{301}", "one/a"];
    for name in
        names.iter().chain(&["one/a/tokenizer.model", "one/a/tokenizer.model_", "one/..", "one/a/Tokenizer.JSON/b"])
    {
        folder.write(&format!("{name}.gguf"), marked(name));
    }
    folder.write("one/a.GGUF", marked("upper"));
    let inputs = folder.files().len();
    batch(&folder, &["one", "two", "deep/one", "--report", "report"]).ok();
    let (report, first) = (lines(&folder.read("report")), models(&folder));
    for line in &report {
        let input = line["input"].as_str().unwrap();
        assert!(folder.read(line["outputs"][0].as_str().unwrap()) == single(&folder, input, "spm"), "{line}");
    }
    assert_eq!((report.len(), first.len()), (inputs, inputs));
    for name in ["one/m", "two/m", "one/Case", "two/case", "one/é", "...gguf", "a/Tokenizer.JSON_/b"] {
        assert!(first.contains(&name.to_owned()), "{name} {first:?}");
    }
    batch(&folder, &["./deep/one", folder.path("two").to_str().unwrap(), "one", "-j1"])
        .ok()
        .prints("already up to date");
    assert_eq!(models(&folder), first);
}

#[cfg(target_os = "linux")]
#[test]
fn odd_file_names_are_kept_on_disk_and_escaped_on_the_terminal() {
    use std::os::unix::ffi::OsStrExt;
    let (folder, name) = (Folder::new(), std::ffi::OsStr::from_bytes);
    folder.write("zoo/\u{1b}[2J\n.gguf", "");
    fs::write(folder.path("zoo").join(name(b"caf\xe9.gguf")), llama()).unwrap();
    let run = batch(&folder, &["zoo", "-v"]).exits(1).says(r"\u{1b}[2J\n.gguf").prints(r"\u{1b}[2J\n.gguf");
    assert!(!run.stderr.contains('\u{1b}') && !run.text().contains('\u{1b}'));
    assert!(folder.path("out").join(name(b"caf\xe9/tokenizer.model")).is_file());
}

#[test]
#[cfg_attr(wine, ignore = "Wine makes no symbolic links")]
fn links_inside_the_output_folder_are_not_written_through() {
    let folder = Folder::new();
    folder.write("zoo/a/m.gguf", llama()).write("zoo/b.gguf", llama()).write("zoo/c.gguf", llama());
    folder.write("outside/kept", "kept").write("real/kept", "");
    link(&folder, "out", "real");
    link(&folder, "real/a", "../outside");
    link(&folder, "real/b/tokenizer.model", "../../outside/kept");
    assert_eq!(counts(&batch(&folder, &["zoo"]).exits(1).says(&native("out/a: a link"))), [1, 0, 2, 1]);
    assert_eq!((folder.path("outside").read_dir().unwrap().count(), folder.read("outside/kept")), (1, b"kept".into()));
}

#[test]
fn no_output_replaces_an_input() {
    let (folder, precious) = (Folder::new(), fs::read(testdata("t5.model")).unwrap());
    folder.write("a.gguf", llama()).write("out/a/tokenizer.model", &precious);
    batch(&folder, &["a.gguf", "out/a/tokenizer.model"]).exits(1).says("would replace another input");
    assert!(folder.read("out/a/tokenizer.model") == precious);
}

#[test]
fn the_report_has_a_line_for_each_model_in_a_stable_order() {
    let folder = Folder::new();
    folder.write("a-q4.gguf", Gguf::llama().key("general.file_type", 2).bytes()).write("c.gguf", marked("c"));
    folder.write("b-q8.gguf", [Gguf::llama().key("general.file_type", 7).bytes(), vec![7; 999]].concat());
    folder.write("d.gguf", projector()).write("e.gguf", "");
    batch(&folder, &["e.gguf", "d.gguf", "c.gguf", "b-q8.gguf", "a-q4.gguf", "--report", "new/report.jsonl"]).exits(1);
    let again = batch(&folder, &["a-q4.gguf", "c.gguf", "b-q8.gguf", "e.gguf", "d.gguf", "-j1", "--report", "-"]);
    assert_eq!(again.exits(1).says("distinct").stdout, folder.read("new/report.jsonl"));

    let report = lines(&folder.read("new/report.jsonl"));
    let column = |name: &str| Value::from_iter(report.iter().map(|line| line[name].clone()));
    let inspected = |input| folder.run(&["inspect", input, "--json"]).ok().json();
    let (same, other) = (inspected("a-q4.gguf")["fingerprint"].take(), inspected("c.gguf")["fingerprint"].take());
    assert_ne!(same, other);
    assert_eq!(column("fingerprint"), json!([same, same, other, null, null]));
    assert_eq!(column("input"), json!(["a-q4.gguf", "b-q8.gguf", "c.gguf", "d.gguf", "e.gguf"]));
    assert_eq!(column("status"), json!(["converted", "converted", "converted", "skipped", "failed"]));
    let output = std::path::Path::new("out").join("c").join("tokenizer.model");
    assert_eq!(column("outputs")[2], json!([output]));
    assert_eq!((&column("outputs")[4], &column("findings")[4]), (&json!([]), &json!([])));
    assert_eq!(
        (&column("error")[0], &column("error")[4]),
        (&json!(null), &json!("the file is empty; download or copy it again"))
    );
}

/// Users store fingerprints, so this follows the recipe in docs/formats.md and shares no code with the command.
#[test]
fn the_fingerprint_is_made_as_documented() {
    use sha2::{Digest, Sha256};

    let numbers = |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
    let text = |text: &[u8]| [&numbers(&[text.len() as u32]), text].concat();
    let gguf = Gguf::llama();
    let mut fields =
        vec![text(b"gguf2spm fingerprint 1"), text(b"sentencepiece-bpe"), numbers(&[gguf.tokens.len() as u32])];
    for token in &gguf.tokens {
        let score = if token.kind == NORMAL && token.score != 0.0 { token.score.to_bits() } else { 0 };
        fields.extend([text(&token.text), numbers(&[token.kind as u32, score])]);
    }
    // No merges; the added tokens; unk, bos, eos and pad; a bos is added; byte fallback and a dummy prefix.
    let added = [3, 0, 1, 1, 1, 2, 1];
    fields.extend([&[0][..], &added, &[0, 1, 2, u32::MAX], &[0b001], &[0b011]].map(numbers));
    fields.push(text(b""));
    let expected: String = Sha256::digest(fields.concat()).iter().map(|byte| format!("{byte:02x}")).collect();

    let folder = Folder::new();
    let run = batch(folder.write("a.gguf", gguf.bytes()), &["a.gguf", "--report", "-"]).ok();
    assert_eq!(run.json()["fingerprint"], expected);
}

#[test]
fn a_bad_report_or_output_path_stops_the_run_before_it_starts() {
    let folder = Folder::new();
    folder.write("zoo/a.gguf", llama()).write("other.gguf", llama()).write("list", "zoo");
    let before = folder.files();
    for (report, message) in [
        ("zoo/../zoo/a.gguf", "replace an input"),
        ("missing/../list", "replace an input"),
        ("other.gguf", "replace an input"),
        ("list", "replace an input"),
        ("zoo", "replace a folder"),
        ("out", "replace a folder"),
        ("out/a", "replace an output"),
        ("out/a/tokenizer.model", "replace an output"),
        ("list/report", "cannot write it"),
    ] {
        batch(&folder, &["list", "--report", report]).exits(1).says(message);
    }
    let mut redirected = folder.command(&["batch", "-", "-o", "out", "--report", "list"]);
    assert_eq!(redirected.stdin(File::open(folder.path("list")).unwrap()).output().unwrap().status.code(), Some(1));
    folder.run(&["batch", "zoo", "-o", "list/out"]).exits(1).says("give -o a folder");
    for wrong in [&["zoo"][..], &["-o", "out"], &["zoo", "-o", "-"], &["zoo", "-o", "out", "--jobs", "0"]] {
        folder.run(&[&["batch"], wrong].concat()).exits(2);
    }
    assert_eq!((folder.files(), folder.read("list")), (before, b"zoo".into()));
}

#[test]
fn warnings_are_shown_within_bounds_and_all_reported() {
    let (folder, doubtful) = (Folder::new(), Gguf::llama().without("scores").bytes());
    for number in 0..13 {
        folder.write(&format!("zoo/{number}.gguf"), &doubtful);
    }
    let run = batch(&folder, &["zoo", "-q", "--report", "report"]).ok().says("3 more warnings");
    assert_eq!(run.codes("warning"), ["scores-rebuilt"; 11]);
    assert_eq!(models(&folder).len(), 13);
    let is_warning = |finding: &Value| finding["code"] == "scores-rebuilt" && finding["level"] == "warning";
    let warned = lines(&folder.read("report"))
        .into_iter()
        .filter(|line| line["findings"].as_array().unwrap().iter().any(is_warning));
    assert_eq!(warned.count(), 13);
    assert_eq!(batch(&folder, &["zoo", "-v"]).ok().codes("warning"), ["scores-rebuilt"; 13]);

    folder.write("zoo/sound.gguf", llama());
    assert_eq!(counts(&batch(&folder, &["zoo", "--strict"]).exits(1).says("--strict")), [1, 0, 13, 1]);
}

#[test]
fn overrides_apply_to_every_model() {
    let folder = Folder::new();
    folder.write("a.gguf", llama());
    batch(&folder, &["a.gguf", "--add-dummy-prefix", "false"]).ok();
    let expected = folder.run(&["a.gguf", "-o", "-", "--add-dummy-prefix", "false"]).ok().stdout;
    assert!(folder.read("out/a/tokenizer.model") == expected && expected != single(&folder, "a.gguf", "spm"));
}

#[test]
fn a_rerun_repairs_what_is_wrong_and_touches_nothing_else() {
    let folder = Folder::new();
    let names = ["right", "short", "long", "altered", "gone"];
    for name in names {
        folder.write(&format!("zoo/{name}.gguf"), llama());
    }
    batch(&folder, &["zoo", "--to", "hf"]).ok();
    let (right, path) = (folder.read("out/right/tokenizer.model"), |name| format!("out/{name}/tokenizer.model"));
    let mut altered = right.clone();
    *altered.last_mut().unwrap() ^= 1;
    folder
        .write(&path("short"), &right[..100])
        .write(&path("long"), [&right[..], b"x"].concat())
        .write(&path("altered"), altered);
    fs::remove_file(folder.path(&path("gone"))).unwrap();
    let (kept, long_ago) = (
        ["out/right/tokenizer.model", "out/short/tokenizer.json"],
        SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30),
    );
    for name in kept {
        File::options().write(true).open(folder.path(name)).unwrap().set_modified(long_ago).unwrap();
    }
    assert_eq!(counts(&batch(&folder, &["zoo", "--to", "hf", "--dry-run"]).exits(1).says("--force")), [2, 0, 3, 1]);
    assert_eq!(
        counts(&batch(&folder, &["zoo", "--to", "hf", "--force"]).ok().prints("(1 already up to date) (3 replaced)")),
        [5, 0, 0, 1]
    );
    assert!(names.iter().all(|name| folder.read(&path(name)) == right));
    assert_eq!(kept.map(|name| folder.path(name).metadata().unwrap().modified().unwrap()), [long_ago; 2]);
}

#[test]
fn the_form_of_an_earlier_tokenizer_is_removed_if_it_is_ours() {
    let folder = Folder::new();
    batch(folder.write("a.gguf", llama()), &["a.gguf", "--to", "json"]).ok();
    batch(&folder, &["a.gguf"]).ok();
    assert_eq!(outputs(&folder), ["a/tokenizer.json", "a/tokenizer.model"]);
    assert_eq!(batch(folder.write("a.gguf", Gguf::gpt2().bytes()), &["a.gguf"]).ok().stderr, "");
    assert_eq!(outputs(&folder), ["a/tokenizer.json"]);

    let run = batch(folder.write("out/a/tokenizer.model", "mine"), &["a.gguf", "--force"]).ok();
    assert_eq!((run.codes("warning"), folder.read("out/a/tokenizer.model")), (vec!["stale-file"], b"mine".into()));
}

#[test]
fn a_killed_run_leaves_whole_outputs_and_the_next_finishes() {
    let (reached, is_reached) = mpsc::channel();
    let server = Server::start(move |request| {
        let reply = Reply::range(request, &llama(), 1 << 32);
        if request.number == 0 && reached.send(()).is_ok() { reply.fault(Fault::StallAfter(900)) } else { reply }
    });
    let (folder, url) = (Folder::new(), server.url("/m.gguf"));
    folder.write("a.gguf", llama()).write("z.gguf", llama()).write("report", "earlier");
    let arguments = ["batch", "a.gguf", &url, "z.gguf", "-o", "out", "-j1", "--report", "report", "--force"];
    let mut child = server.command(&folder, &arguments).stdout(Stdio::null()).spawn().unwrap();
    is_reached.recv_timeout(Duration::from_secs(60)).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((outputs(&folder), folder.read("report")), (vec!["a/tokenizer.model".to_owned()], b"earlier".into()));
    server.run(&folder, &arguments, &[]).ok().prints("(1 already up to date)");
    assert_eq!(models(&folder), ["a", "m", "z"]);
}

#[test]
fn jobs_is_how_many_models_are_read_at_once() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (flags, jobs) in [(&["--jobs", "1"][..], 1), (&["--jobs", "3"], 3), (&[], cores)] {
        // No request is answered until `jobs` of them have come, and each job keeps its one connection.
        let (arrived, arrival) = (Mutex::new(0), Condvar::new());
        let server = Server::start(move |request| {
            *arrived.lock().unwrap() += 1;
            arrival.notify_all();
            drop(arrival.wait_while(arrived.lock().unwrap(), |count| *count < jobs).unwrap());
            Reply::range(request, &llama(), llama().len() as u64)
        });
        let folder = Folder::new();
        folder.write("list", (0..=jobs).map(|number| server.url(&format!("/{number}.gguf\n"))).collect::<String>());
        server.run(&folder, &[&["batch", "list", "-o", "out"], flags].concat(), &[("GGUF2SPM_RETRIES", "0")]).ok();
        assert_eq!(server.requests().iter().map(|request| request.connection + 1).max(), Some(jobs));
    }
}

#[test]
fn a_dry_run_lists_what_would_happen_and_writes_nothing() {
    let folder = Folder::new();
    folder
        .write("a.gguf", llama())
        .write("b.gguf", Gguf::gpt2().bytes())
        .write("c.gguf", projector())
        .write("d.gguf", "");
    let arguments = ["a.gguf", "b.gguf", "c.gguf", "d.gguf", "--dry-run", "--report", "new/report"];
    let run = batch(&folder, &arguments)
        .exits(1)
        .prints("convert  a.gguf -> out")
        .prints("tokenizer.json\nskip     c.gguf: it holds");
    assert_eq!(counts(&run.prints("fail     d.gguf: the file is empty")), [2, 1, 1, 2]);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 4);
    batch(&folder, &["a.gguf"]).ok();
    batch(&folder, &arguments).exits(1).prints("keep     a.gguf");
}

#[test]
fn a_closed_pipe_neither_stops_the_run_nor_hides_a_failure() {
    let folder = Folder::new();
    folder.write("zoo/a.gguf", "").write("zoo/b.gguf", llama());
    for flags in [&["--report", "-"][..], &[]] {
        let writer = std::io::pipe().unwrap().1;
        let mut command = folder.command(&[&["batch", "zoo", "-o", "out"], flags].concat());
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), models(&folder)), (Some(1), vec!["b".to_owned()]));
        assert!(!String::from_utf8(output.stderr).unwrap().contains("standard output"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_progress_bar_is_for_terminals() {
    let folder = Folder::new();
    folder.write("zoo/a.gguf", llama()).write("zoo/b.gguf", llama());
    let on_terminal = |flags: &[&str]| {
        crate::support::terminal::shown(folder.command(&[&["batch", "zoo", "-o", "out"], flags].concat()))
    };
    assert!(on_terminal(&[]).contains("0/2 models"));
    assert_eq!(on_terminal(&["-q"]), "");
    assert_eq!(batch(&folder, &["zoo"]).ok().stderr, "");
}
