//! A relay's topics: copies of the server's, each fed by one NATS subscription.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::SetOnce;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::{Batch, Call};
use super::link::{Link, unreachable};
use super::parts::Joiner;
use crate::auth::{Caller, Presented};
use crate::error::Result;
use crate::hub::{Answer, Hub, Outbox, Subscription};
use crate::protocol::Cursor;
use crate::settings::Settings;

/// This finds events that were lost with none after them, and renews the server's lease.
const SYNC_INTERVAL: Duration = Duration::from_secs(2);

pub struct Relay {
    pub settings: Settings,
    pub hub: Arc<Hub>,
    link: Link,
    runtime: Handle,
    mirrors: Mutex<HashMap<String, Weak<Mirror>>>,
}

/// Keeps a topic's events coming. Its viewers share it.
pub struct Mirror {
    /// Set once the server is sending them.
    ready: Arc<SetOnce<Result<()>>>,
    _stops: DropGuard,
}

impl Relay {
    /// Call it inside the async runtime.
    pub fn new(settings: Settings, link: Link) -> Self {
        Self {
            hub: Arc::new(Hub::new(&settings)),
            settings,
            link,
            runtime: Handle::current(),
            mirrors: Mutex::default(),
        }
    }

    pub async fn identify(&self, presented: Presented) -> Result<Caller> {
        self.link.call(&Call::Identify(presented)).await
    }

    /// The server says how the subscription starts, so `after` works whichever relay a client saw last.
    pub async fn subscribe(
        self: &Arc<Self>,
        topic: &str,
        outbox: &Arc<Outbox>,
        after: Option<Cursor>,
        answer: impl Answer,
    ) -> Result<(Subscription, Arc<Mirror>)> {
        let mirror = self.mirror(topic);
        mirror.ready.wait().await.clone()?;
        let opening = self.link.call(&Call::Open { topic: topic.to_owned(), after }).await?;
        Ok((self.hub.join(topic, outbox, opening, answer)?, mirror))
    }

    fn mirror(self: &Arc<Self>, topic: &str) -> Arc<Mirror> {
        let mut mirrors = self.mirrors.lock();
        if let Some(mirror) = mirrors.get(topic).and_then(Weak::upgrade) {
            return mirror;
        }
        let (relay, topic, stop, ready) =
            (self.clone(), topic.to_owned(), CancellationToken::new(), Arc::new(SetOnce::new()));
        let mirror = Arc::new(Mirror { ready: ready.clone(), _stops: stop.clone().drop_guard() });
        let ours = Arc::downgrade(&mirror);
        mirrors.insert(topic.clone(), ours.clone());
        self.runtime.spawn(async move {
            let failure = stop.run_until_cancelled(relay.copy(&topic, &ready)).await;
            let mut mirrors = relay.mirrors.lock();
            if mirrors.get(&topic).is_some_and(|current| current.ptr_eq(&ours)) {
                mirrors.remove(&topic);
            }
            drop(failure.map(|failure| ready.set(failure)));
        });
        mirror
    }

    /// It returns only if it cannot start.
    async fn copy(&self, topic: &str, ready: &SetOnce<Result<()>>) -> Result<()> {
        let mut parts = self.link.client.subscribe(self.link.topic_subject(topic)).await.map_err(unreachable)?;
        self.sync(topic).await?;
        drop(ready.set(Ok(())));
        let (mut joiner, mut syncs) = (Joiner::default(), tokio::time::interval(SYNC_INTERVAL));
        loop {
            syncs.reset();
            let until_a_gap = async {
                while let Some(part) = parts.next().await {
                    let batch =
                        joiner.push(&part.payload).and_then(|whole| rmp_serde::from_slice::<Batch>(&whole).ok());
                    if batch.is_some_and(|batch| !self.hub.repeat(topic, &batch.epoch, batch.events)) {
                        return;
                    }
                }
                std::future::pending().await
            };
            tokio::select! { _ = syncs.tick() => {}, () = until_a_gap => {} }
            if let Err(error) = self.sync(topic).await {
                tracing::debug!(topic, %error, "a topic is behind");
            }
        }
    }

    async fn sync(&self, topic: &str) -> Result<()> {
        let after = self.hub.cursor(topic);
        let backlog = self.link.call(&Call::Sync { topic: topic.to_owned(), after: after.clone() }).await?;
        self.hub.catch_up(topic, &after, backlog);
        Ok(())
    }
}
