//! One subscription's queue: it drops the oldest event, but never a terminal one.

use std::collections::VecDeque;
use std::sync::Arc;

use super::event::{Event, Kind};
use crate::metrics::METRICS;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub events: usize,
    pub bytes: usize,
}

pub struct Queue {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
    /// The last event handed out. Any jump from it is a gap, so drops need no counter.
    pub delivered_seq: u64,
}

impl Queue {
    /// A queue for the events after `seq`.
    pub fn after(seq: u64) -> Self {
        Self { events: VecDeque::new(), bytes: 0, delivered_seq: seq }
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn size_bytes(&self) -> usize {
        self.bytes
    }

    /// Pushes those that are new to it: a replay can overlap what a fanout brings next.
    #[must_use]
    pub fn extend<'a>(&mut self, events: impl IntoIterator<Item = &'a Arc<Event>>, bounds: Bounds) -> bool {
        events.into_iter().all(|event| {
            event.seq <= self.events.back().map_or(self.delivered_seq, |newest| newest.seq)
                || self.push(event.clone(), bounds)
        })
    }

    /// Adds the newest event, and evicts to stay in bounds. Returns false if terminal events leave
    /// no room for it.
    #[must_use]
    pub fn push(&mut self, event: Arc<Event>, bounds: Bounds) -> bool {
        self.bytes += event.size_bytes();
        let replaces_older = event.kind == Kind::Picture;
        self.events.push_back(event);
        while replaces_older && self.evict() {}
        while self.events.len() > bounds.events || self.bytes > bounds.bytes {
            if !self.evict() {
                return self.events.len() == 1;
            }
        }
        true
    }

    /// Drops the oldest event that is neither terminal nor the newest. The newest always stays, so
    /// that a gap is followed by an event that reports it.
    pub fn evict(&mut self) -> bool {
        let older = self.events.len().saturating_sub(1);
        let victim = self.events.iter().take(older).position(|event| !event.is_terminal());
        let Some(evicted) = victim.and_then(|index| self.events.remove(index)) else { return false };
        self.bytes -= evicted.size_bytes();
        METRICS.events_evicted.inc();
        true
    }

    /// The next event, and how many were dropped just before it.
    pub fn pop(&mut self) -> Option<(u64, Arc<Event>)> {
        let event = self.events.pop_front()?;
        self.bytes -= event.size_bytes();
        let dropped = event.seq - self.delivered_seq - 1;
        self.delivered_seq = event.seq;
        Some((dropped, event))
    }
}
