//! Addresses that can be requested.

use std::fmt;

use crate::error::{Error, Result};
use crate::io::location::redacted;

/// An `http://` or `https://` address. It displays without its secrets.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::io) struct Url(::url::Url);

impl Url {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let url = ::url::Url::parse(text).ok().and_then(Self::on_the_web);
        url.ok_or_else(|| Error::invalid("it is not a valid http:// or https:// URL", "check its spelling"))
    }

    fn on_the_web(url: ::url::Url) -> Option<Self> {
        matches!(url.scheme(), "http" | "https").then_some(Self(url))
    }

    /// Where a `Location` or `Link` header in this address's response leads.
    pub(super) fn join(&self, reference: &str) -> Option<Self> {
        Self::on_the_web(self.0.join(reference).ok()?)
    }

    pub(super) fn parsed(&self) -> &::url::Url {
        &self.0
    }

    pub(super) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(super) fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub(super) fn path(&self) -> &str {
        self.0.path()
    }

    pub(super) fn query(&self) -> Option<&str> {
        self.0.query()
    }

    pub(super) fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    /// Whether the scheme, the host and the port are all the same.
    pub(super) fn shares_origin(&self, other: &Self) -> bool {
        self.0.origin() == other.0.origin()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redacted(self.0.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let shares = |other| Url::parse("https://hub.test/a").unwrap().shares_origin(&Url::parse(other).unwrap());
        assert!(shares("HTTPS://HUB.test:443/b"));
        for other in ["http://hub.test:443/", "https://hub.test:8/", "https://hub.test.x/", "https://hub.test@x/"] {
            assert!(!shares(other), "{other}");
        }
    }

    #[test]
    fn references_are_resolved() {
        let join = |reference| Some(Url::parse("http://h/a/b?q").ok()?.join(reference)?.0.to_string());
        assert_eq!(join("../c d[1]").unwrap(), "http://h/c%20d[1]");
        assert_eq!(join("?page=2").unwrap(), "http://h/a/b?page=2");
        assert_eq!(join("//[::1]:8/é").unwrap(), "http://[::1]:8/%C3%A9");
        assert_eq!(join("file:///m.gguf"), None);
    }
}
