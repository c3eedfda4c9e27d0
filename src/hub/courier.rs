//! Hands events to the outboxes of one thread, so that a publisher's work does not grow with its audience.

use std::sync::Arc;

use parking_lot::Mutex;

use super::event::Event;
use super::line::Parcel;
use super::outbox::{Outbox, Overflow, Slot};
use super::queue::{Bounds, Queue};

/// Other tasks on the thread run after about this many subscribers, whether of one topic or several.
pub const STOPS_PER_TURN: usize = 128;

/// A round is in the channel at most once.
#[derive(Clone)]
pub struct Courier(flume::Sender<Arc<Round>>);

/// The subscribers of one topic that one courier serves.
pub(super) struct Round {
    topic: Arc<str>,
    courier: Courier,
    state: Mutex<State>,
}

struct State {
    waiting: Queue,
    /// Copied when it changes during a delivery.
    stops: Arc<Vec<(Arc<Outbox>, Slot)>>,
}

impl Courier {
    /// Nothing is delivered unless the future runs. It ends when the courier has no users left.
    /// `end_turn` must send what lines have taken; nothing else runs on the thread in between.
    pub fn new(end_turn: fn()) -> (Self, impl Future<Output = ()>) {
        let (sender, due) = flume::unbounded::<Arc<Round>>();
        (Self(sender), async move {
            let mut stops_since_yield = 0;
            while let Ok(round) = due.recv_async().await {
                round.deliver(end_turn, &mut stops_since_yield).await;
            }
        })
    }

    /// Runs one on the current runtime.
    pub fn spawn(end_turn: fn()) -> Self {
        let (courier, deliveries) = Self::new(end_turn);
        tokio::spawn(deliveries);
        courier
    }
}

impl Round {
    pub fn new(topic: &Arc<str>, courier: &Courier) -> Self {
        let state = State { waiting: Queue::after(0), stops: Arc::default() };
        Self { topic: topic.clone(), courier: courier.clone(), state: state.into() }
    }

    pub fn serves(&self, outbox: &Outbox) -> bool {
        self.courier.0.same_channel(&outbox.courier.0)
    }

    pub fn add(&self, outbox: &Arc<Outbox>, slot: Slot) {
        Arc::make_mut(&mut self.state.lock().stops).push((outbox.clone(), slot));
    }

    /// Returns whether any subscriber is left.
    pub fn remove(&self, outbox: &Arc<Outbox>, slot: Slot) -> bool {
        let stops = &mut self.state.lock().stops;
        if let Some(index) = stops.iter().rposition(|stop| Arc::ptr_eq(&stop.0, outbox) && stop.1 == slot) {
            Arc::make_mut(stops).swap_remove(index);
        }
        !stops.is_empty()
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
            // A courier stops early only with its thread, and so with its sockets.
            let _ = self.courier.0.send(self.clone());
        }
    }

    /// Its subscribers have missed a terminal event.
    pub fn give_up(&self) {
        self.state.lock().stops.iter().for_each(|(outbox, _)| outbox.give_up(Overflow::Terminals));
    }

    async fn deliver(&self, end_turn: fn(), stops_since_yield: &mut usize) {
        let (events, stops) = {
            let state = &mut *self.state.lock();
            (std::iter::from_fn(|| state.waiting.pop()).map(|(_, event)| event).collect(), state.stops.clone())
        };
        let mut parcel = Parcel::new(events);
        for turn in stops.chunks(STOPS_PER_TURN) {
            turn.iter().for_each(|(outbox, slot)| outbox.deliver(*slot, &self.topic, &mut parcel));
            end_turn();
            *stops_since_yield += turn.len();
            if *stops_since_yield >= STOPS_PER_TURN {
                *stops_since_yield = 0;
                tokio::task::yield_now().await;
            }
        }
    }
}
