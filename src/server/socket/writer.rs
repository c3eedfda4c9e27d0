//! The response body of a socket: everything that is ready in its outbox, as one write.

use std::os::fd::RawFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use actix_web::body::{BodySize, BoxBody, MessageBody};
use bytes::Bytes;

use super::direct::DirectWriter;
use super::frames::write_ping;
use crate::hub::Outbox;

/// For actix's write buffer. It asks a body for more only while it holds less than this, so a body
/// that is asked knows that the kernel has all that went before.
pub const WRITE_BUFFER_BYTES: usize = 1;

pub struct Writer {
    pub outbox: Arc<Outbox>,
    pub direct: Arc<DirectWriter>,
    pub connection: Option<RawFd>,
    /// The frames of the socket's `Session`: heartbeats, pongs and the close. Its end is the body's.
    pub control: BoxBody,
}

impl MessageBody for Writer {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        BodySize::Stream
    }

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Bytes, Self::Error>>> {
        let mut frames = self.direct.reclaim();
        self.outbox.drain(&mut frames, context.waker());
        write_ping(&mut frames.bytes, self.direct.credit().spend(frames.weight));
        if !frames.bytes.is_empty() {
            return Poll::Ready(Some(Ok(frames.bytes.freeze())));
        }
        let control = Pin::new(&mut self.control).poll_next(context);
        if let Some(connection) = self.connection.filter(|_| control.is_pending()) {
            // SAFETY: the connection's task owns both the descriptor and this body, whose drop reclaims it.
            unsafe { self.direct.lend(connection, context.waker()) };
        }
        control
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.direct.reclaim();
    }
}
