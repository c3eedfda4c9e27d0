//! The way around the queues, for a subscriber that is keeping up: every such socket is sent the same bytes.

use std::sync::Arc;

use bytes::Bytes;

use super::event::Event;

pub trait Line: Send + Sync {
    /// Returns whether it takes the parcel, to send by the end of the courier's turn. It is called only
    /// while the outbox is empty.
    fn offer(self: Arc<Self>, parcel: &mut Parcel) -> bool;
}

/// The events that a courier brings to each subscriber of a topic.
pub struct Parcel {
    pub events: Vec<Arc<Event>>,
    /// By `Encoding`, made by the first line that needs it.
    pub packed: [Option<Packed>; 2],
}

/// Messages as they go on the wire.
pub struct Packed {
    pub bytes: Bytes,
    /// What they count for against a reader's credit.
    pub weight: u64,
}

impl Parcel {
    pub(super) fn new(events: Vec<Arc<Event>>) -> Self {
        Self { events, packed: Default::default() }
    }

    /// The `seq` before the first event and that of the last, if there is no gap between.
    pub(super) fn unbroken_span(&self) -> Option<(u64, u64)> {
        let (before, last) = (self.events.first()?.seq - 1, self.events.last()?.seq);
        (last - before == self.events.len() as u64).then_some((before, last))
    }
}
