//! Sends what is in the outbox.
//!
//! Nothing can be evicted from actix's buffer or the kernel's, so only a window of topic events may
//! be in them. A ping follows every few events, and its pong says that the client has read that far.

use std::cell::Cell;
use std::time::Duration;

use actix_ws::{Closed, Session};
use tokio::time::{Instant, MissedTickBehavior};

use crate::hub::{Outbox, Overflow};
use crate::protocol::Encoded;

const WINDOW_EVENTS: u64 = 256;
const PING_EVERY_EVENTS: u64 = WINDOW_EVENTS / 4;
/// A large event counts once for each this many bytes.
const BYTES_PER_EVENT: usize = 4096;

#[derive(Default)]
pub struct Credit {
    sent: Cell<u64>,
    acknowledged: Cell<u64>,
}

impl Credit {
    pub fn acknowledge(&self, pong: &[u8]) {
        if let Ok(count) = pong.try_into().map(u64::from_be_bytes) {
            self.acknowledged.set(count.clamp(self.acknowledged.get(), self.sent.get()));
        }
    }

    fn is_left(&self) -> bool {
        self.sent.get() - self.acknowledged.get() < WINDOW_EVENTS
    }
}

/// Returns when the outbox has overflowed, or with `None` when the connection has gone.
pub async fn write(mut session: Session, outbox: &Outbox, credit: &Credit, heartbeat: Duration) -> Option<Overflow> {
    let mut heartbeats = tokio::time::interval_at(Instant::now() + heartbeat, heartbeat);
    heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut pinged_at = 0;
    loop {
        if let Some(overflow) = outbox.overflow() {
            return Some(overflow);
        }
        let mut is_ping_due = false;
        if let Some(reply) = outbox.next_reply() {
            send(&mut session, reply).await.ok()?;
        } else if credit.is_left()
            && let Some((lagged, event)) = outbox.next_event()
        {
            credit.sent.set(credit.sent.get() + event.bytes().len().div_ceil(BYTES_PER_EVENT) as u64);
            for message in lagged.into_iter().chain([event]) {
                send(&mut session, message).await.ok()?;
            }
            is_ping_due = credit.sent.get() - pinged_at >= PING_EVERY_EVENTS;
        } else {
            tokio::select! {
                () = outbox.changed() => {}
                _ = heartbeats.tick() => is_ping_due = true,
            }
        }
        if is_ping_due {
            pinged_at = credit.sent.get();
            session.ping(&pinged_at.to_be_bytes()).await.ok()?;
        }
    }
}

async fn send(session: &mut Session, message: Encoded) -> Result<(), Closed> {
    match message {
        Encoded::Text(text) => session.text(text).await,
        Encoded::Binary(bytes) => session.binary(bytes).await,
    }
}
