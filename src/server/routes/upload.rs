//! An upload's body: the file itself, or a form with one file in it.

use std::sync::Arc;
use std::time::Duration;

use actix_multipart::{Field, Multipart};
use actix_web::http::header::ContentLength;
use actix_web::web::{Data, Payload};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;
use crate::error::{Code, Result, blocking, fail};
use crate::runtime::{Priority, Scheduler, Work};
use crate::server::input::{self, Query};

#[derive(Deserialize, JsonSchema)]
pub struct UploadQuery {
    name: Option<String>,
}

pub async fn upload(
    app: Data<App>,
    request: HttpRequest,
    Query(query): Query<UploadQuery>,
    body: Payload,
) -> Result<HttpResponse> {
    let is_form = request.mime_type().is_ok_and(|kind| {
        kind.is_some_and(|kind| kind.get_param("boundary").is_some() && kind.subtype() == "form-data")
    });
    let (name_in_form, chunks) = if is_form {
        let (mut form, timeout) = (Multipart::new(request.headers(), body), input::patience(&request));
        let Some((name, file)) = next_file(&mut form, timeout).await? else {
            fail!(BadRequest, "the form has no file; with curl, write -F file=@PATH")
        };
        let end = stream::once(async move {
            match next_file(&mut form, timeout).await? {
                Some(_) => fail!(BadRequest, "the form has several files; send each in a request of its own"),
                None => Ok(Bytes::new()),
            }
        });
        (Some(name).filter(|name| !name.is_empty()), input::chunks(&request, file).chain(end).boxed_local())
    } else {
        (None, input::chunks(&request, body).boxed_local())
    };
    let name = query.name.or(name_in_form).unwrap_or_else(|| "Untitled".to_owned());
    let declared_bytes = request.get_header::<ContentLength>().map(|length| length.0 as u64);
    let media = app.library.upload(name, declared_bytes, giving_way(app.scheduler.clone(), chunks)).await?;
    Ok(HttpResponse::Created().json(media))
}

/// With its name. Other fields are passed over.
async fn next_file(form: &mut Multipart, timeout: Duration) -> Result<Option<(String, Field)>> {
    let unreadable = |error| Code::BadRequest.because(format!("the form cannot be read: {error}"));
    while let Some(field) = input::within(timeout, form.try_next()).await?.map_err(unreadable)? {
        if let Some(name) = field.content_disposition().and_then(|disposition| disposition.get_filename()) {
            return Ok(Some((name.to_owned(), field)));
        }
    }
    Ok(None)
}

/// At full speed an upload takes a whole core. While clicks, live frames or chat run, it is held to about 40 MB a second.
fn giving_way(
    scheduler: Arc<Scheduler>,
    chunks: impl Stream<Item = Result<Bytes>>,
) -> impl Stream<Item = Result<Bytes>> {
    const STEP_BYTES: usize = 1 << 20;
    const STEP_WORK: Duration = Duration::from_micros(2500);
    let mut bytes = 0;
    chunks.and_then(move |chunk| {
        bytes += chunk.len();
        let (steps, scheduler) = ((bytes / STEP_BYTES) as u32, scheduler.clone());
        bytes %= STEP_BYTES;
        async move {
            if steps > 0 && scheduler.contenders() > 0 {
                let work = Work::new(Priority::Prefetch, Default::default());
                blocking(move || {
                    scheduler.give_way(&work, STEP_WORK * steps);
                    Ok(())
                })
                .await?;
            }
            Ok(chunk)
        }
    })
}
