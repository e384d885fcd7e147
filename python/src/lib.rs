//! The boundary to Python. Every call releases the GIL; the `gguf2spm` package is the public face.

mod batch;
mod convert;
mod count;
mod model;
mod prune;
mod text;
mod tokenizer;
mod work;

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| gguf2spm::run_command(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        batch::batch,
        convert::Error,
        count::count,
        model::{check, check_all, compare_draft, fix, fix_all},
        prune::prune,
        run_command,
        text::{Encoder, compare},
        tokenizer::Tokenizer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
