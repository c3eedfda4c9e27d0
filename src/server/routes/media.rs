use std::time::Duration;

use actix_web::http::header::{
    self, Charset, ContentDisposition, ContentLength, DispositionParam, DispositionType, ExtendedValue,
};
use actix_web::web::{Data, Json, Path, Payload, Query};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use bytes::Bytes;
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{json_from, no_content};
use crate::app::App;
use crate::error::{Code, Result};
use crate::runtime::{Priority, Scheduler, Work};
use crate::server::ranges;

/// Chunks on their way from the socket to the disk.
const UPLOAD_BACKLOG_CHUNKS: usize = 8;

pub async fn list(app: Data<App>) -> Result<HttpResponse> {
    let all = app.library.list().await?;
    json_from(HttpResponse::Ok(), app, |_| Ok(all)).await
}

pub async fn show(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.library.find(&id)).await
}

#[derive(Deserialize, JsonSchema)]
pub struct UploadQuery {
    name: Option<String>,
}

pub async fn upload(
    app: Data<App>,
    request: HttpRequest,
    query: Query<UploadQuery>,
    mut body: Payload,
) -> Result<HttpResponse> {
    let name = query.into_inner().name.unwrap_or_else(|| "Untitled".to_owned());
    let declared_bytes = request.get_header::<ContentLength>().map(|length| length.0 as u64);
    // The end is sent as `None`. A channel that just closes means that this request was dropped.
    let (sender, receiver) = flume::bounded(UPLOAD_BACKLOG_CHUNKS);
    let cut_short = || Code::BadRequest.because("the upload was cut short; send it again");
    let chunks = std::iter::from_fn(move || receiver.recv().unwrap_or_else(|_| Some(Err(cut_short()))));
    let forward = async move {
        loop {
            let chunk = body.next().await.map(|chunk| chunk.map_err(|_| cut_short()));
            let is_last = !matches!(chunk, Some(Ok(_)));
            if sender.send_async(chunk).await.is_err() || is_last {
                return std::future::pending().await;
            }
        }
    };
    tokio::select! {
        stored = json_from(HttpResponse::Created(), app, move |app| app.library.upload(name, declared_bytes, giving_way(&app.scheduler, chunks))) => stored,
        never = forward => never,
    }
}

/// At full speed an upload takes a whole core. While clicks, live frames or chat run, it is held to about 40 MB a second.
fn giving_way(
    scheduler: &Scheduler,
    chunks: impl Iterator<Item = Result<Bytes>>,
) -> impl Iterator<Item = Result<Bytes>> {
    const STEP_BYTES: usize = 1 << 20;
    const STEP_WORK: Duration = Duration::from_micros(2500);
    let (work, mut bytes) = (Work::new(Priority::Prefetch, Default::default()), 0);
    chunks.inspect(move |chunk| {
        bytes += chunk.as_ref().map_or(0, Bytes::len);
        if bytes >= STEP_BYTES {
            scheduler.give_way(&work, STEP_WORK * (std::mem::take(&mut bytes) / STEP_BYTES) as u32);
        }
    })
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

pub async fn import(app: Data<App>, body: Json<Import>) -> Result<HttpResponse> {
    json_from(HttpResponse::Created(), app, move |app| app.library.import(&body.path)).await
}
