use actix_web::HttpResponse;
use actix_web::web::Data;
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::error::{Result, blocking};
use crate::metrics::METRICS;
use crate::server::Node;
use crate::server::input::Query;
use crate::store::Page;

pub const METRICS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

pub async fn health(node: Data<Node>) -> HttpResponse {
    let trouble = match node.get_ref().clone() {
        Node::Server(app) => blocking(move || app.store.check_present()).await.err(),
        Node::Relay(_) => None,
    };
    match trouble {
        Some(error) => HttpResponse::ServiceUnavailable().json(error),
        None => HttpResponse::Ok().json(Health { status: "ok" }),
    }
}

pub async fn metrics(node: Data<Node>) -> HttpResponse {
    METRICS.topics.set(node.hub().topic_count() as i64);
    if let Node::Server(app) = &**node {
        METRICS.computations.set(app.scheduler.contenders() as i64);
    }
    HttpResponse::Ok().content_type(METRICS_TYPE).body(METRICS.text())
}

pub async fn live(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(page.of(app.live.list(), |source| source.name.clone())?))
}
