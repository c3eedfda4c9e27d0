//! Decoded pictures to sRGB.

use ffmpeg_next::color::{Range, Space};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame::Video;
use image::RgbImage;

use super::scaler::{Colours, Planes, Scaler};
use super::tone_map::ToneMap;
use crate::error::Result;

/// Untagged video is BT.709 from this height up, and BT.601 below.
const HIGH_DEFINITION_LINES: u32 = 720;

#[derive(Default)]
pub struct RgbConverter {
    scaler: Scaler,
}

impl RgbConverter {
    pub fn convert(&mut self, picture: &Video) -> Result<RgbImage> {
        let tone_map = ToneMap::for_picture(picture);
        let matrix = match picture.color_space() {
            Space::Unspecified | Space::Reserved if tone_map.is_some() => Space::BT2020NCL,
            Space::Unspecified | Space::Reserved if picture.height() >= HIGH_DEFINITION_LINES => Space::BT709,
            Space::Unspecified | Space::Reserved => Space::SMPTE170M,
            tagged => tagged,
        };
        let is_jpeg_format = matches!(
            picture.format(),
            Pixel::YUVJ420P | Pixel::YUVJ422P | Pixel::YUVJ444P | Pixel::YUVJ440P | Pixel::YUVJ411P
        );
        let is_full_range = match picture.color_range() {
            Range::Unspecified => is_jpeg_format || picture.format() == Pixel::GRAY8,
            range => range == Range::JPEG,
        };
        // One field has no combing and needs no other frame, so a seek gives the same picture.
        let planes =
            if picture.is_interlaced() { Planes::Field { is_top: picture.is_top_first() } } else { Planes::Whole };
        let format = if tone_map.is_some() { Pixel::RGB48LE } else { Pixel::RGB24 };
        let converted = self.scaler.convert(picture, planes, format, Colours { matrix, is_full_range })?;

        let mut pixels = RgbImage::new(picture.width(), picture.height());
        let line_bytes = picture.width() as usize * 3;
        for (line, padded) in pixels.chunks_exact_mut(line_bytes).zip(converted.data(0).chunks(converted.stride(0))) {
            match tone_map {
                Some(tone_map) => tone_map.apply(padded, line),
                None => line.copy_from_slice(&padded[..line_bytes]),
            }
        }
        Ok(pixels)
    }
}
