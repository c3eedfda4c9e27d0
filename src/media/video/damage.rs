//! Finds the packets that give no true picture, without decoding the whole file.
//!
//! Cheap signs make a packet suspect, and only the groups of pictures that hold a suspect are
//! decoded. A damaged packet takes the rest of its group with it, since a decoder would make those
//! pictures up from whatever came before.

use std::ops::Range;

use ffmpeg_next::codec::{Id, Parameters};
use ffmpeg_next::{Packet, ffi};
use memchr::memmem;

use super::decoder::{Decoder, Purpose};
use super::scan::{NO_TICK, ScannedPacket};
use super::timeline::Timeline;
use crate::error::Result;

/// Compressed data has no such run, except as padding.
const ZERO_RUN: [u8; 16] = [0; 16];
/// VP8 and VP9 decode any bytes, and code a flat picture with a few zeros.
const VPX_HOLE_BYTES: usize = 2048;
const JPEG_END: [u8; 2] = [0xff, 0xd9];
/// Of one group of pictures. Suspects further into it are not decoded.
const MAX_HELD_BYTES: usize = 64 << 20;
/// After this many suspect groups have decoded well, zeros and skips in time are taken for the encoder's habit.
const MAX_HARMLESS_GROUPS: u32 = 16;
const MAX_NAMED_PLACES: usize = 5;

/// Is shown each packet of a stream in turn.
pub struct DamageFinder {
    parameters: Parameters,
    /// The size of the length before each H.264 or H.265 unit, where they have one.
    length_bytes: Option<usize>,
    zeros: Option<memmem::Finder<'static>>,
    /// Whether the container is a stream, in which whole blocks can go missing without a word.
    is_stream: bool,
    /// The last packet's decoding time, and its step from the one before.
    last_tick: Option<(i64, i64)>,
    first_packet: Option<Packet>,
    /// The group before the present one, whose pictures its first few may need, and the present one.
    groups: [Vec<(u32, Packet)>; 2],
    held_bytes: usize,
    count: u32,
    /// The last packet whose position in the file is known.
    last_placed: u32,
    suspects: Vec<u32>,
    /// Suspects whose very start is spoilt, so that the damage began in the packet before.
    spills: Vec<u32>,
    last_ends_in_zero: bool,
    harmless_groups: u32,
    /// Packets at which the container noticed something wrong, and the last that it may have spoilt.
    alarms: Vec<(u32, u32)>,
    damaged: Vec<u32>,
}

impl DamageFinder {
    pub fn new(parameters: Parameters, is_stream: bool) -> Self {
        let codec = parameters.id();
        // SAFETY: the parameters are ours, and `extradata` has `extradata_size` bytes unless it is null.
        let (header, is_intra_only) = unsafe {
            let raw = &*parameters.as_ptr();
            let header =
                raw.extradata.as_ref().map(|first| std::slice::from_raw_parts(first, raw.extradata_size as usize));
            let descriptor = ffi::avcodec_descriptor_get(raw.codec_id).as_ref();
            (
                header.unwrap_or_default(),
                descriptor.is_none_or(|codec| codec.props & ffi::AV_CODEC_PROP_INTRA_ONLY != 0),
            )
        };
        let length_field = match (codec, header) {
            (Id::H264, [1, ..]) => header.get(4),
            (Id::HEVC, [1, ..]) => header.get(21),
            _ => None,
        };
        Self {
            length_bytes: length_field.map(|field| usize::from(field & 3) + 1),
            // Editing and lossless codecs are full of zeros.
            zeros: (!is_intra_only || codec == Id::MJPEG).then(|| memmem::Finder::new(&ZERO_RUN)),
            parameters,
            is_stream,
            last_tick: None,
            first_packet: None,
            groups: Default::default(),
            held_bytes: 0,
            count: 0,
            last_placed: 0,
            suspects: Vec::new(),
            spills: Vec::new(),
            last_ends_in_zero: false,
            harmless_groups: 0,
            alarms: Vec::new(),
            damaged: Vec::new(),
        }
    }

    /// `follows_damage` is whether the demuxer stepped over something to reach it. `follows_blank` is whether
    /// a blank block lies between it and the last packet whose position is known.
    pub fn push(&mut self, packet: Packet, follows_damage: bool, follows_blank: bool) -> Result<()> {
        let (number, skips_time) = (self.count, self.skips_time(&packet));
        if follows_blank && number > 0 {
            self.alarms.push((number - 1, number - 1));
            self.suspects.extend(self.last_placed..number);
        }
        if packet.position() >= 0 {
            self.last_placed = number;
        }
        if let Some(previous) = number.checked_sub(1).filter(|_| follows_damage) {
            self.alarms.push((previous, previous));
            self.suspects.push(previous);
        }
        if skips_time && self.is_stream && self.harmless_groups < MAX_HARMLESS_GROUPS {
            self.suspects.push(number - 1);
        }
        if packet.is_key() {
            self.end_group()?;
        }
        // A parser can put the container's flag on the packet before the one that it is about.
        let follows_flag = self.alarms.last().is_some_and(|(_, last)| *last == number);
        if packet.is_corrupt() {
            self.alarms.push((number, number + 1));
        }
        let data = packet.data().unwrap_or_default();
        let units = self.length_bytes.map_or_else(|| Some(vec![data]), |length_bytes| units(data, length_bytes));
        let has_zeros = self.zeros.as_ref().is_some_and(|zeros| zeros.find(data).is_some());
        if has_zeros && units.iter().flatten().any(|unit| has_hole(self.parameters.id(), unit)) {
            self.damaged.push(number);
        }
        // The JPEG decoder fills in a picture whose end is gone without a word. Some cameras never mark the end.
        let has_end = |packet: &Packet| memmem::rfind(packet.data().unwrap_or_default(), &JPEG_END).is_some();
        if has_zeros && self.parameters.id() == Id::MJPEG && !has_end(&packet) && self.first_packet.iter().any(has_end)
        {
            self.damaged.push(number);
        }
        let is_blank = self.parameters.id() != Id::RAWVIDEO && data.iter().all(|byte| *byte == 0);
        let has_odd_zeros = is_blank || (has_zeros && self.harmless_groups < MAX_HARMLESS_GROUPS);
        if follows_damage || follows_flag || packet.is_corrupt() || units.is_none() || has_odd_zeros {
            self.suspects.push(number);
        }
        if units.is_none() && number > 0 && (self.last_ends_in_zero || !data.starts_with(&ZERO_RUN)) {
            self.spills.push(number);
        }
        self.last_ends_in_zero = data.ends_with(&[0]);
        self.first_packet.get_or_insert_with(|| packet.clone());
        self.held_bytes += packet.size();
        if self.held_bytes <= MAX_HELD_BYTES {
            self.groups[1].push((number, packet));
        }
        self.count += 1;
        Ok(())
    }

    fn skips_time(&mut self, packet: &Packet) -> bool {
        let Some(tick) = packet.dts() else { return false };
        let (last, last_step) = self.last_tick.unwrap_or((tick, 0));
        let step = tick.saturating_sub(last);
        self.last_tick = Some((tick, step));
        last_step > 0 && step > last_step.saturating_add(last_step / 2)
    }

    fn end_group(&mut self) -> Result<()> {
        if !self.suspects.is_empty() {
            self.suspects.sort_unstable();
            let mut decoder = Decoder::open(self.parameters.clone(), Purpose::Check)?;
            self.first_packet.iter().for_each(|first| decoder.prime(first));
            let failures = decoder.failures(self.groups.iter().flatten());
            match failures.into_iter().filter(|packet| self.suspects.binary_search(packet).is_ok()).min() {
                Some(first) => self.damaged.extend([first, first - u32::from(self.spills.contains(&first))]),
                None => self.harmless_groups += 1,
            }
        }
        self.suspects.clear();
        self.spills.clear();
        (self.groups, self.held_bytes) = ([std::mem::take(&mut self.groups[1]), Vec::new()], 0);
        Ok(())
    }

    /// Sets `is_lost` in `packets`. `ends_in_damage` is whether the demuxer stepped over something after the last.
    pub fn finish(mut self, packets: &mut [ScannedPacket], ends_in_damage: bool) -> Result<()> {
        self.suspects.extend(self.count.checked_sub(1).filter(|_| self.is_stream || ends_in_damage));
        self.end_group()?;
        // Joined recordings raise alarms too. One that has a gap in time beside it has lost packets.
        let gaps = if self.alarms.is_empty() { Vec::new() } else { widened_gaps(packets) };
        let is_beside_gap = |packet: u32| {
            packets.get(packet as usize).is_some_and(|packet| {
                gaps.get(gaps.partition_point(|gap| gap.end <= packet.pts)).is_some_and(|gap| gap.contains(&packet.pts))
            })
        };
        // A recording that was joined on starts with a keyframe, and may well follow a pause.
        let is_join = |first: u32, last: u32| {
            self.is_stream && first < last && packets.iter().skip(last as usize).take(2).any(|packet| packet.is_key)
        };
        let losses = (self.alarms.iter())
            .filter(|(first, last)| !is_join(*first, *last) && (is_beside_gap(*first) || is_beside_gap(last + 1)));
        self.damaged.extend(losses.flat_map(|(first, last)| [first, last]));
        for packet in self.damaged {
            packets.get_mut(packet as usize).into_iter().for_each(|packet| packet.is_lost = true);
        }

        let (mut is_spoilt, mut spoilt_before_tick) = (false, NO_TICK);
        // What comes before the first keyframe was never going to be shown.
        let first_keyframe = packets.iter().position(|packet| packet.is_key).unwrap_or(0);
        packets[..first_keyframe].iter_mut().for_each(|packet| packet.is_lost = false);
        for packet in &mut packets[first_keyframe..] {
            if packet.is_key {
                // In an open group, the pictures shown before its keyframe need the group before.
                (is_spoilt, spoilt_before_tick) = (false, if is_spoilt { packet.pts } else { NO_TICK });
            }
            is_spoilt |= packet.is_lost;
            packet.is_lost = is_spoilt || (packet.pts != NO_TICK && packet.pts < spoilt_before_tick);
        }
        Ok(())
    }
}

/// A packet's units, or `None` if their lengths do not add up to it.
pub fn units(mut data: &[u8], length_bytes: usize) -> Option<Vec<&[u8]>> {
    let mut units = Vec::new();
    while !data.is_empty() {
        let (length, rest) = data.split_at_checked(length_bytes)?;
        let length = length.iter().fold(0, |length, byte| length << 8 | usize::from(*byte));
        let (unit, rest) = rest.split_at_checked(length).filter(|_| length > 0)?;
        units.push(unit);
        data = rest;
    }
    Some(units)
}

/// Whether a picture's coded data has zeros that no encoder writes. Decoders need not notice them.
pub fn has_hole(codec: Id, unit: &[u8]) -> bool {
    let (mut searched_bytes, mut header) = (0, unit.first().copied().unwrap_or(0));
    while let Some(start) = memmem::find(&unit[searched_bytes..], &ZERO_RUN).map(|start| start + searched_bytes) {
        let Some(length) = unit[start..].iter().position(|byte| *byte != 0) else { break };
        let unseen = searched_bytes.saturating_sub(2);
        header = memmem::rfind(&unit[unseen..start], &[0, 0, 1]).map_or(header, |code| unit[unseen + code + 3]);
        searched_bytes = start + length;
        // In a slice, only a start code may follow zeros. Cameras' own metadata breaks that rule.
        let is_slice = match codec {
            Id::H264 => (1..=5).contains(&(header & 0x1f)),
            Id::HEVC => header >> 1 < 32,
            Id::MPEG1VIDEO | Id::MPEG2VIDEO => (0x01..=0xaf).contains(&header),
            _ => false,
        };
        if (is_slice && unit[searched_bytes] != 1) || (matches!(codec, Id::VP8 | Id::VP9) && length >= VPX_HOLE_BYTES) {
            return true;
        }
    }
    false
}

/// The times in which frames are absent, in order, each widened by as much as frames are reordered.
fn widened_gaps(packets: &[ScannedPacket]) -> Vec<Range<i64>> {
    const REORDERED_FRAMES: i64 = 5;
    let mut ticks: Vec<i64> = packets.iter().map(|packet| packet.pts).collect();
    ticks.sort_unstable();
    if ticks.len() < 2 || ticks[0] == NO_TICK {
        return Vec::new();
    }
    let step = usual_step(&ticks);
    let gaps = ticks.windows(2).filter(|pair| pair[1] - pair[0] > step + step / 2);
    gaps.map(|pair| pair[0] - REORDERED_FRAMES * step..pair[1] + REORDERED_FRAMES * step).collect()
}

/// The median time from one frame to the next.
fn usual_step(ticks: &[i64]) -> i64 {
    let mut steps: Vec<i64> = ticks.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_unstable();
    steps.get(steps.len() / 2).copied().unwrap_or(0)
}

/// A sentence that says where frames were lost, if any were.
pub fn warning(packets: &[ScannedPacket], timeline: &Timeline) -> Option<String> {
    // The frame that follows each loss, or `None` for the end.
    let (mut resumptions, mut has_lost) = (Vec::new(), false);
    for (packet, frame) in packets.iter().zip(&timeline.packet_frames) {
        if frame.is_some() && std::mem::take(&mut has_lost) {
            resumptions.push(*frame);
        }
        has_lost |= packet.is_lost;
    }
    resumptions.extend(has_lost.then_some(None));
    // Pictures that are shown before a keyframe are stored after it, and belong to the same loss.
    resumptions.dedup_by(|later, earlier| *later == earlier.map(|frame| frame + 1));
    if resumptions.is_empty() {
        return None;
    }
    let step = usual_step(&timeline.ticks);
    let end_of = |frame: usize| timeline.secs(timeline.ticks[frame] + step);
    let place = |resumption: &Option<u32>| match resumption.map(|frame| frame as usize) {
        None => format!("from {:.2} s to its end", end_of(timeline.ticks.len() - 1)),
        Some(0) => "at its start".to_owned(),
        // Without timestamps, later frames move up to close the gap.
        Some(frame) if timeline.ticks[frame] - timeline.ticks[frame - 1] <= step => {
            format!("at {:.2} s", end_of(frame - 1))
        }
        Some(frame) => format!("from {:.2} s to {:.2} s", end_of(frame - 1), timeline.secs(timeline.ticks[frame])),
    };
    let mut places: Vec<_> = resumptions.iter().take(MAX_NAMED_PLACES).map(place).collect();
    if resumptions.len() > MAX_NAMED_PLACES {
        places.push(format!("and in {} more places", resumptions.len() - MAX_NAMED_PLACES));
    }
    Some(format!("The file is damaged {}. The frames there cannot be decoded, and are left out.", places.join(", ")))
}
