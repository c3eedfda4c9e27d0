//! The original's video packets, retimed from the index.

use ffmpeg_next::Packet;
use ffmpeg_next::format::context::Output;

use super::{VideoTrack, add_copied_stream};
use crate::error::Result;
use crate::media::MediaFile;
use crate::media::video::{Demuxer, Timeline};

pub struct Remuxer<'a> {
    demuxer: Demuxer,
    timeline: &'a Timeline,
    packets_read: u32,
    packets_written: usize,
    /// How far decode times run ahead of the frames' times, so that none follows its own frame's.
    lead_ticks: i64,
}

impl<'a> Remuxer<'a> {
    pub fn add_to(output: &mut Output, source: &MediaFile, timeline: &'a Timeline) -> Result<Self> {
        let mut demuxer = Demuxer::open(source)?;
        demuxer.select(&[timeline.stream]);
        let aspect = demuxer.pixel_aspect(timeline.stream, None)?.into();
        let mut stream = add_copied_stream(output, &demuxer.stream(timeline.stream)?)?;
        // SAFETY: the stream has its parameters. Muxers differ in which of the two they read.
        unsafe {
            let stream = &mut *stream.as_mut_ptr();
            (stream.sample_aspect_ratio, (*stream.codecpar).sample_aspect_ratio) = (aspect, aspect);
        }
        let leads = timeline
            .packet_frames
            .iter()
            .flatten()
            .zip(&timeline.ticks)
            .map(|(frame, tick)| tick - timeline.ticks[*frame as usize]);
        Ok(Self { demuxer, timeline, packets_read: 0, packets_written: 0, lead_ticks: leads.max().unwrap_or(0) })
    }
}

impl VideoTrack for Remuxer<'_> {
    fn next_packet(&mut self) -> Result<Option<(Packet, u32)>> {
        while let Some(mut packet) = self.demuxer.next_packet(self.timeline.stream)? {
            self.packets_read += 1;
            if let Some(frame) = self.timeline.frame_of_packet(self.packets_read - 1) {
                packet.set_pts(Some(self.timeline.ticks[frame as usize]));
                packet.set_dts(Some(self.timeline.ticks[self.packets_written] - self.lead_ticks));
                self.packets_written += 1;
                return Ok(Some((packet, frame)));
            }
        }
        Ok(None)
    }
}
