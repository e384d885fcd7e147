//! GGUF files.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(b"GGUF") {
        gguf2spm_fuzz::convert(file);
    }
});
