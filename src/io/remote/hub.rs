//! `hf://org/repo[@revision][:quantization][/path]`, and the routes that it stands for.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::settings;
use super::url::Url;
use crate::error::{Error, Result};

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_SEGMENT.remove(b'/');

const MODELS: &str = "models";
/// A store of files that has no revisions.
pub(super) const BUCKETS: &str = "buckets";
pub(super) const KINDS: [&str; 5] = [MODELS, "datasets", "spaces", "kernels", BUCKETS];
const MAIN: &str = "main";

/// A repository, or a file or folder in one. Equal names display alike, however they were spelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubName {
    kind: &'static str,
    /// `org/repo`.
    pub(crate) repository: String,
    revision: String,
    /// Picks one of its GGUF files, as in `org/repo:Q4_K_M` for llama.cpp and Ollama.
    pub(crate) quantization: Option<String>,
    /// Empty for the whole repository.
    pub(crate) path: String,
}

impl HubName {
    /// `name` starts with `hf://`.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        let malformed = || Error::invalid("it is not a name on the Hub", "write hf://org/repo[@revision]/file.gguf");
        let rest = name.split_once("://").ok_or_else(malformed)?.1.trim_end_matches('/');
        let mut parts: Vec<&str> = rest.split('/').collect();
        let kind = KINDS.into_iter().find(|&kind| kind == parts[0]).inspect(|_| drop(parts.drain(..1)));
        let [owner, repository, path @ ..] = &parts[..] else { return Err(malformed()) };
        let (repository, quantization) = repository.split_once(':').map_or((*repository, None), |(a, b)| (a, Some(b)));
        if kind == Some(BUCKETS) && repository.contains('@') {
            return Err(Error::invalid("a bucket has no revisions", "write hf://buckets/owner/bucket/file.gguf"));
        }
        let (repository, revision) = repository.split_once('@').unwrap_or((repository, MAIN));
        // Only these revisions may be written with their slashes unescaped.
        let (revision, path) = match (revision, path) {
            ("refs", [space @ ("pr" | "convert"), name, path @ ..]) => (format!("refs/{space}/{name}"), path),
            _ => (percent_decode_str(revision).decode_utf8_lossy().into_owned(), path),
        };
        let is_step = |part: &&str| !matches!(*part, "" | "." | "..");
        let is_word = |part: &&str| part.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !([owner, repository, &revision].iter().chain(path).all(is_step) && [*owner, repository].iter().all(is_word))
            || quantization.is_some_and(|name| name.is_empty() || !is_word(&name))
        {
            return Err(malformed());
        }
        let repository = format!("{owner}/{repository}");
        // Ollama adds `:latest` to a name that has no tag.
        let quantization = quantization.filter(|&name| name != "latest").map(str::to_owned);
        Ok(Self { kind: kind.unwrap_or(MODELS), repository, revision, quantization, path: path.join("/") })
    }

    /// The name of the file at `path`, counted from the top of the same repository.
    pub(crate) fn file(&self, path: &str) -> String {
        Self { quantization: None, path: path.to_owned(), ..self.clone() }.to_string()
    }

    pub(super) fn file_url(&self) -> Result<Url> {
        if self.path.is_empty() {
            return Err(Error::invalid("it is a whole repository", "add the name of a file in it"));
        }
        if self.kind == BUCKETS {
            let path = utf8_percent_encode(&self.path, IN_SEGMENT);
            return settings::on_hub(&format!("{BUCKETS}/{}/resolve/{path}", self.repository));
        }
        let (revision, path) =
            (utf8_percent_encode(&self.revision, IN_SEGMENT), utf8_percent_encode(&self.path, IN_PATH));
        settings::on_hub(&format!("{}{}/resolve/{revision}/{path}", self.prefix(), self.repository))
    }

    pub(super) fn listing_url(&self) -> Result<Url> {
        let (revision, path) =
            (utf8_percent_encode(&self.revision, IN_SEGMENT), utf8_percent_encode(&self.path, IN_SEGMENT));
        if self.kind == BUCKETS {
            let tree = format!("api/{BUCKETS}/{}/tree/{path}", self.repository);
            return settings::on_hub(&format!("{}?recursive=true", tree.trim_end_matches('/')));
        }
        let tree = format!("api/{}/{}/tree/{revision}/{path}", self.kind, self.repository);
        settings::on_hub(&format!("{}?recursive=true&expand=false", tree.trim_end_matches('/')))
    }

    fn prefix(&self) -> String {
        if self.kind == MODELS { String::new() } else { format!("{}/", self.kind) }
    }
}

impl fmt::Display for HubName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hf://{}{}", self.prefix(), self.repository)?;
        if self.revision != MAIN {
            write!(f, "@{}", utf8_percent_encode(&self.revision, IN_SEGMENT))?;
        }
        self.quantization.iter().try_for_each(|name| write!(f, ":{name}"))?;
        if self.path.is_empty() { Ok(()) } else { write!(f, "/{}", self.path) }
    }
}
