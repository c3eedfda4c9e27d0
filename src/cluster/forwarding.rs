//! Sends topics' events to NATS, once however many relays want them, and only while one does.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::calls::Batch;
use super::link::Link;
use crate::error::Result;
use crate::hub::{Event, Fanout, Hub, Outbox, Sink};
use crate::protocol::Encoding;

/// Relays renew it several times as often.
const LEASE: Duration = Duration::from_secs(10);

pub struct Forwarding {
    link: Link,
    hub: Arc<Hub>,
    fanout: Fanout,
    /// When each topic's lease ends.
    leases: Mutex<HashMap<String, Instant>>,
}

impl Forwarding {
    pub fn new(link: Link, hub: Arc<Hub>) -> Self {
        Self { link, hub, fanout: Fanout::spawn(), leases: Mutex::default() }
    }

    pub fn is_leased(&self, topic: &str) -> bool {
        self.leases.lock().contains_key(topic)
    }

    /// Every event after this call goes out. What is lost on the way shows as a gap, which a relay asks about.
    pub fn renew(self: &Arc<Self>, topic: &str) -> Result<()> {
        self.hub.admit(topic)?;
        if self.leases.lock().insert(topic.to_owned(), Instant::now() + LEASE).is_some() {
            return Ok(());
        }
        let (forwarding, topic, outbox) =
            (self.clone(), topic.to_owned(), self.hub.outbox(Encoding::MessagePack, &self.fanout, None));
        let subscription = self.hub.subscribe(&topic, &outbox, None, None, |_: &_| Ok(None))?;
        tokio::spawn(async move {
            let _subscription = subscription;
            tokio::select! {
                () = forwarding.lapsed(&topic) => {}
                _ = forwarding.forward(&topic, &outbox) => {}
                _ = outbox.overflowed() => {}
            }
            forwarding.leases.lock().remove(&topic);
        });
        Ok(())
    }

    async fn lapsed(&self, topic: &str) {
        let lease_end = || self.leases.lock().get(topic).copied().filter(|end| *end > Instant::now());
        while let Some(end) = lease_end() {
            tokio::time::sleep_until(end).await;
        }
    }

    async fn forward(&self, topic: &str, outbox: &Outbox) -> Result<()> {
        let (subject, epoch) = (self.link.topic_subject(topic), self.hub.cursor(topic).epoch);
        loop {
            let mut batch = Batch { epoch: epoch.clone(), events: Vec::new() };
            poll_fn(|context| {
                outbox.drain(&mut batch, context.waker());
                if batch.events.is_empty() { Poll::Pending } else { Poll::Ready(()) }
            })
            .await;
            self.link.send(subject.clone(), None, &batch).await?;
        }
    }
}

impl Sink for Batch {
    fn event(&mut self, _: Option<&[u8]>, event: Arc<Event>) {
        self.events.push(event);
    }
}
