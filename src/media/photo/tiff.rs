//! The kinds of TIFF that the photo library lacks.

use std::io::{Read, Seek};

use ffmpeg_next::codec::Id;
use ffmpeg_next::color::Range;
use image::metadata::Orientation;
use image::{DynamicImage, Rgb32FImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{SampleFormat, Tag};

use super::{Decoded, admit, undecodable};
use crate::error::Result;
use crate::media::Limits;
use crate::media::video::{RgbConverter, decode_still};

/// FFmpeg takes the whole file as one packet.
const MAX_FILE_BYTES: u64 = 1 << 30;
/// The widest samples as decoded, and then as three floats.
const BYTES_PER_PIXEL: u64 = 32 + 12;

pub fn is_big_tiff(head: &[u8]) -> bool {
    head.starts_with(b"II+\0") || head.starts_with(b"MM\0+")
}

/// A smaller copy of the first page, as scanners and maps keep, is not another page.
pub fn has_more_pages(file: impl Read + Seek) -> bool {
    Decoder::new(file).is_ok_and(|mut decoder| {
        let size = decoder.dimensions().ok();
        decoder.more_images() && decoder.next_image().is_ok() && decoder.dimensions().ok() == size
    })
}

/// `None` if it cannot be decoded here either.
pub fn decode_rare(mut file: impl Read + Seek, limits: Limits) -> Result<Option<Decoded>> {
    file.rewind()?;
    let Ok(mut decoder) = Decoder::new(&mut file) else { return Ok(None) };
    let size = decoder.dimensions().map_err(undecodable)?;
    let memory = admit(size, BYTES_PER_PIXEL, limits)?;
    let orientation = decoder.get_tag_unsigned(Tag::Orientation).ok().and_then(Orientation::from_exif);
    let formats = decoder.get_tag_u16_vec(Tag::SampleFormat).unwrap_or_default();
    // FFmpeg reads any other format's bits as those of unsigned integers.
    let is_unsigned = formats.iter().all(|format| *format == SampleFormat::Uint.to_u16());
    let pixels = match decoder.colortype() {
        Ok(ColorType::Gray(8 | 16 | 32 | 64)) => decode_measurements(decoder, size, 1),
        Ok(ColorType::RGB(_)) if !is_unsigned => decode_measurements(decoder, size, 3),
        Ok(ColorType::RGBA(_)) if !is_unsigned => decode_measurements(decoder, size, 4),
        _ if !is_unsigned => None,
        _ => decode_with_ffmpeg(file, size)?,
    };
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    Ok(pixels.map(|pixels| Decoded { pixels, orientation, icc_profile: None, memory }))
}

/// Samples that are signed, wide or floating-point. Transparency is dropped.
fn decode_measurements(
    decoder: Decoder<impl Read + Seek>,
    (width, height): (u32, u32),
    channels: usize,
) -> Option<DynamicImage> {
    fn rgb<Sample: Copy>(samples: Vec<Sample>, channels: usize, level: fn(Sample) -> f32) -> Vec<f32> {
        samples
            .chunks_exact(channels)
            .flat_map(|pixel| [0, 1, 2].map(|colour| level(pixel[colour % channels])))
            .collect()
    }
    let mut limits = tiff::decoder::Limits::default();
    limits.decoding_buffer_size = width as usize * height as usize * channels * size_of::<f64>();
    let levels = match decoder.with_limits(limits).read_image().ok()? {
        DecodingResult::I8(samples) => rgb(samples, channels, f32::from),
        DecodingResult::I16(samples) => rgb(samples, channels, f32::from),
        DecodingResult::I32(samples) => rgb(samples, channels, |sample| sample as f32),
        DecodingResult::U32(samples) => rgb(samples, channels, |sample| sample as f32),
        DecodingResult::F16(samples) => rgb(samples, channels, f32::from),
        DecodingResult::F32(samples) => rgb(samples, channels, f32::from),
        DecodingResult::F64(samples) => rgb(samples, channels, |sample| sample as f32),
        _ => return None,
    };
    Rgb32FImage::from_raw(width, height, levels).map(DynamicImage::from)
}

/// Palette and grey-with-alpha files, among others. Transparency is dropped.
fn decode_with_ffmpeg(mut file: impl Read + Seek, (width, height): (u32, u32)) -> Result<Option<DynamicImage>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes))?;
    let Some(mut picture) = decode_still(Id::TIFF, &[], &bytes, (width, height)) else { return Ok(None) };
    if picture.color_range() == Range::Unspecified {
        picture.set_color_range(Range::JPEG);
    }
    Ok(Some(RgbConverter::default().convert(&picture)?.into()))
}
