//! Generates the SentencePiece message types, and lays the command out so that it starts with few pages.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SCHEMA: &str = "proto/sentencepiece_model.proto";
/// Puts the functions of a conversion side by side, and those of `encode`. tools/order_code.py writes it.
const CODE_ORDER: &str = "src/code_order.ld";
/// Shrinks the table of addresses that the loader reads from 1 MB to 12 KB. It needs glibc 2.36.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SCHEMA}");
    println!("cargo::rerun-if-changed={CODE_ORDER}");
    // protox compiles the schema, so no `protoc` is needed.
    prost_build::Config::new().compile_fds(protox::compile([SCHEMA], ["proto"])?)?;

    if is_release_for_this_linux() {
        let order = format!("-T{}", env::current_dir()?.join(CODE_ORDER).display());
        for argument in [&order, PACK_RELOCATIONS].into_iter().filter(|argument| links_and_runs(argument).is_some()) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

/// Whoever chooses a linker may be building for older systems, as the release workflow does.
fn is_release_for_this_linux() -> bool {
    let value = |name| env::var(name).unwrap_or_default();
    value("PROFILE") == "release"
        && value("TARGET") == value("HOST")
        && value("TARGET").ends_with("-linux-gnu")
        && value("RUSTC_LINKER").is_empty()
        && !value("CARGO_ENCODED_RUSTFLAGS").contains("link")
}

/// Tries a linker argument on an empty program, since not every linker and C library takes it.
fn links_and_runs(argument: &str) -> Option<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let (source, program) = (folder.join("empty.rs"), folder.join("empty"));
    std::fs::write(&source, "fn main() {}").ok()?;
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args([&source, Path::new("-o"), &program]).arg(format!("-Clink-arg={argument}"));
    (succeeds(&mut rustc) && succeeds(&mut Command::new(program))).then_some(())
}
