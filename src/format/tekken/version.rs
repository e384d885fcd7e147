//! The version that a tekken.json states. It picks the layout of a chat, and no id of a plain text.

use std::borrow::Cow;

use super::{StoredSections, special};
use crate::error::{Error, Result};
use crate::finding::{Code, Finding};
use crate::format::Reading;
use crate::options::Options;
use crate::text::quoted;

/// The members of mistral-common's `TokenizerVersion`.
const VERSIONS: [&str; 7] = ["v1", "v2", "v3", "v7", "v11", "v13", "v15"];

/// The version that a person wrote, such as `v7` or `7`.
pub(crate) fn version_named(name: &str) -> Result<&'static str> {
    let digits = name.strip_prefix(['v', 'V']).unwrap_or(name);
    VERSIONS.into_iter().find(|version| version[1..] == *digits).ok_or_else(|| {
        let cause = format!("unknown Tekken version {}", quoted(name));
        Error::unsupported(cause, format!("use one of {}", VERSIONS.join(", ")))
    })
}

pub(super) fn number(version: &str) -> Option<u32> {
    version.strip_prefix('v')?.parse().ok()
}

/// The caller's version, else the one that the input states, else a guess from its special tokens `names`.
pub(super) fn choose<'a>(
    reading: &'a Reading,
    options: &Options,
    names: &[Cow<str>],
    findings: &mut Vec<Finding>,
) -> Result<&'a str> {
    if let Some(name) = &options.tekken_version {
        return version_named(name);
    }
    let templates = || reading.pipeline.chat_templates.iter().map(|template| template.text.trim());
    // llama.cpp's converter, with --mistral-format, writes a name such as `mistral-v3-tekken` for a template.
    let in_name = |name: &str| version_named(name.strip_prefix("mistral-")?.trim_end_matches("-tekken")).ok();
    let stored = StoredSections::of(reading).and_then(|settings| settings.version.as_deref());
    if let Some(version) = stored.or_else(|| templates().find_map(in_name)) {
        return Ok(version);
    }
    let fits = |version| special::lacking(names, version).is_empty();
    let uses = |marker| templates().any(|template| template.contains(marker));
    let has_template = templates().next().is_some();
    // From v13 on, a tool call has no id, although the token for it stays.
    let drops_call_ids = (names.contains(&"[THINK]".into()) || uses("[ARGS]")) && !uses("[CALL_ID]");
    let signs = [
        ("v15", fits(15)),
        ("v13", fits(11) && drops_call_ids),
        ("v11", fits(11)),
        ("v7", fits(7) && (uses("[SYSTEM_PROMPT]") || !has_template)),
    ];
    let guess = signs.into_iter().find(|&(_, is_shown)| is_shown).map_or("v3", |(version, _)| version);
    let message = format!(
        "the file does not state its Tekken version, which sets the layout of a chat; {guess} is assumed from its special tokens and chat template"
    );
    findings.push(Finding::warning(Code::TekkenVersionAssumed, message).with_flag("--tekken-version"));
    Ok(guess)
}
