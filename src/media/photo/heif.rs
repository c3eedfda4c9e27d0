//! HEIC and AVIF. The file is a set of items; its picture is one coded item, or a grid of them as
//! phones write. FFmpeg decodes each item.

use std::io::Read;

use ffmpeg_next::codec::Id;
use ffmpeg_next::color::{Primaries, Range, Space, TransferCharacteristic};
use ffmpeg_next::frame::Video;
use gamut_isobmff::{CleanAperture, ColourInformation, ImageGrid, IsoBmffImage, Item, NclxColr, PropertyKind};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, RgbaImage, imageops};
use moxcms::ColorProfile;

use super::{Decoded, admit, undecodable};
use crate::error::Result;
use crate::media::video::{RgbConverter, decode_still};
use crate::media::{Limits, container};

/// The file is read whole.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// The decoder's planes, the converted pixels, and those of the alpha item.
const BYTES_PER_PIXEL: u64 = 16;
const DISPLAY_P3_PRIMARIES: u16 = 12;

/// `None` for any other file. Sequences have brands of their own, and are read as videos.
pub fn content_type(head: &[u8]) -> Option<&'static str> {
    match container::brand(head)? {
        b"avif" => Some("image/avif"),
        b"heic" | b"heix" | b"heim" | b"heis" => Some("image/heic"),
        b"mif1" | b"mif2" => Some("image/heif"),
        _ => None,
    }
}

pub fn decode(file: impl Read, limits: Limits) -> Result<Decoded> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let file = gamut_isobmff::read(&bytes).map_err(undecodable)?;
    let primary = item(&file, file.primary_item_id)?;
    let memory = admit(size_of_item(primary)?, BYTES_PER_PIXEL, limits)?;
    let mut pixels = DynamicImage::from(draw(&file, primary)?);
    if let Some(alpha) = file.items.iter().find(|item| is_alpha_of(item, primary)) {
        pixels = with_alpha(&file, pixels.into_rgb8(), alpha)?.into();
    }
    let (first_tile, mut icc_profile) = (tiles(&file, primary)?[0], None);
    for colour in [first_tile, primary].into_iter().flat_map(colours) {
        icc_profile = match colour {
            ColourInformation::RestrictedIcc(profile) | ColourInformation::UnrestrictedIcc(profile) => {
                Some(profile.clone())
            }
            ColourInformation::Nclx(tags) if tags.colour_primaries == DISPLAY_P3_PRIMARIES => {
                icc_profile.or(ColorProfile::new_display_p3().encode().ok())
            }
            _ => icc_profile,
        };
    }
    // These apply in the order listed, and stand in for any EXIF orientation.
    for property in &primary.properties {
        match &property.kind {
            PropertyKind::CleanAperture(aperture) => pixels = cropped(&pixels, aperture)?,
            PropertyKind::Rotation(1) => pixels.apply_orientation(Orientation::Rotate270),
            PropertyKind::Rotation(2) => pixels.apply_orientation(Orientation::Rotate180),
            PropertyKind::Rotation(3) => pixels.apply_orientation(Orientation::Rotate90),
            PropertyKind::Mirror(0) => pixels.apply_orientation(Orientation::FlipVertical),
            PropertyKind::Mirror(_) => pixels.apply_orientation(Orientation::FlipHorizontal),
            _ => {}
        }
    }
    Ok(Decoded { pixels, orientation: Orientation::NoTransforms, icc_profile, memory })
}

fn item(file: &IsoBmffImage, id: u32) -> Result<&Item> {
    file.items.iter().find(|item| item.id == id).ok_or_else(|| undecodable("a part of it is missing"))
}

fn properties(item: &Item) -> impl Iterator<Item = &PropertyKind> {
    item.properties.iter().map(|property| &property.kind)
}

fn colours(item: &Item) -> impl Iterator<Item = &ColourInformation> {
    properties(item).filter_map(|kind| if let PropertyKind::Colour(colour) = kind { Some(colour) } else { None })
}

fn referenced<'a>(item: &'a Item, kind: &'a [u8; 4]) -> impl Iterator<Item = u32> {
    let references = item.references.iter().filter(move |reference| reference.reference_type == *kind);
    references.flat_map(|reference| reference.to_item_ids.iter().copied())
}

fn size_of_item(item: &Item) -> Result<(u32, u32)> {
    let size = properties(item).find_map(|kind| match kind {
        PropertyKind::ImageSpatialExtents { width, height } => Some((*width, *height)),
        _ => None,
    });
    size.ok_or_else(|| undecodable("it does not state its size"))
}

fn is_alpha_of(item: &Item, picture: &Item) -> bool {
    const NAMES: [&str; 2] = ["urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", "urn:mpeg:hevc:2015:auxid:1"];
    referenced(item, b"auxl").any(|id| id == picture.id)
        && properties(item)
            .any(|kind| matches!(kind, PropertyKind::AuxiliaryType { aux_type, .. } if NAMES.contains(&&**aux_type)))
}

/// The coded items of a picture, row by row. There is at least one.
fn tiles<'a>(file: &'a IsoBmffImage, picture: &'a Item) -> Result<Vec<&'a Item>> {
    let tiles: Vec<_> = referenced(picture, b"dimg").map(|id| item(file, id)).collect::<Result<_>>()?;
    Ok(if picture.item_type == *b"grid" && !tiles.is_empty() { tiles } else { vec![picture] })
}

fn draw(file: &IsoBmffImage, picture: &Item) -> Result<RgbImage> {
    let (tiles, (width, height)) = (tiles(file, picture)?, size_of_item(picture)?);
    let (columns, rows) = match &picture.item_type {
        b"grid" => ImageGrid::parse(&picture.payload)
            .map(|grid| (grid.columns.into(), grid.rows.into()))
            .map_err(undecodable)?,
        _ => (1, 1),
    };
    let tile_size @ (tile_width, tile_height) = size_of_item(tiles[0])?;
    let covers =
        |length: u32, tile: u32, count: u32| (1..=length.max(1024)).contains(&tile) && length.div_ceil(tile) == count;
    if tiles.len() != (columns * rows) as usize
        || !covers(width, tile_width, columns)
        || !covers(height, tile_height, rows)
    {
        return Err(undecodable("its tiles do not fit together"));
    }
    let (mut canvas, mut converter) = (RgbImage::new(width, height), RgbConverter::default());
    for (place, tile) in (0..).zip(tiles) {
        let mut decoded = decode_tile(tile, tile_size)?;
        for colour in [picture, tile].into_iter().flat_map(colours) {
            if let ColourInformation::Nclx(tags) = colour {
                apply_tags(&mut decoded, tags);
            }
        }
        let (left, top) = (place % columns * tile_width, place / columns * tile_height);
        imageops::replace(&mut canvas, &converter.convert(&decoded)?, left.into(), top.into());
    }
    Ok(canvas)
}

fn decode_tile(tile: &Item, size: (u32, u32)) -> Result<Video> {
    let header = properties(tile).find_map(|kind| match kind {
        PropertyKind::CodecConfiguration { data, .. } => Some(&data[..]),
        _ => None,
    });
    let codec = match &tile.item_type {
        b"hvc1" => Id::HEVC,
        b"av01" => Id::AV1,
        other => {
            return Err(undecodable(format_args!("its picture is of the kind {:?}", String::from_utf8_lossy(other))));
        }
    };
    let mut decoded = decode_still(codec, header.unwrap_or_default(), &tile.payload, size)
        .filter(|decoded| decoded.width() >= size.0 && decoded.height() >= size.1)
        .ok_or_else(|| undecodable(format_args!("it is damaged, or this FFmpeg has no {} decoder", codec.name())))?;
    // Unlike a video's, a photo's matrix does not depend on its size.
    if decoded.color_space() == Space::Unspecified {
        decoded.set_color_space(Space::SMPTE170M);
    }
    Ok(decoded)
}

/// The file's tags override the coded picture's. Their numbers are those of ITU-T H.273.
fn apply_tags(picture: &mut Video, tags: &NclxColr) {
    picture.set_color_range(if tags.full_range { Range::JPEG } else { Range::MPEG });
    match tags.matrix_coefficients {
        1 => picture.set_color_space(Space::BT709),
        5 | 6 => picture.set_color_space(Space::SMPTE170M),
        9 => picture.set_color_space(Space::BT2020NCL),
        _ => {}
    }
    match tags.transfer_characteristics {
        16 => picture.set_color_transfer_characteristic(TransferCharacteristic::SMPTE2084),
        18 => picture.set_color_transfer_characteristic(TransferCharacteristic::ARIB_STD_B67),
        _ => {}
    }
    if tags.colour_primaries == 9 {
        picture.set_color_primaries(Primaries::BT2020);
    }
}

fn with_alpha(file: &IsoBmffImage, colour: RgbImage, alpha: &Item) -> Result<RgbaImage> {
    if size_of_item(alpha)? != colour.dimensions() {
        return Err(undecodable("its transparency has another size than its picture"));
    }
    let alpha = draw(file, alpha)?;
    Ok(RgbaImage::from_fn(colour.width(), colour.height(), |x, y| {
        let [red, green, blue] = colour.get_pixel(x, y).0;
        [red, green, blue, alpha.get_pixel(x, y)[1]].into()
    }))
}

/// The aperture gives a size, and how far its centre lies from the picture's.
fn cropped(pixels: &DynamicImage, aperture: &CleanAperture) -> Result<DynamicImage> {
    let span = |whole: u32, length: (u32, u32), offset: (u32, u32)| {
        let [length, offset] = [length, offset].map(|(above, below)| f64::from(above.cast_signed()) / f64::from(below));
        let start = (offset + (f64::from(whole) - length) / 2.0).floor();
        (length >= 1.0 && start >= 0.0 && start + length <= f64::from(whole)).then_some((start as u32, length as u32))
    };
    let across =
        span(pixels.width(), (aperture.width_n, aperture.width_d), (aperture.horiz_off_n, aperture.horiz_off_d));
    let down =
        span(pixels.height(), (aperture.height_n, aperture.height_d), (aperture.vert_off_n, aperture.vert_off_d));
    let ((left, width), (top, height)) = across.zip(down).ok_or_else(|| undecodable("its crop lies outside it"))?;
    Ok(pixels.crop_imm(left, top, width, height))
}
