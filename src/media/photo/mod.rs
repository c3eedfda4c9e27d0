//! Photos: one frame, upright, in 8-bit sRGB, over white where it is transparent.

pub mod animation;
mod colour;
mod heif;
mod jpeg;
mod levels;
mod tiff;

use std::io::{BufRead, BufReader, Seek};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::geometry::Geometry;
use super::index::CUT_SHORT_WARNING;
use super::memory::{self, Reservation};
use super::{Index, Limits, MediaFile, Picture, Playback, Readable};
use crate::error::{Code, Error, Result, fail};

/// Four 32-bit channels, the most that a decoder produces.
const MAX_BYTES_PER_PIXEL: u64 = 16;
/// The 8-bit copies that are made of a decoder's output.
const COPIED_BYTES_PER_PIXEL: u64 = 6;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Common(ImageFormat),
    /// HEIC or AVIF, with its content type.
    Heif(&'static str),
}

/// A photo as its decoder gives it.
struct Decoded {
    pixels: DynamicImage,
    orientation: Orientation,
    icc_profile: Option<Vec<u8>>,
    memory: Reservation,
}

fn format_of(head: &[u8]) -> Option<Format> {
    let common = if tiff::is_big_tiff(head) { Some(ImageFormat::Tiff) } else { image::guess_format(head).ok() };
    // Reading is enabled for just the formats that this crate's features name.
    heif::content_type(head).map(Format::Heif).or(common.filter(ImageFormat::reading_enabled).map(Format::Common))
}

/// `None` if the file is not in a photo's format, or is a run of JPEGs that FFmpeg reads as a video.
pub fn index(source: &MediaFile, head: &[u8], limits: Limits) -> Result<Option<Index>> {
    use ImageFormat::{Jpeg, Tiff};
    let Some(format) = format_of(head) else { return Ok(None) };
    let (content_type, warning) = match format {
        Format::Heif(content_type) => (content_type, None),
        Format::Common(Jpeg) => match jpeg::inspect(BufReader::new(source.open()?))? {
            jpeg::Content::Video => return Ok(None),
            content => (Jpeg.to_mime_type(), (content == jpeg::Content::CutShort).then_some(CUT_SHORT_WARNING)),
        },
        Format::Common(Tiff) => {
            let warning = "The file has several pages, and only the first is used.";
            (Tiff.to_mime_type(), tiff::has_more_pages(BufReader::new(source.open()?)).then_some(warning))
        }
        Format::Common(format) => match animation::index(source, format, limits)? {
            Some(index) => return Ok(Some(index)),
            None => (format.to_mime_type(), None),
        },
    };
    let (picture, stretch) = decode_stretched(BufReader::new(source.open()?), limits)?;
    let browsers_show_it = stretch.is_none() && !matches!(format, Format::Heif(_) | Format::Common(Tiff));
    Ok(Some(Index {
        content_type: content_type.to_owned(),
        playback: if browsers_show_it { Playback::Original } else { Playback::Transcode },
        warnings: warning.map(str::to_owned).into_iter().chain(stretch.map(levels::Stretch::warning)).collect(),
        geometry: picture.canvas,
        timeline: None,
    }))
}

pub fn decode(source: &dyn Readable, limits: Limits) -> Result<Picture> {
    decode_from(BufReader::new(source.reader()?), limits)
}

pub fn decode_from(file: impl BufRead + Seek, limits: Limits) -> Result<Picture> {
    decode_stretched(file, limits).map(|(picture, _)| picture)
}

fn decode_stretched(mut file: impl BufRead + Seek, limits: Limits) -> Result<(Picture, Option<levels::Stretch>)> {
    let decoded = match format_of(file.fill_buf()?) {
        Some(Format::Heif(_)) => heif::decode(file, limits)?,
        Some(Format::Common(format)) => match decode_common(&mut file, format, limits) {
            Err(error) if format == ImageFormat::Tiff && error.code == Code::UnsupportedMedia => {
                tiff::decode_rare(file, limits)?.ok_or(error)?
            }
            outcome => outcome?,
        },
        None => return Err(undecodable("its format is not known")),
    };
    let Decoded { mut pixels, orientation, icc_profile, memory: _memory } = decoded;
    let stretch = levels::stretch(&mut pixels);
    let mut pixels = colour::over_white(pixels);
    if let Some(converted) = icc_profile.and_then(|profile| colour::to_srgb(&pixels, &profile)) {
        pixels = converted;
    }
    let geometry = Geometry::new(pixels.dimensions(), 1.0, orientation);
    Ok((Picture { pixels, shape: geometry, canvas: geometry }, stretch))
}

fn decode_common(file: impl BufRead + Seek, format: ImageFormat, limits: Limits) -> Result<Decoded> {
    let mut reader = ImageReader::with_format(file, format);
    reader.limits(allocation_limits(limits));
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let memory = admit(decoder.dimensions(), decoder.color_type().bytes_per_pixel().into(), limits)?;
    // Browsers show a photo whose metadata is damaged as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let icc_profile = decoder.icc_profile().ok().flatten();
    Ok(Decoded { pixels: DynamicImage::from_decoder(decoder).map_err(unreadable)?, orientation, icc_profile, memory })
}

fn allocation_limits(limits: Limits) -> image::Limits {
    let mut allocation = image::Limits::no_limits();
    allocation.max_alloc = Some(limits.frame_pixels * MAX_BYTES_PER_PIXEL);
    allocation
}

/// Checks a photo's size, and waits for the memory to decode it.
fn admit((width, height): (u32, u32), decoded_bytes_per_pixel: u64, limits: Limits) -> Result<Reservation> {
    limits.check_size(width, height)?;
    if width == 0 || height == 0 {
        fail!(UnsupportedMedia, "the photo has no pixels; save it again");
    }
    memory::reserve((width, height), decoded_bytes_per_pixel + COPIED_BYTES_PER_PIXEL)
}

fn unreadable(error: ImageError) -> Error {
    match error {
        ImageError::Limits(_) => {
            Code::TooLarge.because("the photo is too large; scale it down or raise `max_frame_megapixels`")
        }
        error => undecodable(error),
    }
}

fn undecodable(cause: impl std::fmt::Display) -> Error {
    Code::UnsupportedMedia.because(format!("the photo cannot be decoded ({cause}); save it again as JPEG or PNG"))
}
