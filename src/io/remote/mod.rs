//! Files on a server.
//!
//! `ranges` reads a file and `listing` a repository, one `listing_page` at a time. Both ask through `request`, which follows
//! redirects and goes through `proxy`, and try again as `retry` allows. `hub` knows the Hub's routes,
//! `repository` reads one of its repositories as a folder, and `page` knows the addresses that people copy from its site.

mod hub;
mod listing;
#[cfg(not(target_family = "wasm"))]
mod listing_page;
mod page;
#[cfg(not(target_family = "wasm"))]
mod proxy;
#[cfg(not(target_family = "wasm"))]
mod ranges;
#[cfg(not(target_family = "wasm"))]
mod refusal;
pub(crate) mod repository;
#[cfg(not(target_family = "wasm"))]
mod request;
#[cfg(not(target_family = "wasm"))]
mod retry;
#[cfg(not(target_family = "wasm"))]
mod settings;
#[cfg(not(target_family = "wasm"))]
mod url;

use std::io::Read;

pub(crate) use hub::HubName;
pub(crate) use listing::list;
pub(super) use page::name_of_page;
pub(super) use repository::{main_file, names_in};
#[cfg(not(target_family = "wasm"))]
pub(crate) use retry::on_pause;

#[cfg(target_family = "wasm")]
use super::host::remote::{listing_page, ranges, settings, url};
use super::location::is_hub_name;
use crate::error::Result;
use crate::format::Source;
use crate::text::without_bom;

/// A reader that asks the server for nothing until it is read, and then for little more than is read.
pub(super) fn open(name: &str) -> Result<impl Read + 'static> {
    Ok(ranges::Ranges::new(address(name)?))
}

/// Opens a file that need not exist, and returns `None` if the server does not offer it.
///
/// The Hub tells a missing file from one that is withheld. Other servers often do not: S3 denies access
/// to a missing file, a signature is good for one path only, and some sites answer anything with a page.
pub(crate) fn open_optional(name: &str) -> Result<Option<Source>> {
    let url = address(name)?;
    let is_on_hub = settings::is_hub(&url);
    let ranges = ranges::Ranges::new(url);
    let mut source = Source::stream(if is_on_hub { ranges } else { ranges.empty_if_refused() });
    source.extend_to(PAGE_SAMPLE_BYTES)?;
    let start = without_bom(source.available()).trim_ascii_start();
    let starts_with = |tag: &[u8]| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    let is_absent = start.is_empty() || starts_with(b"<!doctype html") || starts_with(b"<html");
    Ok((is_on_hub || !is_absent).then_some(source))
}

/// How many bytes it takes to tell a web page.
const PAGE_SAMPLE_BYTES: usize = 256;

pub(in crate::io) fn address(name: &str) -> Result<url::Url> {
    if is_hub_name(name) { HubName::parse(name)?.file_url() } else { url::Url::parse(name) }
}
