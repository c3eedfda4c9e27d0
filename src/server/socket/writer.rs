//! The two ways to a socket's connection, which never overlap. The response body gives actix all that
//! is ready in the outbox. While that body is idle, a courier writes to the connection itself, since
//! waking actix would double the cost of a delivery.

use std::io::IoSlice;
use std::os::fd::{BorrowedFd, RawFd};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use actix_web::body::{BodySize, BoxBody, MessageBody};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use socket2::SockRef;

use super::credit::Credit;
use super::frames::{Frames, write_ping};
use crate::hub::{Line, Offer, Outbox, Parcel};
use crate::protocol::Encoding;

/// For actix's write buffer. It asks a body for more only while it holds less than this, so a body
/// that is asked knows that the kernel has all that went before.
pub const WRITE_BUFFER_BYTES: usize = 1;

/// What the two ways share.
pub struct Wire {
    encoding: Encoding,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    credit: Credit,
    /// Set only while the body exists and nothing is waiting to be written.
    idle_connection: Option<RawFd>,
    /// What the kernel did not take from a courier.
    rest: BytesMut,
}

pub struct Writer {
    pub outbox: Arc<Outbox>,
    pub wire: Arc<Wire>,
    pub connection: Option<RawFd>,
    /// The frames of the socket's `Session`: heartbeats, pongs and the close. Its end is the body's.
    pub control: BoxBody,
}

impl Wire {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, state: Mutex::default() }
    }

    pub fn credit(&self) -> MappedMutexGuard<'_, Credit> {
        MutexGuard::map(self.state.lock(), |state| &mut state.credit)
    }
}

impl Line for Wire {
    fn offer(&self, parcel: &mut Parcel) -> Offer {
        let state = &mut *self.state.lock();
        let Some(connection) = state.idle_connection else { return Offer::Refused };
        let packed =
            parcel.packed[self.encoding as usize].get_or_insert_with(|| Frames::pack(self.encoding, &parcel.events));
        if packed.weight > state.credit.left() {
            return Offer::Refused;
        }
        let mut ping = BytesMut::new();
        write_ping(&mut ping, state.credit.spend(packed.weight));
        // SAFETY: the body is alive, and its connection's task closes the descriptor only when it drops the
        // body. That task runs on the courier's thread, so it cannot do so during this call.
        let connection = unsafe { BorrowedFd::borrow_raw(connection) };
        let sent_bytes = SockRef::from(&connection).send_vectored(&[IoSlice::new(&packed.bytes), IoSlice::new(&ping)]);
        let mut rest = Buf::chain(&packed.bytes[..], &ping[..]);
        // actix meets any error again, and deals with it.
        rest.advance(sent_bytes.unwrap_or(0));
        if !rest.has_remaining() {
            return Offer::Sent;
        }
        state.rest.put(rest);
        state.idle_connection = None;
        Offer::PartlySent
    }
}

impl MessageBody for Writer {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        BodySize::Stream
    }

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Bytes, Self::Error>>> {
        let mut frames = {
            let state = &mut *self.wire.state.lock();
            state.idle_connection = None;
            let mut frames = Frames::new(self.wire.encoding, state.credit.left());
            frames.packed.bytes = std::mem::take(&mut state.rest);
            frames
        };
        self.outbox.drain(&mut frames, context.waker());
        let mut bytes = frames.packed.bytes;
        write_ping(&mut bytes, self.wire.credit().spend(frames.packed.weight));
        if !bytes.is_empty() {
            return Poll::Ready(Some(Ok(bytes.freeze())));
        }
        let control = Pin::new(&mut self.control).poll_next(context);
        self.wire.state.lock().idle_connection = self.connection.filter(|_| control.is_pending());
        control
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.wire.state.lock().idle_connection = None;
    }
}
