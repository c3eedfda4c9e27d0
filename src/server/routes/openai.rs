//! The OpenAI-compatible face of chat.

use std::convert::Infallible;

use actix_web::http::header;
use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use serde_json::{Value, json};

use crate::app::App;
use crate::chat::{Delta, Event};
use crate::error::{Code, Error, Result, blocking};
use crate::protocol::{ChatDone, ChatRequest};
use crate::server::input;

/// A model's id has slashes in it, which only some clients encode.
pub const ROUTES: [&str; 3] = ["/v1/chat/completions", "/v1/models", "/v1/models/{id:.*}"];

/// Whether a failure at this path, or at this route's pattern, has OpenAI's shape.
pub fn owns(path: &str) -> bool {
    ROUTES.contains(&path) || path.strip_prefix(ROUTES[1]).is_some_and(|rest| rest.starts_with('/'))
}

pub async fn models(app: Data<App>) -> HttpResponse {
    HttpResponse::Ok().json(json!({ "object": "list", "data": [described_model(&app)] }))
}

pub async fn model(app: Data<App>, id: Path<String>) -> HttpResponse {
    let (id, name) = (id.into_inner(), &app.chat.model_name);
    if id == *name {
        HttpResponse::Ok().json(described_model(&app))
    } else {
        refusal(&Code::NotFound.because(format!("there is no model {id:?}; the chat model is {name:?}")))
    }
}

fn described_model(app: &App) -> Value {
    json!({ "id": app.chat.model_name, "object": "model", "created": 0, "owned_by": "framewire" })
}

pub async fn completions(app: Data<App>, request: HttpRequest, body: Payload) -> HttpResponse {
    complete(app, input::chunks(&request, body)).await.unwrap_or_else(|error| refusal(&error))
}

pub fn refusal(error: &Error) -> HttpResponse {
    HttpResponse::build(error.status_code()).json(error_body(error))
}

fn error_body(error: &Error) -> Value {
    let kind = if error.status_code().is_server_error() { "server_error" } else { "invalid_request_error" };
    let code = if error.code == Code::ContextExceeded { json!("context_length_exceeded") } else { json!(error.code) };
    json!({ "error": { "message": error.message, "type": kind, "param": null, "code": code } })
}

async fn complete(app: Data<App>, body: impl Stream<Item = Result<Bytes>>) -> Result<HttpResponse> {
    let too_large = || Code::TooLarge.because("the request is larger than `max_message_mb`; send smaller images");
    let body = input::whole(body, app.settings.max_message_mb.bytes()).await?.ok_or_else(too_large)?;
    let request: ChatRequest = blocking(move || input::parse_json(&body)).await?;
    let envelope = json!({ "id": format!("chatcmpl-{}", crate::ids::new_id()), "created": jiff::Timestamp::now().as_second(), "model": app.chat.model_name });
    if request.stream == Some(true) {
        streamed(app, request, envelope).await
    } else {
        whole(&app, request, envelope).await
    }
}

async fn whole(app: &App, request: ChatRequest, mut body: Value) -> Result<HttpResponse> {
    let (mut content, mut reasoning) = (String::new(), String::new());
    let collect = |event| match event {
        Event::Accepted => {}
        Event::Delta(Delta::Content(text)) => content += &text,
        Event::Delta(Delta::Reasoning(text)) => reasoning += &text,
    };
    let done = app.chat.complete(request, collect).await?;
    let mut message = json!({ "role": "assistant", "content": (done.tool_calls.is_empty() || !content.is_empty()).then_some(content) });
    if !reasoning.is_empty() {
        message["reasoning_content"] = reasoning.into();
    }
    if !done.tool_calls.is_empty() {
        message["tool_calls"] = json!(done.tool_calls);
    }
    (body["object"], body["usage"]) = (json!("chat.completion"), json!(done.usage));
    body["choices"] =
        json!([{ "index": 0, "message": message, "finish_reason": done.finish_reason, "logprobs": null }]);
    Ok(HttpResponse::Ok().json(with_image_counts(body, &done)))
}

fn with_image_counts(mut body: Value, done: &ChatDone) -> Value {
    (body["images_encoded"], body["images_omitted"]) = (json!(done.images_encoded), json!(done.images_omitted));
    body
}

/// The body owns the work, so a client that hangs up stops it.
async fn streamed(app: Data<App>, request: ChatRequest, mut envelope: Value) -> Result<HttpResponse> {
    envelope["object"] = json!("chat.completion.chunk");
    let chunk = move |choices: Value| {
        let mut chunk = envelope.clone();
        chunk["choices"] = choices;
        chunk
    };
    let choice = |delta: Value, reason: Value| json!([{ "index": 0, "delta": delta, "finish_reason": reason, "logprobs": null }]);
    let includes_usage = request.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true));
    let (sender, chunks) = flume::unbounded::<Result<Value>>();
    let work = async move {
        let send = |chunk| drop(sender.send(chunk));
        let emit = |event| {
            let delta = match event {
                Event::Accepted => json!({ "role": "assistant", "content": "" }),
                Event::Delta(Delta::Content(text)) => json!({ "content": text }),
                Event::Delta(Delta::Reasoning(text)) => json!({ "reasoning_content": text }),
            };
            send(Ok(chunk(choice(delta, Value::Null))));
        };
        let done = match app.chat.complete(request, emit).await {
            Ok(done) => done,
            Err(error) => return send(Err(error)),
        };
        for (index, call) in done.tool_calls.iter().enumerate() {
            let call = json!({ "index": index, "id": call.id, "type": call.kind, "function": call.function });
            send(Ok(chunk(choice(json!({ "tool_calls": [call] }), Value::Null))));
        }
        send(Ok(with_image_counts(chunk(choice(json!({}), json!(done.finish_reason))), &done)));
        if includes_usage {
            let mut last = chunk(json!([]));
            last["usage"] = json!(done.usage);
            send(Ok(with_image_counts(last, &done)));
        }
    };
    let mut chunks =
        Box::pin(stream::select(chunks.into_stream(), work.into_stream().filter_map(|()| std::future::ready(None))));
    // Until the request is accepted, a failure can still have its own status.
    let first = chunks.next().await.transpose()?;
    let events = stream::iter(first)
        .chain(chunks.map(|chunk| chunk.unwrap_or_else(|error| error_body(&error))))
        .map(|chunk| chunk.to_string());
    let events = events
        .chain(stream::iter(["[DONE]".to_owned()]))
        .map(|data| Ok::<_, Infallible>(Bytes::from(format!("data: {data}\n\n"))));
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .insert_header(("X-Accel-Buffering", "no"))
        .streaming(events))
}
