//! Where a request may come from: its `Host`, its page's origin, and whether a proxy relayed it.

use std::net::IpAddr;

use actix_cors::Cors;
use actix_web::body::{EitherBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Uri;
use actix_web::middleware::Next;
use actix_web::web;

use crate::auth::Caller;
use crate::error::{Result, fail};
use crate::settings::Settings;

const PROXY_HEADERS: [&str; 7] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "cf-connecting-ip"];

pub struct Access {
    origins: Vec<String>,
    hosts: Vec<String>,
    is_loopback: bool,
}

impl Access {
    pub fn new(settings: &Settings, is_loopback: bool) -> Result<Self> {
        let origins = settings.allowed_origins.iter().map(|text| match origin_of(text) {
            Some(origin) if !origin.contains('*') => Ok(origin),
            _ => fail!(
                BadRequest,
                "`allowed_origins` has {text:?}; write each origin in full, like \"https://example.org:8443\""
            ),
        });
        let worker_url = Some(&settings.worker_url).filter(|url| !url.is_empty());
        if worker_url.is_some_and(|url| origin_of(url).is_none()) {
            fail!(BadRequest, "`worker_url` must be a URL like \"http://video.example.org:8080\"");
        }
        let hosts = settings.allowed_hosts.iter().chain(worker_url).map(|text| match host_of(text) {
            Some(host) if !host.contains('*') => Ok(host),
            _ => fail!(BadRequest, "`allowed_hosts` has {text:?}; write each name in full, like \"video.example.org\""),
        });
        Ok(Self { origins: origins.collect::<Result<_>>()?, hosts: hosts.collect::<Result<_>>()?, is_loopback })
    }

    /// `check` has refused every origin that is not allowed before this sees it.
    pub fn cors(&self) -> Cors {
        let cors = Cors::default().allow_any_method().allow_any_header().expose_any_header().max_age(600);
        self.origins.iter().fold(cors, |cors, origin| cors.allowed_origin(origin))
    }

    fn check(&self, request: &ServiceRequest) -> Result<()> {
        let authority = header(request, "host").unwrap_or_default();
        if !host_of(authority).is_some_and(|host| self.allows_host(&host)) {
            fail!(Forbidden, "the host {authority:?} is not allowed; add it to `allowed_hosts`");
        }
        if let Some(origin) = header(request, "origin") {
            let is_ours = origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(authority));
            if !is_ours && !self.is_listed(origin) {
                fail!(Forbidden, "the origin {origin:?} is not allowed; add it to `allowed_origins`");
            }
        }
        Ok(())
    }

    /// The checks that depend on what the request presented.
    pub fn check_caller(&self, request: &ServiceRequest, caller: Caller) -> Result<()> {
        let header = |name| header(request, name);
        if caller.is_open && PROXY_HEADERS.iter().any(|name| header(name).is_some()) {
            fail!(Forbidden, "the request came through a proxy, which needs the server to have a `token`");
        }
        if caller.is_open && !self.is_loopback {
            fail!(Forbidden, "a relay that listens beyond loopback needs its server to have a `token`");
        }
        // Browsers send no `Origin` for <img> and <video>, but they do say that the page is foreign.
        let is_embedded = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"))
            && header("sec-fetch-dest") != Some("document");
        if is_embedded
            && header("origin").is_none()
            && !header("referer").is_some_and(|url| self.is_listed(url))
            && !caller.has_ticket
        {
            fail!(Forbidden, "a page on another origin needs a ticket, or to be in `allowed_origins`");
        }
        Ok(())
    }

    fn is_listed(&self, url: &str) -> bool {
        origin_of(url).is_some_and(|origin| self.origins.contains(&origin))
    }

    /// DNS rebinding needs a name, so addresses are safe wherever they can be ours.
    fn allows_host(&self, host: &str) -> bool {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost"
            || self.hosts.iter().any(|allowed| allowed == host)
            || address.is_ok_and(|address| address.is_loopback() || !self.is_loopback)
    }
}

fn header<'a>(request: &'a ServiceRequest, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Uri>().ok()?.host()?.to_lowercase())
}

/// A URL's origin, as a browser writes it.
fn origin_of(url: &str) -> Option<String> {
    let url: Uri = url.to_lowercase().parse().ok()?;
    let (scheme, host) = (url.scheme_str()?, url.host()?);
    Some(match url.port_u16().filter(|port| !matches!((scheme, port), ("http", 80) | ("https", 443))) {
        Some(port) => format!("{scheme}://{host}:{port}"),
        None => format!("{scheme}://{host}"),
    })
}

pub async fn check<B: MessageBody>(
    access: web::Data<Access>,

    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    super::failure::refuse_or_continue(access.check(&request), request, next).await
}
