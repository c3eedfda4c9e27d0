//! What a request brings: its body, which must keep coming, and its fields, whose errors name them.

use std::ops::Deref;
use std::pin::pin;

use actix_web::{FromRequest, HttpRequest, dev, web};
use bytes::Bytes;
use futures_util::future::{LocalBoxFuture, Ready, ready};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;

use super::Node;
use crate::error::{Code, Error, Result, fail};

const MAX_JSON_BYTES: usize = 2 << 20;

/// Fails once nothing has come for `socket_timeout_secs`.
pub fn chunks<E: std::fmt::Display, S: Stream<Item = Result<Bytes, E>> + Unpin>(
    request: &HttpRequest,
    body: S,
) -> impl Stream<Item = Result<Bytes>> + use<E, S> {
    let timeout = patience(request);
    stream::try_unfold(body, move |mut body| async move {
        let chunk = within(timeout, body.next()).await?.transpose().map_err(cut_short)?;
        Ok(chunk.map(|chunk| (chunk, body)))
    })
}

pub fn patience(request: &HttpRequest) -> std::time::Duration {
    request.app_data::<web::Data<Node>>().expect("the server sets it").settings().socket_timeout_secs.secs()
}

pub async fn within<T>(timeout: std::time::Duration, arrival: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(timeout, arrival)
        .await
        .map_err(|_| cut_short(format_args!("nothing came for {} s", timeout.as_secs())))
}

pub fn cut_short(cause: impl std::fmt::Display) -> Error {
    Code::BadRequest.because(format!("the request's body was cut short ({cause}); send it again"))
}

/// `None` if it is longer than `max_bytes`.
pub async fn whole(chunks: impl Stream<Item = Result<Bytes>>, max_bytes: usize) -> Result<Option<Vec<u8>>> {
    let (mut chunks, mut body) = (pin!(chunks), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    // Windows tools put a byte order mark before the text that they save.
    let mut deserializer =
        serde_json::Deserializer::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
    let value = serde_path_to_error::deserialize(&mut deserializer).map_err(bad_request)?;
    deserializer.end().map(|()| value).map_err(bad_request)
}

fn bad_request(error: impl std::fmt::Display) -> Error {
    Code::BadRequest.because(error.to_string())
}

/// A JSON body, whatever its `Content-Type`. No body is an object with no fields.
pub struct Json<T>(pub T);

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Json<T> {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, body: &mut dev::Payload) -> Self::Future {
        let body = whole(chunks(request, body.take()), MAX_JSON_BYTES);
        async move {
            let Some(body) = body.await? else { fail!(TooLarge, "the body is over {} MB", MAX_JSON_BYTES >> 20) };
            parse_json(if body.is_empty() { b"{}" } else { &body }).map(Self)
        }
        .boxed_local()
    }
}

impl<T: DeserializeOwned> FromRequest for Query<T> {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut dev::Payload) -> Self::Future {
        let fields =
            serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(request.query_string().as_bytes()));
        ready(serde_path_to_error::deserialize(fields).map(Self).map_err(bad_request))
    }
}

impl<T> Deref for Query<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
