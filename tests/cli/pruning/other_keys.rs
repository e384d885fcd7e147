//! Ids under the keys of an architecture, and tensors whose sizes disagree with their offsets.

use crate::support::gguf::{Gguf, Tensor, Value};
use crate::support::{Folder, Run};

const I32: u32 = 5;

fn embedding() -> Tensor {
    Tensor::new("token_embd.weight", &[64, Gguf::gpt2().tokens.len() as u64], Tensor::F32)
}

fn prune(folder: &Folder, model: &[u8]) -> Run {
    folder.write("model.gguf", model).write("corpus.txt", "the sea");
    folder.run(&["prune", "model.gguf", "--corpus", "corpus.txt", "-o", "small.gguf"])
}

#[test]
fn parallel_lists_of_ids_are_kept_and_renumbered() {
    let (folder, key) = (Folder::new(), "llama.adapters.token_ids_activate");
    let gguf = Gguf::gpt2().key(key, Value::numbers(I32, [-1, 500])).key("llama.vision.image_token_index", 500);
    prune(&folder, &gguf.with_tensors(&[embedding()])).ok();
    let small = Gguf::parse(&folder.read("small.gguf")).0;
    let id =
        small.items("tokens").iter().position(|text| *text == Value::String(gguf.tokens[500].text.clone())).unwrap();
    assert!(id < 500);
    assert_eq!(small.get(key), Some(&Value::numbers(I32, [-1, id as i32])));
    assert_eq!(small.get("llama.vision.image_token_index"), Some(&Value::from(id as u32)));
}

#[test]
fn a_key_that_cannot_be_renumbered_is_refused_by_name() {
    let for_each_token = Value::numbers(I32, vec![0; Gguf::gpt2().tokens.len()]);
    for (key, value) in [
        ("llama.classes", for_each_token),
        ("llama.engram.pad_token_id", 2.into()),
        ("llama.audio_tokens", Value::numbers(I32, [500])),
        ("tokenizer.ggml.first_image", 500.into()),
        ("llama.bos_id", 500.into()),
        ("llama.image_token", 500.into()),
    ] {
        let folder = Folder::new();
        prune(&folder, &Gguf::gpt2().key(key, value).with_tensors(&[embedding()])).exits(1).says(key);
        assert!(!folder.path("small.gguf").exists());
    }
    let harmless = Gguf::gpt2().key("llama.token_shift_count", 2).key("llama.layer_ids", Value::numbers(I32, [1, 2]));
    let harmless = harmless.key("llama.experts_per_token", 2).key("general.source.repo_id", "org/model");
    prune(&Folder::new(), &harmless.with_tensors(&[embedding()])).ok();
}

#[test]
fn sizes_that_disagree_with_the_offsets_are_a_fault_and_are_not_cut() {
    // The data is laid out for F32, and the table says F16.
    let tensors = [Tensor { type_code: 1, ..embedding() }, Tensor::new("output_norm.weight", &[64], Tensor::F32)];
    let folder = Folder::new();
    prune(&folder, &Gguf::gpt2().with_tensors(&tensors)).exits(1).says("\"output_norm.weight\" starts at offset");
    folder.run(&["check", "model.gguf"]).exits(1).prints("[load-fails]");
    assert!(!folder.path("small.gguf").exists());
}

#[test]
fn rows_of_the_newest_types_are_cut() {
    for (type_code, row) in [(42, 18), (43, 64)] {
        let (folder, mut tensor) = (Folder::new(), Tensor { type_code, ..embedding() });
        tensor.data.truncate(row * Gguf::gpt2().tokens.len());
        prune(&folder, &Gguf::gpt2().with_tensors(std::slice::from_ref(&tensor))).ok();
        assert!(folder.read("small.gguf").windows(256 * row).any(|rows| rows == &tensor.data[..256 * row]));
    }
}
