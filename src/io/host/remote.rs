//! The parts of `io::remote` that need a socket or the environment, as a host provides them.

pub(crate) mod url {
    use crate::error::{Error, Result};

    /// An `http://` or `https://` address. The host has a full parser, and checks it when it is read.
    #[derive(Clone, PartialEq, Eq)]
    pub(crate) struct Url {
        /// The scheme, the host and the port.
        origin: String,
        /// The path and the query.
        rest: String,
    }

    impl Url {
        pub(crate) fn parse(text: &str) -> Result<Self> {
            let invalid = || Error::invalid("it is not a valid http:// or https:// URL", "check its spelling");
            let (scheme, rest) = text.split('#').next().and_then(|text| text.split_once("://")).ok_or_else(invalid)?;
            let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            Ok(Self { origin: format!("{scheme}://{authority}"), rest: rest.to_owned() })
        }

        pub(crate) fn whole(&self) -> String {
            format!("{}{}", self.origin, self.rest)
        }

        pub(crate) fn host(&self) -> &str {
            self.origin.rsplit('/').next().unwrap_or_default()
        }

        pub(crate) fn path(&self) -> &str {
            self.rest.split('?').next().unwrap_or_default()
        }

        pub(crate) fn query(&self) -> Option<&str> {
            Some(self.rest.split_once('?')?.1)
        }

        pub(crate) fn shares_origin(&self, other: &Self) -> bool {
            self.origin.eq_ignore_ascii_case(&other.origin)
        }
    }
}

pub(crate) mod settings {
    use super::url::Url;
    use crate::error::Result;
    use crate::io::host::current;

    /// The address of `route` on the Hub.
    pub(crate) fn on_hub(route: &str) -> Result<Url> {
        Url::parse(&format!("{}/{route}", current().hub().trim_end_matches('/')))
    }

    pub(crate) fn is_hub(url: &Url) -> bool {
        on_hub("").is_ok_and(|hub| hub.shares_origin(url))
    }
}

pub(crate) mod ranges {
    pub(crate) use crate::io::host::Reader as Ranges;

    impl Ranges {
        pub(crate) fn new(url: super::url::Url) -> Self {
            Self::of(url.whole())
        }
    }
}

pub(crate) mod listing_page {
    use super::ranges::Ranges;
    use super::url::Url;
    use crate::error::Result;
    use crate::format::Source;
    use crate::io::host::current;
    use crate::limits;

    /// The page, and the address of the next one.
    pub(crate) fn read(url: &Url) -> Result<(Vec<u8>, Option<Url>)> {
        let mut page = Source::stream(Ranges::new(url.clone()));
        page.extend_to(limits::SETTINGS_BYTES.max + 1)?;
        limits::SETTINGS_BYTES.check_so_far(page.available().len())?;
        let next = current().next_page(&url.whole()).map(|next| Url::parse(&next)).transpose()?;
        Ok((page.available().to_vec(), next))
    }
}
