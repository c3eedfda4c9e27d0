//! Photos: one frame, turned by its EXIF orientation, in sRGB, over white where it is transparent.

use std::io::{BufRead, BufReader, Read, Seek};

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage};
use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::geometry::Geometry;
use super::index::CUT_SHORT_WARNING;
use super::{Index, Limits, Picture, Playback, Readable, Source, video};
use crate::error::{Code, Error, Result};

/// Four 32-bit channels, the most that a decoder produces.
const MAX_BYTES_PER_PIXEL: u64 = 16;

/// FFmpeg takes the whole file as one packet.
const MAX_RARE_TIFF_BYTES: u64 = 1 << 30;

pub fn format_of(head: &[u8]) -> Option<ImageFormat> {
    // Reading is enabled for just the formats that this crate's features name.
    image::guess_format(head).ok().filter(|format| format.reading_enabled())
}

pub fn index(source: &Source, format: ImageFormat, limits: Limits) -> Result<Index> {
    let geometry = decode(source, limits)?.canvas;
    let mut warnings = Vec::new();
    if is_animated(source, format)? {
        warnings
            .push("Only the first frame of an animated picture is used. Convert it to MP4 to use them all.".to_owned());
    }
    if format == ImageFormat::Jpeg && is_cut_short_jpeg(source)? {
        warnings.push(CUT_SHORT_WARNING.to_owned());
    }
    let playback = if format == ImageFormat::Tiff { Playback::Transcode } else { Playback::Original };
    Ok(Index { content_type: format.to_mime_type().to_owned(), playback, warnings, geometry, timeline: None })
}

pub fn decode(source: &dyn Readable, limits: Limits) -> Result<Picture> {
    decode_from(BufReader::new(source.reader()?), limits)
}

pub fn decode_from(mut file: impl BufRead + Seek, limits: Limits) -> Result<Picture> {
    let is_tiff = format_of(file.fill_buf()?) == Some(ImageFormat::Tiff);
    match decode_common(&mut file, limits) {
        Err(error) if is_tiff && error.code == Code::UnsupportedMedia => {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.take(MAX_RARE_TIFF_BYTES).read_to_end(&mut bytes))?;
            let pixels = video::decode_tiff(&bytes, limits).ok_or(error)?;
            let geometry = Geometry::new(
                pixels.dimensions(),
                1.0,
                Orientation::from_exif_chunk(&bytes).unwrap_or(Orientation::NoTransforms),
            );
            Ok(Picture { pixels, shape: geometry, canvas: geometry })
        }
        outcome => outcome,
    }
}

fn decode_common(file: impl BufRead + Seek, limits: Limits) -> Result<Picture> {
    let mut reader = ImageReader::new(file).with_guessed_format()?;
    let mut allocation = image::Limits::no_limits();
    allocation.max_alloc = Some(limits.frame_pixels * MAX_BYTES_PER_PIXEL);
    reader.limits(allocation);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    limits.check_size(width, height)?;
    if width == 0 || height == 0 {
        return Err(Code::UnsupportedMedia.because("the photo has no pixels; save it again"));
    }
    // Browsers show a photo whose metadata is damaged as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let profile = decoder.icc_profile().ok().flatten();
    let pixels = over_white(DynamicImage::from_decoder(decoder).map_err(unreadable)?);
    let pixels = profile.and_then(|profile| to_srgb(&pixels, &profile)).unwrap_or(pixels);
    let geometry = Geometry::new((width, height), 1.0, orientation);
    Ok(Picture { pixels, shape: geometry, canvas: geometry })
}

fn unreadable(error: ImageError) -> Error {
    match error {
        ImageError::Limits(_) => {
            Code::TooLarge.because("the photo is too large; scale it down or raise `max_frame_megapixels`")
        }
        error => Code::UnsupportedMedia
            .because(format!("the photo cannot be decoded ({error}); save it again as JPEG or PNG")),
    }
}

fn over_white(decoded: DynamicImage) -> RgbImage {
    if !decoded.color().has_alpha() {
        return decoded.into_rgb8();
    }
    let translucent = decoded.into_rgba8();
    RgbImage::from_fn(translucent.width(), translucent.height(), |x, y| {
        let [red, green, blue, alpha] = translucent.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|level| ((level * alpha + 255 * (255 - alpha) + 127) / 255) as u8).into()
    })
}

/// `None` where the profile is unusable, or describes grey or CMYK values that are already RGB.
fn to_srgb(pixels: &RgbImage, profile: &[u8]) -> Option<RgbImage> {
    let profile =
        ColorProfile::new_from_slice(profile).ok().filter(|profile| profile.color_space == DataColorSpace::Rgb)?;
    let transform =
        profile.create_transform_8bit(Layout::Rgb, &ColorProfile::new_srgb(), Layout::Rgb, Default::default()).ok()?;
    let mut converted = RgbImage::new(pixels.width(), pixels.height());
    transform.transform(pixels, &mut converted).ok().map(|()| converted)
}

fn is_animated(source: &Source, format: ImageFormat) -> Result<bool> {
    let file = BufReader::new(source.open()?);
    match format {
        ImageFormat::Gif => GifDecoder::new(file).map(|decoder| decoder.into_frames().nth(1).is_some()),
        ImageFormat::WebP => WebPDecoder::new(file).map(|decoder| decoder.has_animation()),
        ImageFormat::Png => PngDecoder::new(file).and_then(|decoder| decoder.is_apng()),
        _ => Ok(false),
    }
    .map_err(unreadable)
}

/// The decoder fills in what is missing without saying so. Phones append video to their photos, so
/// the end marker is looked for after the main picture's first scan, not at the file's end.
fn is_cut_short_jpeg(source: &Source) -> Result<bool> {
    const START_OF_SCAN: u8 = 0xda;
    let mut bytes = Vec::new();
    source.open()?.read_to_end(&mut bytes)?;
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    Ok(!rest.windows(2).any(|marker| marker == [0xff, 0xd9]))
}
