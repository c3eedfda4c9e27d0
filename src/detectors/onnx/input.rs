//! How a picture becomes a network's input.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::models::pixels::Statistics;

/// Levels from 0 to 1.
pub const UNIT_RANGE: Statistics = Statistics { mean: [0.0; 3], deviation: [1.0; 3] };
/// Ultralytics trains with this grey around a picture.
const PADDING_LEVEL: u8 = 114;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sizing {
    /// The input's width and height, or their limits where they may vary.
    pub size: (u32, u32),
    pub fit: Fit,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Fit {
    Stretch,
    /// The picture keeps its shape, and is padded to the whole size.
    Letterbox,
    /// The picture keeps its shape, and is padded to a multiple of this many pixels.
    PadToStride(u32),
}

/// A picture as `[3, height, width]`.
pub struct Input {
    pub planes: Vec<f32>,
    pub size: (u32, u32),
    /// The picture's left edge, top edge, width and height inside the padding, in pixels.
    pub picture_area: [f32; 4],
}

impl Sizing {
    /// The size of a picture once it is scaled, before any padding.
    pub fn scaled(self, (width, height): (u32, u32)) -> (u32, u32) {
        if matches!(self.fit, Fit::Stretch) {
            return self.size;
        }
        let scale = (f64::from(self.size.0) / f64::from(width)).min(f64::from(self.size.1) / f64::from(height));
        let scaled = |length: u32| ((f64::from(length) * scale).round_ties_even() as u32).max(1);
        (scaled(width), scaled(height))
    }

    /// `picture` has the size that `scaled` gave.
    pub fn input(self, picture: &RgbImage, statistics: &Statistics) -> Input {
        let (width, height) = picture.dimensions();
        let size = match self.fit {
            Fit::Stretch => (width, height),
            Fit::Letterbox => (self.size.0.max(width), self.size.1.max(height)),
            Fit::PadToStride(stride) => (width.next_multiple_of(stride), height.next_multiple_of(stride)),
        };
        let (left, top) = ((size.0 - width) / 2, (size.1 - height) / 2);
        let (row_length, plane_length) = (size.0 as usize, size.0 as usize * size.1 as usize);
        let mut planes = vec![0.0; 3 * plane_length];
        for (channel, plane) in planes.chunks_exact_mut(plane_length).enumerate() {
            let (gain, offset) = statistics.gain_and_offset(channel);
            plane.fill(f32::from(PADDING_LEVEL) * gain + offset);
            let rows = plane.chunks_exact_mut(row_length).skip(top as usize);
            for (row, pixels) in rows.zip(picture.as_raw().as_chunks::<3>().0.chunks_exact(width as usize)) {
                for (value, pixel) in row[left as usize..].iter_mut().zip(pixels) {
                    *value = f32::from(pixel[channel]) * gain + offset;
                }
            }
        }
        Input { planes, size, picture_area: [left, top, width, height].map(|pixels| pixels as f32) }
    }
}
