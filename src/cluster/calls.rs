//! What workers and relays ask the server. Each is answered with a `Result` of the type noted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::auth::Presented;
use crate::error::Error;
use crate::hub::Event;
use crate::library::MediaKey;
use crate::protocol::{Binary, Cursor};
use crate::runtime::ModelStamp;

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// `()`.
    Ping,
    /// `Caller`.
    Identify(Presented),
    /// `Opening`.
    Open { topic: String, after: Option<Cursor> },
    /// `Backlog`. It also keeps the topic's events coming for a while.
    Sync { topic: String, after: Cursor },
    /// `Index`.
    Index(MediaKey),
    /// The URL of the media's content, with a ticket. An unspecified host stands for the NATS server's.
    Locate(MediaKey),
    /// `Binary`: the next bytes of an uploaded detector's stored file, and none at its end.
    ReadDetector { model: ModelStamp, first_byte: u64 },
    /// `Reply`.
    Part { part: PartId, worker: String, step: Step },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PartId {
    /// One stretch of farming out one job.
    pub run: String,
    pub number: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Step {
    Claim,
    Report(Binary),
    StillWanted,
    Fail(Error),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Assigned(Box<Assignment>),
    GoOn,
    /// The part is done, or its job has stopped.
    Drop,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub task: Binary,
    pub model: ModelStamp,
    pub media: MediaKey,
    pub media_bytes: u64,
}

/// A message on a topic's subject.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub epoch: String,
    pub events: Vec<Arc<Event>>,
}
