//! Hands events to the outboxes of one thread, so that a publisher's work does not grow with its audience.

use std::sync::Arc;

use parking_lot::Mutex;

use super::direct::EventBatch;
use super::event::Event;
use super::outbox::{Outbox, Overflow, QueueId};
use super::queue::{Bounds, Queue};

/// Other tasks on the thread run after about this many subscribers, whether of one topic or several.
pub(super) const SUBSCRIBERS_PER_TURN: usize = 128;

/// A group is in the channel at most once.
#[derive(Clone)]
pub struct Fanout(flume::Sender<Arc<Subscribers>>);

/// The subscribers of one topic that one fanout serves.
pub(super) struct Subscribers {
    topic: Arc<str>,
    fanout: Fanout,
    state: Mutex<State>,
}

struct State {
    waiting: Queue,
    /// Copied when it changes during a delivery.
    outboxes: Arc<Vec<(Arc<Outbox>, QueueId)>>,
}

impl Fanout {
    /// Nothing is delivered unless the future runs. It ends when the fanout has no users left.
    pub fn new() -> (Self, impl Future<Output = ()>) {
        let (sender, due) = flume::unbounded::<Arc<Subscribers>>();
        (Self(sender), async move {
            let mut served_since_yield = 0;
            while let Ok(group) = due.recv_async().await {
                group.deliver(&mut served_since_yield).await;
            }
        })
    }

    /// Runs one on the current runtime.
    pub fn spawn() -> Self {
        let (fanout, deliveries) = Self::new();
        tokio::spawn(deliveries);
        fanout
    }
}

impl Subscribers {
    pub fn new(topic: &Arc<str>, fanout: &Fanout) -> Self {
        let state = State { waiting: Queue::after(0), outboxes: Arc::default() };
        Self { topic: topic.clone(), fanout: fanout.clone(), state: state.into() }
    }

    pub fn serves(&self, outbox: &Outbox) -> bool {
        self.fanout.0.same_channel(&outbox.fanout.0)
    }

    pub fn add(&self, outbox: &Arc<Outbox>, queue_id: QueueId) {
        Arc::make_mut(&mut self.state.lock().outboxes).push((outbox.clone(), queue_id));
    }

    /// Returns whether any subscriber is left.
    pub fn remove(&self, outbox: &Arc<Outbox>, queue_id: QueueId) -> bool {
        let outboxes = &mut self.state.lock().outboxes;
        if let Some(index) = outboxes.iter().rposition(|known| Arc::ptr_eq(&known.0, outbox) && known.1 == queue_id) {
            Arc::make_mut(outboxes).swap_remove(index);
        }
        !outboxes.is_empty()
    }

    pub fn post(self: &Arc<Self>, events: &[Arc<Event>], bounds: Bounds) {
        let mut state = self.state.lock();
        let was_due = !state.waiting.is_empty();
        let fits = state.waiting.extend(events, bounds);
        let is_due = !state.waiting.is_empty();
        drop(state);
        if !fits {
            self.give_up();
        }
        if is_due && !was_due {
            // A fanout stops early only with its thread, and so with its sockets.
            let _ = self.fanout.0.send(self.clone());
        }
    }

    /// Its subscribers have missed a terminal event.
    pub fn give_up(&self) {
        self.state.lock().outboxes.iter().for_each(|(outbox, _)| outbox.give_up(Overflow::Terminals));
    }

    async fn deliver(&self, served_since_yield: &mut usize) {
        let (events, outboxes) = {
            let state = &mut *self.state.lock();
            (std::iter::from_fn(|| state.waiting.pop()).map(|(_, event)| event).collect(), state.outboxes.clone())
        };
        let mut batch = EventBatch::new(events);
        for turn in outboxes.chunks(SUBSCRIBERS_PER_TURN) {
            turn.iter().for_each(|(outbox, queue_id)| outbox.deliver(*queue_id, &self.topic, &mut batch));
            *served_since_yield += turn.len();
            if *served_since_yield >= SUBSCRIBERS_PER_TURN {
                *served_since_yield = 0;
                tokio::task::yield_now().await;
            }
        }
    }
}
