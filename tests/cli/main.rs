//! Drives the real binary in fresh folders. One test program, so that it links once.

mod batch;
mod remote;
mod support;

mod approximating;
mod believing;
mod checking;
mod command_line;
mod comparing;
mod counting;
mod encoding;
mod findings;
mod fixing;
mod folders;
mod gguf_output;
mod json_output;
mod layers;
mod manual;
mod ollama_store;
mod other_inputs;
mod own_files;
mod pre_tokenizers;
mod properties;
mod pruning;
mod publishing;
mod rank_files;
mod rare_paths;
mod reading;
mod reading_back;
mod refusing;
mod released;
mod replacing;
mod restoring;
mod rwkv;
mod ties;
mod utf16;
mod verdicts;
#[cfg(windows)]
mod windows;
mod wrong_labels;
