//! Which proxy a request goes through, by the variables that curl and Python read.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;

use super::settings::variable;
use super::url::Url;
use crate::error::{Error, Result};

/// ureq's own choice ignores the scheme, and its `no_proxy` knows no spaces, ports or ranges.
pub(super) fn for_url(url: &Url) -> Result<Option<Proxy>> {
    if ["no_proxy", "NO_PROXY"].into_iter().find_map(variable).is_some_and(|list| is_exempt(&list, url)) {
        return Ok(None);
    }
    let own = if url.is_https() { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let set = own.into_iter().chain(["all_proxy", "ALL_PROXY"]).find_map(|name| Some((name, variable(name)?)));
    set.map(|(name, value)| {
        Proxy::new(&value).map_err(|_| Error::io(format!("{name} is not the URL of a proxy"), "correct or unset it"))
    })
    .transpose()
}

fn is_exempt(list: &str, url: &Url) -> bool {
    let plain = |host: &str| host.trim_matches(['[', ']', '.']).to_ascii_lowercase();
    let host = plain(url.host());
    let address = host.parse::<IpAddr>().ok();
    let covers = |entry: &str| {
        // The colons of an IPv6 address start no port, unless the address is in brackets.
        let with_port = entry.rsplit_once(':').filter(|(name, _)| name.ends_with(']') || !name.contains(':'));
        if with_port.is_some_and(|(_, port)| port.parse() != Ok(url.port())) {
            return false;
        }
        let name = with_port.map_or(entry, |(name, _)| name);
        let name = plain(name.strip_prefix("*.").unwrap_or(name));
        match (name.strip_suffix('*'), address) {
            (Some(start), _) => host.starts_with(start),
            (None, Some(address)) => {
                name.parse() == Ok(address) || name.parse::<IpNet>().is_ok_and(|range| range.contains(&address))
            }
            (None, None) => host.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
        }
    };
    list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty()).any(covers)
}

#[cfg(test)]
mod tests {
    use super::{Url, is_exempt};

    #[test]
    fn no_proxy_has_names_ports_addresses_and_ranges() {
        for (url, exempting, others) in [
            (
                "https://files.hub.test/m",
                &["*", "a.test, HUB.test", "a.test hub.test", ".hub.test", "*.hub.test", "hub.test.", "hub.test:443"][..],
                &["", ",", ".", "ub.test", "files.hub", "x.files.hub.test", "hub.test:80", "hub.test:x"][..],
            ),
            ("http://hub.test.:8/", &[".hub.test", "hub.test:8"], &["hub.test:80"]),
            ("http://10.1.2.3/", &["10.1.2.3", "10.0.0.0/8", "10.1.2.3:80", "10.*"], &["2.3", "10.2.0.0/16", "::/0"]),
            ("http://[fd00::1]:8/", &["fd00:0::1", "[fd00::1]", "[fd00::1]:8", "fd00::/8"], &["[fd00::1]:9", "::1"]),
        ] {
            let url = Url::parse(url).unwrap();
            exempting.iter().for_each(|list| assert!(is_exempt(list, &url), "{list}"));
            others.iter().for_each(|list| assert!(!is_exempt(list, &url), "{list}"));
        }
    }
}
