//! Everything waiting to go to one socket: its replies, which are never dropped and go first, then
//! its subscriptions' queues in turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::direct::{DirectWrite, EventBatch};
use super::event::{Event, Kind, Message};
use super::fanout::Fanout;
use super::queue::{Bounds, Queue};
use crate::protocol::{Encoding, Lagged};

/// Why a socket must be closed: it cannot be given something that may not be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Terminals,
    Replies,
}

/// Where an outbox is drained to. By default it takes everything, and wants only the events.
pub trait Sink {
    fn takes_reply(&self) -> bool {
        true
    }

    fn takes_event(&self) -> bool {
        true
    }

    fn reply(&mut self, _message: &[u8]) {}

    /// `lagged` is the notice that must go just before the event.
    fn event(&mut self, lagged: Option<&[u8]>, event: Arc<Event>);
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub queue: Bounds,
    pub all_queues_bytes: usize,
    pub reply_bytes: usize,
}

pub struct Outbox {
    pub encoding: Encoding,
    pub(super) fanout: Fanout,
    limits: Limits,
    direct_writer: Option<Arc<dyn DirectWrite>>,
    state: Mutex<State>,
    overflowed: Notify,
}

/// A subscription's place in its outbox.
pub(super) type QueueId = usize;

#[derive(Default)]
struct State {
    replies: VecDeque<Bytes>,
    reply_bytes: usize,
    /// By queue_id, each with its topic.
    queues: Vec<Option<(Arc<str>, Queue)>>,
    /// The queues that are not empty, in the order of their turns.
    turns: VecDeque<QueueId>,
    queued_bytes: usize,
    overflow: Option<Overflow>,
    is_closed: bool,
    drainer: Option<Waker>,
}

impl Outbox {
    pub(super) fn new(
        encoding: Encoding,
        limits: Limits,
        fanout: Fanout,
        direct_writer: Option<Arc<dyn DirectWrite>>,
    ) -> Self {
        Self { encoding, fanout, limits, direct_writer, state: Mutex::default(), overflowed: Notify::new() }
    }

    /// Has the outbox drained again, because its sink takes more.
    pub fn wake(&self) {
        self.change(|_| {});
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        release(state, true);
    }

    pub fn overflow(&self) -> Option<Overflow> {
        self.state.lock().overflow
    }

    pub async fn overflowed(&self) -> Overflow {
        loop {
            match self.overflow() {
                Some(overflow) => return overflow,
                None => self.overflowed.notified().await,
            }
        }
    }

    pub(super) fn give_up(&self, overflow: Overflow) {
        self.fail(&mut self.state.lock(), overflow);
    }

    fn fail(&self, state: &mut State, overflow: Overflow) {
        (state.overflow, state.is_closed) = (Some(overflow), true);
        self.overflowed.notify_one();
    }

    /// Takes nothing more. What it holds can still be drained.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
    }

    /// Whether replies are waiting for the client to read, rather than for the next write.
    pub fn is_backed_up(&self) -> bool {
        const WRITE_BATCH: usize = 32;
        self.state.lock().replies.len() > WRITE_BATCH
    }

    pub fn is_over_reply_budget(&self) -> bool {
        self.state.lock().reply_bytes > self.limits.reply_bytes
    }

    pub fn reply(&self, message: Bytes) {
        self.change(|state| match state.is_closed {
            true => {}
            false if state.reply_bytes > 2 * self.limits.reply_bytes => self.fail(state, Overflow::Replies),
            false => {
                state.reply_bytes += message.len();
                state.replies.push_back(message);
            }
        });
    }

    /// Gives the sink all that it takes. `drainer` is woken when there is more.
    pub fn drain(&self, sink: &mut impl Sink, drainer: &Waker) {
        let state = &mut *self.state.lock();
        if state.drainer.as_ref().is_none_or(|known| !known.will_wake(drainer)) {
            state.drainer = Some(drainer.clone());
        }
        while sink.takes_reply()
            && let Some(reply) = state.replies.pop_front()
        {
            state.reply_bytes -= reply.len();
            sink.reply(&reply);
        }
        // No event passes a reply, since a subscription's `done` and snapshot are replies.
        while state.replies.is_empty()
            && sink.takes_event()
            && let Some(queue_id) = state.turns.pop_front()
            && let Some((topic, queue)) = &mut state.queues[queue_id]
            && let Some((dropped, event)) = queue.pop()
        {
            state.queued_bytes -= event.size_bytes();
            let lagged = (dropped > 0).then(|| {
                Message::new(topic, None, Kind::Lagged, &Lagged { dropped }).expect("a name and a count serialize")
            });
            sink.event(lagged.as_ref().map(|notice| &notice.bytes(self.encoding)[..]), event);
            if !queue.is_empty() {
                state.turns.push_back(queue_id);
            }
        }
    }

    pub(super) fn open_queue(&self, topic: &Arc<str>, after_seq: u64) -> QueueId {
        let queues = &mut self.state.lock().queues;
        let queue_id = queues.iter().position(Option::is_none).unwrap_or(queues.len());
        queues.resize_with(queues.len().max(queue_id + 1), || None);
        queues[queue_id] = Some((topic.clone(), Queue::after(after_seq)));
        queue_id
    }

    pub(super) fn close_queue(&self, queue_id: QueueId) {
        let mut state = self.state.lock();
        if let Some((_, queue)) = state.queues[queue_id].take() {
            state.queued_bytes -= queue.size_bytes();
            state.turns.retain(|waiting| *waiting != queue_id);
        }
    }

    /// Sends the batch at once if nothing is ahead of it, and otherwise queues it.
    pub(super) fn deliver(&self, queue_id: QueueId, topic: &Arc<str>, batch: &mut EventBatch) {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        // The queue_id may have gone to another topic since the fanout set out.
        let Some((_, queue)) = state.queues[queue_id].as_mut().filter(|(name, _)| Arc::ptr_eq(name, topic)) else {
            return;
        };
        if !state.is_closed
            && state.replies.is_empty()
            && state.turns.is_empty()
            && let Some(direct_writer) = &self.direct_writer
            && let Some((_, last_seq)) = batch.unbroken_span().filter(|(before, _)| *before == queue.delivered_seq)
            && direct_writer.offer(batch)
        {
            queue.delivered_seq = last_seq;
            return;
        }
        let is_due = self.enqueue(state, queue_id, &batch.events);
        release(guard, is_due);
    }

    pub(super) fn push<'a>(&self, queue_id: QueueId, events: impl IntoIterator<Item = &'a Arc<Event>>) {
        self.change(|state| _ = self.enqueue(state, queue_id, events));
    }

    /// Returns whether the drainer should be woken.
    fn enqueue<'a>(
        &self,
        state: &mut State,
        queue_id: QueueId,
        events: impl IntoIterator<Item = &'a Arc<Event>>,
    ) -> bool {
        let Some((_, queue)) = state.queues[queue_id].as_mut().filter(|_| !state.is_closed) else { return false };
        let was_empty = queue.is_empty();
        state.queued_bytes -= queue.size_bytes();
        let fits = queue.extend(events, self.limits.queue);
        state.queued_bytes += queue.size_bytes();
        // With events waiting, the drainer is due already or is waiting for its reader.
        let was_idle = state.turns.is_empty();
        if was_empty && !queue.is_empty() {
            state.turns.push_back(queue_id);
        }
        if !fits || !state.shrink_to(self.limits.all_queues_bytes) {
            self.fail(state, Overflow::Terminals);
        }
        was_idle
    }
}

/// The drainer is woken outside the lock, which it will want.
fn release(mut state: MutexGuard<State>, wakes_drainer: bool) {
    let drainer = state.drainer.take_if(|_| wakes_drainer);
    drop(state);
    drainer.into_iter().for_each(Waker::wake);
}

impl State {
    /// Evicts from the fullest queues. Returns false if what may not be dropped is too much.
    fn shrink_to(&mut self, max_bytes: usize) -> bool {
        if self.queued_bytes > max_bytes {
            let mut queues: Vec<_> = self.queues.iter_mut().flatten().map(|(_, queue)| queue).collect();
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
