//! Writes straight to the socket when nothing is queued for it. Every such socket is sent the same bytes.

use std::sync::Arc;

use bytes::Bytes;

use super::event::Event;

pub trait DirectWrite: Send + Sync {
    /// Returns whether it took the batch. It is called only while the outbox is empty.
    fn offer(&self, batch: &mut EventBatch) -> bool;
}

/// The events that a fanout brings to each subscriber of a topic.
pub struct EventBatch {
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

impl EventBatch {
    pub(super) fn new(events: Vec<Arc<Event>>) -> Self {
        Self { events, packed: Default::default() }
    }

    /// The `seq` before the first event and that of the last, if there is no gap between.
    pub(super) fn unbroken_span(&self) -> Option<(u64, u64)> {
        let (before, last) = (self.events.first()?.seq - 1, self.events.last()?.seq);
        (last - before == self.events.len() as u64).then_some((before, last))
    }
}
