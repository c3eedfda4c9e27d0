//! The response body of a socket: everything that is ready in its outbox, as one write.
//!
//! Nothing can be evicted from actix's buffer or the kernel's, so only a window of topic events may
//! be in them. A ping follows every so many events, and its pong says that the client has read that far.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};

use actix_http::ws::{OpCode, Parser};
use actix_web::body::{BodySize, BoxBody, MessageBody};
use bytes::{Bytes, BytesMut};

use crate::hub::{Event, Kind, Outbox, Sink};
use crate::protocol::Encoding;

const WINDOW_EVENTS: u64 = 256;
const PING_EVERY_EVENTS: u64 = WINDOW_EVENTS / 2;
/// A large event counts once for each this many bytes.
const BYTES_PER_EVENT: usize = 4096;
/// A write ends with the message that takes it past this.
const WRITE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Credit {
    sent: Cell<u64>,
    pinged: Cell<u64>,
    acknowledged: Cell<u64>,
}

impl Credit {
    pub fn acknowledge(&self, pong: &[u8]) {
        if let Ok(count) = pong.try_into().map(u64::from_be_bytes) {
            self.acknowledged.set(count.clamp(self.acknowledged.get(), self.sent.get()));
        }
    }

    pub fn is_left(&self) -> bool {
        self.sent.get() - self.acknowledged.get() < WINDOW_EVENTS
    }

    /// The payload of a ping that follows all that has been sent.
    pub fn ping(&self) -> [u8; 8] {
        self.pinged.set(self.sent.get());
        self.sent.get().to_be_bytes()
    }
}

pub struct Writer {
    pub outbox: Arc<Outbox>,
    pub credit: Rc<Credit>,
    /// The frames of the socket's `Session`: heartbeats, pongs and the close. Its end is the body's.
    pub control: BoxBody,
}

impl MessageBody for Writer {
    type Error = <BoxBody as MessageBody>::Error;

    fn size(&self) -> BodySize {
        BodySize::Stream
    }

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Bytes, Self::Error>>> {
        let mut frames = Frames { bytes: BytesMut::new(), encoding: self.outbox.encoding, credit: &self.credit };
        self.outbox.drain(&mut frames, context.waker());
        if self.credit.sent.get() - self.credit.pinged.get() >= PING_EVERY_EVENTS {
            Parser::write_message(&mut frames.bytes, self.credit.ping(), OpCode::Ping, true, false);
        }
        match frames.bytes {
            bytes if bytes.is_empty() => Pin::new(&mut self.control).poll_next(context),
            bytes => Poll::Ready(Some(Ok(bytes.freeze()))),
        }
    }
}

struct Frames<'a> {
    bytes: BytesMut,
    encoding: Encoding,
    credit: &'a Credit,
}

impl Sink for Frames<'_> {
    fn takes_reply(&self) -> bool {
        self.bytes.len() < WRITE_BYTES
    }

    fn takes_event(&self) -> bool {
        self.takes_reply() && self.credit.is_left()
    }

    fn reply(&mut self, message: &[u8]) {
        // Most writes are one small message, and the rest are likely to be full.
        if !self.bytes.is_empty() && self.bytes.capacity() < WRITE_BYTES {
            self.bytes.reserve(WRITE_BYTES.saturating_sub(self.bytes.len()));
        }
        let code = if self.encoding == Encoding::Json { OpCode::Text } else { OpCode::Binary };
        Parser::write_message(&mut self.bytes, message, code, true, false);
    }

    fn event(&mut self, lagged: Option<&[u8]>, event: Arc<Event>) {
        let message = event.message.bytes(self.encoding);
        lagged.into_iter().for_each(|notice| self.reply(notice));
        self.reply(message);
        // At most two pictures are on their way, however small, so that a slow viewer's are fresh.
        let least = if event.kind == Kind::Picture { PING_EVERY_EVENTS } else { 1 };
        self.credit.sent.update(|sent| sent + least.max(message.len().div_ceil(BYTES_PER_EVENT) as u64));
    }
}
