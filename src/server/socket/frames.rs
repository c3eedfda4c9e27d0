//! Messages as WebSocket frames, gathered for one write.

use std::sync::Arc;

use actix_http::ws::{OpCode, Parser};
use bytes::BytesMut;

use super::credit;
use crate::hub::{Event, Packed, Sink};
use crate::protocol::Encoding;

/// A write from an outbox ends with the message that takes it past this.
const WRITE_BYTES: usize = 64 << 10;

pub struct Frames {
    pub bytes: BytesMut,
    pub weight: u64,
    encoding: Encoding,
    credit: u64,
}

impl Frames {
    pub fn new(encoding: Encoding, credit: u64) -> Self {
        Self { bytes: BytesMut::new(), weight: 0, encoding, credit }
    }

    pub fn pack(encoding: Encoding, events: &[Arc<Event>]) -> Packed {
        let mut frames = Self::new(encoding, u64::MAX);
        events.iter().for_each(|event| frames.event(None, event.clone()));
        Packed { bytes: frames.bytes.freeze(), weight: frames.weight }
    }
}

pub fn write_ping(bytes: &mut BytesMut, payload: Option<[u8; 8]>) {
    payload.into_iter().for_each(|payload| Parser::write_message(bytes, payload, OpCode::Ping, true, false));
}

impl Sink for Frames {
    fn takes_reply(&self) -> bool {
        self.bytes.len() < WRITE_BYTES
    }

    fn takes_event(&self) -> bool {
        self.takes_reply() && self.weight < self.credit
    }

    fn reply(&mut self, message: &[u8]) {
        let bytes = &mut self.bytes;
        // Most writes are one small message, and the rest are likely to be full.
        if !bytes.is_empty() && bytes.capacity() < WRITE_BYTES {
            bytes.reserve(WRITE_BYTES.saturating_sub(bytes.len()));
        }
        let code = if self.encoding == Encoding::Json { OpCode::Text } else { OpCode::Binary };
        Parser::write_message(bytes, message, code, true, false);
    }

    fn event(&mut self, lagged: Option<&[u8]>, event: Arc<Event>) {
        let message = event.message.bytes(self.encoding);
        lagged.into_iter().for_each(|notice| self.reply(notice));
        self.reply(message);
        self.weight += credit::weight(event.kind, message.len());
    }
}
