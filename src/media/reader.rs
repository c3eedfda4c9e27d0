//! Frames by number, from a photo or a video.

use std::sync::Arc;

use image::RgbImage;

use super::photo::animation::AnimationReader;
use super::video::VideoReader;
use super::{Index, Limits, Picture, Readable, photo};
use crate::error::{Code, Result};

/// Frames that are decoded and waiting add up to at most eight of 720p.
const AHEAD_PIXELS: u32 = 8 * 1280 * 720;
/// Frames wanted in falling order are decoded in rising runs of up to this many pixels, since each
/// run costs a seek.
const REVERSED_RUN_PIXELS: u32 = 24 * 1024 * 1024;
/// In a run for someone who steps backwards. More would make the step that decodes them stand out.
const MAX_EARLIER_FRAMES: usize = 15;

/// Keeps its decoder open, so that reading on from the last frame costs only the frames between.
pub struct FrameReader {
    source: Box<dyn Readable>,
    index: Arc<Index>,
    video: Option<VideoReader>,
    animation: Option<AnimationReader>,
}

impl FrameReader {
    pub fn new(source: impl Readable + 'static, index: Arc<Index>) -> Self {
        Self { source: Box::new(source), index, video: None, animation: None }
    }

    /// Whether `frame` is reached sooner from here than by a seek.
    pub fn is_near(&self, frame: u32) -> bool {
        self.video.as_ref().is_some_and(|video| video.is_near(&self.index, frame))
            || self.animation.as_ref().is_some_and(|animation| animation.next_frame <= frame)
    }

    /// The first of the frames up to `frame` that one seek decodes, and whose pictures fit in `bytes`.
    pub fn run_start(&self, frame: u32, bytes: usize) -> u32 {
        let picture_bytes = 3 * self.index.width() as usize * self.index.height() as usize;
        let earlier_frames = (bytes / picture_bytes).saturating_sub(1).min(MAX_EARLIER_FRAMES) as u32;
        frame.saturating_sub(earlier_frames).max(self.index.keyframe_at_or_before(frame)).min(frame)
    }

    pub fn index(&self) -> Arc<Index> {
        self.index.clone()
    }

    /// Calls `visit` with each item and its frame at `size`, if that is intact, while a thread decodes
    /// the next ones.
    pub fn read_ahead<T: Send>(
        mut self,
        items: impl Iterator<Item = (u32, T)> + Send,
        (width, height): (u32, u32),
        mut visit: impl FnMut(T, Option<RgbImage>) -> Result<()>,
    ) -> Result<()> {
        let (sender, decoded) =
            flume::bounded((AHEAD_PIXELS / (width * height)).saturating_sub(2).clamp(1, 4) as usize);
        let decode = move || {
            let mut items = items.peekable();
            while let Some(first) = items.next() {
                let mut run = vec![first];
                while run.len() < (REVERSED_RUN_PIXELS / (width * height)) as usize
                    && let Some(earlier) = items.next_if(|(frame, _)| *frame < run[run.len() - 1].0)
                {
                    run.push(earlier);
                }
                let mut pictures = Vec::new();
                for (frame, item) in run.into_iter().rev().take_while(|_| !sender.is_disconnected()) {
                    let render =
                        |picture: Option<Picture>| picture.map(|picture| picture.render(width, height)).transpose();
                    pictures.push(self.read_intact(frame).and_then(render).map(|picture| (item, picture)));
                }
                if sender.is_disconnected() || pictures.into_iter().rev().any(|picture| sender.send(picture).is_err()) {
                    return;
                }
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(decode);
            decoded.into_iter().try_for_each(|picture| picture.and_then(|(item, picture)| visit(item, picture)))
        })
    }

    /// For people to look at: parts that do not decode are filled in. `frame` must exist.
    pub fn read(&mut self, frame: u32) -> Result<Picture> {
        let damaged =
            || Code::UnsupportedMedia.because(format!("frame {frame} cannot be decoded; the file is damaged there"));
        self.read_any(frame)?.ok_or_else(damaged)
    }

    /// As `read`, with `None` where the frame gives no picture at all.
    pub fn read_any(&mut self, frame: u32) -> Result<Option<Picture>> {
        Ok(self.decode(frame)?.map(|(picture, _)| picture))
    }

    /// For models and exports: `None` unless all of the picture decodes.
    pub fn read_intact(&mut self, frame: u32) -> Result<Option<Picture>> {
        Ok(self.decode(frame)?.and_then(|(picture, is_intact)| is_intact.then_some(picture)))
    }

    /// A reader that fails is not put back: its position is unknown.
    fn decode(&mut self, frame: u32) -> Result<Option<(Picture, bool)>> {
        // The file passed the configured limits when it was indexed. A photo may be stored larger than it is shown.
        let frame_pixels = 2 * u64::from(self.index.width()) * u64::from(self.index.height());
        let limits = Limits { frame_pixels: frame_pixels.max(1 << 24), frames: 1 };
        if !self.index.is_video() {
            return Ok(Some((photo::decode(&*self.source, limits)?, true)));
        }
        if let Some(format) = self.index.animation_format() {
            let near = self.animation.take().filter(|animation| animation.next_frame <= frame);
            let mut animation = near.map_or_else(|| AnimationReader::open(&*self.source, format, limits), Ok)?;
            let picture = animation.read(&self.index, frame)?;
            self.animation = Some(animation);
            return Ok(picture.map(|picture| (picture, true)));
        }
        let mut video = self.video.take().map_or_else(|| VideoReader::open(&*self.source, &self.index), Ok)?;
        let picture = video.read(&*self.source, &self.index, frame)?;
        self.video = Some(video);
        Ok(picture)
    }
}
