use actix_web::HttpResponse;
use actix_web::http::header::DispositionType;
use actix_web::web::{Data, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::media::disposition;
use super::{json_from, no_content};
use crate::app::App;
use crate::error::{Result, blocking, fail};
use crate::export::{self, Boxes, Format, JsonArray};
use crate::layers::{Author, Layer};
use crate::library::Media;
use crate::media::PictureFormat;
use crate::protocol::{FramePrompt, Track};
use crate::server::input::Query;
use crate::server::streaming::{self, Streams};
use crate::store::Page;

pub async fn list(app: Data<App>, media: Path<String>, page: Query<Page>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| page.of(app.layers.list(&media)?, |layer| layer.id.clone())).await
}

pub async fn show(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(find(&app, &id).await?.0))
}

pub async fn history(app: Data<App>, author: Author, media: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.layers.by(&author).history(&media)).await
}

#[derive(Deserialize, JsonSchema)]
pub struct ResultsQuery {
    first: Option<u32>,
    last: Option<u32>,
}

pub async fn results(
    app: Data<App>,
    streams: Data<Streams>,
    id: Path<String>,
    query: Query<ResultsQuery>,
) -> Result<HttpResponse> {
    let frames = query.first.unwrap_or(0)..=query.last.unwrap_or(u32::MAX);
    if frames.is_empty() {
        fail!(BadRequest, "`first` must not be after `last`");
    }
    let mut response = HttpResponse::Ok();
    response.content_type("application/json");
    streaming::respond(&streams.results, response, move |out| {
        app.layers.read(&id, |view| JsonArray::write(out, |array| view.for_each(frames, |result| array.push(&result))))
    })
    .await
}

pub async fn tracks(app: Data<App>, id: Path<String>, page: Query<Page>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(page.of(&app.layers.summary(&id).await?.tracks, |summary| summary.track.to_string())?))
}

#[derive(Serialize, JsonSchema)]
pub struct TrackPrompts {
    track: Track,
    prompts: Vec<FramePrompt>,
}

pub async fn prompts(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| {
        let by_track = app.layers.read(&id, |view| view.prompts())?.into_iter();
        Ok(by_track
            .map(|(track, prompts)| TrackPrompts {
                track,
                prompts: prompts.by_frame.into_values().map(|prompted| prompted.prompt).collect(),
            })
            .collect::<Vec<_>>())
    })
    .await
}

pub async fn counts(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(&app.layers.summary(&id).await?.counts))
}

pub async fn track_thumbnail(app: Data<App>, path: Path<(String, Track)>) -> Result<HttpResponse> {
    let (id, track) = path.into_inner();
    let (layer, media) = find(&app, &id).await?;
    layer.check_current()?;
    let summary = app.layers.summary(&id).await?;
    let Some(&(frame, bounds)) =
        summary.tracks.iter().find(|summary| summary.track == track).map(|summary| &summary.portrait)
    else {
        fail!(NotFound, "the layer has no track {track}")
    };
    Ok(HttpResponse::Ok()
        .content_type(PictureFormat::Jpeg.content_type())
        .body(app.library.cutout(&media, frame, bounds).await?.0.clone()))
}

#[derive(Deserialize, JsonSchema)]
pub struct ExportQuery {
    format: Format,
    /// The first frame to export.
    first: Option<u32>,
    /// The last frame to export, inclusive.
    last: Option<u32>,
    boxes: Option<Boxes>,
    /// Answer 204 if the export would start, and write nothing.
    #[serde(default)]
    check: bool,
}

pub async fn export(
    app: Data<App>,
    streams: Data<Streams>,
    id: Path<String>,
    query: Query<ExportQuery>,
) -> Result<HttpResponse> {
    let (ExportQuery { format, first, last, boxes, check }, (layer, media)) = (query.0, find(&app, &id).await?);
    let options = export::Options { format, first, last, boxes };
    let admission = if format.needs_pictures() { &streams.picture_exports } else { &streams.exports };
    if check {
        let permit = admission.admit(1).await?;
        return no_content(app, move |app| {
            export::check(&app.layers, &app.library, &id, &options).inspect(|()| drop(permit))
        })
        .await;
    }
    let (ending, content_type) = format.file_type();
    let stem = media.name.rsplit_once('.').map_or(&*media.name, |(stem, _)| stem);
    let marks = [(layer.stale, ".stale"), (layer.incomplete.is_some(), ".partial")];
    let marks: String = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect();
    let mut response = HttpResponse::Ok();
    response
        .content_type(content_type)
        .insert_header(disposition(DispositionType::Attachment, &format!("{stem}{marks}.{ending}")));
    streaming::respond(admission, response, move |out| export::write(&app.layers, &app.library, &id, &options, out))
        .await
}

async fn find(app: &App, id: &str) -> Result<(Layer, Media)> {
    let (layers, id) = (app.layers.clone(), id.to_owned());
    blocking(move || layers.find(&id)).await
}
