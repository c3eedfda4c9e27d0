//! Decodes frames by number, seeking only when that is the shorter way.

use ffmpeg_next::Packet;
use ffmpeg_next::frame::Video;

use super::colour::RgbConverter;
use super::decoder::{Decoder, Purpose, was_patched_up};
use super::demuxer::Demuxer;
use super::timeline::Timeline;
use crate::error::Result;
use crate::media::geometry::Geometry;
use crate::media::{Index, Picture, Readable};

/// Decoding this many frames more is cheaper than restarting the decoder at a keyframe.
const SEEK_COST_FRAMES: u32 = 4;

/// How many earlier keyframes are tried before a frame counts as damaged.
const EARLIER_STARTS: usize = 2;

pub struct VideoReader {
    packets: Packets,
    first_packet: Option<Packet>,
    run: Option<Run>,
    converter: RgbConverter,
}

/// Decoding since the last seek.
struct Run {
    decoder: Decoder,
    /// Earlier frames that come out lack their references.
    first_frame: u32,
    purpose: Purpose,
    current: Option<Decoded>,
    /// Decoded already, because the frame before it was damaged.
    upcoming: Option<Decoded>,
}

struct Decoded {
    frame: u32,
    packet: u32,
    picture: Video,
}

impl VideoReader {
    pub fn open(source: &dyn Readable, index: &Index) -> Result<Self> {
        let mut packets = Packets::open(source, Timeline::of(index))?;
        packets.held = packets.demuxer.next_packet(packets.stream)?;
        Ok(Self { first_packet: packets.held.clone(), packets, run: None, converter: RgbConverter::default() })
    }

    pub fn is_near(&self, index: &Index, frame: u32) -> bool {
        let current = self.run.as_ref().and_then(|run| run.current.as_ref());
        current.is_some_and(|current| {
            current.frame <= frame && index.keyframe_at_or_before(frame) <= current.frame + SEEK_COST_FRAMES
        })
    }

    /// `None` where the frame gives no picture. Otherwise also whether it, and all that it may need, decoded whole.
    pub fn read(&mut self, source: &dyn Readable, index: &Index, frame: u32) -> Result<Option<(Picture, bool)>> {
        let timeline = Timeline::of(index);
        let mut keyframe = timeline.keyframe_for(frame);
        let mut run = match self.is_near(index, frame).then(|| self.run.take()).flatten() {
            Some(run) => run,
            None => self.start_at(source, timeline, keyframe, Purpose::Read)?,
        };
        run.advance_to(frame, &mut self.packets, timeline)?;
        // After a seek into an open GOP, the decoder can hold back a picture that is whole.
        for _ in 0..EARLIER_STARTS {
            let Some(tried) = keyframe.filter(|_| run.current.as_ref().is_none_or(|reached| reached.frame != frame))
            else {
                break;
            };
            keyframe = tried.checked_sub(1);
            run = self.start_at(source, timeline, keyframe, run.purpose)?;
            run.advance_to(frame, &mut self.packets, timeline)?;
        }
        if run.purpose == Purpose::Read && !run.decoder.failed_packets.is_empty() {
            run = self.start_at(source, timeline, keyframe, Purpose::ReadDamaged)?;
            run.advance_to(frame, &mut self.packets, timeline)?;
        }
        let run = self.run.insert(run);
        let Some(Decoded { packet, picture, .. }) = run.current.as_ref().filter(|reached| reached.frame == frame)
        else {
            return Ok(None);
        };
        let group_start = timeline.keyframe_for(frame).map_or(0, |keyframe| timeline.keyframes[keyframe].packet);
        run.decoder.failed_packets.retain(|failed| {
            *failed >= group_start && timeline.frame_of_packet(*failed).is_some_and(|frame| frame >= run.first_frame)
        });
        let is_intact = !was_patched_up(picture) && run.decoder.failed_packets.iter().all(|failed| failed > packet);
        let aspect = self.packets.demuxer.pixel_aspect(timeline.stream, Some(picture))?;
        let shape = Geometry::new((picture.width(), picture.height()), aspect.into(), index.geometry.orientation());
        Ok(Some((Picture { pixels: self.converter.convert(picture)?, shape, canvas: index.geometry }, is_intact)))
    }

    /// A new decoder at a keyframe, or at the start of the file. Being new, it remembers nothing
    /// of later parts of the stream, so the same frame always comes out the same.
    fn start_at(
        &mut self,
        source: &dyn Readable,
        timeline: &Timeline,
        keyframe: Option<usize>,
        purpose: Purpose,
    ) -> Result<Run> {
        self.run = None;
        self.packets.go_to(source, timeline, keyframe)?;
        let mut decoder = Decoder::open(self.packets.demuxer.stream(timeline.stream)?.parameters(), purpose)?;
        if let Some(first_packet) = self.first_packet.as_ref().filter(|_| self.packets.next_number > 0) {
            decoder.prime(first_packet);
        }
        let first_frame = keyframe.map_or(0, |keyframe| timeline.keyframes[keyframe].first_frame);
        Ok(Run { decoder, first_frame, purpose, current: None, upcoming: None })
    }
}

impl Run {
    /// Leaves in `current` the last decodable frame at or before `target`.
    fn advance_to(&mut self, target: u32, packets: &mut Packets, timeline: &Timeline) -> Result<()> {
        let mut feed = || {
            let is_wanted = |number| timeline.frame_of_packet(number).is_some_and(|frame| frame >= target);
            let packet = packets.next()?.filter(|(_, number)| (*number as usize) < timeline.packet_frames.len());
            Ok(packet.map(|(packet, number)| (packet, number, is_wanted(number))))
        };
        while self.current.as_ref().is_none_or(|current| current.frame < target) {
            match &self.upcoming {
                Some(upcoming) if upcoming.frame > target => break,
                Some(_) => self.current = self.upcoming.take(),
                None => {
                    let Some((number, picture)) = self.decoder.next_picture(&mut feed)? else { break };
                    let frame = timeline.frame_of_packet(number).filter(|frame| *frame >= self.first_frame);
                    self.upcoming = frame.map(|frame| Decoded { frame, packet: number, picture });
                }
            }
        }
        Ok(())
    }
}

/// A stream's packets with their numbers, which stay right across seeks.
struct Packets {
    demuxer: Demuxer,
    stream: usize,
    next_number: u32,
    /// The next packet, if it has been read already.
    held: Option<Packet>,
}

impl Packets {
    fn open(source: &dyn Readable, timeline: &Timeline) -> Result<Self> {
        let mut demuxer = Demuxer::open(source)?;
        demuxer.select(&[timeline.stream]);
        Ok(Self { demuxer, stream: timeline.stream, next_number: 0, held: None })
    }

    fn next(&mut self) -> Result<Option<(Packet, u32)>> {
        let packet = if self.held.is_some() { self.held.take() } else { self.demuxer.next_packet(self.stream)? };
        self.next_number += 1;
        Ok(packet.map(|packet| (packet, self.next_number - 1)))
    }

    fn go_to(&mut self, source: &dyn Readable, timeline: &Timeline, keyframe: Option<usize>) -> Result<()> {
        let wanted = keyframe.map_or(0, |keyframe| timeline.keyframes[keyframe].packet);
        // Demuxers may land late, so each try aims further back. Counting from the start never
        // fails, and only a file that is opened afresh gives its first packet the palette.
        let earlier = keyframe.filter(|_| wanted > 0).map_or(&[][..], |keyframe| &timeline.keyframes[..=keyframe]);
        let recognizable = || earlier.iter().rev().filter(|keyframe| keyframe.position >= 0);
        let mut aims = [0, 1, 4, 32].into_iter().filter_map(|back| recognizable().nth(back));
        let mut is_placed = self.next_number == wanted;
        while !is_placed && let Some(aim) = aims.next() {
            is_placed = self.demuxer.seek(self.stream, aim) && self.find_place(timeline)? && self.next_number <= wanted;
        }
        if !is_placed {
            *self = Self::open(source, timeline)?;
        }
        while self.next_number < wanted && self.next()?.is_some() {}
        Ok(())
    }

    /// Reads on to a packet that the timeline knows, and holds it.
    fn find_place(&mut self, timeline: &Timeline) -> Result<bool> {
        while let Some(packet) = self.demuxer.next_packet(self.stream)? {
            let timestamp = packet.pts().or(packet.dts()).unwrap_or(0);
            let same_bytes = timeline.keyframes.iter().filter(|keyframe| {
                keyframe.position >= 0
                    && keyframe.position == packet.position() as i64
                    && keyframe.bytes as usize == packet.size()
            });
            // An edit list can play the same bytes twice.
            if let Some(keyframe) = packet
                .is_key()
                .then(|| same_bytes.min_by_key(|keyframe| keyframe.timestamp.abs_diff(timestamp)))
                .flatten()
            {
                (self.next_number, self.held) = (keyframe.packet, Some(packet));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
