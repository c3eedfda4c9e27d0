//! An MP4 of pictures that the caller draws, each at its frame's time, counted from the first.

use std::path::Path;
use std::sync::Arc;

use ffmpeg_next::format::context::Output;
use image::RgbImage;

use super::h264::H264Encoder;
use super::{create, start, write_packet};
use crate::error::Result;
use crate::media::video::Timeline;
use crate::media::{Filter, Index, resize};

pub struct DrawnVideo {
    index: Arc<Index>,
    output: Output,
    encoder: H264Encoder,
    first_tick: Option<i64>,
    last_duration_ticks: i64,
}

impl DrawnVideo {
    /// `index` must be a video's.
    pub fn create(target: &Path, index: Arc<Index>) -> Result<Self> {
        let mut output = create(target, false)?;
        let encoder = H264Encoder::add_to(&mut output, &index)?;
        start(&mut output)?;
        Ok(Self { index, output, encoder, first_tick: None, last_duration_ticks: 0 })
    }

    /// Frames must rise. Where some are skipped, the picture before them stays on screen.
    pub fn push(&mut self, picture: &RgbImage, frame: u32) -> Result<()> {
        let timeline = Timeline::of(&self.index);
        let tick = timeline.ticks[frame as usize];
        let first_tick = *self.first_tick.get_or_insert(tick);
        self.encoder.push(&resize(picture, self.encoder.size, Filter::Bilinear)?, tick - first_tick)?;
        self.last_duration_ticks = timeline.duration_ticks(frame);
        self.write_ready()
    }

    pub fn is_empty(&self) -> bool {
        self.first_tick.is_none()
    }

    pub fn finish(mut self) -> Result<()> {
        self.encoder.finish()?;
        self.write_ready()?;
        Ok(self.output.write_trailer()?)
    }

    fn write_ready(&mut self) -> Result<()> {
        // The muxer takes every duration but the last from the times.
        self.encoder.ready.drain(..).try_for_each(|mut packet| {
            packet.set_duration(self.last_duration_ticks);
            write_packet(&mut self.output, packet, 0, Timeline::of(&self.index).time_base.into())
        })
    }
}
