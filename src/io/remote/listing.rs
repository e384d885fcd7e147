//! The files of a repository on the Hub.

use std::io::Read;

use serde::Deserialize;

use super::hub::HubName;
use super::request::{self, Answer};
use super::retry::{Failure, Retries};
use super::url::Url;
use crate::error::{Error, Result};
use crate::limits;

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
        let (mut retries, entries) = (Retries::default(), &mut Vec::new());
        next = loop {
            match read_page(&url, entries) {
                Ok(next) => break next,
                Err(failure) => retries.wait_or_give_up(failure)?,
            }
        };
        // A bucket takes the folder for the mere start of a name.
        let is_below = |path: &str| {
            folder.path.is_empty() || path.strip_prefix(&folder.path).is_some_and(|rest| rest.starts_with('/'))
        };
        let files = entries.drain(..).filter(|entry| entry.r#type == "file" && is_below(&entry.path));
        paths.extend(files.map(|file| file.path));
        visited.push(url);
    }
    Ok(paths)
}

/// Fills `entries`, and returns the address of the next page.
fn read_page(url: &Url, entries: &mut Vec<Entry>) -> Result<Option<Url>, Failure> {
    let mut answer = request::get(url.clone().into(), None)?;
    let mut page = Vec::new();
    let mut body = answer.response.body_mut().as_reader().take(limits::SETTINGS_BYTES.max as u64 + 1);
    body.read_to_end(&mut page).map_err(|error| Failure::of_transport(url, error.into()))?;
    limits::SETTINGS_BYTES.check_so_far(page.len())?;
    let malformed = || Failure::lasting("the server's answer is not a listing of files", "check HF_ENDPOINT");
    *entries = serde_json::from_slice(&page).map_err(|_| malformed())?;
    next_link(&answer).map(|link| answer.from.url.join(link).ok_or_else(malformed)).transpose()
}

/// The address in `Link: <…>; rel="next"`, among any other links.
fn next_link(answer: &Answer) -> Option<&str> {
    let headers = answer.response.headers().get_all("link").iter().filter_map(|header| header.to_str().ok());
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| parameter.replace(['"', ' '], "").eq_ignore_ascii_case("rel=next");
    links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next)).map(|(address, _)| address)
}
