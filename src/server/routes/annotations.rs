use actix_web::HttpResponse;
use actix_web::web::{Data, Path};

use super::{json_from, no_content};
use crate::app::App;
use crate::error::Result;
use crate::layers::Author;
use crate::protocol::AnnotationFields;
use crate::server::input::{Json, Query};
use crate::store::Page;

pub async fn list(app: Data<App>, media: Path<String>, page: Query<Page>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| {
        page.of(app.layers.annotations(&media)?, |annotation| annotation.id.clone())
    })
    .await
}

pub async fn create(
    app: Data<App>,
    author: Author,
    media: Path<String>,
    fields: Json<AnnotationFields>,
) -> Result<HttpResponse> {
    json_from(HttpResponse::Created(), app, move |app| app.layers.by(&author).annotate(&media, None, fields.0)).await
}

pub async fn replace(
    app: Data<App>,
    author: Author,
    path: Path<(String, String)>,
    fields: Json<AnnotationFields>,
) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.layers.by(&author).annotate(&path.0, Some(&path.1), fields.0))
        .await
}

pub async fn delete(app: Data<App>, author: Author, path: Path<(String, String)>) -> Result<HttpResponse> {
    no_content(app, move |app| app.layers.by(&author).delete_annotation(&path.0, &path.1)).await
}
