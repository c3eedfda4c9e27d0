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

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::convert::Infallible;
    use std::rc::Rc;
    use std::time::Duration;

    use actix_http::{HttpService, Response};
    use actix_service::{Service, ServiceFactory};
    use actix_web::body::BodyStream;
    use futures_util::{StreamExt, stream};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// A direct write would land in the middle of a frame if actix still held some of it.
    #[test]
    fn actix_polls_a_body_only_when_all_that_went_before_is_written() {
        const PIPE_BYTES: usize = 16;
        const CHUNK: &[u8] = &[b'x'; 1000];
        let (read_bytes, read_at_polls) = (Rc::new(Cell::new(0)), Rc::new(std::cell::RefCell::new(Vec::new())));
        let (read, polls) = (read_bytes.clone(), read_at_polls.clone());
        let respond = move |_| {
            let (read, polls) = (read.clone(), polls.clone());
            let chunks = stream::iter(0..5).map(move |_| {
                polls.borrow_mut().push(read.get());
                Ok::<_, Infallible>(Bytes::from_static(CHUNK))
            });
            async { Ok::<_, Infallible>(Response::ok().set_body(BodyStream::new(chunks))) }
        };
        actix_web::rt::System::new().block_on(async {
            let (mut client, connection) = tokio::io::duplex(PIPE_BYTES);
            let http = HttpService::build().h1_write_buffer_size(WRITE_BUFFER_BYTES).h1(respond);
            let served = http.new_service(()).await.unwrap().call((connection, None));
            let fetch = async move {
                client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n").await.unwrap();
                while let count @ 1.. = client.read(&mut [0; PIPE_BYTES]).await.unwrap() {
                    read_bytes.set(read_bytes.get() + count);
                }
            };
            let both = futures_util::future::join(served, fetch);
            tokio::time::timeout(Duration::from_secs(30), both).await.unwrap().0.unwrap();
        });
        let read_at_polls = read_at_polls.take();
        assert_eq!(read_at_polls.len(), 5);
        for (earlier_chunks, read_bytes) in read_at_polls.into_iter().enumerate() {
            // The response's head is longer than the pipe, so some of it was read before the first poll.
            assert!(read_bytes > earlier_chunks * CHUNK.len(), "poll {earlier_chunks} came after {read_bytes} bytes");
        }
    }
}
