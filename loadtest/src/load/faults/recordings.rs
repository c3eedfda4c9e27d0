//! An interrupted recording becomes media that plays, with all but its last two seconds.

use anyhow::{Context, Result, ensure};
use loadtest::Server;

use super::Activity;
use crate::load::parts::camera::{Camera, FRAMES_PER_SEC, Footage};
use crate::load::parts::{eventually, integer, items, text};

const MAX_LOST_FRAMES: u64 = 2 * FRAMES_PER_SEC;

pub struct Recordings<'a> {
    footage: &'a Footage,
    camera: Option<Camera<'a>>,
    received_frames: u64,
    /// For each recording that was long enough to check.
    lost_frames: Vec<u64>,
}

impl<'a> Recordings<'a> {
    pub fn new(footage: &'a Footage) -> Self {
        Self { footage, camera: None, received_frames: 0, lost_frames: Vec::new() }
    }
}

impl Activity for Recordings<'_> {
    fn work(&mut self, server: &Server) -> Result<()> {
        if let Some(camera) = &mut self.camera {
            camera.send_frame()?;
            self.received_frames += 1;
        } else {
            self.camera = Some(Camera::open(server, self.footage, true)?);
        }
        Ok(())
    }

    fn verify(&mut self, server: &Server) -> Result<()> {
        let received = std::mem::take(&mut self.received_frames);
        let Some(camera) = self.camera.take().filter(|_| received > MAX_LOST_FRAMES) else { return Ok(()) };
        let media = eventually(|| {
            let library = server.get_json("/v1/media")?;
            let media = items(&library)?
                .iter()
                .find(|media| media["name"].as_str().is_some_and(|name| name.contains(&camera.name)))
                .with_context(|| format!("a recording of {received} frames is not in the library"))?;
            ensure!(media["playable"] == true, "a recovered recording does not play: {media}");
            Ok(media.clone())
        })?;
        let (frames, route) = (integer(&media["frames"])?, format!("/v1/media/{}", text(&media["id"])?));
        // One more frame may have arrived without its reply getting out.
        let allowed = received - MAX_LOST_FRAMES..=received + 1;
        ensure!(allowed.contains(&frames), "a recording has {frames} frames of the {received} received");
        server.get(&format!("{route}/frames/{}.jpg", frames - 1))?.successful()?;
        server.get(&format!("{route}/play"))?.successful()?;
        self.lost_frames.push(received.saturating_sub(frames));
        Ok(())
    }

    fn summary(&self) -> String {
        let worst = self.lost_frames.iter().copied().max().unwrap_or(0);
        format!("{} recordings played, each short of at most {worst} frames", self.lost_frames.len())
    }
}
