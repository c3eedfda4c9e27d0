use actix_web::http::header::{self, Charset, ContentDisposition, DispositionParam, DispositionType, ExtendedValue};
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{json_from, no_content};
use crate::app::App;
use crate::error::Result;
use crate::server::input::{Json, Query};
use crate::server::ranges;
use crate::store::Page;

pub async fn list(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    let all = app.library.list(page.0).await?;
    json_from(HttpResponse::Ok(), app, |_| Ok(all)).await
}

pub async fn show(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.library.find(&id)).await
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteQuery {
    #[serde(default)]
    force: bool,
}

pub async fn delete(app: Data<App>, id: Path<String>, query: Query<DeleteQuery>) -> Result<HttpResponse> {
    no_content(app, move |app| app.layers.delete_media(&id, query.force)).await
}

pub async fn content(app: Data<App>, request: HttpRequest, id: Path<String>) -> Result<HttpResponse> {
    let media = app.library.get(&id).await?;
    let mut response = HttpResponse::Ok();
    response.content_type(&*media.content_type).insert_header(disposition(DispositionType::Inline, &media.name));
    ranges::serve(&request, app.library.source(&media)?, &media.id, response).await
}

pub async fn play(app: Data<App>, request: HttpRequest, id: Path<String>) -> Result<HttpResponse> {
    let media = app.library.get(&id).await?;
    let (source, content_type) = app.library.playable_source(&media)?;
    let mut response = HttpResponse::Ok();
    response.insert_header((header::CONTENT_TYPE, content_type));
    ranges::serve(&request, source, &media.id, response).await
}

/// The name is percent-encoded, so any text is safe in it. Tools such as curl read only the plain one.
pub fn disposition(disposition: DispositionType, file_name: &str) -> ContentDisposition {
    let name = ExtendedValue { charset: Charset::Ext("UTF-8".to_owned()), language_tag: None, value: file_name.into() };
    let plain =
        file_name.replace(|character: char| !character.is_ascii_alphanumeric() && !".-".contains(character), "_");
    ContentDisposition {
        disposition,
        parameters: vec![DispositionParam::Filename(plain), DispositionParam::FilenameExt(name)],
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Timestamps {
    /// In seconds, one for each frame.
    times: Vec<f64>,
}

pub async fn timestamps(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    let index = app.library.index(&app.library.get(&id).await?).await?;
    json_from(HttpResponse::Ok(), app, move |_| {
        Ok(Timestamps { times: (0..index.frame_count()).map(|frame| index.time_secs(frame)).collect() })
    })
    .await
}

pub async fn retry_rendition(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Created(), app, move |app| app.library.retry_rendition(&id)).await
}

#[derive(Deserialize, JsonSchema)]
pub struct BrowseQuery {
    path: Option<String>,
}

pub async fn browse(app: Data<App>, query: Query<BrowseQuery>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.library.browse(query.path.as_deref())).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    path: String,
}

pub async fn import(app: Data<App>, Json(body): Json<Import>) -> Result<HttpResponse> {
    let indexing = app.library.admit_indexing().await?;
    json_from(HttpResponse::Created(), app, move |app| app.library.import(&body.path).inspect(|_| drop(indexing))).await
}

pub async fn relink(app: Data<App>, id: Path<String>, Json(body): Json<Import>) -> Result<HttpResponse> {
    let indexing = app.library.admit_indexing().await?;
    json_from(HttpResponse::Ok(), app, move |app| app.library.relink(&id, &body.path).inspect(|_| drop(indexing))).await
}
