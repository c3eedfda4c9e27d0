//! Nothing can be evicted from actix's buffer or the kernel's, so only a window of topic events may
//! be in them. A ping follows every so many events, and its pong says that the client has read that far.

use crate::hub::Kind;

const WINDOW_EVENTS: u64 = 256;
/// A pong costs about as much as a write. The window's last quarter covers its round trip.
const PING_EVERY_EVENTS: u64 = WINDOW_EVENTS * 3 / 4;
/// A large event counts once for each this many bytes.
const BYTES_PER_EVENT: usize = 4096;

/// Running totals of `weight`.
#[derive(Default)]
pub struct Credit {
    sent: u64,
    pinged: u64,
    acknowledged: u64,
}

/// How many events this one counts for.
pub fn weight(kind: Kind, size_bytes: usize) -> u64 {
    // At most two pictures are on their way, however small, so that a slow viewer's are fresh.
    let least = if kind == Kind::Picture { PING_EVERY_EVENTS } else { 1 };
    least.max(size_bytes.div_ceil(BYTES_PER_EVENT) as u64)
}

impl Credit {
    pub fn left(&self) -> u64 {
        WINDOW_EVENTS.saturating_sub(self.sent - self.acknowledged)
    }

    /// Returns the payload of a ping, if one is due.
    pub fn spend(&mut self, weight: u64) -> Option<[u8; 8]> {
        self.sent += weight;
        (self.sent - self.pinged >= PING_EVERY_EVENTS).then(|| self.ping())
    }

    /// The payload of a ping that follows all that has been sent.
    pub fn ping(&mut self) -> [u8; 8] {
        self.pinged = self.sent;
        self.sent.to_be_bytes()
    }

    pub fn acknowledge(&mut self, pong: &[u8]) {
        if let Ok(count) = pong.try_into().map(u64::from_be_bytes) {
            self.acknowledged = count.clamp(self.acknowledged, self.sent);
        }
    }
}
