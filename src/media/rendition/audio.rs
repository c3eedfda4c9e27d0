//! The original's sound on the rendition's timeline: copied where browsers decode it, else as AAC.

use ffmpeg_next::codec::Id;
use ffmpeg_next::format::context::Output;
use ffmpeg_next::{Rational, Rescale};

use super::audio_encoder::{AudioEncoder, TIME_BASE};
use super::{add_copied_stream, write_packet};
use crate::error::Result;
use crate::media::MediaFile;
use crate::media::container::Container;
use crate::media::video::{Clock, Demuxer, Timeline};

const OUTPUT_STREAM: usize = 1;

pub struct AudioTrack {
    demuxer: Demuxer,
    stream: usize,
    time_base: Rational,
    clock: Clock,
    origin_tick: i64,
    /// Sound is cut where the picture ends.
    end_secs: f64,
    last_tick: Option<i64>,
    encoder: Option<AudioEncoder>,
}

impl AudioTrack {
    /// `None` where the file has no sound that FFmpeg can decode.
    pub fn add_to(output: &mut Output, source: &MediaFile, timeline: &Timeline, is_webm: bool) -> Result<Option<Self>> {
        let mut demuxer = Demuxer::open(source)?;
        let Some(audio) = demuxer.main_audio() else { return Ok(None) };
        let (stream, time_base) = (audio.index(), audio.time_base());
        // AVI's packets need not be whole audio frames, which MP4 requires.
        let encoder = if is_webm || (audio.parameters().id() == Id::AAC && demuxer.container != Container::Avi) {
            add_copied_stream(output, &audio)?;
            None
        } else {
            let Some(encoder) = AudioEncoder::add_to(output, &audio)? else { return Ok(None) };
            Some(encoder)
        };
        demuxer.select(&[stream]);
        let origin_tick = timeline.origin_tick.rescale(timeline.time_base, time_base);
        let (clock, end_secs) = (demuxer.clock(stream)?, timeline.secs(timeline.end_tick));
        Ok(Some(Self { demuxer, stream, time_base, clock, origin_tick, end_secs, last_tick: None, encoder }))
    }

    /// Writes the sound up to `until_secs`. Infinity writes the rest, and ends the track.
    pub fn write_until(&mut self, output: &mut Output, until_secs: f64) -> Result<()> {
        let secs_per_tick = f64::from(self.time_base);
        while self.last_tick.is_none_or(|tick| tick as f64 * secs_per_tick < until_secs.min(self.end_secs))
            && let Some(mut packet) = self.demuxer.next_packet(self.stream)?
        {
            let offset = self.clock.offset(&packet).saturating_sub(self.origin_tick);
            let following = self.last_tick.map_or(0, |tick| tick.saturating_add(1));
            let tick = packet.pts().or(packet.dts()).map_or(following, |tick| tick.saturating_add(offset));
            if tick < 0 || tick as f64 * secs_per_tick > self.end_secs {
                continue;
            }
            let tick = *self.last_tick.insert(tick.max(following));
            match &mut self.encoder {
                Some(encoder) => encoder.push(&packet, tick.rescale(self.time_base, TIME_BASE))?,
                None => {
                    packet.set_pts(Some(tick));
                    packet.set_dts(Some(tick));
                    write_packet(output, packet, OUTPUT_STREAM, self.time_base)?;
                }
            }
        }
        if let Some(encoder) = &mut self.encoder {
            if until_secs.is_infinite() {
                encoder.finish()?;
            }
            encoder.ready.drain(..).try_for_each(|packet| write_packet(output, packet, OUTPUT_STREAM, TIME_BASE))?;
        }
        Ok(())
    }
}
