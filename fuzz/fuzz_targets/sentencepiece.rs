//! tokenizer.model files, which start with the tag of a piece.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(&[0x0a]) {
        gguf2spm_fuzz::convert(file);
    }
});
