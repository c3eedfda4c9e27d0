//! Finds out who is calling, and hands out cookies and tickets.

use actix_web::body::{EitherBody, MessageBody};
use actix_web::cookie::{Cookie, SameSite};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header;
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, web};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Node;
use super::access::Access;
use crate::app::App;
use crate::error::fail;
use crate::keys::{COOKIE, Caller, Presented, digest};
use crate::protocol::Role;

/// Puts the caller's `Role` in the request. Only the web app's files and the health check need none.
pub async fn identify<B: MessageBody>(
    node: web::Data<Node>,
    access: web::Data<Access>,
    request: ServiceRequest,
    next: Next<B>,
) -> actix_web::Result<ServiceResponse<EitherBody<B>>> {
    let verdict = async {
        let caller = match &**node {
            Node::Server(app) => app.keys.identify(&presented(&request)),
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
    struct Query {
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
    let query = web::Query::<Query>::from_query(request.query_string()).ok().filter(|_| request.method().is_safe());
    Presented {
        cookie_digests: token
            .iter()
            .map(String::as_str)
            .chain(request.cookie(COOKIE).as_ref().map(Cookie::value))
            .map(digest)
            .collect(),
        ticket: query.map(|query| query.into_inner().ticket),
    }
}

pub async fn create_session(app: web::Data<App>, role: web::ReqData<Role>, request: HttpRequest) -> HttpResponse {
    let mut response = HttpResponse::NoContent();
    if let Some(value) = app.keys.cookie(*role) {
        let is_https = request.connection_info().scheme() == "https";
        response.cookie(
            Cookie::build(COOKIE, value)
                .path("/")
                .http_only(true)
                .same_site(SameSite::Strict)
                .secure(is_https)
                .finish(),
        );
    }
    response.finish()
}

#[derive(Serialize, JsonSchema)]
pub struct Ticket {
    ticket: String,
    expires_in_secs: u64,
}

pub async fn create_ticket(app: web::Data<App>, role: web::ReqData<Role>) -> HttpResponse {
    HttpResponse::Created()
        .json(Ticket { ticket: app.keys.ticket(*role), expires_in_secs: app.keys.ticket_lifetime.as_secs() })
}
