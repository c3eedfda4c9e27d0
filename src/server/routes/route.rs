//! One route: its handler, who may call it, and what the OpenAPI document says of it.

use actix_web::dev::ServiceRequest;
use actix_web::http::Method;
use actix_web::middleware::{Next, from_fn};
use actix_web::{FromRequest, Handler, Responder, web};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::protocol::Role;
use crate::server::failure::refuse_or_continue;

pub type Describe = fn(&mut SchemaGenerator) -> Schema;

#[derive(Clone, Copy)]
pub enum Content {
    Nothing,
    Json(Describe),
    /// With its content type.
    Other(&'static str),
}

pub fn json<T: JsonSchema>() -> Content {
    Content::Json(SchemaGenerator::subschema_for::<T>)
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub needs: Role,
    pub query: Option<Describe>,
    pub body: Content,
    pub status: u16,
    pub answer: Content,
    handler: actix_web::Route,
}

impl Route {
    /// Reading needs the view role, and anything else the full one.
    pub fn new<F, Arguments>(method: Method, path: &'static str, summary: &'static str, handler: F) -> Self
    where
        F: Handler<Arguments, Output: Responder + 'static>,
        Arguments: FromRequest + 'static,
    {
        let needs = if method.is_safe() { Role::View } else { Role::Full };
        let handler = web::method(method.clone()).to(handler);
        Self {
            method,
            path,
            summary,
            needs,
            query: None,
            body: Content::Nothing,
            status: 204,
            answer: Content::Nothing,
            handler,
        }
    }

    pub fn needs(self, needs: Role) -> Self {
        Self { needs, ..self }
    }

    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    pub fn takes(self, body: Content) -> Self {
        Self { body, ..self }
    }

    pub fn answers(self, status: u16, answer: Content) -> Self {
        Self { status, answer, ..self }
    }

    pub fn gives<T: JsonSchema>(self) -> Self {
        self.answers(200, json::<T>())
    }

    pub fn register(self, config: &mut web::ServiceConfig) {
        let Self { method, path, needs, handler, .. } = self;
        let check = move |role: web::ReqData<Role>, request: ServiceRequest, next: Next<_>| {
            refuse_or_continue(role.permit(needs), request, next)
        };
        config.service(web::resource(path).guard(actix_web::guard::Method(method)).route(handler).wrap(from_fn(check)));
    }
}
