//! The web app, embedded in the binary.

use actix_web::http::header;
use actix_web::{HttpRequest, HttpResponse};
use rust_embed::{Embed, EmbeddedFile};

use crate::error::{Result, fail};

#[derive(Embed)]
#[folder = "$WEB_APP_DIR"]
struct Assets;

const CONTENT_SECURITY_POLICY: &str =
    "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'";

fn asset(path: &str) -> Option<EmbeddedFile> {
    Assets::get(if path == "/" { "index.html" } else { path.strip_prefix('/')? })
}

pub fn is_asset(path: &str) -> bool {
    asset(path).is_some()
}

pub async fn serve(request: HttpRequest) -> Result<HttpResponse> {
    let path = request.path();
    let Some(file) = asset(path).filter(|_| request.method().is_safe()) else {
        fail!(NotFound, "there is no route {} {path}", request.method());
    };
    // Vite puts a hash of the content in these names.
    let caching = if path.starts_with("/assets/") { "max-age=31536000, immutable" } else { "private, no-cache" };
    let mut response = HttpResponse::Ok();
    if path == "/" || path == "/index.html" {
        response.cookie(super::callers::browser_cookie(&request));
    }
    Ok(response
        .content_type(file.metadata.mimetype())
        .insert_header((header::CACHE_CONTROL, caching))
        .insert_header((header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .body(file.data))
}
