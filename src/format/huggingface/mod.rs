//! Hugging Face's `tokenizer.json`, and the folder that transformers keeps it in.

mod config;
mod gaps;
mod markers;
mod model;
mod pipeline;
mod read;
mod recognize;
mod roles;
mod side_files;
mod stages;
mod tokens;
mod write;

pub(crate) use config::{renumber_config, write_config};
pub(crate) use read::read;
pub(crate) use roles::infer_roles;
pub(crate) use side_files::{CONFIG, SIDE_FILES, SideFiles, TEMPLATE, TEMPLATE_FOLDER};
pub(crate) use stages::{held_ids, outline, renumber, sought_texts};
pub(crate) use write::Document;
