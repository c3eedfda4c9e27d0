//! What is learned from a file once, and stored: its frames, their times, and how to play it.

use std::io::Read;

use image::ImageFormat;
use serde::{Deserialize, Serialize};

use super::geometry::Geometry;
use super::video::Timeline;
use super::{MediaFile, photo, video};
use crate::error::{Result, fail};

/// Enough of a file's start to tell its type.
const SNIFFED_BYTES: u64 = 4096;
pub(super) const CUT_SHORT_WARNING: &str = "The file is cut short. What comes before the cut was kept.";

#[derive(Clone, Copy)]
pub struct Limits {
    pub frame_pixels: u64,
    pub frames: usize,
}

impl Limits {
    pub(super) fn check_size(self, width: u32, height: u32) -> Result<()> {
        if u64::from(width) * u64::from(height) > self.frame_pixels {
            let megapixels = self.frame_pixels / 1_000_000;
            fail!(
                TooLarge,
                "a {width}x{height} picture is over {megapixels} megapixels; scale it down or raise `max_frame_megapixels`"
            );
        }
        Ok(())
    }

    pub(super) fn check_frames(self, count: usize) -> Result<()> {
        if count > self.frames {
            fail!(TooLarge, "the video has more than {} frames; split it or raise `max_frames`", self.frames);
        }
        Ok(())
    }
}

/// How a browser gets something that it can play and seek.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Playback {
    Original,
    RemuxToMp4,
    RemuxToWebm,
    Transcode,
}

/// This is stored with field names, so a change to it needs a store migration.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub content_type: String,
    pub playback: Playback,
    pub warnings: Vec<String>,
    pub(super) geometry: Geometry,
    /// `None` for a photo.
    pub(super) timeline: Option<Timeline>,
}

impl Index {
    /// Reads the file. Its content decides its type.
    pub fn build(source: &MediaFile, limits: Limits) -> Result<Self> {
        let mut head = Vec::new();
        source.open()?.take(SNIFFED_BYTES).read_to_end(&mut head)?;
        if head.is_empty() {
            fail!(UnsupportedMedia, "the file is empty; check that it was saved or copied completely");
        }
        photo::index(source, &head, limits)?.map_or_else(|| video::index(source, &head, limits), Ok)
    }

    /// The format of a video that is an animated picture.
    pub(super) fn animation_format(&self) -> Option<ImageFormat> {
        ImageFormat::from_mime_type(&self.content_type).filter(|_| self.is_video())
    }

    pub fn is_video(&self) -> bool {
        self.timeline.is_some()
    }

    pub fn width(&self) -> u32 {
        self.geometry.width
    }

    pub fn height(&self) -> u32 {
        self.geometry.height
    }

    /// The largest size with the picture's shape that fits in the given one.
    pub fn fitted_into(&self, width: u32, height: u32) -> (u32, u32) {
        self.geometry.fitted_into(width, height)
    }

    pub fn frame_count(&self) -> u32 {
        self.timeline.as_ref().map_or(1, |timeline| timeline.ticks.len() as u32)
    }

    /// When `frame`, which must exist, is first shown.
    pub fn time_secs(&self, frame: u32) -> f64 {
        self.timeline.as_ref().map_or(0.0, |timeline| timeline.secs(timeline.ticks[frame as usize]))
    }

    /// How many frames have a time before `secs`, as `time_secs` gives it.
    pub fn frames_before(&self, secs: f64) -> u32 {
        self.timeline.as_ref().map_or(u32::from(secs > 0.0), |timeline| {
            timeline.ticks.partition_point(|tick| timeline.secs(*tick) < secs) as u32
        })
    }

    /// From the start of the first frame to the end of the last.
    pub fn duration_secs(&self) -> f64 {
        self.timeline.as_ref().map_or(0.0, |timeline| timeline.secs(timeline.end_tick - timeline.ticks[0]))
    }

    /// The frame that a packet shows, by its place among the video's packets.
    pub fn frame_of_packet(&self, packet: u32) -> Option<u32> {
        self.timeline.as_ref()?.frame_of_packet(packet)
    }

    /// The nearest frame at or before `frame` that decodes without others.
    pub fn keyframe_at_or_before(&self, frame: u32) -> u32 {
        let keyframe =
            self.timeline.as_ref().and_then(|timeline| timeline.keyframes.get(timeline.keyframe_for(frame)?));
        keyframe.map_or(0, |keyframe| keyframe.first_frame)
    }

    /// Whether both have pictures of one size at the same times, stored at the same places.
    pub fn has_same_frames(&self, other: &Self) -> bool {
        let places = |index: &Self| {
            let keyframes = index.timeline.iter().flat_map(|timeline| &timeline.keyframes);
            let times = (0..index.frame_count()).map(|frame| index.time_secs(frame));
            (Vec::from_iter(keyframes.map(|keyframe| (keyframe.position, keyframe.bytes))), Vec::from_iter(times))
        };
        self.geometry == other.geometry && places(self) == places(other)
    }

    pub fn size_bytes(&self) -> usize {
        size_of::<Self>() + self.timeline.as_ref().map_or(0, Timeline::size_bytes)
    }
}
