//! A topic's event, serialized once per encoding and shared by every queue.

use serde::Serialize;

use crate::error::Result;
use crate::protocol::{Encoded, Encoding};

/// An event's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Data,
    Changed,
    Cleared,
    Started,
    Progress,
    Result,
    Snapshot,
    Lagged,
    Done,
    Failed,
    Cancelled,
}

impl Kind {
    fn is_terminal(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

#[derive(Debug)]
pub struct Event {
    pub seq: u64,
    pub is_terminal: bool,
    /// Indexed by `Encoding`.
    encoded: [Encoded; 2],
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

impl Event {
    pub fn new(topic: &str, seq: u64, kind: Kind, fields: &impl Serialize) -> Result<Self> {
        let [json, msgpack] =
            Encoding::ALL.map(|encoding| encoding.encode(&Envelope { topic, seq: Some(seq), kind, fields }));
        Ok(Self { seq, is_terminal: kind.is_terminal(), encoded: [json?, msgpack?] })
    }

    pub fn encoded(&self, encoding: Encoding) -> Encoded {
        self.encoded[encoding as usize].clone()
    }

    /// The larger encoding's size, so that limits do not depend on who subscribes.
    pub fn size_bytes(&self) -> usize {
        self.encoded[0].bytes().len().max(self.encoded[1].bytes().len())
    }
}

/// A message about a topic that uses up no `seq`.
pub fn notice(encoding: Encoding, topic: &str, kind: Kind, fields: &impl Serialize) -> Result<Encoded> {
    encoding.encode(&Envelope { topic, seq: None, kind, fields })
}
