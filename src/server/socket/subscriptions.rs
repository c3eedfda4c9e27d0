//! One socket's subscriptions.

use std::collections::HashMap;
use std::sync::Arc;

use super::replies::Replies;
use crate::cluster::Mirror;
use crate::error::{Result, blocking, fail};
use crate::hub::Subscription;
use crate::protocol::{Cursor, Subscribed, Topic};
use crate::server::Node;

/// On a relay, each keeps its topic's events coming.
#[derive(Default)]
pub struct Subscriptions(HashMap<String, (Subscription, Option<Arc<Mirror>>)>);

impl Subscriptions {
    /// Sends the request's `done` itself, ahead of the topic's events. Subscribing again starts over.
    pub async fn add(&mut self, node: &Node, topic: String, after: Option<Cursor>, replies: &Replies) -> Result<()> {
        // The mirror stays meanwhile, so that a relay need not start it again.
        let _mirror = self.0.remove(&topic).and_then(|(_, mirror)| mirror);
        let limit = node.settings().max_subscriptions_per_socket.get();
        if self.0.len() >= limit {
            fail!(
                Overloaded,
                "this socket has {limit} subscriptions; end some, or raise `max_subscriptions_per_socket`"
            );
        }
        node.hub().admit(&topic)?;
        let (outbox, replies) = (replies.outbox.clone(), replies.clone());
        let answer = move |done: &Subscribed| replies.encode("done", done);
        let subscription = match node {
            Node::Relay(relay) => Box::pin(relay.subscribe(&topic, &outbox, after, answer))
                .await
                .map(|(subscription, mirror)| (subscription, Some(mirror)))?,
            Node::Server(app) => {
                let (app, name) = (app.clone(), topic.clone());
                let subscribe = move || {
                    app.with_snapshot(Topic::parse(&name)?, |snapshot| {
                        app.hub.subscribe(&name, &outbox, after.as_ref(), snapshot, answer)
                    })
                };
                // The other topics' snapshots come from the store.
                (
                    if let Topic::App(_) = Topic::parse(&topic)? { subscribe()? } else { blocking(subscribe).await? },
                    None,
                )
            }
        };
        self.0.insert(topic, subscription);
        Ok(())
    }

    pub fn remove(&mut self, topic: &str) {
        self.0.remove(topic);
    }
}
