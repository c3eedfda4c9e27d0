//! Frames by number, from a photo or a video.

use std::sync::Arc;

use super::video::VideoReader;
use super::{Index, Limits, Picture, Source, photo};
use crate::error::Result;

/// Keeps its decoder open, so that reading on from the last frame costs only the frames between.
pub struct FrameReader {
    source: Source,
    index: Arc<Index>,
    video: Option<VideoReader>,
}

impl FrameReader {
    pub fn new(source: Source, index: Arc<Index>) -> Self {
        Self { source, index, video: None }
    }

    /// Whether `frame` is reached sooner from here than by a seek.
    pub fn is_near(&self, frame: u32) -> bool {
        self.video.as_ref().is_some_and(|video| video.is_near(&self.index, frame))
    }

    /// `frame` must exist.
    pub fn read(&mut self, frame: u32) -> Result<Picture> {
        if !self.index.is_video() {
            // The file passed the configured limits when it was indexed.
            let frame_pixels = u64::from(self.index.width()) * u64::from(self.index.height());
            return photo::decode(&self.source, Limits { frame_pixels: frame_pixels.max(1 << 24), frames: 1 });
        }
        // A reader that fails is not put back: its position is unknown.
        let mut video = match self.video.take() {
            Some(video) => video,
            None => VideoReader::open(&self.source, &self.index)?,
        };
        let picture = video.read(&self.source, &self.index, frame)?;
        self.video = Some(video);
        Ok(picture)
    }
}
