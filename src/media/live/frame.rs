//! A live frame, left as it came until something wants its pixels.

use std::io::Cursor;

use bytes::Bytes;
use ffmpeg_next::frame::Video;
use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;
use image::metadata::Orientation;

use super::{Coding, Sample};
use crate::error::{Code, Result, fail};
use crate::media::geometry::Geometry;
use crate::media::video::RgbConverter;
use crate::media::{Limits, Picture, PictureFormat};

/// 8K video fits. A source's frames are decoded all the time, so they are held to less than a photo.
const MAX_PIXELS: u64 = 36_000_000;

pub(super) fn check_size(limits: Limits, width: u32, height: u32) -> Result<()> {
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        fail!(
            TooLarge,
            "a live frame of {width}x{height} is over {} megapixels; scale it down",
            MAX_PIXELS / 1_000_000
        );
    }
    limits.check_size(width, height)
}

pub struct FramePixels {
    content: Content,
    geometry: Geometry,
}

enum Content {
    Jpeg(Bytes),
    Decoded(Video),
    Drawn(Picture),
}

impl FramePixels {
    /// Reads only the JPEG's header.
    pub fn from_jpeg(bytes: Bytes, limits: Limits) -> Result<Self> {
        let mut header = JpegDecoder::new(Cursor::new(&bytes)).map_err(|error| {
            Code::UnsupportedMedia
                .because(format!("the frame is not a JPEG that can be read ({error}); send each frame as one JPEG"))
        })?;
        let (width, height) = header.dimensions();
        check_size(limits, width, height)?;
        let geometry = Geometry::new((width, height), 1.0, header.orientation().unwrap_or(Orientation::NoTransforms));
        Ok(Self { content: Content::Jpeg(bytes.clone()), geometry })
    }

    pub fn from_picture(picture: Picture) -> Self {
        Self { geometry: picture.canvas, content: Content::Drawn(picture) }
    }

    pub(super) fn from_decoded(picture: Video, geometry: Geometry) -> Self {
        Self { content: Content::Decoded(picture), geometry }
    }

    /// In display pixels.
    pub fn size(&self) -> (u32, u32) {
        (self.geometry.width, self.geometry.height)
    }

    pub fn with_picture<T>(&self, look: impl FnOnce(&Picture) -> Result<T>) -> Result<T> {
        let Self { geometry, .. } = *self;
        match &self.content {
            Content::Drawn(picture) => look(picture),
            Content::Decoded(picture) => {
                look(&Picture { pixels: RgbConverter::default().convert(picture)?, shape: geometry, canvas: geometry })
            }
            Content::Jpeg(bytes) => look(&Picture::from_photo(bytes, Limits { frame_pixels: MAX_PIXELS, frames: 1 })?),
        }
    }

    /// The JPEG that it came as.
    pub fn jpeg(&self) -> Option<Bytes> {
        if let Content::Jpeg(bytes) = &self.content { Some(bytes.clone()) } else { None }
    }

    pub fn to_jpeg(&self) -> Result<Bytes> {
        let (width, height) = self.size();
        let encode = |picture: &Picture| Ok(PictureFormat::Jpeg.encode(&picture.render(width, height)?)?.into());
        self.jpeg().map_or_else(|| self.with_picture(encode), Ok)
    }

    /// What to record of a frame that came as a JPEG.
    pub fn sample(&self, time_secs: f64) -> Option<Sample> {
        self.jpeg().map(|bytes| Sample { coding: Coding::jpeg(self.geometry), bytes, time_secs, is_key: true })
    }
}
