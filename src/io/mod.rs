//! All that touches the world: files, standard input, servers, model stores and the environment.
//!
//! `input` finds and opens a tokenizer, `model` a whole GGUF and `zoo` many models. `output` puts files in place.

mod file;
pub(crate) mod input;
mod location;
#[cfg(feature = "engines")]
pub(crate) mod model;
pub(crate) mod ollama;
pub(crate) mod output;
#[cfg_attr(not(feature = "remote"), path = "no_remote.rs")]
pub(crate) mod remote;
#[cfg(feature = "engines")]
pub(crate) mod text;
#[cfg(feature = "batch")]
pub(crate) mod zoo;

pub(crate) use file::{OpenFile, if_regular, names_in, start_of};
pub(crate) use location::{Location, is_hub_name, with_home, without_query};
