//! Writes events to a socket's connection while its response body is idle, since waking actix would
//! double the cost of a delivery.

use std::io::IoSlice;
use std::os::fd::{BorrowedFd, RawFd};
use std::task::Waker;

use bytes::{Buf, BufMut, BytesMut};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use socket2::SockRef;

use super::credit::Credit;
use super::frames::{Frames, write_ping};
use crate::hub::{DirectWrite, EventBatch};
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
    /// What the kernel did not take of a direct write.
    rest: BytesMut,
}

impl DirectWriter {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, state: Mutex::default() }
    }

    pub fn credit(&self) -> MappedMutexGuard<'_, Credit> {
        MutexGuard::map(self.state.lock(), |state| &mut state.credit)
    }

    /// Call it when the kernel has all that went before, and call `reclaim` before any other write.
    ///
    /// # Safety
    /// `connection` must stay open until `reclaim` is called, or until the task that owns it is dropped on
    /// this thread, which is the only one that delivers to this socket.
    pub unsafe fn lend(&self, connection: RawFd, body: &Waker) {
        self.state.lock().lent = Some((connection, body.clone()));
    }

    /// Returns the start of the next write.
    pub fn reclaim(&self) -> Frames {
        let state = &mut *self.state.lock();
        let mut frames = Frames::new(self.encoding, state.credit.left());
        (state.lent, frames.bytes) = (None, std::mem::take(&mut state.rest));
        frames
    }
}

impl DirectWrite for DirectWriter {
    fn offer(&self, batch: &mut EventBatch) -> bool {
        let state = &mut *self.state.lock();
        let Some((connection, _)) = state.lent else { return false };
        let packed =
            batch.packed[self.encoding as usize].get_or_insert_with(|| Frames::pack(self.encoding, &batch.events));
        if packed.weight > state.credit.left() {
            return false;
        }
        let mut ping = BytesMut::new();
        write_ping(&mut ping, state.credit.spend(packed.weight));
        // SAFETY: the caller of `lend` keeps it open until `reclaim`, which waits for this lock.
        let connection = unsafe { BorrowedFd::borrow_raw(connection) };
        // After an error nothing counts as sent, and the body's own write meets the error again.
        let sent_bytes =
            SockRef::from(&connection).send_vectored(&[IoSlice::new(&packed.bytes), IoSlice::new(&ping)]).unwrap_or(0);
        let mut rest = Buf::chain(&packed.bytes[..], &ping[..]);
        rest.advance(sent_bytes);
        if rest.has_remaining() {
            state.rest.put(rest);
            state.lent.take().into_iter().for_each(|(_, body)| body.wake());
        }
        true
    }
}
