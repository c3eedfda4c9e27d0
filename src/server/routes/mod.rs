//! The HTTP routes.

mod jobs;
mod media;
mod pictures;

use actix_web::HttpResponse;
use actix_web::web::{self, delete, get, head, post};
use serde::Serialize;

use super::{credentials, socket};
use crate::app::App;
use crate::error::{Result, blocking};

pub fn configure(config: &mut web::ServiceConfig) {
    config
        .route("/healthz", get().to(async || HttpResponse::Ok().json(serde_json::json!({ "status": "ok" }))))
        .route("/v1/ws", get().to(socket::upgrade))
        .route("/v1/session", post().to(credentials::create_session))
        .route("/v1/tickets", post().to(credentials::create_ticket))
        .route("/v1/media", get().to(media::list))
        .route("/v1/media", post().to(media::upload))
        .route("/v1/media/{id}", get().to(media::show))
        .route("/v1/media/{id}", delete().to(media::delete))
        .route("/v1/media/{id}/content", get().to(media::content))
        .route("/v1/media/{id}/content", head().to(media::content))
        .route("/v1/media/{id}/play", get().to(media::play))
        .route("/v1/media/{id}/play", head().to(media::play))
        .route("/v1/media/{id}/timestamps", get().to(media::timestamps))
        .route("/v1/media/{id}/rendition", post().to(media::retry_rendition))
        .route("/v1/media/{id}/frames/{frame}.{format}", get().to(pictures::frame))
        .route("/v1/media/{id}/thumbnail.jpg", get().to(pictures::thumbnail))
        .route("/v1/media/{id}/filmstrip.jpg", get().to(pictures::filmstrip))
        .route("/v1/imports", get().to(media::browse))
        .route("/v1/imports", post().to(media::import))
        .route("/v1/jobs", get().to(jobs::list))
        .route("/v1/jobs/{id}", get().to(jobs::show));
}

/// Answers with what `work` returns. Both it and its serialization run off the async threads.
async fn json_from<T: Serialize>(
    mut response: actix_web::HttpResponseBuilder,
    app: web::Data<App>,
    work: impl FnOnce(&App) -> Result<T> + Send + 'static,
) -> Result<HttpResponse> {
    let body = blocking(move || Ok(serde_json::to_vec(&work(&app)?)?)).await?;
    Ok(response.content_type("application/json").body(body))
}
