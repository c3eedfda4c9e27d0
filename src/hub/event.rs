//! A topic's event, serialized once per encoding and shared by every queue.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::protocol::{Binary, Encoding};

/// An event's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Data,
    Changed,
    Cleared,
    Started,
    Progress,
    Result,
    Stats,
    Online,
    Offline,
    Warning,
    Token,
    Answer,
    Recorded,
    /// Replaces any older one that is still queued.
    Picture,
    Snapshot,
    Lagged,
    Done,
    Failed,
    Cancelled,
}

/// One message in each `Encoding`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message([Binary; 2]);

#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub seq: u64,
    pub kind: Kind,
    pub message: Message,
}

#[derive(Serialize)]
struct Envelope<'a, Fields> {
    topic: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(flatten)]
    fields: &'a Fields,
}

impl Message {
    /// A notice about a topic has no `seq`.
    pub fn new(topic: &str, seq: Option<u64>, kind: Kind, fields: &impl Serialize) -> Result<Self> {
        let [json, msgpack] = Encoding::ALL.map(|encoding| encoding.encode(&Envelope { topic, seq, kind, fields }));
        Ok(Self([Binary(json?), Binary(msgpack?)]))
    }

    pub fn bytes(&self, encoding: Encoding) -> &bytes::Bytes {
        &self.0[encoding as usize].0
    }
}

impl Event {
    pub fn new(topic: &str, seq: u64, kind: Kind, fields: &impl Serialize) -> Result<Self> {
        Ok(Self { seq, kind, message: Message::new(topic, Some(seq), kind, fields)? })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.kind, Kind::Done | Kind::Failed | Kind::Cancelled)
    }

    /// What it counts for in a queue: the larger encoding's size, so that limits do not depend on
    /// who subscribes. A picture counts for nothing, since a queue holds only one.
    pub fn size_bytes(&self) -> usize {
        let [json, msgpack] = &self.message.0;
        if self.kind == Kind::Picture { 0 } else { json.0.len().max(msgpack.0.len()) }
    }
}
