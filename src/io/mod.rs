//! All that touches the world: files, standard input, servers, model stores and the environment.
//!
//! `input` finds and opens a tokenizer, `model` a whole GGUF and `zoo` many models. `output` puts files in place.
//! WebAssembly has no disk and no sockets, so there `host` takes the place of the modules that use them.

#[cfg(feature = "engines")]
pub(crate) mod clock;
#[cfg(not(target_family = "wasm"))]
mod file;
#[cfg(target_family = "wasm")]
pub(crate) mod host;
pub(crate) mod input;
mod location;
#[cfg(feature = "engines")]
pub(crate) mod model;
pub(crate) mod ollama;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod output;
#[cfg_attr(not(any(feature = "remote", target_family = "wasm")), path = "no_remote.rs")]
pub(crate) mod remote;
#[cfg(all(feature = "engines", not(target_family = "wasm")))]
pub(crate) mod text;
#[cfg(feature = "batch")]
pub(crate) mod zoo;

#[cfg(not(target_family = "wasm"))]
pub(crate) use file::if_regular;
pub(crate) use file::{OpenFile, names_in, start_of};
#[cfg(target_family = "wasm")]
use host::file;
pub(crate) use location::{Location, is_hub_name, with_home, without_query};
