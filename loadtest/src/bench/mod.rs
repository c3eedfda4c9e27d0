//! The scenarios, and what they share.

pub mod analysis;
pub mod chat;
pub mod click;
pub mod media;
mod peer;
pub mod propagation;
mod report;
pub mod upload;

use std::path::PathBuf;

use anyhow::Result;
use loadtest::{Server, ffmpeg, photo};

pub struct Bench {
    pub binary: PathBuf,
    /// `None` to time the server alone.
    pub python: Option<PathBuf>,
    pub video: Option<PathBuf>,
    pub rounds: u32,
}

impl Bench {
    fn server(&self) -> Result<Server> {
        Server::start(&self.binary, &[])
    }

    /// The chosen video, or ten seconds of 720p panning over a photo.
    fn video(&self, server: &Server) -> Result<PathBuf> {
        if let Some(video) = &self.video {
            return Ok(video.clone());
        }
        let clip = server.scratch("pan.mp4");
        let arguments = "-loop 1 -r 30 -i {} -frames:v 300 -vf scale=1600:-2,crop=1280:720:n:n -pix_fmt yuv420p -preset veryfast {}";
        ffmpeg(arguments, &[&photo("astronaut.png"), &clip])?;
        Ok(clip)
    }
}

/// Saves a frame as the server decodes it, for a peer to read.
fn save_frame(server: &Server, media: &str, frame: u64) -> Result<PathBuf> {
    let path = server.scratch(&format!("frame-{frame}.png"));
    std::fs::write(&path, server.get(&format!("/v1/media/{media}/frames/{frame}.png"))?.successful()?.body)?;
    Ok(path)
}
