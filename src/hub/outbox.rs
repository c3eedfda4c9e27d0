//! Everything waiting to go to one socket: its replies, which are never dropped and go first, then
//! its subscriptions' queues in turn.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::event::{Event, Kind, notice};
use super::queue::{Bounds, Queue};
use crate::protocol::{Encoded, Encoding};

/// Why a socket must be closed: it holds more than may be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Terminals,
    Replies,
}

pub struct Outbox {
    pub encoding: Encoding,
    bounds: Bounds,
    max_queued_bytes: usize,
    reply_budget_bytes: usize,
    state: Mutex<State>,
    wake: (flume::Sender<()>, flume::Receiver<()>),
}

#[derive(Default)]
struct State {
    replies: VecDeque<Encoded>,
    reply_bytes: usize,
    queues: HashMap<Arc<str>, Queue>,
    /// The topics whose queues are not empty, in the order of their turns.
    turns: VecDeque<Arc<str>>,
    queued_bytes: usize,
    overflow: Option<Overflow>,
}

impl Outbox {
    pub(super) fn new(encoding: Encoding, bounds: Bounds, max_queued_bytes: usize, reply_budget_bytes: usize) -> Self {
        Self {
            encoding,
            bounds,
            max_queued_bytes,
            reply_budget_bytes,
            state: Mutex::default(),
            wake: flume::bounded(1),
        }
    }

    /// Returns once something may have changed since the last call.
    pub async fn changed(&self) {
        // This outbox holds the sender, so the channel cannot close.
        let _ = self.wake.1.recv_async().await;
    }

    pub fn wake(&self) {
        // A full channel means that a wake-up is pending already.
        let _ = self.wake.0.try_send(());
    }

    pub fn overflow(&self) -> Option<Overflow> {
        self.state.lock().overflow
    }

    /// Whether replies are waiting for the client to read, rather than for the next write.
    pub fn is_backed_up(&self) -> bool {
        const WRITE_BATCH: usize = 32;
        self.state.lock().replies.len() > WRITE_BATCH
    }

    pub fn is_over_reply_budget(&self) -> bool {
        self.state.lock().reply_bytes > self.reply_budget_bytes
    }

    pub fn reply(&self, message: Encoded) {
        let mut state = self.state.lock();
        if state.reply_bytes > 2 * self.reply_budget_bytes {
            state.overflow = Some(Overflow::Replies);
        } else {
            state.reply_bytes += message.bytes().len();
            state.replies.push_back(message);
        }
        drop(state);
        self.wake();
    }

    pub fn next_reply(&self) -> Option<Encoded> {
        let mut state = self.state.lock();
        state.replies.pop_front().inspect(|reply| state.reply_bytes -= reply.bytes().len())
    }

    /// The next topic event, with the `lagged` notice that must go just before it. `None` while a
    /// reply waits, since a subscription's `done` and snapshot are replies.
    pub fn next_event(&self) -> Option<(Option<Encoded>, Encoded)> {
        let state = &mut *self.state.lock();
        if !state.replies.is_empty() {
            return None;
        }
        let topic = state.turns.pop_front()?;
        let queue = state.queues.get_mut(&topic)?;
        let (dropped, event) = queue.pop()?;
        state.queued_bytes -= event.size_bytes();
        let lagged = (dropped > 0)
            .then(|| notice(self.encoding, &topic, Kind::Lagged, &serde_json::json!({ "dropped": dropped })));
        if !queue.is_empty() {
            state.turns.push_back(topic);
        }
        Some((lagged.map(|notice| notice.expect("a name and a count serialize")), event.encoded(self.encoding)))
    }

    pub(super) fn open_queue(&self, topic: &Arc<str>, after_seq: u64) {
        self.state.lock().queues.insert(topic.clone(), Queue::after(after_seq));
    }

    pub(super) fn close_queue(&self, topic: &str) {
        let mut state = self.state.lock();
        if let Some(queue) = state.queues.remove(topic) {
            state.queued_bytes -= queue.size_bytes();
            state.turns.retain(|waiting| &**waiting != topic);
        }
    }

    pub(super) fn push(&self, topic: &Arc<str>, event: &Arc<Event>) {
        let state = &mut *self.state.lock();
        let Some(queue) = state.queues.get_mut(topic).filter(|_| state.overflow.is_none()) else { return };
        let was_idle = state.turns.is_empty();
        if queue.is_empty() {
            state.turns.push_back(topic.clone());
        }
        state.queued_bytes -= queue.size_bytes();
        let fits = queue.push(event.clone(), self.bounds);
        state.queued_bytes += queue.size_bytes();
        if !fits || !state.shrink_to(self.max_queued_bytes) {
            state.overflow = Some(Overflow::Terminals);
        }
        if was_idle || state.overflow.is_some() {
            self.wake();
        }
    }
}

impl State {
    /// Evicts from the fullest queues. Returns false if what may not be dropped is too much.
    fn shrink_to(&mut self, max_bytes: usize) -> bool {
        if self.queued_bytes > max_bytes {
            let mut queues: Vec<_> = self.queues.values_mut().collect();
            queues.sort_by_key(|queue| std::cmp::Reverse(queue.size_bytes()));
            for queue in queues {
                let other_bytes = self.queued_bytes - queue.size_bytes();
                while other_bytes + queue.size_bytes() > max_bytes && queue.evict() {}
                self.queued_bytes = other_bytes + queue.size_bytes();
            }
        }
        self.queued_bytes <= max_bytes
    }
}
