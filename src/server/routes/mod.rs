//! The HTTP routes. This one table makes the router, the access rules and the OpenAPI document.

mod annotations;
mod detectors;
mod jobs;
mod layers;
mod media;
pub mod openai;
mod pictures;
mod presets;
pub mod route;
mod status;
mod upload;

use actix_web::http::Method;
use actix_web::{HttpResponse, web};
use serde::Serialize;
use serde_json::Value;

use self::route::Content::{Nothing, Other};
use self::route::{Route, json};
use super::{Node, callers, schemas, socket, web_app};
use crate::analyze::{NamedPreset, Preset};
use crate::app::App;
use crate::detectors::DetectorInfo;
use crate::error::{Code, Result, blocking};
use crate::jobs::Job;
use crate::layers::{Annotation, Counts, History, Layer, TrackSummary};
use crate::library::{Listing, Media};
use crate::protocol::{AnnotationFields, ChatRequest, FrameResult, LiveSource, Role};
use crate::store::Page;

pub fn configure(config: &mut web::ServiceConfig, node: &Node) {
    on_every_node().into_iter().for_each(|route| route.register(config));
    match node {
        Node::Server(app) => {
            on_the_server().into_iter().for_each(|route| route.register(config));
            config.app_data(web::Data::from(app.clone())).default_service(web::to(web_app::serve))
        }
        Node::Relay(_) => config.default_service(web::to(async || -> Result<HttpResponse> {
            Err(Code::NotFound.because("a relay has only /v1/ws, /healthz and /metrics; ask the server for the rest"))
        })),
    };
}

pub fn all() -> impl Iterator<Item = Route> {
    on_every_node().into_iter().chain(on_the_server())
}

macro_rules! route {
    ($method:ident $path:expr, $summary:literal, $handler:expr) => {
        Route::new(Method::$method, $path, $summary, $handler)
    };
}

fn on_every_node() -> Vec<Route> {
    vec![
        route!(HEAD "/healthz", "Whether the server is up", status::health).answers(200, Nothing),
        route!(GET "/healthz", "Whether the server is up", status::health).gives::<status::Health>(),
        route!(GET "/metrics", "Counters for Prometheus", status::metrics).answers(200, Other(status::METRICS_TYPE)),
        route!(GET "/v1/ws", "The WebSocket", socket::upgrade).answers(101, Nothing),
    ]
}

fn on_the_server() -> Vec<Route> {
    let (file, jpeg) = (Other("*/*"), Other("image/jpeg"));
    vec![
        route!(GET "/v1/openapi.json", "This document", schemas::openapi).gives::<Value>(),
        route!(GET "/v1/protocol.json", "The socket's JSON Schema", schemas::protocol).gives::<Value>(),
        route!(POST "/v1/session", "Exchange the token for a cookie", callers::create_session).needs(Role::View),
        route!(POST "/v1/tickets", "A short-lived ticket with the caller's role", callers::create_ticket).needs(Role::View).answers(201, json::<callers::Ticket>()),
        route!(GET "/v1/media", "Every media item, oldest first", media::list).query::<Page>().gives::<Vec<Media>>(),
        route!(POST "/v1/media", "Upload a file", upload::upload).query::<upload::UploadQuery>().takes(Other("application/octet-stream")).answers(201, json::<Media>()),
        route!(GET "/v1/media/{id}", "One media item", media::show).gives::<Media>(),
        route!(DELETE "/v1/media/{id}", "Delete it, with its layers and jobs", media::delete).query::<media::DeleteQuery>(),
        route!(PUT "/v1/media/{id}/source", "Link an imported item to its moved file", media::relink).takes(json::<media::Import>()).gives::<Media>(),
        route!(GET "/v1/media/{id}/content", "The original bytes, with ranges", media::content).answers(200, file),
        route!(HEAD "/v1/media/{id}/content", "The original's headers", media::content).answers(200, Nothing),
        route!(GET "/v1/media/{id}/play", "What a browser can play, with ranges", media::play).answers(200, file),
        route!(HEAD "/v1/media/{id}/play", "The playable file's headers", media::play).answers(200, Nothing),
        route!(GET "/v1/media/{id}/timestamps", "Each frame's time", media::timestamps).gives::<media::Timestamps>(),
        route!(POST "/v1/media/{id}/rendition", "Try the rendition again", media::retry_rendition).answers(201, json::<Job>()),
        route!(GET "/v1/media/{id}/frames/{frame}.{format}", "A frame as displayed, as png or jpg", pictures::frame).query::<pictures::FrameQuery>().answers(200, Other("image/*")),
        route!(GET "/v1/media/{id}/thumbnail.jpg", "A small picture", pictures::thumbnail).answers(200, jpeg),
        route!(GET "/v1/media/{id}/filmstrip.jpg", "A row of tiles", pictures::filmstrip).query::<pictures::FilmstripQuery>().answers(200, jpeg),
        route!(GET "/v1/media/{id}/layers", "Its layers, oldest first", layers::list).query::<Page>().gives::<Vec<Layer>>(),
        route!(GET "/v1/media/{id}/history", "What the caller's undo and redo would do", layers::history).gives::<History>(),
        route!(GET "/v1/media/{id}/annotations", "Its annotations", annotations::list).query::<Page>().gives::<Vec<Annotation>>(),
        route!(POST "/v1/media/{id}/annotations", "Add an annotation", annotations::create).takes(json::<AnnotationFields>()).answers(201, json::<Annotation>()),
        route!(PUT "/v1/media/{id}/annotations/{annotation}", "Replace an annotation", annotations::replace).takes(json::<AnnotationFields>()).gives::<Annotation>(),
        route!(DELETE "/v1/media/{id}/annotations/{annotation}", "Delete an annotation", annotations::delete),
        route!(GET "/v1/layers/{id}", "One layer", layers::show).gives::<Layer>(),
        route!(GET "/v1/layers/{id}/results", "Results in frame order", layers::results).query::<layers::ResultsQuery>().gives::<Vec<FrameResult>>(),
        route!(GET "/v1/layers/{id}/tracks", "A summary of each track", layers::tracks).query::<Page>().gives::<Vec<TrackSummary>>(),
        route!(GET "/v1/layers/{id}/tracks/{track}/thumbnail.jpg", "The object, cut from a frame", layers::track_thumbnail).answers(200, jpeg),
        route!(GET "/v1/layers/{id}/prompts", "The prompts of its propagations", layers::prompts).gives::<Vec<layers::TrackPrompts>>(),
        route!(GET "/v1/layers/{id}/counts", "Objects over time, by label", layers::counts).gives::<Counts>(),
        route!(GET "/v1/layers/{id}/export", "The layer in another format", layers::export).query::<layers::ExportQuery>().answers(200, file),
        route!(POST openai::ROUTES[0], "Chat, as in OpenAI's API", openai::completions).takes(json::<ChatRequest>()).gives::<Value>(),
        route!(GET openai::ROUTES[1], "The chat models, as in OpenAI's API", openai::models).gives::<Value>(),
        route!(GET openai::ROUTES[2], "One chat model, as in OpenAI's API", openai::model).gives::<Value>(),
        route!(GET "/v1/detectors", "The detectors that `model` can name", detectors::list).query::<Page>().gives::<Vec<DetectorInfo>>(),
        route!(PUT "/v1/detectors/{name}", "Add or replace a detector, from an ONNX file", detectors::save).query::<detectors::SaveQuery>().takes(Other("application/octet-stream")).gives::<DetectorInfo>(),
        route!(DELETE "/v1/detectors/{name}", "Delete an uploaded detector", detectors::delete),
        route!(GET "/v1/labels", "What a detector can find. It loads the model", detectors::labels).needs(Role::Full).query::<detectors::LabelsQuery>().gives::<Vec<String>>(),
        route!(GET "/v1/presets", "The analysis presets", presets::list).query::<Page>().gives::<Vec<NamedPreset>>(),
        route!(PUT "/v1/presets/{name}", "Save a preset", presets::save).takes(json::<Preset>()).gives::<NamedPreset>(),
        route!(DELETE "/v1/presets/{name}", "Delete a saved preset", presets::delete),
        route!(GET "/v1/imports", "List an import folder", media::browse).needs(Role::Full).query::<media::BrowseQuery>().gives::<Listing>(),
        route!(POST "/v1/imports", "Add a file without copying it", media::import).takes(json::<media::Import>()).answers(201, json::<Media>()),
        route!(GET "/v1/jobs", "Every job", jobs::list).query::<Page>().gives::<Vec<Job>>(),
        route!(GET "/v1/jobs/{id}", "One job", jobs::show).gives::<Job>(),
        route!(GET "/v1/live", "The live sources", status::live).query::<Page>().gives::<Vec<LiveSource>>(),
    ]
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
