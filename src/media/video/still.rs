//! Single pictures through FFmpeg, for the kinds that the photo library lacks.

use ffmpeg_next::codec::{Context, Id};
use ffmpeg_next::color::Range;
use ffmpeg_next::frame::Video;
use ffmpeg_next::{Dictionary, Packet, decoder};
use image::RgbImage;

use super::colour::RgbConverter;
use crate::media::Limits;

/// Palette and grey-with-alpha TIFFs, among others. Transparency is dropped.
pub fn decode_tiff(file: &[u8], limits: Limits) -> Option<RgbImage> {
    super::demuxer::prepare_ffmpeg();
    let options = Dictionary::from_iter([("max_pixels", &*limits.frame_pixels.min(i32::MAX as u64).to_string())]);
    let mut decoder =
        Context::new_with_codec(decoder::find(Id::TIFF)?).decoder().open_as_with(Id::TIFF, options).ok()?;
    let mut picture = Video::empty();
    decoder.send_packet(&Packet::copy(file)).and_then(|()| decoder.receive_frame(&mut picture)).ok()?;
    if picture.color_range() == Range::Unspecified {
        picture.set_color_range(Range::JPEG);
    }
    RgbConverter::default().convert(&picture).ok()
}
