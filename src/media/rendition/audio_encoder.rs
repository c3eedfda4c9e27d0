//! Any sound to stereo AAC.

use std::collections::VecDeque;

use ffmpeg_next::codec::{Context, Flags, Id};
use ffmpeg_next::format::context::Output;
use ffmpeg_next::format::{Sample, sample};
use ffmpeg_next::frame::Audio;
use ffmpeg_next::software::resampling;
use ffmpeg_next::{ChannelLayout, Packet, Rational, Stream, decoder, encoder};

use super::drain;
use crate::error::Result;

const RATE_HZ: u32 = 48_000;
pub const TIME_BASE: Rational = Rational(1, RATE_HZ as i32);
const FORMAT: Sample = Sample::F32(sample::Type::Planar);
/// A longer gap in the source is filled with silence, so that sound stays with the picture.
const GAP_SAMPLES: i64 = RATE_HZ as i64 / 20;

pub struct AudioEncoder {
    decoder: decoder::Audio,
    resampler: Option<resampling::Context>,
    encoder: encoder::Audio,
    /// Left and right samples that do not fill an AAC frame yet.
    pending: [Vec<f32>; 2],
    samples_encoded: i64,
    pub ready: VecDeque<Packet>,
}

impl AudioEncoder {
    /// `None` where FFmpeg has no decoder for the stream.
    pub fn add_to(output: &mut Output, original: &Stream) -> Result<Option<Self>> {
        let Ok(decoder) = Context::from_parameters(original.parameters())?.decoder().audio() else { return Ok(None) };
        let codec = encoder::find(Id::AAC).ok_or(ffmpeg_next::Error::EncoderNotFound)?;
        let mut settings = Context::new_with_codec(codec).encoder().audio()?;
        settings.set_rate(RATE_HZ as i32);
        settings.set_format(FORMAT);
        settings.set_channel_layout(ChannelLayout::STEREO);
        settings.set_bit_rate(128_000);
        settings.set_time_base(TIME_BASE);
        settings.set_flags(Flags::GLOBAL_HEADER);
        let encoder = settings.open_with(ffmpeg_next::Dictionary::from_iter([("aac_coder", "fast")]))?;
        output.add_stream_with(&encoder)?.set_time_base(TIME_BASE);
        Ok(Some(Self {
            decoder,
            resampler: None,
            encoder,
            pending: Default::default(),
            samples_encoded: 0,
            ready: VecDeque::new(),
        }))
    }

    /// Takes a packet that starts at `start_sample` of the output. A damaged one becomes silence.
    pub fn push(&mut self, packet: &Packet, start_sample: i64) -> Result<()> {
        while start_sample - self.samples_encoded - self.pending[0].len() as i64 > GAP_SAMPLES {
            self.append([&[0.0; 256]; 2])?;
        }
        let mut decoded = Audio::empty();
        let is_sound = self.decoder.send_packet(packet).is_ok();
        while is_sound && self.decoder.receive_frame(&mut decoded).is_ok() {
            if decoded.channel_layout().is_empty() {
                decoded.set_channel_layout(ChannelLayout::default(decoded.channels().into()));
            }
            let input = (decoded.format(), decoded.channel_layout(), decoded.rate());
            let is_current = |resampler: &resampling::Context| {
                (resampler.input().format, resampler.input().channel_layout, resampler.input().rate) == input
            };
            let resampler = self.resampler.take().filter(is_current);
            let resampler = self.resampler.insert(match resampler {
                Some(resampler) => resampler,
                None => resampling::Context::get(input.0, input.1, input.2, FORMAT, ChannelLayout::STEREO, RATE_HZ)?,
            });
            let room = decoded.samples() * RATE_HZ as usize / input.2.max(1) as usize + 256;
            let mut resampled = Audio::new(FORMAT, room, ChannelLayout::STEREO);
            resampler.run(&decoded, &mut resampled)?;
            if resampled.samples() > 0 {
                self.append([resampled.plane(0), resampled.plane(1)])?;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        let padding = vec![0.0; self.encoder.frame_size() as usize - self.pending[0].len()];
        self.append([&padding; 2])?;
        self.encoder.send_eof()?;
        drain(&mut self.encoder, &mut self.ready)
    }

    fn append(&mut self, channels: [&[f32]; 2]) -> Result<()> {
        for (pending, samples) in self.pending.iter_mut().zip(channels) {
            pending.extend_from_slice(samples);
        }
        let frame_samples = self.encoder.frame_size() as usize;
        while self.pending[0].len() >= frame_samples {
            let mut frame = Audio::new(FORMAT, frame_samples, ChannelLayout::STEREO);
            frame.set_rate(RATE_HZ);
            frame.set_pts(Some(self.samples_encoded));
            for (channel, pending) in self.pending.iter_mut().enumerate() {
                frame.plane_mut(channel).copy_from_slice(pending.drain(..frame_samples).as_slice());
            }
            self.samples_encoded += frame_samples as i64;
            self.encoder.send_frame(&frame)?;
            drain(&mut self.encoder, &mut self.ready)?;
        }
        Ok(())
    }
}
