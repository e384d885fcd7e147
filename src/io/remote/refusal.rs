//! What an error status means, and what to do about it.
//!
//! The Hub's codes are those that its client tells apart in `hf_raise_for_status`. No text from the
//! server is quoted, because it could echo the token.

use std::time::{Duration, SystemTime};

use super::request::Answer;
use super::retry::Failure;
use crate::error::{Error, ErrorKind};

/// What became of the Hub token in a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Credentials {
    NotForThisServer,
    Missing,
    Sent,
}

pub(super) fn explain(answer: &Answer, credentials: Credentials) -> Failure {
    use ErrorKind::{Io, NotFound};
    let (status, url) = (answer.response.status(), &answer.from.url);
    let code = format!("HTTP {} {}", status.as_u16(), status.canonical_reason().unwrap_or_default());
    let code = code.trim_end();
    let passing = |cause, remedy| Failure::Passing { cause, remedy, pause: pause(answer) };
    let log_in = match credentials {
        Credentials::NotForThisServer => {
            "check that the link has not expired (HF_TOKEN is sent only to the Hub, which HF_ENDPOINT names)".into()
        }
        Credentials::Missing => "set HF_TOKEN or run `hf auth login`".into(),
        Credentials::Sent => "check that the token (HF_TOKEN, or the one of `hf auth login`) may read it".into(),
    };
    let (kind, cause, remedy) = match (status.as_u16(), answer.header("x-error-code"), answer.header("x-error-message"))
    {
        (_, Some("RevisionNotFound"), _) => {
            (NotFound, "the repository has no such revision", "check the branch, tag or commit after the @".into())
        }
        (_, Some("EntryNotFound"), _) => {
            (NotFound, "the file is not found in the repository", "check its name and its letter case".into())
        }
        (_, Some("GatedRepo"), _) => {
            (Io, "the repository is gated", format!("ask for access on its page on the Hub; then {log_in}"))
        }
        (_, Some("EgressLimitReached"), _) => (Io, "a download limit of the Hub is reached", "try again later".into()),
        (_, _, Some("Access to this resource is disabled.")) => {
            (Io, "the repository is disabled", "look for another copy of the model".into())
        }
        (401, _, Some("Invalid credentials in Authorization header")) => {
            (Io, "the token is invalid or has expired", "set a new HF_TOKEN or run `hf auth login`".into())
        }
        // The Hub answers 401 for a repository that does not exist, so as not to reveal private ones.
        (status, code, _)
            if code == Some("RepoNotFound") || (status == 401 && credentials != Credentials::NotForThisServer) =>
        {
            (NotFound, "the repository is private or not found", format!("check its name, or {log_in}"))
        }
        (401 | 403, ..) => (Io, "the server denies access", log_in),
        (404 | 410, ..) => (NotFound, "the file is not found on the server", "check the URL".into()),
        (407, ..) => (Io, "the proxy denies access", "put a user and a password in the proxy's URL".into()),
        (429, ..) => {
            let cause = format!("{} limits the rate of requests ({code})", url.host());
            return passing(cause, "try again later, with fewer --jobs or with HF_TOKEN set");
        }
        (408 | 500..=599, ..) => return passing(format!("{} answers {code}", url.host()), "try again later"),
        _ => (Io, "the server does not send the file", "check the URL".into()),
    };
    Failure::Refused(Error::new(kind, format!("{cause} ({code})"), remedy))
}

/// The longer of the pauses that the two headers ask for.
fn pause(answer: &Answer) -> Option<Duration> {
    retry_after(answer).max(rate_limit(answer)).map(Duration::from_secs)
}

/// `Retry-After` has seconds or a date. The date is read against the server's clock, since ours may be wrong.
fn retry_after(answer: &Answer) -> Option<u64> {
    let date = |name| httpdate::parse_http_date(answer.header(name)?.trim()).ok();
    answer.header("retry-after")?.trim().parse().ok().or_else(|| {
        let left = date("retry-after")?.duration_since(date("date").unwrap_or_else(SystemTime::now));
        Some(left.map_or(0, |left| left.as_secs_f64().ceil() as u64))
    })
}

/// `RateLimit: "api";r=0;t=55` says that no request remains for 55 seconds. They are rounded down, so one is added.
fn rate_limit(answer: &Answer) -> Option<u64> {
    let seconds_if_spent = |policy: &str| {
        let field = |name| policy.split(';').find_map(|field| field.trim().strip_prefix(name)?.parse::<u64>().ok());
        field("t=").filter(|_| field("r=") == Some(0))
    };
    Some(answer.header("ratelimit")?.split(',').filter_map(seconds_if_spent).max()?.saturating_add(1))
}
