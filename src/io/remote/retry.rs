//! When to try again, and when to give up.

use std::io;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use super::settings;
use super::url::Url;
use crate::error::{Error, Result};
use crate::text::{counted, grouped};

/// Each further pause is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_OWN_PAUSE: Duration = Duration::from_secs(60);
/// The Hub counts requests in windows of five minutes, and a second is added to what it says is left of one.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(301);

static ANNOUNCE: OnceLock<fn(&str)> = OnceLock::new();

/// Has `announce` told of each pause that a server asks for. The library itself prints nothing.
pub(crate) fn on_pause(announce: fn(&str)) {
    ANNOUNCE.get_or_init(|| announce);
}

/// Why a request came to nothing.
pub(super) enum Failure {
    /// The same request would fail again.
    Lasting(Error),
    /// The server has answered that it does not send the file.
    Refused(Error),
    /// It may work later: after `pause`, if the server named one.
    Passing { cause: String, remedy: &'static str, pause: Option<Duration> },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl Failure {
    pub(super) fn lasting(cause: impl std::fmt::Display, remedy: &str) -> Self {
        Self::Lasting(Error::io(cause, remedy))
    }

    pub(super) fn dropped(url: &Url) -> Self {
        Self::of_transport(url, io::Error::from(io::ErrorKind::UnexpectedEof).into())
    }

    /// ureq's words are passed on only where they cannot quote a URL or a header.
    pub(super) fn of_transport(url: &Url, error: ureq::Error) -> Self {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, InvalidData, UnexpectedEof};
        let host = url.host();
        let insecure = |error: &dyn std::fmt::Display| {
            Self::lasting(
                format!("there is no secure connection to {host}: {error}"),
                "check the URL and the system's certificates",
            )
        };
        let mut remedy = "check the URL, the network and the proxy variables";
        let cause = match error {
            ureq::Error::Rustls(error) => return insecure(&error),
            ureq::Error::Tls(error) => return insecure(&error),
            ureq::Error::Io(error) if error.kind() == InvalidData && url.is_https() => return insecure(&error),
            ureq::Error::Timeout(_) => {
                remedy = "check the network, or raise HF_HUB_DOWNLOAD_TIMEOUT";
                format!("the connection to {host} timed out after {:?}", settings::timeout())
            }
            ureq::Error::Io(error) if matches!(error.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted) => {
                format!("the connection to {host} was dropped")
            }
            ureq::Error::Io(error) => format!("cannot connect to {host}: {error}"),
            ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => format!("cannot connect to {host}: {error}"),
            ureq::Error::ConnectProxyFailed(reason) => format!("the proxy did not connect to {host}: {reason}"),
            _ => format!("{host} did not answer in valid HTTP"),
        };
        Self::Passing { cause, remedy, pause: None }
    }
}

/// Counts the failures in a row.
#[derive(Default)]
pub(super) struct Retries {
    failures: u32,
}

impl Retries {
    /// Waits until the next try is due, or returns the error to give up with.
    pub(super) fn wait_or_give_up(&mut self, failure: Failure) -> Result<()> {
        let (cause, remedy, asked) = match failure {
            Failure::Lasting(error) | Failure::Refused(error) => return Err(error),
            Failure::Passing { cause, remedy, pause } => (cause, remedy, pause),
        };
        let pause = asked.unwrap_or((FIRST_PAUSE * (1 << self.failures.min(16))).min(LONGEST_OWN_PAUSE));
        self.failures += 1;
        let cause = if pause > LONGEST_ASKED_PAUSE {
            format!("{cause} and asks for a pause of {} seconds", grouped(pause.as_secs()))
        } else if self.failures > settings::retries() {
            format!("{cause} ({})", counted(self.failures as usize, "attempt"))
        } else {
            if let Some(announce) = ANNOUNCE.get().filter(|_| asked.is_some() && !pause.is_zero()) {
                announce(&format!("{cause}; waiting {} as it asks", counted(pause.as_secs() as usize, "second")));
            }
            thread::sleep(pause);
            return Ok(());
        };
        Err(Error::io(cause, remedy))
    }
}
