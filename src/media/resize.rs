//! Scaling with antialiasing.

pub use fast_image_resize::FilterType as Filter;
use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;

use crate::error::{Code, Result};

/// Across and then down, as Pillow and torchvision do. The other order rounds differently, and
/// that alone moves SAM's masks by two points of IoU.
pub fn resize(pixels: &RgbImage, (width, height): (u32, u32), filter: Filter) -> Result<RgbImage> {
    match (width == pixels.width(), height == pixels.height()) {
        (true, true) => Ok(pixels.clone()),
        (false, false) => resample(&resample(pixels, width, pixels.height(), filter)?, width, height, filter),
        _ => resample(pixels, width, height, filter),
    }
}

fn resample(pixels: &RgbImage, width: u32, height: u32, filter: Filter) -> Result<RgbImage> {
    let failed =
        |error: &dyn std::fmt::Display| Code::Internal.because(format!("a picture could not be scaled: {error}"));
    let source =
        ImageRef::new(pixels.width(), pixels.height(), pixels, PixelType::U8x3).map_err(|error| failed(&error))?;
    let mut resized = RgbImage::new(width, height);
    let mut target =
        Image::from_slice_u8(width, height, &mut resized, PixelType::U8x3).map_err(|error| failed(&error))?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    Resizer::new().resize(&source, &mut target, &options).map_err(|error| failed(&error))?;
    Ok(resized)
}
