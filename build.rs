//! Generates the SentencePiece message types. protox compiles the schema, so no `protoc` is needed.

const SCHEMA: &str = "proto/sentencepiece_model.proto";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SCHEMA}");
    // A position-independent executable relocates half a megabyte of the engines' and TLS tables
    // on every start, which takes a fifth of a conversion's time. The library is not affected.
    if std::env::var("TARGET")?.ends_with("-linux-gnu")
        && !std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default().contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    prost_build::Config::new().compile_fds(protox::compile([SCHEMA], ["proto"])?)?;
    Ok(())
}
