use actix_web::http::header::EntityTag;
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;
use crate::error::{Result, fail};
use crate::library::Media;
use crate::media::PictureFormat;
use crate::server::input::Query;
use crate::server::ranges;

/// A frame can be enlarged until its longer side is this.
const MAX_ENLARGED_SIDE_PIXELS: u32 = 4096;

#[derive(Deserialize, JsonSchema)]
pub struct FrameQuery {
    width: Option<u32>,
}

pub async fn frame(
    app: Data<App>,
    request: HttpRequest,
    path: Path<(String, u32, PictureFormat)>,
    query: Query<FrameQuery>,
) -> Result<HttpResponse> {
    let (id, frame, format) = path.into_inner();
    serve(&app, &request, &id, format, async |media| {
        let index = app.library.index(media).await?;
        let max_width = media.width.max(index.fitted_into(MAX_ENLARGED_SIDE_PIXELS, MAX_ENLARGED_SIDE_PIXELS).0);
        let width = query.width.unwrap_or(media.width);
        if !(1..=max_width).contains(&width) {
            fail!(BadRequest, "`width` must be 1 to {max_width}");
        }
        let (_, height) = index.fitted_into(width, u32::MAX);
        app.library
            .rendered(media, frame, move |picture| Ok(format.encode(&picture.render(width, height)?)?.into()))
            .await
    })
    .await
}

pub async fn thumbnail(app: Data<App>, request: HttpRequest, id: Path<String>) -> Result<HttpResponse> {
    serve(&app, &request, &id, PictureFormat::Jpeg, async |media| Ok(app.library.thumbnail(media).await?.0.clone()))
        .await
}

#[derive(Deserialize, JsonSchema)]
pub struct FilmstripQuery {
    count: Option<u32>,
    height: Option<u32>,
}

pub async fn filmstrip(
    app: Data<App>,
    request: HttpRequest,
    id: Path<String>,
    query: Query<FilmstripQuery>,
) -> Result<HttpResponse> {
    let (tiles, height) = (query.count.unwrap_or(16), query.height.unwrap_or(72));
    serve(&app, &request, &id, PictureFormat::Jpeg, async |media| {
        Ok(app.library.filmstrip(media, tiles, height).await?.0.clone())
    })
    .await
}

/// Draws a picture of the media, unless the client has it already.
async fn serve(
    app: &App,
    request: &HttpRequest,
    id: &str,
    format: PictureFormat,
    draw: impl AsyncFnOnce(&Media) -> Result<Bytes>,
) -> Result<HttpResponse> {
    let media = app.library.get(id).await?;
    app.library.source(&media)?;
    let mut response = HttpResponse::Ok();
    // A new warning can come with new pixels, as when levels are stretched.
    let tag = EntityTag::new_weak(format!("{}-{}-{}", media.id, media.version, media.warnings.len()));
    match ranges::revalidate(request, &tag, &mut response) {
        Some(unchanged) => Ok(unchanged),
        None => Ok(response.content_type(format.content_type()).body(draw(&media).await?)),
    }
}
