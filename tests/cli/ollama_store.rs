//! `check` and `fix` in an Ollama store. tests/python/test_ollama.py has the real Ollama read the result.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::publishing::embedding;
use crate::support::gguf::Gguf;
use crate::support::{Folder, Run};

const LIBRARY: &str = "store/manifests/registry.ollama.ai/library";

fn digest(content: &[u8]) -> String {
    Sha256::digest(content).iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

fn blob(entry: &Json) -> String {
    format!("store/blobs/{}", entry["digest"].as_str().unwrap().replace(':', "-"))
}

/// A store with the model `tiny:1b`.
fn store(model: &[u8], template: &str, stop: &str) -> Folder {
    let (folder, parameters) = (Folder::new(), json!({"stop": [stop, "User:"]}).to_string());
    let layer = |kind: &str, content: &[u8]| {
        let entry = json!({"mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": digest(content), "size": content.len()});
        folder.write(&blob(&entry), content);
        entry
    };
    let layers =
        [layer("model", model), layer("template", template.as_bytes()), layer("params", parameters.as_bytes())];
    let manifest = json!({"schemaVersion": 2, "config": layer("config", b"{}"), "layers": layers});
    folder.write(&format!("{LIBRARY}/tiny/1b"), manifest.to_string());
    folder
}

fn faulty_store() -> Folder {
    store(&Gguf::llama().with_tensors(&embedding()), "{{ .Prompt }}</s>", "</s>")
}

fn run(folder: &Folder, line: &str) -> Run {
    Run::of(folder.command(&Vec::from_iter(line.split(' '))).env("OLLAMA_MODELS", folder.path("store")), b"")
}

fn contents(folder: &Folder) -> Vec<(Vec<u8>, String)> {
    folder.files().into_iter().map(|name| (folder.read(&name), name)).collect()
}

#[test]
fn the_command_in_the_report_adds_a_mended_model_with_the_same_layers() {
    let (folder, command) = (faulty_store(), "fix ollama://tiny:1b -o ollama://tiny-fixed:1b");
    let before = contents(&folder);
    run(&folder, "check ollama://tiny:1b").exits(1).prints("faulty: ollama://tiny:1b").prints(command);
    assert_eq!(run(&folder, "check ollama://tiny:1b --json").exits(1).prints(command).json()["name"], "tiny:1b");
    run(&folder, &format!("{command} --dry-run")).ok();
    assert!(contents(&folder) == before);

    run(&folder, command).ok();
    run(&folder, "check ollama://tiny-fixed:1b").ok();
    let (mut old, new) = (folder.json(&format!("{LIBRARY}/tiny/1b")), folder.json(&format!("{LIBRARY}/tiny-fixed/1b")));
    let model = folder.read(&blob(&new["layers"][0]));
    (old["layers"][0]["digest"], old["layers"][0]["size"]) = (digest(&model).into(), model.len().into());
    assert_eq!((new, Gguf::parse(&model).1), (old, embedding()));
    let after = contents(&folder);
    assert!(before.iter().all(|file| after.contains(file)) && after.len() == before.len() + 2);

    // The blob is there now, and Ollama would take `TINY` for `tiny`.
    run(&folder, "fix ollama://tiny:1b -o ollama://TINY:again").ok();
    assert!(folder.files().contains(&format!("{LIBRARY}/tiny/again")) && folder.files().len() == after.len() + 1);
}

#[test]
fn a_run_that_fails_leaves_the_store_as_it_was() {
    let folder = faulty_store();
    folder.write(&format!("{LIBRARY}/file"), "");
    let before = contents(&folder);
    for (name, cause) in [
        ("tiny:1b", "a model has that name"),
        ("Tiny:1B", "a model has that name"),
        ("../../x", "not a name"),
        ("a/b/c/d", "not a name"),
        ("", "not a name"),
        // This one fails last, with the blob written in full.
        ("file", "cannot write"),
    ] {
        run(&folder, &format!("fix ollama://tiny:1b -o ollama://{name}")).exits(1).says(cause);
        assert!(contents(&folder) == before, "{name}");
    }
}

/// The system kills the process when a file passes the limit, which is in the middle of the blob.
#[cfg(target_os = "linux")]
#[test]
fn a_run_that_is_killed_leaves_the_store_as_it_was() {
    let folder = faulty_store();
    let before = contents(&folder);
    let line = "ulimit -c 0; ulimit -f 8; OLLAMA_MODELS=store exec gguf2spm fix ollama://tiny:1b -o ollama://new";
    assert_eq!(folder.shell(line).code, None);
    assert!(contents(&folder) == before);
}

#[test]
fn the_go_template_and_the_stop_strings_are_held_to_the_vocabulary() {
    let model = Gguf::llama().bytes();
    let sound =
        store(&model, "{{/* <|im_start|> */}}<|user|>{{ if .System }}[INST]{{ end }}{{ .Prompt }}</s>", "<|user|>");
    run(&sound, "check ollama://tiny:1b").ok();

    let folder = store(&model, "<|im_start|>{{ .Prompt }}", "<|im_end|>");
    let report = run(&folder, "check ollama://tiny:1b").exits(1);
    report.prints("ollama.template: it writes markers").prints("\"<|im_end|>\" [template-stop]").prints("Modelfile");
    folder.run(&["check", "store"]).exits(1).prints("ollama.template [template-marker], ollama.stop [template-stop]");
    run(&folder, "fix ollama://tiny:1b -o ollama://new").exits(1).says("Modelfile");
    // A file has no such layers.
    run(&folder, "fix ollama://tiny:1b -o new.gguf").ok().says("nothing to change");
}

#[test]
fn a_model_in_a_list_of_manifests_is_checked_and_mended() {
    let folder = store(&Gguf::llama().with_tensors(&embedding()), "{{ .Prompt }}", "<|im_end|>");
    let old = format!("{LIBRARY}/tiny/1b");
    let (own, content) = (folder.read(&old), folder.json(&old));
    let children =
        [json!({"digest": digest(b"absent"), "runner": "llamacpp"}), json!({"digest": digest(&own), "runner": "ggml"})];
    let list = json!({"mediaType": "application/vnd.ollama.manifest.list.v2+json", "manifests": children});
    folder.write(&blob(&children[1]), own).write("store/manifests-v2/ollama.com/library/tiny/1b", list.to_string());
    std::fs::remove_file(folder.path(&old)).unwrap();

    folder.run(&["check", "store"]).exits(1).prints("ollama.stop");
    run(&folder, "fix ollama://tiny:1b -o ollama://tiny:1b --partial").exits(1).says("a model has that name");
    run(&folder, "fix ollama://tiny:1b -o ollama://new --partial").exits(1).says("wrote ollama://new");
    let new = folder.json(&format!("{LIBRARY}/new/latest"));
    assert_eq!(new["layers"].as_array().unwrap()[1..], content["layers"].as_array().unwrap()[1..]);
    assert_eq!(
        crate::checking::listed(&run(&folder, "check ollama://new --json").json(), "faults"),
        ["template-stop ollama.stop"]
    );
}

#[test]
fn an_error_names_the_model_and_not_its_blob() {
    for (layer, content) in [(0, &b"GGUF\x03\0\0\0"[..]), (2, b"{")] {
        let folder = faulty_store();
        folder.write(&blob(&folder.json(&format!("{LIBRARY}/tiny/1b"))["layers"][layer]), content);
        for line in ["check ollama://tiny:1b", "fix ollama://tiny:1b -o ollama://new", "check store"] {
            let run = run(&folder, line);
            let shown = format!("{}{}", run.text(), run.stderr);
            assert!(shown.contains("tiny:1b: ") && !shown.contains("sha256"), "{line}: {shown}");
        }
    }
}
