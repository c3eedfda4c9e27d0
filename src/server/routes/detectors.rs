use actix_web::http::header::ContentLength;
use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;

use super::no_content;
use crate::app::App;
use crate::detectors::{DetectorInfo, MAX_UPLOAD_BYTES};
use crate::error::{Code, Result, fail};
use crate::server::input::{self, Query};
use crate::store::Page;

#[derive(Deserialize, JsonSchema)]
pub struct SaveQuery {
    /// The names of its classes in order, with commas between. They take the place of the file's own.
    labels: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct LabelsQuery {
    /// A detector's name. By default, the server's `detect_model`.
    model: Option<String>,
}

pub async fn list(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(page.of(app.detectors.list().await, |detector| detector.name.clone())?))
}

pub async fn save(
    app: Data<App>,
    request: HttpRequest,
    name: Path<String>,
    Query(query): Query<SaveQuery>,
    body: Payload,
) -> Result<HttpResponse> {
    let too_large = || Code::TooLarge.because(format!("a detector's file is at most {} MB", MAX_UPLOAD_BYTES >> 20));
    if request.get_header::<ContentLength>().is_some_and(|length| length.0 > MAX_UPLOAD_BYTES) {
        return Err(too_large());
    }
    if request.content_type().starts_with("multipart/") {
        fail!(UnsupportedMedia, "send the ONNX file itself and not a form, as `curl -T FILE` does");
    }
    let labels = query.labels.map(|labels| labels.split(',').map(str::to_owned).collect());
    let onnx = async {
        input::whole(input::chunks(&request, body), MAX_UPLOAD_BYTES).await?.map(Bytes::from).ok_or_else(too_large)
    };
    let name = name.into_inner();
    let upload = app.detectors.uploads.save(name.clone(), labels, onnx).await?;
    Ok(HttpResponse::Ok().json(DetectorInfo::of_upload(name, &upload)))
}

pub async fn delete(app: Data<App>, name: Path<String>) -> Result<HttpResponse> {
    no_content(app, move |app| app.detectors.uploads.delete(&name)).await
}

pub async fn labels(app: Data<App>, Query(query): Query<LabelsQuery>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(app.detectors.labels(query.model.as_deref()).await?))
}
