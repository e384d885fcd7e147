//! One GET, with its redirects. This is the only place where the token is sent.

use std::sync::{Arc, Mutex, PoisonError};

use ureq::http::{Response, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::refusal::{self, Credentials};
use super::retry::Failure;
use super::url::Url;
use super::{proxy, settings};

const MOST_REDIRECTS: usize = 10;

/// An address to ask.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) url: Url,
    /// A redirect led here.
    pub(super) is_redirected: bool,
}

impl From<Url> for Target {
    fn from(url: Url) -> Self {
        Self { url, is_redirected: false }
    }
}

/// A response that is neither a redirect nor a refusal, and who gave it.
pub(super) struct Answer {
    pub(super) from: Target,
    pub(super) response: Response<Body>,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.response.headers().get(name)?.as_bytes()).ok()
    }
}

/// `range` is the first and the last byte to ask for.
pub(super) fn get(mut target: Target, range: Option<(u64, u64)>) -> Result<Answer, Failure> {
    for _ in 0..=MOST_REDIRECTS {
        let mut request = agent(proxy::for_url(&target.url)?).get(target.url.parsed().as_str());
        if let Some((first, last)) = range {
            // Positions in a compressed body would not be positions in the file.
            request = request
                .header(header::RANGE, format!("bytes={first}-{last}"))
                .header(header::ACCEPT_ENCODING, "identity");
        }
        let mut credentials = Credentials::NotForThisServer;
        if settings::is_hub(&target.url) {
            settings::check_online()?;
            credentials = match settings::authorization()? {
                None => Credentials::Missing,
                Some(token) => {
                    request = request.header(header::AUTHORIZATION, token);
                    Credentials::Sent
                }
            };
        }
        let response = request.call().map_err(|error| Failure::of_transport(&target.url, error))?;
        let answer = Answer { from: target, response };
        target = match answer.response.status().as_u16() {
            200 => return Ok(answer),
            206 | 416 if range.is_some() => return Ok(answer),
            301..=303 | 307 | 308 => redirect(&answer)?,
            _ => return Err(refusal::explain(&answer, credentials)),
        };
    }
    Err(Failure::lasting(format!("the server redirects more than {MOST_REDIRECTS} times"), "check the URL"))
}

fn redirect(answer: &Answer) -> Result<Target, Failure> {
    let from = &answer.from.url;
    match answer.header("location").and_then(|location| from.join(location)) {
        None => Err(Failure::lasting("the server redirects to no valid http:// or https:// URL", "check the URL")),
        Some(url) if from.is_https() && !url.is_https() => Err(Failure::lasting(
            format!("the server redirects to {url}, which is not encrypted"),
            "pass that URL if you trust the network",
        )),
        Some(url) => Ok(Target { url, is_redirected: true }),
    }
}

/// One agent for each way to a server, made on first use. Sharing it keeps connections and certificates.
fn agent(proxy: Option<Proxy>) -> Agent {
    static AGENTS: Mutex<Vec<Agent>> = Mutex::new(Vec::new());
    let timeout = Some(settings::timeout());
    let mut agents = AGENTS.lock().unwrap_or_else(PoisonError::into_inner);
    let fits =
        |agent: &&Agent| agent.config().proxy() == proxy.as_ref() && agent.config().timeout_per_read() == timeout;
    if let Some(agent) = agents.iter().find(fits) {
        return agent.clone();
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, which docs/commands.md says")]
    let ciphers = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .proxy(proxy)
        .user_agent(concat!("gguf2spm/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.unversioned_rustls_crypto_provider(ciphers).build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(timeout)
        .timeout_connect(timeout)
        .timeout_recv_response(timeout)
        .timeout_per_read(timeout)
        .timeout_per_write(timeout)
        .build();
    let agent = config.new_agent();
    agents.push(agent.clone());
    agent
}
