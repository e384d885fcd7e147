//! All that runs a tokenizer: the two libraries that outputs are made for, llama.cpp, and chat templates.

#[cfg(feature = "engines")]
mod library;
#[cfg(feature = "engines")]
pub(crate) mod llama_cpp;
pub(crate) mod template;

#[cfg(feature = "engines")]
pub(crate) use library::*;

/// Without the libraries, there is nothing to ask whether a file's settings load.
#[cfg(not(feature = "engines"))]
pub(crate) fn check_settings(_: &crate::format::Reading) -> crate::error::Result<()> {
    Ok(())
}
