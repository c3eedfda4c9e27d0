//! A decoded frame, ready to be drawn at any size.

use image::codecs::png::PngEncoder;
use image::{DynamicImage, RgbImage, imageops};

use super::geometry::{Geometry, turned};
use super::{Filter, Limits, photo, resize};
use crate::error::{Result, fail};

const JPEG_QUALITY: u8 = 90;

/// sRGB pixels as stored. They are turned upright after scaling, when there are fewer of them.
pub struct Picture {
    pub(super) pixels: RgbImage,
    /// This frame's own shape, which differs from `canvas` after a size change in mid-stream.
    pub(super) shape: Geometry,
    pub(super) canvas: Geometry,
}

impl Picture {
    /// A photo that is in memory.
    pub fn from_photo(bytes: &[u8], limits: Limits) -> Result<Self> {
        photo::decode_from(std::io::Cursor::new(bytes), limits)
    }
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
        let mut upright = DynamicImage::from(resize(&self.pixels, turned(inner, orientation), Filter::Bilinear)?);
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
            Self::Jpeg => {
                let (Ok(width), Ok(height)) = (pixels.width().try_into(), pixels.height().try_into()) else {
                    fail!(TooLarge, "a JPEG's sides are at most 65,535 pixels; ask for a PNG, or a smaller `width`")
                };
                let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, JPEG_QUALITY);
                encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_0);
                encoder.encode(pixels, width, height, jpeg_encoder::ColorType::Rgb)?;
            }
        }
        Ok(bytes)
    }
}
