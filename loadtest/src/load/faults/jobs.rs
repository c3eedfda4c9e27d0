//! A job keeps every result that it has announced, and goes on by itself to its end.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use loadtest::Server;
use serde_json::{Value, json};

use super::Activity;
use crate::load::parts::clips::CLIP_FRAMES;
use crate::load::parts::workers::{next_result, subscribe_to_job};
use crate::load::parts::{integer, items, text};

/// Short enough for many jobs to end, with interpolated frames between the detected ones.
const STRIDE_FRAMES: u64 = 5;

/// The track numbers in each frame.
type Tracks = BTreeMap<u64, Vec<u64>>;

pub struct Jobs<'a> {
    media: &'a str,
    /// The reply that started the unfinished job.
    current: Option<Value>,
    announced: Tracks,
    finished_count: usize,
    interrupted_count: usize,
}

impl<'a> Jobs<'a> {
    pub fn new(media: &'a str) -> Self {
        Self { media, current: None, announced: Tracks::new(), finished_count: 0, interrupted_count: 0 }
    }

    /// Follows the unfinished job, if there is one, to its end.
    pub fn finish(&mut self, server: &Server) -> Result<()> {
        let Some(started) = &self.current else { return Ok(()) };
        let mut socket = server.socket()?;
        subscribe_to_job(&mut socket, started)?;
        while let Some(result) = next_result(&mut socket)? {
            add(&mut self.announced, &result)?;
        }
        let stored = self.stored(server, started)?;
        ensure!(stored.keys().copied().eq(0..CLIP_FRAMES), "a finished job has only the frames {:?}", stored.keys());
        self.current = None;
        self.announced.clear();
        self.finished_count += 1;
        Ok(())
    }

    /// What the job's layer holds, which must include all that was announced.
    fn stored(&self, server: &Server, started: &Value) -> Result<Tracks> {
        let results = server.get_json(&format!("/v1/layers/{}/results", text(&started["layer"])?))?;
        let mut stored = Tracks::new();
        for result in items(&results)? {
            add(&mut stored, result)?;
        }
        for (frame, tracks) in &self.announced {
            let kept = stored.get(frame);
            ensure!(kept == Some(tracks), "frame {frame} was announced with the tracks {tracks:?}, and has {kept:?}");
        }
        Ok(stored)
    }
}

fn add(frames: &mut Tracks, result: &Value) -> Result<()> {
    let mut tracks =
        items(&result["objects"])?.iter().map(|object| integer(&object["track"])).collect::<Result<Vec<_>>>()?;
    tracks.sort_unstable();
    let frame = integer(&result["frame"])?;
    let earlier = frames.entry(frame).or_insert_with(|| tracks.clone());
    ensure!(*earlier == tracks, "a job gave frame {frame} the tracks {earlier:?}, and then {tracks:?}");
    Ok(())
}

impl Activity for Jobs<'_> {
    fn work(&mut self, server: &Server) -> Result<()> {
        if self.current.is_none() {
            let request = json!({ "op": "analyze", "media": self.media, "preset": "fast", "stride": STRIDE_FRAMES });
            self.current = Some(server.socket()?.call(request)?);
        }
        self.finish(server)
    }

    fn verify(&mut self, server: &Server) -> Result<()> {
        if let Some(started) = &self.current {
            let job = server.get_json(&format!("/v1/jobs/{}", text(&started["job"])?))?;
            ensure!(matches!(text(&job["state"])?, "queued" | "running" | "done"), "a job did not resume: {job}");
            self.stored(server, started)?;
            self.interrupted_count += 1;
        }
        Ok(())
    }

    fn summary(&self) -> String {
        format!(
            "jobs kept their results through {} restarts, and {} finished",
            self.interrupted_count, self.finished_count
        )
    }
}
