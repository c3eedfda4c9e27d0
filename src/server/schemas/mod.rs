//! The OpenAPI document and the socket's JSON Schema, made from the types that the server uses.

mod http;
mod socket;

use actix_web::HttpResponse;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;

pub async fn openapi() -> HttpResponse {
    HttpResponse::Ok().json(http::document())
}

pub async fn protocol() -> HttpResponse {
    HttpResponse::Ok().json(socket::document())
}

/// For what the server writes. Its named types go under `definitions_path`.
fn outputs(definitions_path: &'static str) -> SchemaGenerator {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.definitions_path = definitions_path.into())
        .into_generator()
}

/// For what the server reads. A type can differ between the two, so these are spelled out in place.
fn inputs() -> SchemaGenerator {
    SchemaSettings::draft2020_12().for_deserialize().with(|settings| settings.inline_subschemas = true).into_generator()
}
