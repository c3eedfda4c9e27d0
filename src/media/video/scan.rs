//! One pass over a stream's packets, without decoding.

use ffmpeg_next::codec::{Context, Id, packet::side_data};
use ffmpeg_next::{Packet, ffi};

use super::demuxer::Demuxer;
use super::timeline::Keyframe;
use crate::error::{Result, fail};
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
}

pub fn scan(demuxer: &mut Demuxer, stream: usize, limits: Limits) -> Result<Scan> {
    let codec = demuxer.stream(stream)?.parameters().id();
    let mut sizes = SizeParser::new(Context::from_parameters(demuxer.stream(stream)?.parameters())?);
    let mut clock = demuxer.clock(stream)?;
    let mut scan = Scan { smallest_packet_bytes: usize::MAX, ..Scan::default() };
    let (mut first_size, mut latest_pts) = (None, NO_TICK);
    while let Some(packet) = demuxer.next_packet(stream)? {
        if scan.packets.len() == limits.frames {
            fail!(TooLarge, "the video has more than {} frames; split it or raise `max_frames`", limits.frames);
        }
        let data = packet.data().unwrap_or_default();
        if packet.is_key() {
            let (position, timestamp) = (packet.position() as i64, packet.pts().or(packet.dts()).unwrap_or(0));
            scan.keyframes.push(Keyframe {
                packet: scan.packets.len() as u32,
                first_frame: 0,
                position,
                bytes: data.len() as u32,
                timestamp,
            });
            if let Some(size) = sizes.size_of(codec, data) {
                limits.check_size(size.0, size.1)?;
                scan.changes_size |= *first_size.get_or_insert(size) != size;
            }
        }
        scan.changes_size |=
            !scan.packets.is_empty() && packet.side_data().any(|data| data.kind() == side_data::Type::NewExtraData);
        let offset = clock.offset(&packet);
        let tick = |timestamp: Option<i64>| {
            timestamp.filter(|tick| tick.abs() < MAX_TICK).map_or(NO_TICK, |tick| tick + offset)
        };
        let scanned =
            ScannedPacket { pts: tick(packet.pts()), dts: tick(packet.dts()), is_hidden: is_hidden(codec, &packet) };
        if !scanned.is_hidden && scanned.pts >= latest_pts {
            (latest_pts, scan.last_duration_ticks) = (scanned.pts, packet.duration().clamp(0, MAX_TICK));
        }
        scan.smallest_packet_bytes = scan.smallest_packet_bytes.min(data.len());
        scan.last_is_incomplete = packet.is_corrupt();
        scan.packets.push(scanned);
    }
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

/// Reads picture sizes from keyframes' headers.
struct SizeParser {
    parser: *mut ffi::AVCodecParserContext,
    context: Context,
}

impl SizeParser {
    fn new(context: Context) -> Self {
        // SAFETY: this returns null for a codec without a parser, which `size_of` checks.
        let parser = unsafe { ffi::av_parser_init((*context.as_ptr()).codec_id as _) };
        Self { parser, context }
    }

    fn size_of(&mut self, codec: Id, keyframe: &[u8]) -> Option<(u32, u32)> {
        if codec == Id::VP9 {
            // FFmpeg's VP9 parser reads no sizes. In profile 0 they are bits 36 to 67.
            let header = u64::from_be_bytes(*keyframe.get(1..)?.first_chunk()?);
            return (keyframe[0] & 0x38 == 0)
                .then_some(((header >> 20 & 0xffff) as u32 + 1, (header >> 4 & 0xffff) as u32 + 1));
        }
        // SAFETY: the parser is ours, and `keyframe` is a packet's data, padded as parsers need.
        unsafe {
            let parser = self.parser.as_mut().filter(|_| matches!(codec, Id::H264 | Id::HEVC | Id::VP8 | Id::AV1))?;
            parser.flags |= ffi::PARSER_FLAG_COMPLETE_FRAMES;
            let (mut output, mut output_bytes) = (std::ptr::null_mut(), 0);
            let (context, bytes) = (self.context.as_mut_ptr(), keyframe.len() as i32);
            ffi::av_parser_parse2(
                parser,
                context,
                &mut output,
                &mut output_bytes,
                keyframe.as_ptr(),
                bytes,
                NO_TICK,
                NO_TICK,
                0,
            );
            (parser.width > 0).then_some((parser.width as u32, parser.height as u32))
        }
    }
}

impl Drop for SizeParser {
    fn drop(&mut self) {
        // SAFETY: the parser is ours, and null is accepted.
        unsafe { ffi::av_parser_close(self.parser) }
    }
}
