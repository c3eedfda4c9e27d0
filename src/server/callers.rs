//! Finds out who is calling, and hands out cookies and tickets.

use std::convert::Infallible;
use std::future::{Ready, ready};

use actix_web::body::{EitherBody, MessageBody};
use actix_web::cookie::{Cookie, CookieBuilder, SameSite};
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::header;
use actix_web::http::uri::Authority;
use actix_web::middleware::Next;
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, web};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Node;
use super::access::Access;
use super::input::{Json, Query};
use crate::app::App;
use crate::auth::{COOKIE, Caller, Presented, digest};
use crate::error::fail;
use crate::layers::Author;
use crate::protocol::Role;

const BROWSER_COOKIE: &str = "framewire_browser";
const MAX_BROWSER_ID_BYTES: usize = 64;
const MAX_COOKIES: usize = 16;

/// Puts the caller's `Role` in the request. Only the web app's files and the health check need none.
pub async fn identify<B: MessageBody>(
    node: web::Data<Node>,
    access: web::Data<Access>,
    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    let verdict = async {
        let caller = match &**node {
            Node::Server(app) => app.auth.identify(&presented(&request)),
            // A relay that cannot reach its server still holds its viewers, and must not be restarted for that.
            Node::Relay(_) if request.path() == "/healthz" => Caller { role: None, has_ticket: false, is_open: false },
            Node::Relay(relay) => relay.identify(presented(&request)).await?,
        };
        access.check_caller(&request, caller)?;
        // The decoded path, as the router sees it.
        let path = request.match_info().as_str();
        let is_public = || super::web_app::is_asset(path) || path == "/healthz";
        let Some(role) = caller.role.or_else(|| is_public().then_some(Role::View)) else {
            fail!(
                Unauthorized,
                "this server needs its token, sent as `Authorization: Bearer TOKEN`, or a ticket that has not expired"
            )
        };
        request.extensions_mut().insert(role);
        Ok(())
    };
    super::failure::refuse_or_continue(verdict.await, request, next).await
}

fn presented(request: &ServiceRequest) -> Presented {
    #[derive(Deserialize)]
    struct WithTicket {
        ticket: String,
    }
    let authorization = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| std::str::from_utf8(value.as_bytes()).ok()?.split_once(' '));
    let token = authorization
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| digest(token.trim()));
    // A ticket opens sockets and reads media. It cannot change things over HTTP, or make tickets.
    let query =
        web::Query::<WithTicket>::from_query(request.query_string()).ok().filter(|_| request.method().is_safe());
    // This server's own cookie goes first. A relay on the same host finds its server's among the rest.
    let own_name = cookie_name(request.request());
    let mut cookies = request
        .cookies()
        .map_or(Vec::new(), |all| all.iter().filter(|cookie| cookie.name().starts_with(COOKIE)).cloned().collect());
    cookies.sort_by_key(|cookie| cookie.name() != own_name);
    Presented {
        cookie_digests: token
            .iter()
            .map(String::as_str)
            .chain(cookies.iter().take(MAX_COOKIES).map(Cookie::value))
            .map(digest)
            .collect(),
        ticket: query.map(|query| query.into_inner().ticket),
    }
}

/// Browsers send a host's cookies to all of its ports, so two servers on one host need two names.
fn cookie_name(request: &HttpRequest) -> String {
    let port = request.connection_info().host().parse::<Authority>().ok().and_then(|host| host.port_u16());
    port.map_or(COOKIE.to_owned(), |port| format!("{COOKIE}_{port}"))
}

fn cookie(request: &HttpRequest, name: String, value: String) -> CookieBuilder<'static> {
    Cookie::build(name, value).path("/").http_only(true).secure(request.connection_info().scheme() == "https")
}

fn browser(request: &HttpRequest) -> Option<String> {
    request.cookie(BROWSER_COOKIE).map(|cookie| cookie.value().to_owned()).filter(|id| id.len() <= MAX_BROWSER_ID_BYTES)
}

/// Tells this browser's edits from others'. It grants nothing.
pub fn browser_cookie(request: &HttpRequest) -> Cookie<'static> {
    let id = browser(request).unwrap_or_else(crate::ids::new_id);
    // A strict cookie would be absent, and so be replaced, whenever a link from another site is followed.
    cookie(request, BROWSER_COOKIE.to_owned(), id).same_site(SameSite::Lax).permanent().finish()
}

/// Each browser is an author, and the programs that share the token are one.
impl FromRequest for Author {
    type Error = Infallible;
    type Future = Ready<Result<Self, Infallible>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self(browser(request).map_or("token".to_owned(), |id| format!("browser {id}")))))
    }
}

/// A credential has all of its maker's rights, so a field that asks for less must not be ignored.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

pub async fn create_session(
    app: web::Data<App>,
    role: web::ReqData<Role>,
    request: HttpRequest,
    _: (Query<NoFields>, Json<NoFields>),
) -> HttpResponse {
    let mut response = HttpResponse::NoContent();
    if let Some(value) = app.auth.cookie(*role) {
        response.cookie(cookie(&request, cookie_name(&request), value.to_owned()).same_site(SameSite::Strict).finish());
    }
    response.finish()
}

#[derive(Serialize, JsonSchema)]
pub struct Ticket {
    ticket: String,
    expires_in_secs: u64,
}

pub async fn create_ticket(
    app: web::Data<App>,
    role: web::ReqData<Role>,
    _: (Query<NoFields>, Json<NoFields>),
) -> HttpResponse {
    HttpResponse::Created()
        .json(Ticket { ticket: app.auth.ticket(*role), expires_in_secs: app.auth.ticket_lifetime.as_secs() })
}
