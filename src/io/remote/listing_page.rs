//! Downloading one page of a listing.

use std::io::Read;

use super::listing::MALFORMED;
use super::request::{self, Answer};
use super::retry::{Failure, Retries};
use super::url::Url;
use crate::error::Result;
use crate::limits;

/// The page, and the address of the next one.
pub(super) fn read(url: &Url) -> Result<(Vec<u8>, Option<Url>)> {
    let mut retries = Retries::default();
    loop {
        match read_once(url) {
            Ok(read) => return Ok(read),
            Err(failure) => retries.wait_or_give_up(failure)?,
        }
    }
}

fn read_once(url: &Url) -> Result<(Vec<u8>, Option<Url>), Failure> {
    let mut answer = request::get(url.clone().into(), None)?;
    let mut page = Vec::new();
    let mut body = answer.response.body_mut().as_reader().take(limits::SETTINGS_BYTES.max as u64 + 1);
    body.read_to_end(&mut page).map_err(|error| Failure::of_transport(url, error.into()))?;
    limits::SETTINGS_BYTES.check_so_far(page.len())?;
    let malformed = || Failure::lasting(MALFORMED, "check HF_ENDPOINT");
    Ok((page, next_link(&answer).map(|link| answer.from.url.join(link).ok_or_else(malformed)).transpose()?))
}

/// The address in `Link: <…>; rel="next"`, among any other links.
fn next_link(answer: &Answer) -> Option<&str> {
    let headers = answer.response.headers().get_all("link").iter().filter_map(|header| header.to_str().ok());
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| parameter.replace(['"', ' '], "").eq_ignore_ascii_case("rel=next");
    links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next)).map(|(address, _)| address)
}
