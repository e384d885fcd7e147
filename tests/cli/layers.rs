//! The layers of `src/` point one way, and the core stays away from the world. docs/architecture.md has the rules.

use std::fs;
use std::path::{Path, PathBuf};

/// From the lowest up.
const LAYERS: [&str; 9] = ["tokenizer", "known", "format", "engine", "restore", "ops", "io", "api", "cli"];
const CORE: usize = 6;

/// Each Rust file of a layer, without its unit tests and comments.
fn code_of(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(code_of(&path));
        } else if path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            files.push((path, lines.filter(|line| !line.trim_start().starts_with("//")).collect()));
        }
    }
    files
}

fn assert_lacks(layer: &str, forbidden: &[String]) {
    let files = code_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
    assert!(!files.is_empty());
    for (path, code) in files {
        let found: Vec<_> = forbidden.iter().filter(|name| code.contains(*name)).collect();
        assert!(found.is_empty(), "{} uses {found:?}", path.display());
    }
}

fn modules(layers: &[&str]) -> Vec<String> {
    layers.iter().map(|layer| format!("crate::{layer}::")).collect()
}

#[test]
fn no_layer_uses_a_higher_one() {
    for (at, layer) in LAYERS.iter().enumerate() {
        assert_lacks(layer, &modules(&LAYERS[at + 1..]));
    }
}

#[test]
fn the_command_calls_only_the_api() {
    assert_lacks("cli", &modules(&LAYERS[..=CORE]));
}

#[test]
fn the_core_opens_nothing_and_reads_no_environment() {
    let world = ["std::fs", "std::env", "std::net", "stdin()", "stdout()", ".exists()", ".is_file()", ".metadata()"];
    LAYERS[..CORE].iter().for_each(|layer| assert_lacks(layer, &world.map(String::from)));
}
