//! What people copy from the Hub's site: the address of a page, or `hf.co/org/repo:Q4_K_M`.

use std::path::Path;

use percent_encoding::percent_decode_str;

use super::hub::{BUCKETS, HubName, KINDS};
use super::settings;
use super::url::Url;

const HOSTS: [&str; 4] = ["huggingface.co", "www.huggingface.co", "hf.co", "www.hf.co"];

/// The `hf://` name of what the page at `address` shows. `None` for any other text, a direct link included.
pub(crate) fn name_of_page(address: &str) -> Option<String> {
    let is_site = |host: &str| HOSTS.iter().any(|known| host.eq_ignore_ascii_case(known));
    let has_scheme = address.contains("://");
    if !has_scheme && (!is_site(address.split('/').next()?) || Path::new(address).exists()) {
        return None;
    }
    let url = Url::parse(&if has_scheme { address.to_owned() } else { format!("https://{address}") }).ok()?;
    let (path, is_mirror) = (url.path(), !is_site(url.host()));
    let route = if is_mirror {
        let mirror = settings::on_hub("").ok().filter(|mirror| mirror.shares_origin(&url))?;
        path.strip_prefix(mirror.path())?
    } else {
        path
    };
    let parts: Vec<&str> = route.trim_matches('/').split('/').collect();
    let (repository, rest) = parts.split_at_checked(if KINDS.contains(&parts[0]) { 3 } else { 2 })?;
    let repository = repository.join("/");
    let decoded = |parts: &[&str]| percent_decode_str(&parts.join("/")).decode_utf8_lossy().into_owned();
    let name = match rest {
        // A mirror can serve plain files too.
        [] if is_mirror && has_extension(&repository) => return None,
        // The page of a repository, which can have one file's details open.
        [] => {
            let mut fields = url.query().into_iter().flat_map(|query| query.split('&'));
            let file = fields.find_map(|field| field.strip_prefix("show_file_info="));
            format!("{repository}/{}", decoded(file.as_slice()))
        }
        ["resolve", ..] if has_scheme => return None,
        ["blob" | "tree" | "raw" | "resolve", path @ ..] if parts[0] == BUCKETS => {
            format!("{repository}/{}", decoded(path))
        }
        ["blob" | "tree" | "raw" | "resolve", revision, path @ ..] => {
            format!("{repository}@{revision}/{}", decoded(path))
        }
        _ => return None,
    };
    HubName::parse(&format!("hf://{name}")).ok().map(|name| name.to_string())
}

/// The dot in a repository's name is that of a version, as in `Llama-3.2-1B`, and no letter follows it.
fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic) && !end.contains('/'))
}
