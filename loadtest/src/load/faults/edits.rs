//! An edit that was acknowledged is there, once.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use loadtest::{Server, Socket};
use serde_json::json;

use super::Activity;
use crate::load::parts::clips::CLIP_FRAMES;
use crate::load::parts::{integer, items, text};

const INTERVAL: Duration = Duration::from_millis(10);

pub struct Edits {
    layer: String,
    started_count: u64,
    /// Each edit's label and frame.
    acknowledged: Vec<(String, u64)>,
}

impl Edits {
    pub fn new(server: &Server, media: &str) -> Result<Self> {
        let created = server.socket()?.call(json!({ "op": "layer.create", "media": media, "name": "Edits" }))?;
        Ok(Self { layer: text(&created["layer"])?.to_owned(), started_count: 0, acknowledged: Vec::new() })
    }

    /// Draws a box with a label of its own.
    pub fn draw(&mut self, socket: &mut Socket) -> Result<()> {
        self.started_count += 1;
        let (label, frame) = (format!("edit-{}", self.started_count), self.started_count % CLIP_FRAMES);
        socket.call(json!({ "op": "object.set", "layer": self.layer, "frame": frame, "label": label, "box": [10, 20, 110, 220] }))?;
        self.acknowledged.push((label, frame));
        Ok(())
    }
}

impl Activity for Edits {
    fn work(&mut self, server: &Server) -> Result<()> {
        std::thread::sleep(INTERVAL);
        self.draw(&mut server.socket()?)
    }

    fn verify(&mut self, server: &Server) -> Result<()> {
        let results = server.get_json(&format!("/v1/layers/{}/results", self.layer))?;
        let mut frames_by_label = HashMap::new();
        for result in items(&results)? {
            for object in items(&result["objects"])? {
                let earlier = frames_by_label.insert(text(&object["label"])?, integer(&result["frame"])?);
                ensure!(earlier.is_none(), "an edit was applied twice: {object}");
            }
        }
        for (label, frame) in &self.acknowledged {
            ensure!(frames_by_label.get(label.as_str()) == Some(frame), "the acknowledged {label} is lost");
        }
        Ok(())
    }

    fn summary(&self) -> String {
        format!("{} acknowledged edits were kept", self.acknowledged.len())
    }
}
