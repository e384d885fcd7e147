//! Ollama's `manifests-v2` and its manifest lists.

use serde_json::json;

use crate::support::gguf::Gguf;
use crate::support::{Folder, Run};

const NAMES: &str = "store/manifests-v2/ollama.com/library";

fn manifest(blob: &str) -> String {
    json!({"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": format!("sha256:{blob}")}]})
        .to_string()
}

/// `new` and `listed` are GPT-2. So is `both`, whose entry in the older tree is Llama, as `old` is.
fn store() -> Folder {
    let folder = Folder::new();
    let list = json!({"manifests": [
        {"digest": "sha256:c2", "runner": "ggml"},
        {"digest": "sha256:00", "runner": "llamacpp"},
        {"digest": "sha256:c1", "runner": "llamacpp"},
    ]});
    folder.write("store/blobs/sha256-a1", Gguf::gpt2().bytes()).write("store/blobs/sha256-a2", Gguf::llama().bytes());
    folder.write("store/blobs/sha256-c1", manifest("a1")).write("store/blobs/sha256-c2", manifest("a2"));
    folder.write(&format!("{NAMES}/listed/latest"), list.to_string());
    for name in ["new", "both"] {
        let path = format!("{NAMES}/{name}/latest");
        folder.write(&path, manifest("a1"));
        // Ollama copies the manifest where it cannot link to it.
        #[cfg(unix)]
        {
            std::fs::remove_file(folder.path(&path)).unwrap();
            std::os::unix::fs::symlink("../../../../blobs/sha256-c1", folder.path(&path)).unwrap();
        }
    }
    for name in ["old", "both"] {
        folder.write(&format!("store/manifests/registry.ollama.ai/library/{name}/latest"), manifest("a2"));
    }
    folder
}

fn run(folder: &Folder, arguments: &[&str]) -> Run {
    Run::of(folder.command(arguments).env("OLLAMA_MODELS", folder.path("store")), b"")
}

#[test]
fn a_name_is_looked_up_in_the_newer_tree_first() {
    let folder = store();
    let family =
        |name: &str| run(&folder, &["inspect", &format!("ollama://{name}"), "--json"]).ok().json()["family"].clone();
    for name in ["new", "listed", "both", "registry.ollama.ai/library/new"] {
        assert_eq!(family(name), "byte-level-bpe", "{name}");
    }
    assert_eq!([family("old"), family("ollama.com/library/old")], ["sentencepiece-bpe"; 2]);
    run(&folder, &["check", "ollama://listed"]).ok();

    folder.write(&format!("{NAMES}/absent/latest"), json!({"manifests": [{"digest": "sha256:00"}]}).to_string());
    run(&folder, &["inspect", "ollama://absent"]).exits(1).says("none of the manifests");
}

#[test]
fn a_batch_takes_each_name_once() {
    let folder = store();
    run(&folder, &["batch", "store", "-o", "out", "--to", "json"]).ok();
    let mut written = folder.files();
    written.retain(|file| file.ends_with("tokenizer.json"));
    assert_eq!(written, ["both", "listed", "new", "old"].map(|name| format!("out/{name}/latest/tokenizer.json")));
    assert_eq!(folder.read(&written[0]), folder.read(&written[2]));
}
