//! Builds a video's index: from its packets alone where each is one frame, else by decoding.

use ffmpeg_next::codec::{Id, packet::side_data};
use ffmpeg_next::frame::{self, Video};
use image::metadata::Orientation;

use super::decoder::{Decoder, Purpose};
use super::demuxer::Demuxer;
use super::playback::{self, Traits};
use super::scan::{NO_TICK, Scan, ScannedPacket, scan};
use super::timeline::{Keyframe, Timeline};
use super::{blank_blocks, damage};
use crate::error::{Code, Result, fail};
use crate::media::container::{self, Container};
use crate::media::geometry::{Geometry, orientation_of_matrix};
use crate::media::index::CUT_SHORT_WARNING;
use crate::media::{Index, Limits, MediaFile, Playback, memory};

/// Interlaced streams may hold one packet per field, which this many frames would reveal.
const INTERLACED_TRIAL_FRAMES: usize = 12;
/// MPEG-4's "no change" packets, which give no picture, are shorter than this.
const SMALLEST_PICTURE_BYTES: usize = 20;
const MISPLACED_FRAMES: u64 = 8;
/// A decoder holds up to about 16 pictures.
const DECODER_BYTES_PER_PIXEL: u64 = 24;

pub fn index(source: &MediaFile, head: &[u8], limits: Limits) -> Result<Index> {
    let mut demuxer = Demuxer::open(source).map_err(|error| match container::brand(head) {
        Some(_) if error.code == Code::UnsupportedMedia => error.code.because(
            "this MP4 or MOV file has no readable index, which happens when a recording or a copy is cut short; copy it again, or repair it",
        ),
        _ => error,
    })?;
    let Some(video) = demuxer.main_video() else {
        fail!(UnsupportedMedia, "the file has no video, only audio or data; choose a video or a photo")
    };
    let (stream, codec, time_base) = (video.index(), video.parameters().id(), video.time_base());
    // SAFETY: an open stream has its parameters.
    let (declared_width, declared_height, reorder_depth) = unsafe {
        let parameters = &*video.parameters().as_ptr();
        (parameters.width, parameters.height, parameters.video_delay)
    };
    limits.check_size(declared_width.unsigned_abs(), declared_height.unsigned_abs())?;
    if time_base.numerator() <= 0 || time_base.denominator() <= 0 {
        fail!(UnsupportedMedia, "the video has no valid time base; convert it to MP4");
    }
    let _memory =
        memory::reserve((declared_width.unsigned_abs(), declared_height.unsigned_abs()), DECODER_BYTES_PER_PIXEL)?;
    let matrix = video.side_data().find(|data| data.kind() == side_data::Type::DisplayMatrix);
    let stream_orientation = matrix.map(|matrix| orientation_of_matrix(matrix.data()));
    let audio_codec = demuxer.main_audio().map(|audio| audio.parameters().id());
    let (container, has_other_video) = (demuxer.container, demuxer.video_streams().count() > 1);

    // Only the header's length tells that one of these is cut short, and its audio may be the longest stream.
    let is_judged_by_length =
        matches!(demuxer.content_type(head), "video/x-flv" | "video/x-ms-asf" | "video/x-msvideo");
    if !is_judged_by_length {
        demuxer.select(&[stream]);
    }
    let skips_blanks =
        container == Container::MpegPs || matches!(demuxer.content_type(head), "video/x-ms-asf" | "video/x-flv");
    let blanks = if skips_blanks { blank_blocks::find(source.open()?)? } else { Vec::new() };
    let mut scan = scan(&mut demuxer, stream, &blanks, limits)?;
    let mut structure = container.inspect(source.open()?)?;
    let ends_early = (is_judged_by_length && demuxer.ends_before_stated())
        || (demuxer.met_damage && span_secs(&scan, time_base.into()) + 1.0 < demuxer.duration_secs());
    let ends_in_a_picture = match &scan.packets[..] {
        [.., before, last] if last.is_lost && !before.is_lost => true,
        _ => scan.last_is_incomplete && !container.is_stream(),
    };
    // MPEG-TS does not record how long a video packet should be.
    if ends_in_a_picture || (structure.is_cut_short && container == Container::MpegTs) {
        scan.packets.pop();
    }
    structure.is_cut_short |= ends_early || ends_in_a_picture;

    let mut pictures = Pictures::open(source, stream, &scan, Purpose::Probe)?;
    let undecodable = || {
        Code::UnsupportedMedia.because("no frame of the video can be decoded; it is damaged, encrypted or cut short")
    };
    let (first_packet, first) = pictures.next()?.ok_or_else(undecodable)?;
    let has_true_timestamps =
        scan.packets.iter().all(|packet| packet.pts != NO_TICK) && (container != Container::Avi || reorder_depth == 0);
    let is_one_frame_a_packet = matches!(codec, Id::H264 | Id::HEVC | Id::VP8 | Id::VP9 | Id::AV1 | Id::MPEG2VIDEO)
        || scan.smallest_packet_bytes >= SMALLEST_PICTURE_BYTES;
    let mut shown = (has_true_timestamps && is_one_frame_a_packet).then(|| shown_by_timestamp(&scan, first_packet));
    if let Some(expected) = shown.as_ref().filter(|_| first.is_interlaced()) {
        let trial = pictures.packet_numbers(INTERLACED_TRIAL_FRAMES)?;
        shown = expected[1..].starts_with(&trial).then(|| expected.clone());
    }
    let shown = match shown {
        Some(shown) => shown,
        None => Pictures::open(source, stream, &scan, Purpose::Index)?.packet_numbers(usize::MAX)?,
    };
    if shown.is_empty() {
        return Err(undecodable());
    }

    let frame_matrix = first.side_data(frame::side_data::Type::DisplayMatrix);
    let orientation = stream_orientation.or(frame_matrix.map(|matrix| orientation_of_matrix(matrix.data())));
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    let geometry =
        Geometry::new((first.width(), first.height()), demuxer.pixel_aspect(stream, Some(&first))?.into(), orientation);
    limits.check_size(geometry.width, geometry.height)?;

    let (mut timeline, was_retimed) =
        timeline(&scan, shown, has_true_timestamps, stream, (time_base.numerator(), time_base.denominator()));
    let content_type = demuxer.content_type(head);
    let playback = playback::plan(
        &Traits {
            container,
            content_type,
            structure: &structure,
            codec,
            audio_codec,
            has_other_video,
            is_damaged: scan.packets.iter().any(|packet| packet.is_lost),
            changes_size: scan.changes_size,
            refreshes_gradually: scan.refreshes_gradually,
            was_retimed,
            seeks_land_late: container == Container::Mp4 && seeks_land_late(&scan),
            orientation,
        },
        &first,
        &timeline,
    );
    if playback != Playback::Original {
        timeline.origin_tick = timeline.ticks[0];
        let origin_tick = timeline.origin_tick;
        timeline.ticks.iter_mut().chain([&mut timeline.end_tick]).for_each(|tick| *tick -= origin_tick);
    }
    let assumed_rate = (container == Container::Raw).then(|| {
        let frames_per_sec = timeline.ticks.len() as f64 / timeline.secs(timeline.end_tick - timeline.ticks[0]);
        format!(
            "The file has no timestamps, so {} frames a second was assumed.",
            (frames_per_sec * 100.0).round() / 100.0
        )
    });
    let cut_short = structure.is_cut_short.then(|| CUT_SHORT_WARNING.to_owned());
    let warnings = [cut_short, damage::warning(&scan.packets, &timeline), assumed_rate].into_iter().flatten().collect();
    Ok(Index { content_type: content_type.to_owned(), playback, warnings, geometry, timeline: Some(timeline) })
}

/// From the earliest timestamp to the latest.
fn span_secs(scan: &Scan, tick_secs: f64) -> f64 {
    let ticks = || scan.packets.iter().map(|packet| packet.pts).filter(|tick| *tick != NO_TICK);
    ticks().max().zip(ticks().min()).map_or(0.0, |(last, first)| (last - first) as f64 * tick_secs)
}

/// The packets that show a frame, in the order shown. Those ahead of the first picture depend on
/// data from before the file's start.
fn shown_by_timestamp(scan: &Scan, first_packet: u32) -> Vec<u32> {
    let place = |packet: u32| (scan.packets[packet as usize].pts, packet);
    let is_shown = |packet: &u32| scan.packets[*packet as usize].is_shown() && place(*packet) >= place(first_packet);
    let mut shown: Vec<u32> = (0..scan.packets.len() as u32).filter(is_shown).collect();
    shown.sort_by_key(|packet| place(*packet));
    shown
}

/// Browsers pick an MP4's keyframe by its decode time, moved by the edit list's one offset. A
/// keyframe that is decoded further ahead than that is picked for the frames just before it.
fn seeks_land_late(scan: &Scan) -> bool {
    let keyframes = scan.keyframes.iter().filter_map(|keyframe| scan.packets.get(keyframe.packet as usize));
    let lead_ticks = |packet: &ScannedPacket| packet.pts.saturating_sub(packet.dts);
    let offset_ticks = scan.packets.first().filter(|first| first.dts != 0).map_or(0, lead_ticks);
    keyframes.skip(1).any(|keyframe| lead_ticks(keyframe) > offset_ticks.saturating_add(1))
}

/// Also returns whether any frame's time had to be made up or moved.
fn timeline(
    scan: &Scan,
    shown: Vec<u32>,
    has_true_timestamps: bool,
    stream: usize,
    time_base: (i32, i32),
) -> (Timeline, bool) {
    let mut packet_frames = vec![None; scan.packets.len()];
    let mut ticks = Vec::with_capacity(shown.len());
    let has_decode_times = shown.iter().all(|packet| scan.packets[*packet as usize].dts != NO_TICK);
    for packet in shown.into_iter().map(|packet| packet as usize) {
        if packet_frames[packet].is_none() {
            packet_frames[packet] = Some(ticks.len() as u32);
            ticks.push(if has_true_timestamps || !has_decode_times {
                scan.packets[packet].pts
            } else {
                scan.packets[packet].dts
            });
        }
    }
    if !has_true_timestamps && has_decode_times {
        ticks.sort_unstable();
    }

    // A browser can only seek to a frame that has a time of its own.
    let millisecond_ticks = (i64::from(time_base.1) / i64::from(time_base.0) / 1000).max(1);
    let mut was_retimed = !has_true_timestamps;
    // An interlaced stream may have a packet for each field.
    let packets_per_frame =
        (scan.packets.iter().filter(|packet| packet.is_shown()).count() as f64 / ticks.len() as f64).round();
    let frame_ticks = scan.last_duration_ticks * if packets_per_frame == 2.0 { 2 } else { 1 };
    if ticks[0] == NO_TICK {
        ticks[0] = 0;
    }
    // A stream that stamps only a few of its frames can put a stamp on a neighbour.
    let steady = (0..ticks.len() as i64).map(|frame| ticks[0].saturating_add(frame.saturating_mul(frame_ticks)));
    let is_close = |(steady, tick): (i64, &i64)| {
        *tick == NO_TICK || tick.abs_diff(steady) <= MISPLACED_FRAMES * frame_ticks as u64
    };
    if !has_true_timestamps
        && scan.packets.iter().filter(|packet| packet.pts == NO_TICK).count() * 2 > ticks.len()
        && steady.clone().zip(&ticks).all(is_close)
    {
        ticks = steady.collect();
    }
    for frame in 1..ticks.len() {
        if ticks[frame] <= ticks[frame - 1] {
            let step = if ticks[frame] == NO_TICK { frame_ticks } else { 0 };
            (ticks[frame], was_retimed) = (ticks[frame - 1].saturating_add(step.max(millisecond_ticks)), true);
        }
    }
    let last_tick = ticks[ticks.len() - 1];
    let mean_step = (last_tick - ticks[0]) / (ticks.len() as i64 - 1).max(1);
    let end_tick = last_tick.saturating_add(if scan.last_duration_ticks > 0 {
        scan.last_duration_ticks
    } else {
        mean_step.max(millisecond_ticks)
    });

    let mut keyframes: Vec<Keyframe> = Vec::new();
    for keyframe in &scan.keyframes {
        let Some(packet) = scan.packets.get(keyframe.packet as usize) else { break };
        // An edit list hides the keyframe that its first frames are decoded from.
        let hidden_frame = || {
            (has_true_timestamps && packet.is_hidden).then(|| ticks.partition_point(|tick| *tick <= packet.pts) as u32)
        };
        if let Some(first_frame) = packet_frames[keyframe.packet as usize].or_else(hidden_frame)
            && keyframes.last().is_none_or(|last| last.first_frame < first_frame)
        {
            keyframes.push(Keyframe { first_frame, ..*keyframe });
        }
    }
    (Timeline { stream, time_base, ticks, end_tick, origin_tick: 0, packet_frames, keyframes }, was_retimed)
}

/// The pictures of a scanned stream, from its start.
struct Pictures<'a> {
    demuxer: Demuxer,
    decoder: Decoder,
    stream: usize,
    scan: &'a Scan,
    numbers: std::ops::Range<u32>,
}

impl<'a> Pictures<'a> {
    fn open(source: &MediaFile, stream: usize, scan: &'a Scan, purpose: Purpose) -> Result<Self> {
        let mut demuxer = Demuxer::open(source)?;
        demuxer.select(&[stream]);
        let decoder = Decoder::open(demuxer.stream(stream)?.parameters(), purpose)?;
        Ok(Self { demuxer, decoder, stream, scan, numbers: 0..scan.packets.len() as u32 })
    }

    fn next(&mut self) -> Result<Option<(u32, Video)>> {
        let mut feed = || {
            Ok(self
                .demuxer
                .next_packet(self.stream)?
                .zip(self.numbers.next())
                .map(|(packet, number)| (packet, number, true)))
        };
        while let Some((number, picture)) = self.decoder.next_picture(&mut feed)? {
            if self.scan.packets.get(number as usize).is_some_and(ScannedPacket::is_shown) {
                return Ok(Some((number, picture)));
            }
        }
        Ok(None)
    }

    fn packet_numbers(&mut self, limit: usize) -> Result<Vec<u32>> {
        std::iter::from_fn(|| self.next().transpose()).take(limit).map(|picture| Ok(picture?.0)).collect()
    }
}
