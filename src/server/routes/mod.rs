//! The HTTP routes.

mod annotations;
mod jobs;
mod layers;
mod media;
pub mod openai;
mod pictures;
mod presets;

use actix_web::HttpResponse;
use actix_web::web::{self, delete, get, head, post, put};
use serde::Serialize;

use super::{credentials, socket};
use crate::app::App;
use crate::error::{Result, blocking};

pub fn configure(config: &mut web::ServiceConfig) {
    config
        .route("/healthz", head().to(HttpResponse::Ok))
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
        .route("/v1/media/{id}/layers", get().to(layers::list))
        .route("/v1/media/{id}/history", get().to(layers::history))
        .route("/v1/media/{id}/annotations", get().to(annotations::list))
        .route("/v1/media/{id}/annotations", post().to(annotations::create))
        .route("/v1/media/{id}/annotations/{annotation}", put().to(annotations::replace))
        .route("/v1/media/{id}/annotations/{annotation}", delete().to(annotations::delete))
        .route("/v1/layers/{id}", get().to(layers::show))
        .route("/v1/layers/{id}/results", get().to(layers::results))
        .route("/v1/layers/{id}/tracks", get().to(layers::tracks))
        .route("/v1/layers/{id}/tracks/{track}/thumbnail.jpg", get().to(layers::track_thumbnail))
        .route("/v1/layers/{id}/prompts", get().to(layers::prompts))
        .route("/v1/layers/{id}/counts", get().to(layers::counts))
        .route("/v1/layers/{id}/export", get().to(layers::export))
        .route(openai::ROUTES[0], post().to(openai::completions))
        .route(openai::ROUTES[1], get().to(openai::models))
        .route("/v1/labels", get().to(presets::labels))
        .route("/v1/presets", get().to(presets::list))
        .route("/v1/presets/{name}", put().to(presets::save))
        .route("/v1/presets/{name}", delete().to(presets::delete))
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

async fn no_content(
    app: web::Data<App>,
    work: impl FnOnce(&App) -> Result<()> + Send + 'static,
) -> Result<HttpResponse> {
    blocking(move || work(&app)).await.map(|()| HttpResponse::NoContent().finish())
}
