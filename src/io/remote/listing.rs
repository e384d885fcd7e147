//! The files of a repository on the Hub.

use serde::Deserialize;

use super::hub::HubName;
use super::listing_page;
use crate::error::{Error, Result};
use crate::limits;

pub(super) const MALFORMED: &str = "the server's answer is not a listing of files";

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
}

/// The paths of the files below `folder`, at any depth and counted from the top of the repository.
pub(crate) fn list(folder: &HubName) -> Result<Vec<String>> {
    let (mut paths, mut visited, mut next) = (Vec::new(), Vec::new(), Some(folder.listing_url()?));
    while let Some(url) = next {
        if visited.contains(&url) {
            return Err(Error::io("the pages of its listing go round in a circle", "check HF_ENDPOINT"));
        }
        limits::LISTING_PAGES.check_so_far(visited.len() + 1)?;
        let page;
        (page, next) = listing_page::read(&url)?;
        let entries: Vec<Entry> =
            serde_json::from_slice(&page).map_err(|_| Error::io(MALFORMED, "check HF_ENDPOINT"))?;
        // A bucket takes the folder for the mere start of a name.
        let is_below = |path: &str| {
            folder.path.is_empty() || path.strip_prefix(&folder.path).is_some_and(|rest| rest.starts_with('/'))
        };
        let files = entries.into_iter().filter(|entry| entry.r#type == "file" && is_below(&entry.path));
        paths.extend(files.map(|file| file.path));
        visited.push(url);
    }
    Ok(paths)
}
