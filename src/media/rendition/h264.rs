//! The frames as displayed, encoded as H.264.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ffmpeg_next::codec::{Context, Flags};
use ffmpeg_next::color::{self, Primaries, Space, TransferCharacteristic};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::format::context::Output;
use ffmpeg_next::frame::Video;
use ffmpeg_next::{Dictionary, Packet, Rational, encoder};

use image::RgbImage;

use super::{VideoTrack, drain};
use crate::error::{Code, Result};
use crate::media::video::{Colours, Planes, Scaler, Timeline};
use crate::media::{FrameReader, Index, MediaFile};

/// Hardware decoders stop here.
const MAX_SIDE_PIXELS: u32 = 4096;
/// Short groups of pictures keep stepping backwards quick.
const KEYFRAME_INTERVAL_FRAMES: u32 = 30;
const COLOURS: Colours = Colours { matrix: Space::BT709, is_full_range: false };

pub struct H264Encoder {
    /// What pictures must be scaled to.
    pub size: (u32, u32),
    pub ready: VecDeque<Packet>,
    scaler: Scaler,
    encoder: encoder::Video,
}

impl H264Encoder {
    pub fn add_to(output: &mut Output, index: &Index) -> Result<Self> {
        let timeline = Timeline::of(index);
        let codec = ["libx264", "libopenh264"].into_iter().find_map(encoder::find_by_name).ok_or_else(|| {
            Code::UnsupportedMedia
                .because("this FFmpeg has no H.264 encoder; install one built with libx264 or libopenh264")
        })?;
        // 4:2:0 needs even sides. The pixel aspect gives back the shape that rounding takes away.
        let (width, height) =
            index.fitted_into(index.width().min(MAX_SIDE_PIXELS), index.height().min(MAX_SIDE_PIXELS));
        let size = ((width & !1).max(2), (height & !1).max(2));
        let mut settings = Context::new_with_codec(codec).encoder().video()?;
        settings.set_width(size.0);
        settings.set_height(size.1);
        settings.set_aspect_ratio(Rational((width * size.1) as i32, (height * size.0) as i32).reduce());
        settings.set_format(Pixel::YUV420P);
        settings.set_colorspace(COLOURS.matrix);
        settings.set_color_range(color::Range::MPEG);
        settings.set_color_primaries(Primaries::BT709);
        settings.set_color_transfer_characteristic(TransferCharacteristic::BT709);
        settings.set_time_base(timeline.time_base);
        settings.set_frame_rate(Some(Rational::from(f64::from(index.frame_count()) / index.duration_secs())));
        settings.set_gop(KEYFRAME_INTERVAL_FRAMES);
        settings.set_max_b_frames(0);
        settings.set_flags(Flags::GLOBAL_HEADER);
        let options = [("preset", "superfast"), ("crf", "21"), ("threads", "auto")];
        let encoder = settings.open_with(Dictionary::from_iter(options))?;
        output.add_stream_with(&encoder)?.set_time_base(timeline.time_base);
        Ok(Self { size, ready: VecDeque::new(), scaler: Scaler::default(), encoder })
    }

    pub fn push(&mut self, pixels: &RgbImage, tick: i64) -> Result<()> {
        let mut rgb = Video::new(Pixel::RGB24, self.size.0, self.size.1);
        let stride = rgb.stride(0);
        for (padded, line) in rgb.data_mut(0).chunks_mut(stride).zip(pixels.chunks_exact(self.size.0 as usize * 3)) {
            padded[..line.len()].copy_from_slice(line);
        }
        let mut yuv = self.scaler.convert(&rgb, Planes::Whole, Pixel::YUV420P, COLOURS)?;
        yuv.set_pts(Some(tick));
        self.encoder.send_frame(&yuv)?;
        drain(&mut self.encoder, &mut self.ready)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.encoder.send_eof()?;
        drain(&mut self.encoder, &mut self.ready)
    }
}

pub struct Transcoder<'a> {
    reader: FrameReader,
    timeline: &'a Timeline,
    frames: Range<u32>,
    encoder: H264Encoder,
}

impl<'a> Transcoder<'a> {
    pub fn add_to(output: &mut Output, source: &MediaFile, index: &'a Arc<Index>) -> Result<Self> {
        let (reader, encoder) = (FrameReader::new(source.clone(), index.clone()), H264Encoder::add_to(output, index)?);
        Ok(Self { reader, timeline: Timeline::of(index), frames: 0..index.frame_count(), encoder })
    }
}

impl VideoTrack for Transcoder<'_> {
    fn next_packet(&mut self) -> Result<Option<(Packet, u32)>> {
        while self.encoder.ready.is_empty()
            && let Some(frame) = self.frames.next()
        {
            let (width, height) = self.encoder.size;
            // A frame that gives no picture is black, so that the player still has every frame.
            let picture = self.reader.read_any(frame)?.map(|picture| picture.render(width, height)).transpose()?;
            self.encoder
                .push(&picture.unwrap_or_else(|| RgbImage::new(width, height)), self.timeline.ticks[frame as usize])?;
            if self.frames.is_empty() {
                self.encoder.finish()?;
            }
        }
        Ok(self.encoder.ready.pop_front().map(|packet| {
            let frame = self.timeline.ticks.partition_point(|earlier| Some(*earlier) < packet.pts());
            (packet, frame as u32)
        }))
    }
}
