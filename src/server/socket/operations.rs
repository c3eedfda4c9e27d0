//! Hands a request to the feature that serves it.

use std::cell::RefCell;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::replies::Replies;
use crate::app::{App, is_application_topic};
use crate::chat::{Delta, Event};
use crate::error::{Code, Result, blocking, fail};
use crate::hub::{Burst, Hub, Kind};
use crate::layers::Author;
use crate::live::Sender;
use crate::protocol::{ChatDone, ChatRequest, Data, Request, Text};

/// What a socket's requests share.
pub struct Session {
    pub author: Author,
    /// The camera sources that it opened. `None` once it has closed.
    pub cameras: RefCell<Option<Vec<Sender>>>,
}

/// One socket's requests of the same order take effect in the order sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Store,
    Live,
}

impl Order {
    /// `None` for a request that changes nothing.
    pub fn of(request: &Request) -> Option<Self> {
        use Request::*;
        match request {
            Prepare(_) | Suggest(_) | Chat(_) => None,
            OpenLive(_) | UpdateLive(_) | CloseLive { .. } | LiveFrame(_) => Some(Self::Live),
            _ => Some(Self::Store),
        }
    }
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

/// Returns the fields of the request's `done`. The next request of its order starts at `end_turn`, or else at its end.
pub async fn run(
    app: &Arc<App>,
    request: Request,
    session: &Session,
    replies: &Replies,
    cancel: &CancellationToken,
    end_turn: impl FnOnce(),
) -> Result<Value> {
    match request {
        Request::Prepare(request) => fields(app.segmenter.prepare(&request).await),
        Request::Suggest(request) => {
            fields(app.segmenter.suggest(&request, cancel, |mask| replies.send("mask", &mask)).await)
        }
        Request::Chat(request) => fields(chat(app, *request, replies).await),
        Request::Analyze(request) => fields(app.analyzer.analyze(request).await),
        Request::UpdateJob(request) => fields(app.analyzer.update(request).await),

        Request::OpenLive(request) => {
            let (source, camera) = app.live.open(request).await?;
            if let Some(cameras) = &mut *session.cameras.borrow_mut() {
                cameras.retain(|camera| !camera.has_ended());
                cameras.extend(camera);
            }
            Ok(json!(source))
        }
        Request::UpdateLive(request) => fields(app.live.update(request).await),
        Request::LiveFrame(frame) => fields(app.live.frame(frame).await),
        Request::CloseLive { name } => {
            let closed = app.live.close(&name).await?;
            end_turn();
            fields(closed.await)
        }
        Request::FollowLive(request) => fields(app.live.follow(request).await),
        Request::UnfollowLive { name, track } => fields(app.live.unfollow(&name, track)),

        request => {
            let (app, author) = (app.clone(), session.author.clone());
            blocking(move || change(&app, &author, request)).await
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

fn change(app: &App, author: &Author, request: Request) -> Result<Value> {
    let editor = app.layers.by(author);
    match request {
        Request::Propagate(request) => fields(app.propagator.propagate(author, request)),
        Request::ContinueLayer { layer } => fields(app.layers.continue_work(&layer)),
        Request::PauseJob { job } => fields(app.jobs.pause(&job)),
        Request::ResumeJob { job } => fields(app.jobs.resume(&job)),
        Request::CancelJob { job } => fields(app.jobs.cancel(&job)),
        Request::MoveJob { job, before } => fields(app.jobs.move_before(&job, before.as_deref())),
        Request::ClearJobs {} => fields(app.jobs.clear_ended()),
        Request::CreateLayer { media, name } => fields(app.layers.create(&media, &name)),
        Request::RenameLayer { layer, name } => fields(app.layers.rename(&layer, &name)),
        Request::DeleteLayer { layer, force } => fields(app.layers.delete(&layer, force == Some(true))),
        Request::UpdateTrack { layer, track, name, label } => fields(editor.update_track(&layer, track, name, label)),
        Request::MergeTracks { layer, tracks, into } => fields(editor.merge_tracks(&layer, tracks, into)),
        Request::SplitTrack { layer, track, frame } => fields(editor.split_track(&layer, track, frame)),
        Request::DeleteTrack { layer, track } => fields(editor.delete_track(&layer, track)),
        Request::SetObject(request) => fields(editor.set_object(request)),
        Request::DeleteObject { layer, frame, track } => fields(editor.delete_object(&layer, frame, track)),
        Request::Undo { media } => fields(editor.undo(&media)),
        Request::Redo { media } => fields(editor.redo(&media)),
        other => unreachable!("{other:?} is handled before it gets here"),
    }
}

fn fields(outcome: Result<impl Serialize>) -> Result<Value> {
    Ok(json!(outcome?))
}
