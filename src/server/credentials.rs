//! Who may call: the token, the web app's cookie, and short-lived tickets for other origins.

use std::time::{Duration, Instant};

use actix_web::body::{EitherBody, MessageBody};
use actix_web::cookie::{Cookie, SameSite};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header;
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse, web};
use hmac::{Hmac, Mac};
use serde::Deserialize;
use serde_json::json;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::error::{Result, fail};
use crate::settings::Settings;

const COOKIE: &str = "framewire_session";

pub struct Credentials {
    token: Option<String>,
    ticket_key: String,
    ticket_lifetime: Duration,
    started: Instant,
}

impl Credentials {
    pub fn new(settings: &Settings) -> Self {
        Self {
            token: Some(settings.token.clone()).filter(|token| !token.is_empty()),
            ticket_key: crate::ids::random(32),
            ticket_lifetime: settings.ticket_lifetime_secs.secs(),
            started: Instant::now(),
        }
    }

    fn check(&self, request: &ServiceRequest) -> Result<()> {
        // The decoded path, as the router sees it.
        let is_public =
            super::web_app::is_asset(request.match_info().as_str()) || request.match_info().as_str() == "/healthz";
        let Some(token) = self.token.as_deref().filter(|_| !is_public) else { return Ok(()) };
        let authorization = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| std::str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
        let has_token = authorization.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && are_equal(&cookie_value(given.trim()), &cookie_value(token))
        });
        let has_cookie =
            || request.cookie(COOKIE).is_some_and(|cookie| are_equal(cookie.value(), &cookie_value(token)));
        if !(has_token || has_cookie() || self.has_ticket(request)) {
            fail!(
                Unauthorized,
                "this server needs its token, sent as `Authorization: Bearer TOKEN`, or a ticket that has not expired"
            );
        }
        Ok(())
    }

    /// A ticket opens sockets and reads media. It cannot change things over HTTP, or make tickets.
    pub fn has_ticket(&self, request: &ServiceRequest) -> bool {
        #[derive(Deserialize)]
        struct Query {
            ticket: String,
        }
        let Ok(query) = web::Query::<Query>::from_query(request.query_string()) else { return false };
        let expiry_ms = query.ticket.split('.').next().and_then(|expiry| expiry.parse().ok());
        request.method().is_safe()
            && expiry_ms.is_some_and(|expiry_ms| {
                are_equal(&query.ticket, &self.ticket(expiry_ms)) && self.started.elapsed().as_millis() < expiry_ms
            })
    }

    /// Signed rather than stored, so that tickets take no memory.
    fn ticket(&self, expiry_ms: u128) -> String {
        format!("{expiry_ms}.{}", sign(&self.ticket_key, &expiry_ms.to_string()))
    }
}

fn sign(key: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes keys of any length");
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}

/// It follows from the token, so it outlives a restart and ends when the token changes.
fn cookie_value(token: &str) -> String {
    sign(token, COOKIE)
}

fn are_equal(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

pub async fn require<B: MessageBody>(
    credentials: web::Data<Credentials>,
    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    super::failure::refuse_or_continue(credentials.check(&request), request, next).await
}

pub async fn create_session(credentials: web::Data<Credentials>, request: HttpRequest) -> HttpResponse {
    let mut response = HttpResponse::NoContent();
    if let Some(token) = &credentials.token {
        let is_https = request.connection_info().scheme() == "https";
        response.cookie(
            Cookie::build(COOKIE, cookie_value(token))
                .path("/")
                .http_only(true)
                .same_site(SameSite::Strict)
                .secure(is_https)
                .finish(),
        );
    }
    response.finish()
}

pub async fn create_ticket(credentials: web::Data<Credentials>) -> HttpResponse {
    let ticket = credentials.ticket((credentials.started.elapsed() + credentials.ticket_lifetime).as_millis());
    HttpResponse::Created().json(json!({ "ticket": ticket, "expires_in_secs": credentials.ticket_lifetime.as_secs() }))
}
