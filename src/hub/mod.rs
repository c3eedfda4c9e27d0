//! Topics: bounded, lossy, fresh views of what is happening. A producer never waits for a subscriber.
//!
//! Locks are taken in one order: the topic map, a topic, a group, an outbox, then its direct_writer.

mod burst;
mod direct;
mod event;
mod fanout;
mod mirror;
mod outbox;
mod queue;
#[cfg(test)]
mod tests;
mod topic;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dashmap::DashMap;
use serde::Serialize;

pub use self::burst::Burst;
pub use self::direct::{DirectWrite, EventBatch, Packed};
pub use self::event::{Event, Kind};
pub use self::fanout::Fanout;
use self::outbox::{Limits, QueueId};
pub use self::outbox::{Outbox, Overflow, Sink};
use self::queue::Bounds;
use self::topic::TopicState;
pub use self::topic::{Backlog, Opening};
use crate::error::{Result, fail};
use crate::metrics::{Counted, METRICS};
use crate::protocol::{Cursor, Encoding, Subscribed};
use crate::settings::Settings;

const MAX_TOPIC_BYTES: usize = 256;

pub struct Hub {
    topics: DashMap<Arc<str>, TopicState>,
    limits: Limits,
    max_topics: usize,
    /// Whether a subscriber has left a topic with no events since those were last cleared.
    has_blank_topics: AtomicBool,
    replay_lifetime: Duration,
    terminal_lifetime: Duration,
}

/// How a topic with state starts for a subscriber that has missed something.
pub struct Snapshot {
    pub state: serde_json::Value,
    /// The type and fields of the terminal event, if what the topic follows has ended.
    pub ending: Option<(Kind, serde_json::Value)>,
}

impl Snapshot {
    pub fn of(state: impl Serialize) -> Self {
        Self { state: serde_json::json!(state), ending: None }
    }
}

/// Makes the reply that goes ahead of a subscription's events.
pub trait Answer: FnOnce(&Subscribed) -> Result<Option<Bytes>> {}
impl<F: FnOnce(&Subscribed) -> Result<Option<Bytes>>> Answer for F {}

/// Ends when dropped.
pub struct Subscription {
    hub: Arc<Hub>,
    topic: Arc<str>,
    outbox: Arc<Outbox>,
    queue_id: QueueId,
    _counted: Counted,
}

impl Hub {
    pub fn new(settings: &Settings) -> Self {
        Self {
            topics: DashMap::new(),
            has_blank_topics: false.into(),
            limits: Limits {
                queue: Bounds { events: settings.queue_events.get(), bytes: settings.queue_mb.bytes() },
                all_queues_bytes: settings.socket_queues_mb.bytes(),
                reply_bytes: settings.socket_replies_mb.bytes(),
            },
            max_topics: settings.max_topics.get(),
            replay_lifetime: settings.replay_secs.secs(),
            terminal_lifetime: settings.terminal_secs.secs(),
        }
    }

    pub fn outbox(
        &self,
        encoding: Encoding,
        fanout: &Fanout,
        direct_writer: Option<Arc<dyn DirectWrite>>,
    ) -> Arc<Outbox> {
        Arc::new(Outbox::new(encoding, self.limits, fanout.clone(), direct_writer))
    }

    pub fn topic_count(&self) -> usize {
        self.topics.len()
    }

    pub fn has_subscribers(&self, topic: &str) -> bool {
        self.topics.get(topic).is_some_and(|topic| topic.has_subscribers())
    }

    /// Fails if a client's `topic` has too long a name, or would be one topic too many.
    pub fn admit(&self, topic: &str) -> Result<()> {
        if topic.len() > MAX_TOPIC_BYTES {
            fail!(BadRequest, "a topic's name has at most {MAX_TOPIC_BYTES} bytes");
        }
        let is_full = || !self.topics.contains_key(topic) && self.topics.len() >= self.max_topics;
        // Otherwise a viewer could fill the table by subscribing and leaving.
        if is_full() && self.has_blank_topics.swap(false, Relaxed) {
            self.topics.retain(|_, topic| topic.seq > 0 || topic.has_subscribers());
        }
        if is_full() {
            fail!(Overloaded, "the server has {} topics already; reuse one, or raise `max_topics`", self.max_topics);
        }
        Ok(())
    }

    /// Numbers an event of `fields`, which must serialize as a map, and keeps it for `end_burst`.
    fn add_to_burst(&self, topic: &str, kind: Kind, fields: &impl Serialize) -> Result<()> {
        self.with_topic(topic, |name, topic| {
            let event = Event::new(name, topic.seq + 1, kind, fields)?;
            if event.size_bytes() > self.limits.queue.bytes {
                fail!(
                    TooLarge,
                    "an event of {} bytes does not fit a queue; send less, or raise `queue_mb`",
                    event.size_bytes()
                );
            }
            self.add(topic, event);
            Ok(())
        })
    }

    fn add(&self, topic: &mut TopicState, event: Event) {
        topic.add_to_burst(event.into(), self.limits.queue);
        METRICS.events_published.inc();
    }

    fn end_burst(&self, topic: &str) {
        self.with_topic(topic, |_, topic| topic.end_burst(self.limits.queue));
    }

    /// For the server's own events. The store holds the truth, so one that does not fit a queue is
    /// dropped like any other, and reported as `lagged`.
    pub fn publish(&self, topic: impl ToString, kind: Kind, fields: &impl Serialize) {
        self.with_topic(&topic.to_string(), |name, topic| {
            match Event::new(name, topic.seq + 1, kind, fields) {
                Ok(event) if event.size_bytes() <= self.limits.queue.bytes || event.is_terminal() => {
                    self.add(topic, event)
                }
                Ok(_) => topic.skip(self.limits.queue),
                Err(error) => tracing::warn!(topic = &**name, %error, "an event was not published"),
            }
            topic.end_burst(self.limits.queue);
        });
    }

    /// Queues the reply that `answer` makes, then what was missed or else the snapshot, then each
    /// new event. To keep `snapshot` true, hold whatever lock the topic's publisher holds.
    pub fn subscribe(
        self: &Arc<Self>,
        topic: &str,
        outbox: &Arc<Outbox>,
        after: Option<&Cursor>,
        snapshot: Option<Snapshot>,
        answer: impl Answer,
    ) -> Result<Subscription> {
        self.with_topic(topic, |name, topic| {
            let opening = topic.opening(name, after, snapshot, self.limits.queue)?;
            self.attach(name, topic, outbox, opening, answer)
        })
    }

    fn attach(
        self: &Arc<Self>,
        name: &Arc<str>,
        topic: &mut TopicState,
        outbox: &Arc<Outbox>,
        opening: Opening,
        answer: impl Answer,
    ) -> Result<Subscription> {
        answer(&opening.answer)?.into_iter().for_each(|reply| outbox.reply(reply));
        Ok(Subscription {
            hub: self.clone(),
            topic: name.clone(),
            outbox: outbox.clone(),
            queue_id: topic.subscribe(name, outbox, opening),
            _counted: Counted::new(&METRICS.subscriptions),
        })
    }

    fn with_topic<T>(&self, name: &str, action: impl FnOnce(&Arc<str>, &mut TopicState) -> T) -> T {
        let mut entry =
            self.topics.get_mut(name).unwrap_or_else(|| self.topics.entry(name.into()).or_insert_with(TopicState::new));
        let (name, topic) = entry.pair_mut();
        topic.last_used = Instant::now();
        action(name, topic)
    }

    /// Frees what topics without subscribers have kept for long enough.
    pub fn expire(&self, now: Instant) {
        self.topics.retain(|_, topic| topic.expire(now, self.replay_lifetime, self.terminal_lifetime));
        if self.topics.capacity() > 8 * self.topics.len() {
            self.topics.shrink_to_fit();
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.hub.with_topic(&self.topic, |_, topic| {
            topic.unsubscribe(&self.outbox, self.queue_id);
            self.hub.has_blank_topics.fetch_or(topic.seq == 0, Relaxed);
        });
    }
}
