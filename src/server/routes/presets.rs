use actix_web::HttpResponse;
use actix_web::web::{Data, Path};

use super::{json_from, no_content};
use crate::analyze::Preset;
use crate::app::App;
use crate::error::Result;
use crate::server::input::{Json, Query};
use crate::store::Page;

pub async fn list(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| {
        page.of(app.analyzer.services.store.read(Preset::all)?, |preset| preset.name.clone())
    })
    .await
}

pub async fn save(app: Data<App>, name: Path<String>, preset: Json<Preset>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(app.analyzer.save_preset(name.into_inner(), preset.0).await?))
}

pub async fn delete(app: Data<App>, name: Path<String>) -> Result<HttpResponse> {
    no_content(app, move |app| app.analyzer.delete_preset(&name)).await
}

pub async fn labels(app: Data<App>) -> Result<HttpResponse> {
    Ok(HttpResponse::Ok().json(app.analyzer.labels().await?))
}
