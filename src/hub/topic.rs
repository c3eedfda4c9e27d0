//! One topic: its numbering, its subscribers, and what it keeps for those who come back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::event::{Event, Kind, Message};
use super::fanout::Subscribers;
use super::outbox::QueueId;
use super::queue::Bounds;
use super::{Outbox, Snapshot};
use crate::error::Result;
use crate::metrics::METRICS;
use crate::protocol::{Cursor, Subscribed};

pub struct TopicState {
    epoch: String,
    pub seq: u64,
    pub last_used: Instant,
    /// One for each fanout that has a subscriber.
    groups: Vec<Arc<Subscribers>>,
    /// Numbered, and not yet given to the subscribers.
    burst: Vec<Arc<Event>>,
    /// The latest events. Only a relay's can have gaps.
    replay: Kept,
    /// Terminal events that have left `replay`.
    older_terminals: Kept,
    /// The newest terminal event that is in neither.
    forgotten_terminal_seq: u64,
}

/// How a subscription starts.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub answer: Subscribed,
    /// The snapshot, and a terminal event that was missed.
    preface: Vec<Message>,
    /// The events after this one are owed.
    start_seq: u64,
    missed: Vec<Arc<Event>>,
}

/// What a relay has missed of a topic.
#[derive(Serialize, Deserialize)]
pub struct Backlog {
    pub cursor: Cursor,
    /// `None` if a terminal event is no longer among them, or the epoch has changed.
    pub events: Option<Vec<Arc<Event>>>,
}

#[derive(Default)]
struct Kept {
    events: VecDeque<Arc<Event>>,
    bytes: usize,
}

impl Kept {
    fn push(&mut self, event: Arc<Event>) {
        self.bytes += event.size_bytes();
        self.events.push_back(event);
    }

    /// Takes out the oldest event, if there is more than `bounds` allow.
    fn pop_excess(&mut self, bounds: Bounds) -> Option<Arc<Event>> {
        let is_over = self.events.len() > bounds.events || self.bytes > bounds.bytes;
        self.events.pop_front_if(|_| is_over).inspect(|oldest| self.bytes -= oldest.size_bytes())
    }
}

impl TopicState {
    pub fn new() -> Self {
        Self {
            epoch: crate::ids::random(8),
            seq: 0,
            last_used: Instant::now(),
            groups: Vec::new(),
            burst: Vec::new(),
            replay: Kept::default(),
            older_terminals: Kept::default(),
            forgotten_terminal_seq: 0,
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor { epoch: self.epoch.clone(), seq: self.seq }
    }

    pub fn has_subscribers(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn publish(&mut self, event: Arc<Event>, bounds: Bounds) {
        self.add_to_burst(event, bounds);
        self.end_burst(bounds);
    }

    /// Subscribers get the event at `end_burst`, in one write with the rest of the burst.
    pub fn add_to_burst(&mut self, event: Arc<Event>, bounds: Bounds) {
        self.seq = event.seq;
        let replayed = if event.kind == Kind::Picture { Bounds { events: 1, ..bounds } } else { bounds };
        self.burst.push(event.clone());
        self.replay.push(event);
        self.trim(replayed, bounds);
    }

    /// Leaves a gap in the numbering. Nobody can be given a whole replay across it.
    pub fn skip(&mut self, bounds: Bounds) {
        self.seq += 1;
        self.trim(Bounds { events: 0, bytes: 0 }, bounds);
        METRICS.events_evicted.inc();
    }

    pub fn end_burst(&mut self, bounds: Bounds) {
        let burst = std::mem::take(&mut self.burst);
        self.groups.iter().for_each(|group| group.post(&burst, bounds));
    }

    fn trim(&mut self, replayed: Bounds, terminals: Bounds) {
        while let Some(oldest) = self.replay.pop_excess(replayed) {
            if oldest.is_terminal() {
                self.older_terminals.push(oldest);
            }
        }
        while let Some(oldest) = self.older_terminals.pop_excess(terminals) {
            self.forgotten_terminal_seq = oldest.seq;
        }
    }

    fn kept_after(&self, seq: u64) -> impl DoubleEndedIterator<Item = &Arc<Event>> {
        self.older_terminals.events.iter().chain(&self.replay.events).filter(move |event| event.seq > seq)
    }

    fn last_terminal(&self) -> Option<&Arc<Event>> {
        self.kept_after(0).rfind(|event| event.is_terminal())
    }

    fn seq_of(&self, cursor: &Cursor) -> Option<u64> {
        (cursor.epoch == self.epoch && cursor.seq <= self.seq).then_some(cursor.seq)
    }

    pub fn opening(
        &mut self,
        name: &str,
        after: Option<&Cursor>,
        snapshot: Option<Snapshot>,
        bounds: Bounds,
    ) -> Result<Opening> {
        let ending = snapshot.as_ref().and_then(|snapshot| snapshot.ending.as_ref());
        // The ending predates this topic, which has expired or seen a restart since.
        if let Some((kind, fields)) = ending.filter(|_| self.last_terminal().is_none()) {
            self.publish(Event::new(name, self.seq + 1, *kind, fields)?.into(), bounds);
        }
        let seen_seq = after.and_then(|after| self.seq_of(after));
        let replay_after = seen_seq.filter(|seen| self.seq - seen <= self.replay.events.len() as u64);
        let mut preface = Vec::new();
        if replay_after.is_none() {
            if let Some(snapshot) = &snapshot {
                preface.push(Message::new(name, None, Kind::Snapshot, &snapshot.state)?);
            }
            if ending.is_some() || after.is_some() {
                let missed = self.last_terminal().filter(|terminal| ending.is_some() || Some(terminal.seq) > seen_seq);
                preface.extend(missed.map(|terminal| terminal.message.clone()));
            }
        }
        // A new viewer sees the picture at once, however slow the camera.
        let has_picture = self.replay.events.back().is_some_and(|newest| newest.kind == Kind::Picture);
        let start_seq = replay_after.unwrap_or(self.seq - u64::from(has_picture));
        let cursor = Cursor { seq: if replay_after.is_some() { self.seq } else { start_seq }, ..self.cursor() };
        Ok(Opening {
            answer: Subscribed { cursor, recovered: replay_after.is_some() },
            preface,
            start_seq,
            missed: self.kept_after(start_seq).cloned().collect(),
        })
    }

    /// On a relay, `opening` is the server's, and this topic may be ahead of it or behind it.
    pub fn subscribe(&mut self, name: &Arc<str>, outbox: &Arc<Outbox>, opening: Opening) -> QueueId {
        if opening.answer.cursor.epoch != self.epoch {
            self.restart(opening.answer.cursor);
        }
        opening.preface.iter().for_each(|message| outbox.reply(message.bytes(outbox.encoding).clone()));
        let queue_id = outbox.open_queue(name, opening.start_seq);
        outbox.push(queue_id, opening.missed.iter().chain(self.kept_after(opening.start_seq)));
        let group = match self.groups.iter().find(|group| group.serves(outbox)) {
            Some(group) => group,
            None => self.groups.push_mut(Subscribers::new(name, &outbox.fanout).into()),
        };
        group.add(outbox, queue_id);
        queue_id
    }

    pub fn unsubscribe(&mut self, outbox: &Arc<Outbox>, queue_id: QueueId) {
        self.groups.retain(|group| !group.serves(outbox) || group.remove(outbox, queue_id));
        outbox.close_queue(queue_id);
    }

    pub fn backlog(&self, after: &Cursor) -> Backlog {
        let seen_seq = self.seq_of(after).filter(|seen| *seen >= self.forgotten_terminal_seq);
        Backlog { cursor: self.cursor(), events: seen_seq.map(|seen| self.kept_after(seen).cloned().collect()) }
    }

    /// Takes up another numbering. Its subscribers may have missed a terminal event, so they must
    /// subscribe again.
    pub fn restart(&mut self, Cursor { epoch, seq }: Cursor) {
        self.groups.iter().for_each(|group| group.give_up());
        *self = Self { epoch, seq, ..Self::new() };
    }

    /// Returns whether the topic is still worth keeping.
    pub fn expire(&mut self, now: Instant, replay_lifetime: Duration, terminal_lifetime: Duration) -> bool {
        let idle = now.saturating_duration_since(self.last_used);
        if self.has_subscribers() || idle < replay_lifetime {
            return true;
        }
        self.trim(Bounds { events: 0, bytes: 0 }, Bounds { events: 1, bytes: usize::MAX });
        self.replay = Kept::default();
        self.last_terminal().is_some() && idle < terminal_lifetime
    }
}
