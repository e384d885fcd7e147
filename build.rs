//! Generates the SentencePiece message types.

const SCHEMA: &str = "proto/sentencepiece_model.proto";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SCHEMA}");
    // protox compiles the schema, so no `protoc` is needed.
    Ok(prost_build::Config::new().compile_fds(protox::compile([SCHEMA], ["proto"])?)?)
}
