//! One file's download from the hub: resumed when it breaks, and patient when the hub is busy.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::config::ConfigBuilder;
use ureq::http::{HeaderMap, Method, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Body};
use url::Url;

use super::{Condition, WeightStore, condition};
use crate::error::{Code, Result, fail};
use crate::runtime::catalog::{Published, PublishedFile};
use crate::urls;

/// Failures in a row that bring no new bytes.
const MAX_FRUITLESS_ATTEMPTS: u32 = 3;
const MAX_REDIRECTS: u32 = 10;
/// A connection is replaced after this long, which also ends one that has stalled.
const ATTEMPT_TIME: Duration = Duration::from_secs(300);
const CONNECT_TIME: Duration = Duration::from_secs(20);
/// For a hub that is busy and does not say for how long.
const DEFAULT_WAIT: Duration = Duration::from_secs(2);
/// Requests wait for the model meanwhile, so it is better to tell them of a longer wait.
const MAX_WAIT: Duration = Duration::from_secs(300);

/// It trusts the operating system's roots, and gives up on a request after `timeout`.
pub fn http_client(timeout: Duration) -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    Agent::config_builder().tls_config(tls).timeout_connect(Some(CONNECT_TIME)).timeout_global(Some(timeout))
}

/// Why an attempt failed, and how long to wait before the next.
struct Setback {
    cause: String,
    wait: Duration,
}

impl Setback {
    fn of(cause: impl std::fmt::Display) -> Self {
        Self { cause: cause.to_string(), wait: Duration::ZERO }
    }
}

pub struct Transfer<'a> {
    url: Url,
    token: Option<&'a str>,
    expected: &'a PublishedFile<'a>,
}

impl<'a> Transfer<'a> {
    pub fn new(store: &'a WeightStore, model: &Published, expected: &'a PublishedFile<'a>) -> Result<Self> {
        let endpoint = store.endpoint.trim_end_matches('/');
        let text = format!("{endpoint}/{}/resolve/{}/{}", model.name, model.revision, expected.name);
        let Some(url) = urls::parse(&text, &["http", "https"]) else {
            fail!(BadRequest, "HF_ENDPOINT must be an http or https URL, with any password in it percent-encoded")
        };
        // A mirror's own login goes into the same header.
        let has_login = !url.username().is_empty() || url.password().is_some();
        Ok(Self { url, token: store.token.as_deref().filter(|_| !has_login), expected })
    }

    fn shown_url(&self) -> String {
        format!("{}{}", urls::origin(&self.url), self.url.path())
    }

    /// What the hub says of the file.
    pub fn headers(self) -> Result<HeaderMap> {
        Ok(self.ask_once(&Method::HEAD)?.headers().clone())
    }

    /// The whole of a small file.
    pub fn read(self, max_bytes: u64) -> Result<Vec<u8>> {
        let shown_url = self.shown_url();
        let bytes = self.ask_once(&Method::GET)?.body_mut().with_config().limit(max_bytes).read_to_vec();
        bytes.map_err(|error| Code::Internal.because(format!("{shown_url} could not be downloaded ({error})")))
    }

    /// A request waits for this, so it is told of a failure at once.
    fn ask_once(mut self, method: &Method) -> Result<Response<Body>> {
        let shown_url = self.shown_url();
        let response = match self.request(method, 0) {
            Ok(response) => response,
            Err(Setback { cause, .. }) => fail!(Internal, "{shown_url} could not be reached ({cause})"),
        };
        match response.status().as_u16() {
            200..=399 => Ok(response),
            401 | 403 | 404 => {
                fail!(BadRequest, "the hub has no {shown_url}; check the name, and HF_TOKEN if the model is private")
            }
            status => fail!(Overloaded, "the answer for {shown_url} was HTTP {status}; try again shortly"),
        }
    }

    pub fn save(mut self, target: &Path, on_progress: &mut dyn FnMut(u64)) -> Result<()> {
        let shown_url = self.shown_url();
        let partial_path = target.with_added_extension("incomplete");
        let mut partial = File::options().create(true).append(true).open(&partial_path)?;
        let (mut fruitless_attempts, mut most_bytes) = (0, 0);
        loop {
            let outcome = self.resume(&mut partial, on_progress);
            let bytes = partial.metadata()?.len();
            let Setback { cause, wait } = match outcome {
                _ if bytes >= self.expected.bytes && condition(&partial_path, self.expected)? == Condition::Intact => {
                    partial.sync_all()?;
                    return Ok(fs::rename(partial_path, target)?);
                }
                Err(setback) => setback,
                Ok(()) => {
                    partial.set_len(0)?;
                    Setback::of("its checksum is wrong")
                }
            };
            tracing::warn!(url = shown_url.as_str(), cause = cause.as_str(), ?wait, "a download failed");
            fruitless_attempts = if bytes > most_bytes { 0 } else { fruitless_attempts + 1 };
            most_bytes = most_bytes.max(bytes);
            if fruitless_attempts == MAX_FRUITLESS_ATTEMPTS || wait > MAX_WAIT {
                let remedy = match wait.as_secs() {
                    0 => "check the connection and HF_TOKEN".to_owned(),
                    wait_secs => format!("try again in {wait_secs} seconds"),
                };
                fail!(
                    Internal,
                    "{shown_url} could not be downloaded ({cause}); {remedy}, or set the model to a folder"
                );
            }
            std::thread::sleep(wait);
        }
    }

    /// Appends the rest of the file.
    fn resume(&mut self, partial: &mut File, on_progress: &mut dyn FnMut(u64)) -> Result<(), Setback> {
        let mut bytes = partial.metadata().map_err(Setback::of)?.len();
        if bytes >= self.expected.bytes {
            return Ok(());
        }
        let response = self.request(&Method::GET, bytes)?;
        match response.status().as_u16() {
            206 => {}
            200..300 => {
                partial.set_len(0).map_err(Setback::of)?;
                bytes = 0;
            }
            status => {
                let is_busy = matches!(status, 408 | 429 | 500 | 502..=504);
                let wait = is_busy.then(|| asked_wait(response.headers(), Timestamp::now()).unwrap_or(DEFAULT_WAIT));
                return Err(Setback { cause: format!("the answer was HTTP {status}"), wait: wait.unwrap_or_default() });
            }
        }
        let mut body = response.into_body().into_reader().take(self.expected.bytes - bytes);
        let mut chunk = vec![0; 1 << 18];
        while let read @ 1.. = body.read(&mut chunk).map_err(Setback::of)? {
            partial.write_all(&chunk[..read]).map_err(Setback::of)?;
            bytes += read as u64;
            on_progress(bytes);
        }
        Ok(())
    }

    fn request(&mut self, method: &Method, first_byte: u64) -> Result<Response<Body>, Setback> {
        let response = self.follow(method, first_byte)?;
        // A token that has expired must not cost the user a public file.
        if matches!(response.status().as_u16(), 401 | 403) && self.token.take().is_some() {
            tracing::warn!("the Hugging Face token was refused, so the download goes on without it");
            return self.follow(method, first_byte);
        }
        Ok(response)
    }

    /// Follows redirects itself, because `ureq` would pass the token on to another port of the same host.
    fn follow(&self, method: &Method, first_byte: u64) -> Result<Response<Body>, Setback> {
        let agent = http_client(ATTEMPT_TIME).max_redirects(0).http_status_as_error(false).build().new_agent();
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let is_head = *method == Method::HEAD;
            let mut request = if is_head { agent.head(url.as_str()) } else { agent.get(url.as_str()) };
            if first_byte > 0 {
                request = request.header("Range", format!("bytes={first_byte}-"));
            }
            if let Some(token) = self.token.filter(|_| url.origin() == self.url.origin()) {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            // At the trace level, `ureq` logs every byte that it sends.
            let unlogged = tracing::Dispatch::none();
            let response = tracing::dispatcher::with_default(&unlogged, || request.call()).map_err(Setback::of)?;
            // The hub describes a large file in its redirect to where the file is kept.
            let goes_on =
                response.status().is_redirection() && !(is_head && response.headers().contains_key("x-linked-size"));
            match response.headers().get("location").filter(|_| goes_on) {
                Some(location) => url = url.join(&String::from_utf8_lossy(location.as_bytes())).map_err(Setback::of)?,
                None => return Ok(response),
            }
        }
        Err(Setback::of("there were too many redirects"))
    }
}

/// From `Retry-After`, as seconds or a date, or else from the hub's `RateLimit: "resolvers";r=0;t=55`.
pub fn asked_wait(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let seconds = |text: &str| text.trim().parse().ok().map(Duration::from_secs);
    let until = |text: &str| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Duration::from_secs((date.as_second() - now.as_second()).max(0).unsigned_abs()))
    };
    header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))).or_else(|| {
        let fields: Vec<&str> = header("ratelimit")?.split(';').map(str::trim).collect();
        let reset = fields.iter().find_map(|field| field.strip_prefix("t="))?;
        seconds(reset).filter(|_| fields.contains(&"r=0"))
    })
}
