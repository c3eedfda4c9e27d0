//! A relay's hub copies topics from the server's, with the same numbering.

use std::sync::Arc;

use super::{Answer, Backlog, Event, Hub, Opening, Outbox, Snapshot, Subscription};
use crate::error::Result;
use crate::protocol::Cursor;

/// The server's half.
impl Hub {
    /// How a subscription would start now, for a relay to `join`.
    pub fn opening(&self, topic: &str, after: Option<&Cursor>, snapshot: Option<Snapshot>) -> Result<Opening> {
        self.with_topic(topic, |name, topic| topic.opening(name, after, snapshot, self.limits.queue))
    }

    pub fn backlog(&self, topic: &str, after: &Cursor) -> Backlog {
        self.with_topic(topic, |_, topic| topic.backlog(after))
    }
}

/// The relay's half.
impl Hub {
    pub fn cursor(&self, topic: &str) -> Cursor {
        self.with_topic(topic, |_, topic| topic.cursor())
    }

    pub fn join(
        self: &Arc<Self>,
        topic: &str,
        outbox: &Arc<Outbox>,
        opening: Opening,
        answer: impl Answer,
    ) -> Result<Subscription> {
        self.with_topic(topic, |name, topic| self.attach(name, topic, outbox, opening, answer))
    }

    /// Publishes the server's events. Returns false at a gap, which `catch_up` must close.
    #[must_use]
    pub fn repeat(&self, topic: &str, epoch: &str, events: Vec<Arc<Event>>) -> bool {
        self.with_topic(topic, |_, topic| {
            let is_whole = topic.cursor().epoch == epoch
                && events.into_iter().all(|event| {
                    let seq = event.seq;
                    if seq == topic.seq + 1 {
                        topic.add_to_burst(event, self.limits.queue);
                    }
                    seq <= topic.seq
                });
            topic.end_burst(self.limits.queue);
            is_whole
        })
    }

    /// `backlog` is the server's answer to `asked`.
    pub fn catch_up(&self, topic: &str, asked: &Cursor, backlog: Backlog) {
        self.with_topic(topic, |_, topic| match backlog.events {
            // A new subscriber has brought a newer epoch meanwhile.
            _ if topic.cursor() != *asked => {}
            Some(events) => events.into_iter().for_each(|event| topic.publish(event, self.limits.queue)),
            None => topic.restart(backlog.cursor),
        });
    }
}
