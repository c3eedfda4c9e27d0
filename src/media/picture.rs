//! A decoded frame, ready to be drawn at any size.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, RgbImage, imageops};

use super::geometry::{Geometry, turned};
use crate::error::{Code, Result};

const JPEG_QUALITY: u8 = 90;

/// sRGB pixels as stored. They are turned upright after scaling, when there are fewer of them.
pub struct Picture {
    pub(super) pixels: RgbImage,
    /// This frame's own shape, which differs from `canvas` after a size change in mid-stream.
    pub(super) shape: Geometry,
    pub(super) canvas: Geometry,
}

impl Picture {
    pub fn width(&self) -> u32 {
        self.canvas.width
    }

    pub fn height(&self) -> u32 {
        self.canvas.height
    }

    pub fn size_bytes(&self) -> usize {
        self.pixels.len()
    }

    /// The picture as displayed, stretched to the given size with an antialiased bilinear filter.
    pub fn render(&self, width: u32, height: u32) -> Result<RgbImage> {
        let inner = self.shape.fitted_into(self.canvas.width, self.canvas.height);
        let scaled = |inner: u32, canvas: u32, target: u32| {
            (u64::from(inner) * u64::from(target) / u64::from(canvas)).max(1) as u32
        };
        let inner = (scaled(inner.0, self.canvas.width, width), scaled(inner.1, self.canvas.height, height));
        let orientation = self.shape.orientation();
        let mut upright = DynamicImage::from(resize(&self.pixels, turned(inner, orientation))?);
        upright.apply_orientation(orientation);
        let upright = upright.into_rgb8();
        if inner == (width, height) {
            return Ok(upright);
        }
        let mut letterboxed = RgbImage::new(width, height);
        imageops::replace(&mut letterboxed, &upright, i64::from(width - inner.0) / 2, i64::from(height - inner.1) / 2);
        Ok(letterboxed)
    }
}

/// Across and then down, as Pillow and torchvision do. The other order rounds differently, and
/// that alone moves SAM's masks by two points of IoU.
fn resize(pixels: &RgbImage, (width, height): (u32, u32)) -> Result<RgbImage> {
    match (width == pixels.width(), height == pixels.height()) {
        (true, true) => Ok(pixels.clone()),
        (false, false) => resample(&resample(pixels, width, pixels.height())?, width, height),
        _ => resample(pixels, width, height),
    }
}

fn resample(pixels: &RgbImage, width: u32, height: u32) -> Result<RgbImage> {
    let failed =
        |error: &dyn std::fmt::Display| Code::Internal.because(format!("a picture could not be scaled: {error}"));
    let source =
        ImageRef::new(pixels.width(), pixels.height(), pixels, PixelType::U8x3).map_err(|error| failed(&error))?;
    let mut resized = RgbImage::new(width, height);
    let mut target =
        Image::from_slice_u8(width, height, &mut resized, PixelType::U8x3).map_err(|error| failed(&error))?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    Resizer::new().resize(&source, &mut target, &options).map_err(|error| failed(&error))?;
    Ok(resized)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum PictureFormat {
    #[serde(rename = "png")]
    Png,
    #[serde(rename = "jpg")]
    Jpeg,
}

impl PictureFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
        }
    }

    pub fn encode(self, pixels: &RgbImage) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self {
            Self::Png => pixels.write_with_encoder(PngEncoder::new(&mut bytes))?,
            Self::Jpeg => pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?,
        }
        Ok(bytes)
    }
}
