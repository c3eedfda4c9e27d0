//! The replies to one request: any number of events, then exactly one terminal.

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::hub::Outbox;
use crate::protocol::RequestId;

#[derive(Clone)]
pub struct Replies {
    pub id: Option<RequestId>,
    pub outbox: Arc<Outbox>,
}

#[derive(Serialize)]
struct Envelope<'a, Fields> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<RequestId>,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(flatten)]
    fields: &'a Fields,
}

pub fn encode(outbox: &Outbox, id: Option<RequestId>, kind: &str, fields: &impl Serialize) -> Result<Bytes> {
    outbox.encoding.encode(&Envelope { id, kind, fields })
}

impl Replies {
    /// `None` where the request has no id, and so hears only of failure.
    pub fn encode(&self, kind: &str, fields: &impl Serialize) -> Result<Option<Bytes>> {
        let is_heard = self.id.is_some() || kind == "failed";
        is_heard.then(|| encode(&self.outbox, self.id, kind, fields)).transpose()
    }

    pub fn send(&self, kind: &str, fields: &impl Serialize) {
        if let Some(reply) = self.encode(kind, fields).expect("the server's own replies serialize") {
            self.outbox.reply(reply);
        }
    }

    pub fn finish(&self, outcome: Result<impl Serialize>) {
        match outcome {
            Ok(fields) => self.send("done", &fields),
            Err(error) => self.fail(&error),
        }
    }

    pub fn fail(&self, error: &Error) {
        if error.code == Code::Internal {
            tracing::error!(%error, "a request failed");
        }
        self.send("failed", error);
    }
}
