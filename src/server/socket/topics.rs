//! Which topics exist, who may publish to them, and where their snapshots come from.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use serde_value::Value;

use super::replies::Replies;
use crate::app::App;
use crate::error::{Code, Result, blocking, fail};
use crate::hub::{Hub, Kind, Snapshot, Subscription};
use crate::protocol::Cursor;
use crate::{jobs, library, runtime};

const MAX_TOPIC_BYTES: usize = 256;

#[derive(Default)]
pub struct Subscriptions(HashMap<String, Subscription>);

impl Subscriptions {
    /// Sends the request's `done` itself, ahead of the topic's events. Subscribing again starts over.
    pub async fn add(&mut self, app: &Arc<App>, topic: String, after: Option<Cursor>, replies: &Replies) -> Result<()> {
        self.remove(&topic);
        let limit = app.settings.max_subscriptions_per_socket.get();
        if self.0.len() >= limit {
            fail!(
                Overloaded,
                "this socket has {limit} subscriptions; end some, or raise `max_subscriptions_per_socket`"
            );
        }
        admit(&app.hub, &topic)?;
        let needs_store = !is_application_topic(&topic);
        let (app, name, replies) = (app.clone(), topic.clone(), replies.clone());
        let subscribe = move || {
            with_snapshot(&app, &name, |snapshot| {
                app.hub.subscribe(&name, &replies.outbox, after.as_ref(), snapshot, |done| replies.encode("done", done))
            })
        };
        self.0.insert(topic, if needs_store { blocking(subscribe).await? } else { subscribe()? });
        Ok(())
    }

    pub fn remove(&mut self, topic: &str) {
        self.0.remove(topic);
    }
}

fn with_snapshot(
    app: &App,
    topic: &str,
    subscribe: impl FnOnce(Option<Snapshot>) -> Result<Subscription>,
) -> Result<Subscription> {
    match (topic, topic.split_once('/')) {
        (runtime::MODELS_TOPIC, _) => app.models.with_snapshot(|snapshot| subscribe(Some(snapshot))),
        (jobs::ALL_JOBS_TOPIC, _) => app.jobs.with_snapshot(None, |snapshot| subscribe(Some(snapshot))),
        (_, Some(("job", id))) => app.jobs.with_snapshot(Some(id), |snapshot| subscribe(Some(snapshot))),
        (_, Some(("media", id))) => app.library.find(id).and_then(|_| subscribe(None)),
        _ if topic == library::TOPIC || is_application_topic(topic) => subscribe(None),
        _ => fail!(BadRequest, "there is no topic {topic:?}; use models, library, jobs, job/ID, media/ID or app/NAME"),
    }
}

pub fn publish(hub: &Hub, topic: &str, data: Option<Value>, is_terminal: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Fields {
        data: Option<Value>,
    }
    admit(hub, topic)?;
    if !is_application_topic(topic) {
        fail!(Forbidden, "clients publish only to topics named app/NAME");
    }
    hub.try_publish(topic, if is_terminal { Kind::Done } else { Kind::Data }, &Fields { data }).map_err(|error| {
        match error.code {
            Code::Internal => Code::BadRequest.because(format!("`data` must be expressible as JSON: {error}")),
            _ => error,
        }
    })
}

fn is_application_topic(topic: &str) -> bool {
    topic.strip_prefix("app/").is_some_and(|name| !name.is_empty())
}

fn admit(hub: &Hub, topic: &str) -> Result<()> {
    if topic.len() > MAX_TOPIC_BYTES {
        fail!(BadRequest, "a topic's name has at most {MAX_TOPIC_BYTES} bytes");
    }
    hub.admit(topic)
}
