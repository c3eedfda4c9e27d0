//! Hands a request to the feature that serves it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::replies::Replies;
use crate::app::App;
use crate::error::{Result, blocking};
use crate::protocol::Request;

pub fn changes_nothing(request: &Request) -> bool {
    matches!(request, Request::Prepare(_) | Request::Suggest(_))
}

/// Returns the fields of the request's `done`.
pub async fn run(app: &Arc<App>, request: Request, replies: &Replies, cancel: &CancellationToken) -> Result<Value> {
    match request {
        Request::Prepare(request) => fields(app.segmenter.prepare(&request).await),
        Request::Suggest(request) => {
            fields(app.segmenter.suggest(&request, cancel, |mask| replies.send("mask", &mask)).await)
        }
        request => {
            let app = app.clone();
            blocking(move || change(&app, request)).await
        }
    }
}

fn change(app: &App, request: Request) -> Result<Value> {
    match request {
        Request::PauseJob { job } => fields(app.jobs.pause(&job)),
        Request::ResumeJob { job } => fields(app.jobs.resume(&job)),
        Request::CancelJob { job } => fields(app.jobs.cancel(&job)),
        other => unreachable!("{other:?} is handled before it gets here"),
    }
}

fn fields(outcome: Result<impl Serialize>) -> Result<Value> {
    Ok(json!(outcome?))
}
