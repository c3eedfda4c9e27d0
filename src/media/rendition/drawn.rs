//! An MP4 of pictures that the caller draws, each shown as long as one frame of the source.

use std::path::Path;
use std::sync::Arc;

use ffmpeg_next::format::context::Output;
use image::RgbImage;

use super::h264::H264Encoder;
use super::{create, start, write_packet};
use crate::error::{Result, fail};
use crate::media::video::Timeline;
use crate::media::{Filter, Index, resize};

pub struct DrawnVideo {
    index: Arc<Index>,
    output: Output,
    encoder: H264Encoder,
    next_tick: i64,
    last_duration_ticks: i64,
}

impl DrawnVideo {
    pub fn create(target: &Path, index: Arc<Index>) -> Result<Self> {
        if !index.is_video() {
            fail!(BadRequest, "a photo cannot be exported as a video; use another format");
        }
        let mut output = create(target, false)?;
        let encoder = H264Encoder::add_to(&mut output, &index)?;
        start(&mut output)?;
        Ok(Self { index, output, encoder, next_tick: 0, last_duration_ticks: 0 })
    }

    pub fn push(&mut self, picture: &RgbImage, frame: u32) -> Result<()> {
        self.encoder.push(&resize(picture, self.encoder.size, Filter::Bilinear)?, self.next_tick)?;
        self.last_duration_ticks = Timeline::of(&self.index).duration_ticks(frame);
        self.next_tick += self.last_duration_ticks;
        self.write_ready()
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
