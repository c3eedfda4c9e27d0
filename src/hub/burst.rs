//! A client's events that arrive together reach each subscriber together.

use std::sync::Arc;

use serde::Serialize;

use super::{Hub, Kind};
use crate::error::Result;

/// Subscribers get what was published at `end`, or when this is dropped.
pub struct Burst {
    hub: Arc<Hub>,
    topic: Option<String>,
}

impl Burst {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, topic: None }
    }

    pub fn publish(&mut self, topic: String, kind: Kind, fields: &impl Serialize) -> Result<()> {
        if self.topic.as_ref() != Some(&topic) {
            self.end();
        }
        self.hub.add_to_burst(self.topic.insert(topic), kind, fields)
    }

    pub fn end(&mut self) {
        self.topic.take().into_iter().for_each(|topic| self.hub.end_burst(&topic));
    }
}

impl Drop for Burst {
    fn drop(&mut self) {
        self.end();
    }
}
