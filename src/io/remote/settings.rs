//! What the environment says. The `HF_` variables mean what they mean to the Hub's Python client.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use ureq::http::HeaderValue;

use super::url::Url;
use crate::error::{Error, Result};
use crate::io::with_home;
use crate::text::without_bom;

const ENDPOINT: &str = "https://huggingface.co";
const TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: u32 = 4;

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_ascii_lowercase().as_str()))
}

fn path(name: &str) -> Option<PathBuf> {
    Some(with_home(env::var_os(name).filter(|value| !value.is_empty())?.into()))
}

/// The address of `route` on the Hub.
pub(super) fn on_hub(route: &str) -> Result<Url> {
    let endpoint = variable("HF_ENDPOINT");
    Url::parse(&format!("{}/{route}", endpoint.as_deref().unwrap_or(ENDPOINT).trim_end_matches('/')))
        .map_err(|_| Error::io("HF_ENDPOINT is not an http:// or https:// URL", "correct or unset it"))
}

pub(super) fn is_hub(url: &Url) -> bool {
    on_hub("").is_ok_and(|hub| hub.shares_origin(url))
}

pub(super) fn check_online() -> Result<()> {
    // huggingface_hub reads the second only where the first is not set.
    let name = if variable("HF_HUB_OFFLINE").is_some() { "HF_HUB_OFFLINE" } else { "TRANSFORMERS_OFFLINE" };
    if is_on(name) {
        return Err(Error::io(format!("{name} is set"), "unset it, or pass a file that is on disk"));
    }
    Ok(())
}

/// The `Authorization` header for the Hub, if the user has a token.
pub(super) fn authorization() -> Result<Option<HeaderValue>> {
    let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved_token);
    let Some(token) = token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) else { return Ok(None) };
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| token.is_ascii());
    let mut header = header.ok_or_else(|| {
        Error::io("the Hub token has characters that no token has", "set HF_TOKEN again, or run `hf auth login`")
    })?;
    header.set_sensitive(true);
    Ok(Some(header))
}

fn saved_token() -> Option<String> {
    let cache = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    let saved = fs::read(path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?).ok()?;
    Some(String::from_utf8_lossy(without_bom(&saved)).trim().to_owned()).filter(|token| !token.is_empty())
}

/// How long a server may stay silent.
pub(super) fn timeout() -> Duration {
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse::<f64>().ok());
    seconds.filter(|&seconds| seconds > 0.0).map_or(TIMEOUT, |seconds| Duration::from_secs_f64(seconds.min(86_400.0)))
}

pub(super) fn retries() -> u32 {
    variable("GGUF2SPM_RETRIES").and_then(|value| value.parse().ok()).unwrap_or(RETRIES)
}
