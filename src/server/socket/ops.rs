//! The table of ops. Parsing, permission, ordering, dispatch and the schemas all come from it.

use std::sync::LazyLock;

use super::op::{Action, Call, Op, Order};
use crate::chat::{Delta, Event};
use crate::error::Result;
use crate::protocol::*;

pub static OPS: LazyLock<Vec<Op>> = LazyLock::new(|| {
    vec![
        Op::inline("ping", |NoFields {}| Action::Ping).needs(Role::View),
        Op::inline("cancel", Action::Cancel).needs(Role::View),
        Op::inline("subscribe", Action::Subscribe).needs(Role::View).gives::<Subscribed>(),
        Op::inline("unsubscribe", Action::Unsubscribe).needs(Role::View),
        Op::inline("publish", Action::Publish),
        Op::query(
            "prepare",
            |it: &Prepare| it.slot.clone(),
            async |call: Call, it| call.app.segmenter.prepare(&it).await,
        ),
        Op::query(
            "suggest",
            |it: &Suggest| it.slot.clone(),
            async |call: Call, it| {
                call.app.segmenter.suggest(&it, &call.cancel, |mask| call.replies.send("mask", &mask)).await
            },
        ),
        Op::query("chat", |_| None, chat),
        Op::change("job.pause", |app, _, OfJob { job }| app.jobs.pause(&job)),
        Op::change("job.resume", |app, _, OfJob { job }| app.jobs.resume(&job)),
        Op::change("job.cancel", |app, _, OfJob { job }| app.jobs.cancel(&job)),
        Op::change("job.move", |app, _, MoveJob { job, before }| app.jobs.move_before(&job, before.as_deref())),
        Op::ordered("job.update", Order::Store, async |call: Call, it| call.app.analyzer.update(it).await),
        Op::change("jobs.clear", |app, _, NoFields {}| app.jobs.clear_ended()),
        Op::ordered("analyze", Order::Store, async |call: Call, it| call.app.analyzer.analyze(it).await),
        Op::change("propagate", |app, author, it| app.propagator.propagate(author, it)),
        Op::change("layer.create", |app, _, CreateLayer { media, name }| app.layers.create(&media, &name)),
        Op::change("layer.rename", |app, _, RenameLayer { layer, name }| app.layers.rename(&layer, &name)),
        Op::change("layer.continue", |app, _, OfLayer { layer }| app.layers.continue_work(&layer)),
        Op::change("layer.delete", |app, _, it: DeleteLayer| app.layers.delete(&it.layer, it.force == Some(true))),
        Op::change("track.update", |app, author, UpdateTrack { layer, track, name, label }| {
            app.layers.by(author).update_track(&layer, track, name, label)
        }),
        Op::change("track.merge", |app, author, MergeTracks { layer, tracks, into }| {
            app.layers.by(author).merge_tracks(&layer, tracks, into)
        }),
        Op::change("track.split", |app, author, OfObject { layer, frame, track }| {
            app.layers.by(author).split_track(&layer, track, frame)
        }),
        Op::change("track.delete", |app, author, DeleteTrack { layer, track }| {
            app.layers.by(author).delete_track(&layer, track)
        }),
        Op::change("object.set", |app, author, it| app.layers.by(author).set_object(it)),
        Op::change("object.delete", |app, author, OfObject { layer, frame, track }| {
            app.layers.by(author).delete_object(&layer, frame, track)
        }),
        Op::change("undo", |app, author, OfMedia { media }| app.layers.by(author).undo(&media)),
        Op::change("redo", |app, author, OfMedia { media }| app.layers.by(author).redo(&media)),
        Op::ordered("live.open", Order::Live, open_source),
        Op::inline("live.frame", Action::Frame),
        Op::ordered("live.update", Order::Live, async |call: Call, it| call.app.live.update(it).await),
        Op::ordered("live.follow", Order::Store, async |call: Call, it| call.app.live.follow(it).await),
        Op::ordered("live.unfollow", Order::Store, async |call: Call, UnfollowLive { name, track }| {
            call.app.live.unfollow(&name, track)
        }),
        Op::ordered("live.close", Order::Live, close_source),
    ]
});

async fn open_source(call: Call, request: OpenLive) -> Result<LiveSource> {
    let (source, camera) = call.app.live.open(request).await?;
    if let Some(cameras) = &mut *call.session.cameras.borrow_mut() {
        cameras.retain(|camera| !camera.has_ended());
        cameras.extend(camera);
    }
    Ok(source)
}

async fn close_source(call: Call, OfSource { name }: OfSource) -> Result<Recorded> {
    let closed = call.app.live.close(&name).await?;
    // Later requests need not wait for the recording to be saved.
    call.turn.end();
    closed.await
}

/// While earlier replies are still unsent, tokens are merged rather than queued one by one.
async fn chat(Call { app, replies, .. }: Call, request: ChatRequest) -> Result<ChatDone> {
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
