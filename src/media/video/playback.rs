//! Decides whether browsers can play a file and land on every one of its frames.

use ffmpeg_next::codec::Id;
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;
use image::metadata::Orientation;

use super::timeline::Timeline;
use super::tone_map::ToneMap;
use crate::media::Playback;
use crate::media::container::{Container, Structure};

pub struct Traits<'a> {
    pub container: Container,
    pub content_type: &'a str,
    pub structure: &'a Structure,
    pub codec: Id,
    pub audio_codec: Option<Id>,
    pub has_other_video: bool,
    pub is_damaged: bool,
    pub changes_size: bool,
    pub refreshes_gradually: bool,
    pub was_retimed: bool,
    pub seeks_land_late: bool,
    pub orientation: Orientation,
}

pub fn plan(file: &Traits, first_picture: &Video, timeline: &Timeline) -> Playback {
    use Orientation::*;
    let is_webm_codec = matches!(file.codec, Id::VP8 | Id::VP9 | Id::AV1);
    let has_plain_pictures = (file.codec == Id::H264 || is_webm_codec)
        && matches!(first_picture.format(), Pixel::YUV420P | Pixel::YUVJ420P)
        && !first_picture.is_interlaced()
        && ToneMap::for_picture(first_picture).is_none()
        && !file.changes_size;
    if !has_plain_pictures || file.refreshes_gradually || has_open_gops(timeline) {
        return Playback::Transcode;
    }

    let is_upright = file.orientation == NoTransforms;
    let has_webm_audio = matches!(file.audio_codec, None | Some(Id::OPUS | Id::VORBIS));
    let is_sound = !(file.is_damaged
        || file.structure.is_cut_short
        || file.structure.lacks_seek_table
        || file.was_retimed
        || file.seeks_land_late
        || file.has_other_video);
    let suits_container = match file.container {
        Container::Mp4 => {
            matches!(file.audio_codec, None | Some(Id::AAC | Id::MP3 | Id::OPUS))
                && matches!(file.orientation, NoTransforms | Rotate90 | Rotate180 | Rotate270)
        }
        _ => file.content_type == "video/webm" && is_webm_codec && has_webm_audio && is_upright,
    };
    if is_sound
        && suits_container
        && timeline.ticks[0] >= 0
        && timeline.keyframes.first().is_some_and(|keyframe| keyframe.first_frame == 0)
    {
        return Playback::Original;
    }

    match file.codec {
        _ if !is_upright || !shows_every_packet(timeline) => Playback::Transcode,
        Id::H264 => Playback::RemuxToMp4,
        // WebM counts milliseconds, so it keeps every time only if the source did too.
        _ if has_webm_audio && timeline.time_base == (1, 1000) => Playback::RemuxToWebm,
        _ => Playback::Transcode,
    }
}

/// Whether a frame is stored after a keyframe but shown before it. Browsers cannot seek to those.
fn has_open_gops(timeline: &Timeline) -> bool {
    timeline
        .keyframes
        .iter()
        .any(|keyframe| timeline.frame_of_packet(keyframe.packet + 1).is_some_and(|frame| frame < keyframe.first_frame))
}

/// Whether the frames are one unbroken run of packets that starts at a keyframe.
fn shows_every_packet(timeline: &Timeline) -> bool {
    let from_keyframe =
        timeline.keyframes.first().map_or(&[][..], |keyframe| &timeline.packet_frames[keyframe.packet as usize..]);
    from_keyframe.iter().take_while(|frame| frame.is_some()).count() == timeline.ticks.len()
}
