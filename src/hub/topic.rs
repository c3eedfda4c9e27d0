//! One topic: its numbering, its subscribers, and what it keeps for those who come back.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::event::{Event, Kind, notice};
use super::queue::Bounds;
use super::{Outbox, Snapshot, Subscribed};
use crate::error::Result;
use crate::protocol::{Cursor, Encoded};

pub struct Topic {
    epoch: String,
    pub seq: u64,
    pub last_used: Instant,
    /// By the outbox's address.
    subscribers: HashMap<usize, Arc<Outbox>>,
    /// The latest events, with no gaps.
    replay: VecDeque<Arc<Event>>,
    replay_bytes: usize,
    last_terminal: Option<Arc<Event>>,
}

impl Topic {
    pub fn new() -> Self {
        Self {
            epoch: crate::ids::random(8),
            seq: 0,
            last_used: Instant::now(),
            subscribers: HashMap::new(),
            replay: VecDeque::new(),
            replay_bytes: 0,
            last_terminal: None,
        }
    }

    pub fn publish(&mut self, name: &Arc<str>, event: Event, bounds: Bounds) {
        let event = Arc::new(event);
        self.seq = event.seq;
        for outbox in self.subscribers.values() {
            outbox.push(name, &event);
        }
        if event.is_terminal {
            self.last_terminal = Some(event.clone());
        }
        self.replay_bytes += event.size_bytes();
        self.replay.push_back(event);
        while (self.replay.len() > bounds.events || self.replay_bytes > bounds.bytes)
            && let Some(oldest) = self.replay.pop_front()
        {
            self.replay_bytes -= oldest.size_bytes();
        }
    }

    pub fn subscribe(
        &mut self,
        name: &Arc<str>,
        outbox: &Arc<Outbox>,
        after: Option<&Cursor>,
        snapshot: Option<Snapshot>,
        bounds: Bounds,
        answer: impl FnOnce(&Subscribed) -> Result<Option<Encoded>>,
    ) -> Result<()> {
        let ending = snapshot.as_ref().and_then(|snapshot| snapshot.ending.as_ref());
        // The ending predates this topic, which has expired or seen a restart since.
        if let Some((kind, fields)) = ending.filter(|_| self.last_terminal.is_none()) {
            self.publish(name, Event::new(name, self.seq + 1, *kind, fields)?, bounds);
        }
        let seen_seq = after.filter(|after| after.epoch == self.epoch && after.seq <= self.seq).map(|after| after.seq);
        let replay_after = seen_seq.filter(|seen| self.seq - seen <= self.replay.len() as u64);
        let cursor = Cursor { epoch: self.epoch.clone(), seq: self.seq };
        if let Some(reply) = answer(&Subscribed { cursor, recovered: replay_after.is_some() })? {
            outbox.reply(reply);
        }
        if replay_after.is_none() {
            if let Some(snapshot) = &snapshot {
                outbox.reply(notice(outbox.encoding, name, Kind::Snapshot, &snapshot.state)?);
            }
            let was_missed =
                |terminal: &&Arc<Event>| ending.is_some() || (after.is_some() && Some(terminal.seq) > seen_seq);
            if let Some(terminal) = self.last_terminal.as_ref().filter(was_missed) {
                outbox.reply(terminal.encoded(outbox.encoding));
            }
        }
        let start_seq = replay_after.unwrap_or(self.seq);
        outbox.open_queue(name, start_seq);
        for missed in self.replay.iter().filter(|event| event.seq > start_seq) {
            outbox.push(name, missed);
        }
        self.subscribers.insert(Arc::as_ptr(outbox).addr(), outbox.clone());
        Ok(())
    }

    pub fn unsubscribe(&mut self, name: &str, outbox: &Arc<Outbox>) {
        self.subscribers.remove(&Arc::as_ptr(outbox).addr());
        outbox.close_queue(name);
    }

    /// Returns whether the topic is still worth keeping.
    pub fn expire(&mut self, now: Instant, replay_lifetime: Duration, terminal_lifetime: Duration) -> bool {
        let idle = now.saturating_duration_since(self.last_used);
        if !self.subscribers.is_empty() || idle < replay_lifetime {
            return true;
        }
        (self.subscribers, self.replay, self.replay_bytes) = Default::default();
        self.last_terminal.is_some() && idle < terminal_lifetime
    }
}
