use actix_web::HttpResponse;
use actix_web::web::{Data, Path};

use super::json_from;
use crate::app::App;
use crate::error::Result;
use crate::server::input::Query;
use crate::store::Page;

pub async fn list(app: Data<App>, page: Query<Page>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.jobs.list(&page)).await
}

pub async fn show(app: Data<App>, id: Path<String>) -> Result<HttpResponse> {
    json_from(HttpResponse::Ok(), app, move |app| app.jobs.get(&id)).await
}
