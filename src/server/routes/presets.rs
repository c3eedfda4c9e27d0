use actix_web::HttpResponse;
use actix_web::web::{Data, Path};

use super::no_content;
use crate::analyze::Preset;
use crate::app::App;
use crate::error::Result;
use crate::server::input::{Json, Query};
use crate::store::Page;

pub async fn list(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(page.of(app.presets.list().await?, |preset| preset.name.clone())?))
}

pub async fn save(app: Data<App>, name: Path<String>, preset: Json<Preset>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(app.presets.save(name.into_inner(), preset.0).await?))
}

pub async fn delete(app: Data<App>, name: Path<String>) -> Result<HttpResponse> {
    no_content(app, move |app| app.presets.delete(&name)).await
}
