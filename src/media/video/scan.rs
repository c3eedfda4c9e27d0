//! One pass over a stream's packets, which decodes only what may be damaged.

use std::ops::Range;

use ffmpeg_next::codec::{Context, Id, packet::side_data};
use ffmpeg_next::{Packet, ffi};

use super::damage::DamageFinder;
use super::demuxer::Demuxer;
use super::headers::{Header, HeaderParser};
use super::timeline::Keyframe;
use crate::error::Result;
use crate::media::Limits;

/// A timestamp that the container does not have.
pub const NO_TICK: i64 = ffi::AV_NOPTS_VALUE;
/// Real timestamps are far below this, and below it no sum of them overflows.
const MAX_TICK: i64 = 1 << 56;

pub struct ScannedPacket {
    pub pts: i64,
    pub dts: i64,
    /// The container or the codec says that this packet shows nothing.
    pub is_hidden: bool,
    pub is_key: bool,
    /// It is damaged, or its picture needs one that is.
    pub is_lost: bool,
}

impl ScannedPacket {
    pub fn is_shown(&self) -> bool {
        !self.is_hidden && !self.is_lost
    }
}

#[derive(Default)]
pub struct Scan {
    pub packets: Vec<ScannedPacket>,
    /// With `first_frame` still to be filled in.
    pub keyframes: Vec<Keyframe>,
    /// The container's duration for the packet that is shown last.
    pub last_duration_ticks: i64,
    pub smallest_packet_bytes: usize,
    pub last_is_incomplete: bool,
    pub changes_size: bool,
    /// Some "keyframes" only start a refresh that takes many frames, so they are left out.
    pub refreshes_gradually: bool,
}

/// `blanks` are places in the file where the demuxer may lose data unnoticed, in order.
pub fn scan(demuxer: &mut Demuxer, stream: usize, mut blanks: &[Range<i64>], limits: Limits) -> Result<Scan> {
    let codec = demuxer.stream(stream)?.parameters().id();
    let mut headers = HeaderParser::new(Context::from_parameters(demuxer.stream(stream)?.parameters())?);
    let mut clock = demuxer.clock(stream)?;
    let mut scan = Scan { smallest_packet_bytes: usize::MAX, ..Scan::default() };
    let mut damage = DamageFinder::new(demuxer.stream(stream)?.parameters().clone(), demuxer.container.is_stream());
    let (mut first_size, mut latest_pts) = (None, NO_TICK);
    while let Some(packet) = demuxer.next_packet(stream)? {
        limits.check_frames(scan.packets.len() + 1)?;
        let data = packet.data().unwrap_or_default();
        let header = packet.is_key().then(|| headers.parse(codec, data)).flatten();
        if let Some(Header { size, .. }) = header {
            limits.check_size(size.0, size.1)?;
            scan.changes_size |= *first_size.get_or_insert(size) != size;
        }
        if header.is_some_and(|header| header.needs_other_frames) {
            scan.refreshes_gradually = true;
        } else if packet.is_key() {
            let (position, timestamp) = (packet.position() as i64, packet.pts().or(packet.dts()).unwrap_or(0));
            scan.keyframes.push(Keyframe {
                packet: scan.packets.len() as u32,
                first_frame: 0,
                position,
                bytes: data.len() as u32,
                timestamp,
            });
        }
        scan.changes_size |=
            !scan.packets.is_empty() && packet.side_data().any(|data| data.kind() == side_data::Type::NewExtraData);
        let offset = clock.offset(&packet);
        let tick = |timestamp: Option<i64>| {
            timestamp.filter(|tick| tick.abs() < MAX_TICK).map_or(NO_TICK, |tick| tick + offset)
        };
        let scanned = ScannedPacket {
            pts: tick(packet.pts()),
            dts: tick(packet.dts()),
            is_hidden: is_hidden(codec, &packet),
            is_key: packet.is_key(),
            is_lost: false,
        };
        if !scanned.is_hidden && scanned.pts >= latest_pts {
            (latest_pts, scan.last_duration_ticks) = (scanned.pts, packet.duration().clamp(0, MAX_TICK));
        }
        scan.smallest_packet_bytes = scan.smallest_packet_bytes.min(data.len());
        scan.last_is_incomplete = packet.is_corrupt();
        scan.packets.push(scanned);
        // The demuxer reads ahead, so only a packet's own position tells which side of a blank it is on.
        let passed = blanks.partition_point(|blank| blank.start <= packet.position() as i64);
        blanks = &blanks[passed..];
        damage.push(packet, std::mem::take(&mut demuxer.met_damage), passed > 0)?;
    }
    damage.finish(&mut scan.packets, demuxer.met_damage)?;
    Ok(scan)
}

fn is_hidden(codec: Id, packet: &Packet) -> bool {
    use ffmpeg_next::packet::Ref;
    // SAFETY: the packet is live. The wrapper's `flags` drops this bit, which edit lists set.
    let is_discarded = unsafe { (*packet.as_ptr()).flags } & ffi::AV_PKT_FLAG_DISCARD != 0;
    is_discarded
        || match (codec, packet.data().unwrap_or_default()) {
            (Id::VP8, [first, ..]) => first & 0x10 == 0,
            // Profiles 0 to 2: not "show existing", not "show frame", and not a bundle of frames.
            (Id::VP9, [first, .., last]) => first & 0x30 != 0x30 && first & 0x0a == 0 && last & 0xe0 != 0xc0,
            _ => false,
        }
}
