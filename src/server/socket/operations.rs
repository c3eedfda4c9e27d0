//! Hands a request to the feature that serves it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::replies::Replies;
use crate::app::{App, is_application_topic};
use crate::chat::{Delta, Event};
use crate::error::{Code, Result, blocking, fail};
use crate::hub::{Burst, Hub, Kind};
use crate::protocol::{ChatDone, ChatRequest, Data, Request, Text};

pub fn changes_nothing(request: &Request) -> bool {
    matches!(request, Request::Prepare(_) | Request::Suggest(_) | Request::Chat(_))
}

pub fn publish(
    hub: &Hub,
    burst: &mut Burst,
    topic: String,
    data: Option<serde_value::Value>,
    is_terminal: bool,
) -> Result<()> {
    hub.admit(&topic)?;
    if !is_application_topic(&topic) {
        fail!(Forbidden, "clients publish only to topics named app/NAME");
    }
    burst.publish(topic, if is_terminal { Kind::Done } else { Kind::Data }, &Data { data }).map_err(|error| match error
        .code
    {
        Code::Internal => Code::BadRequest.because(format!("`data` must be expressible as JSON: {error}")),
        _ => error,
    })
}

/// Returns the fields of the request's `done`.
pub async fn run(app: &Arc<App>, request: Request, replies: &Replies, cancel: &CancellationToken) -> Result<Value> {
    match request {
        Request::Prepare(request) => fields(app.segmenter.prepare(&request).await),
        Request::Suggest(request) => {
            fields(app.segmenter.suggest(&request, cancel, |mask| replies.send("mask", &mask)).await)
        }
        Request::Chat(request) => fields(chat(app, *request, replies).await),
        Request::Analyze(request) => fields(app.analyzer.analyze(request).await),
        Request::UpdateJob(request) => fields(app.analyzer.update(request).await),

        Request::FollowLive(request) => fields(app.live.follow(request).await),
        Request::UnfollowLive { name, track } => fields(app.live.unfollow(&name, track)),

        request => {
            let app = app.clone();
            blocking(move || change(&app, request)).await
        }
    }
}

/// While earlier replies are still unsent, tokens are merged rather than queued one by one.
async fn chat(app: &App, request: ChatRequest, replies: &Replies) -> Result<ChatDone> {
    let send = |delta: Option<Delta>| match delta {
        Some(Delta::Content(text)) => replies.send("token", &Text { text }),
        Some(Delta::Reasoning(text)) => replies.send("reasoning", &Text { text }),
        None => {}
    };
    let mut unsent = None;
    let emit = |event| {
        let Event::Delta(delta) = event else { return };
        match (&mut unsent, delta) {
            (Some(Delta::Content(text)), Delta::Content(more))
            | (Some(Delta::Reasoning(text)), Delta::Reasoning(more)) => text.push_str(&more),
            (unsent, delta) => send(unsent.replace(delta)),
        }
        if !replies.outbox.is_backed_up() {
            send(unsent.take());
        }
    };
    let done = app.chat.complete(request, emit).await;
    send(unsent);
    done
}

fn change(app: &App, request: Request) -> Result<Value> {
    match request {
        Request::Propagate(request) => fields(app.propagator.propagate(request)),
        Request::PauseJob { job } => fields(app.jobs.pause(&job)),
        Request::ResumeJob { job } => fields(app.jobs.resume(&job)),
        Request::CancelJob { job } => fields(app.jobs.cancel(&job)),
        Request::MoveJob { job, before } => fields(app.jobs.move_before(&job, before.as_deref())),
        Request::ClearJobs {} => fields(app.jobs.clear_ended()),
        Request::CreateLayer { media, name } => fields(app.layers.create(&media, &name)),
        Request::RenameLayer { layer, name } => fields(app.layers.rename(&layer, &name)),
        Request::DeleteLayer { layer, force } => fields(app.layers.delete(&layer, force == Some(true))),
        Request::UpdateTrack { layer, track, name, label } => {
            fields(app.layers.update_track(&layer, track, name, label))
        }
        Request::MergeTracks { layer, tracks, into } => fields(app.layers.merge_tracks(&layer, tracks, into)),
        Request::SplitTrack { layer, track, frame } => fields(app.layers.split_track(&layer, track, frame)),
        Request::DeleteTrack { layer, track } => fields(app.layers.delete_track(&layer, track)),
        Request::SetObject(request) => fields(app.layers.set_object(request)),
        Request::DeleteObject { layer, frame, track } => fields(app.layers.delete_object(&layer, frame, track)),
        Request::Undo { media } => fields(app.layers.undo(&media)),
        Request::Redo { media } => fields(app.layers.redo(&media)),
        other => unreachable!("{other:?} is handled before it gets here"),
    }
}

fn fields(outcome: Result<impl Serialize>) -> Result<Value> {
    Ok(json!(outcome?))
}
