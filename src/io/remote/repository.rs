//! The files of an input on the Hub, where a repository is read as a folder is.

use crate::error::{Error, ErrorKind, Result};
use crate::io::Location;
use crate::io::input::names::{gguf_models, is_file_name, tokenizer_file_names, with_quantization};
use crate::io::input::{children, only_model};
use crate::io::remote::{self, HubName};
use crate::text::quoted;

/// The main file, and the paths below its folder if the repository had to be listed.
pub(crate) fn main_file(url: &str) -> Result<(Location, Option<Vec<String>>)> {
    let (name, location) = (HubName::parse(url)?, Location::Url(url.to_owned()));
    // A path that could be a folder's is a file's if there is such a file.
    let is_missing = || {
        let start = location.open_as(false).and_then(|(mut source, _)| source.extend_to(1));
        start.is_err_and(|error| error.kind() == ErrorKind::NotFound)
    };
    if !name.path.is_empty() && (is_file_name(&name.path) || !is_missing()) {
        return Ok((location, None));
    }
    let paths = remote::list(&name)?;
    let path = match (&name.quantization, tokenizer_file(&name, &paths)) {
        (None, Some(path)) => path,
        (None, None) => {
            let how_to_choose = "add a file's name, or a quantization as in org/repo:Q4_K_M";
            only_model(&gguf_models(paths.iter().map(String::as_str)), "repository", how_to_choose)?
        }
        (Some(wanted), _) => only_model(&quantized(&paths, wanted)?, "choice", "add a file's name in its place")?,
    };
    let folder = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    let beside = paths.iter().filter_map(|path| Some(path.strip_prefix(folder)?.to_owned())).collect();
    Ok((Location::Url(name.file(path)), Some(beside)))
}

/// The fullest tokenizer file that lies in `folder` itself, whose listing is `paths`.
pub(crate) fn tokenizer_file<'a>(folder: &HubName, paths: &'a [String]) -> Option<&'a str> {
    let mut wanted = tokenizer_file_names().map(|name| format!("{}/{name}", folder.path));
    wanted.find_map(|wanted| paths.iter().map(String::as_str).find(|&path| path == wanted.trim_start_matches('/')))
}

/// The models among `paths` that have the quantization `wanted`. There is at least one.
pub(crate) fn quantized<'a>(paths: &'a [String], wanted: &str) -> Result<Vec<&'a str>> {
    let models = gguf_models(paths.iter().map(String::as_str));
    let fitting = with_quantization(&models, wanted);
    if fitting.is_empty() {
        let remedy = models.first().map_or("leave that out".to_owned(), |model| {
            format!("take one from the name of a file that it has, such as {}", quoted(model))
        });
        return Err(Error::new(ErrorKind::NotFound, format!("it has no GGUF with the quantization {wanted}"), remedy));
    }
    Ok(fitting)
}

/// The names in the folder at `url`. Only the Hub can list one.
pub(crate) fn names_in(url: &str) -> Vec<String> {
    let Some(folder) = Some(url).filter(|url| crate::io::is_hub_name(url)).and_then(|url| HubName::parse(url).ok())
    else {
        return Vec::new();
    };
    let paths = remote::list(&folder).unwrap_or_default();
    children(paths.iter().map(String::as_str), &folder.path)
}
