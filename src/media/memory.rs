//! A budget for the memory that decoding takes, shared by the whole process. A file of a megabyte
//! can need a gigabyte, so its size on disk bounds nothing.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::{Result, fail};

const BUDGET_BYTES: u64 = 1 << 30;
/// Smaller decodes, such as those of live frames, are bounded by their number and never wait.
const MIN_COUNTED_BYTES: u64 = 64 << 20;
const MAX_WAIT: Duration = Duration::from_secs(120);

static RESERVED_BYTES: Mutex<u64> = Mutex::new(0);
static RELEASED: Condvar = Condvar::new();

/// Released when dropped.
pub struct Reservation(u64);

/// Blocks until there is room. A picture that is over the whole budget is decoded alone.
pub fn reserve((width, height): (u32, u32), bytes_per_pixel: u64) -> Result<Reservation> {
    let bytes = (u64::from(width) * u64::from(height)).saturating_mul(bytes_per_pixel).min(BUDGET_BYTES);
    if bytes < MIN_COUNTED_BYTES {
        return Ok(Reservation(0));
    }
    let (deadline, mut reserved) = (Instant::now() + MAX_WAIT, RESERVED_BYTES.lock());
    if RELEASED.wait_while_until(&mut reserved, |reserved| *reserved + bytes > BUDGET_BYTES, deadline).timed_out() {
        fail!(Overloaded, "too many large pictures are being decoded; try again shortly");
    }
    *reserved += bytes;
    Ok(Reservation(bytes))
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *RESERVED_BYTES.lock() -= self.0;
        RELEASED.notify_all();
    }
}
