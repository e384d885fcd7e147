//! tokenizer.json files.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(b"{") {
        gguf2spm_fuzz::convert(file);
    }
});
