//! Hugging Face's `tokenizer.json`, and the folder that transformers keeps it in.

mod config;
mod markers;
mod pipeline;
mod read;
mod recognize;
mod stages;
mod tokens;
mod write;

pub(crate) use config::{CONFIG, SIDE_FILES, SideFiles, TEMPLATE, TEMPLATE_FOLDER, renumber_config, write_config};
pub(crate) use read::{infer_roles, read};
pub(crate) use stages::{held_ids, renumber};
pub(crate) use write::Document;
