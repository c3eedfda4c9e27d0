//! A fanout's way to a socket's connection. While the response body is idle, the fanout writes to
//! the connection itself, since waking actix would double the cost of a delivery.

use std::cell::RefCell;
use std::io::IoSlice;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::Arc;
use std::task::Waker;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::credit::Credit;
use super::frames::{Frames, write_ping};
use super::sending::{self, Write};
use crate::hub::{DirectWrite, EventBatch, Fanout};
use crate::protocol::Encoding;

pub struct DirectWriter {
    encoding: Encoding,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    credit: Credit,
    /// The connection, and the body's waker.
    lent: Option<(RawFd, Waker)>,
    /// What the kernel did not take from the fanout.
    rest: BytesMut,
}

struct Taken {
    direct: Arc<DirectWriter>,
    connection: RawFd,
    frames: Bytes,
    ping: BytesMut,
}

// In the present turn of this thread's fanout.
thread_local!(static TAKEN: RefCell<Vec<Taken>> = const { RefCell::new(Vec::new()) });

impl DirectWriter {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, state: Mutex::default() }
    }

    pub fn credit(&self) -> MappedMutexGuard<'_, Credit> {
        MutexGuard::map(self.state.lock(), |state| &mut state.credit)
    }

    /// Call it on the fanout's thread, when the kernel has all that went before. `reclaim` must
    /// come before any other write, and before the connection closes.
    pub fn lend(&self, connection: RawFd, body: &Waker) {
        self.state.lock().lent = Some((connection, body.clone()));
    }

    /// Returns the start of the next write.
    pub fn reclaim(&self) -> Frames {
        let state = &mut *self.state.lock();
        let mut frames = Frames::new(self.encoding, state.credit.left());
        (state.lent, frames.bytes) = (None, std::mem::take(&mut state.rest));
        frames
    }

    fn hand_back(&self, rest: impl Buf) {
        let state = &mut *self.state.lock();
        state.rest.put(rest);
        state.lent.take().into_iter().for_each(|(_, body)| body.wake());
    }
}

impl DirectWrite for DirectWriter {
    fn offer(self: Arc<Self>, batch: &mut EventBatch) -> bool {
        let mut state = self.state.lock();
        let Some((connection, _)) = state.lent else { return false };
        let packed =
            batch.packed[self.encoding as usize].get_or_insert_with(|| Frames::pack(self.encoding, &batch.events));
        if packed.weight > state.credit.left() {
            return false;
        }
        let mut ping = BytesMut::new();
        write_ping(&mut ping, state.credit.spend(packed.weight));
        drop(state);
        TAKEN.with_borrow_mut(|taken| {
            taken.push(Taken { direct: self, connection, frames: packed.bytes.clone(), ping })
        });
        true
    }
}

/// The fanout for this thread's sockets.
pub fn spawn_fanout() -> Fanout {
    sending::prepare();
    Fanout::spawn(send_taken)
}

fn send_taken() {
    TAKEN.with_borrow_mut(|taken| {
        let writes = taken.iter().map(|Taken { connection, frames, ping, .. }| Write {
            // SAFETY: it was on loan in this turn, and its task has not run since, being on this thread.
            connection: unsafe { BorrowedFd::borrow_raw(*connection) },
            parts: [IoSlice::new(frames), IoSlice::new(ping)],
            sent_bytes: 0,
        });
        let mut writes: Vec<_> = writes.collect();
        sending::send_all(&mut writes);
        for (Taken { direct, frames, ping, .. }, write) in taken.iter().zip(writes) {
            let mut rest = Buf::chain(&frames[..], &ping[..]);
            rest.advance(write.sent_bytes);
            if rest.has_remaining() {
                direct.hand_back(rest);
            }
        }
        taken.clear();
    });
}
