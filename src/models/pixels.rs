//! Pictures as network input.

use candle_core::{DType, Result, Tensor};
use image::RgbImage;

use crate::nn::device;

/// The per-channel statistics that a network's input is standardized with.
pub struct Statistics {
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

pub const IMAGENET: Statistics = Statistics { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] };

impl Statistics {
    /// A level from 0 to 255 is multiplied by the first, and the second is added.
    pub fn gain_and_offset(&self, channel: usize) -> (f32, f32) {
        (1.0 / (255.0 * self.deviation[channel]), -self.mean[channel] / self.deviation[channel])
    }

    /// The picture as `[pixels, 3]`.
    pub fn standardize(&self, picture: &RgbImage) -> Result<Tensor> {
        let gains = [0, 1, 2].map(|channel| self.gain_and_offset(channel).0);
        let offsets = [0, 1, 2].map(|channel| self.gain_and_offset(channel).1);
        if !device().is_cpu() {
            // A quarter of the bytes to send.
            let levels =
                Tensor::from_slice(picture.as_raw(), (picture.len() / 3, 3), device())?.to_dtype(DType::F32)?;
            return levels
                .broadcast_mul(&Tensor::new(&gains, device())?)?
                .broadcast_add(&Tensor::new(&offsets, device())?);
        }
        let (pixels, _) = picture.as_raw().as_chunks::<3>();
        let values: Vec<[f32; 3]> = pixels
            .iter()
            .map(|pixel| std::array::from_fn(|channel| f32::from(pixel[channel]) * gains[channel] + offsets[channel]))
            .collect();
        Tensor::from_vec(values.into_flattened(), (pixels.len(), 3), device())
    }
}

/// A picture to calibrate quantized layers on. Overlapping shaded discs, small ones the commonest,
/// have much the statistics of photographs (the "dead leaves" model) and favour none of them.
pub fn calibration_picture(side: u32) -> RgbImage {
    const DISCS: u32 = 1500;
    let (mut random, mut picture) = (fastrand::Rng::with_seed(1), RgbImage::new(side, side));
    for disc in 0..DISCS {
        let radius = side as f32 * 1.5 / (disc as f32 + 1.0).powf(0.8);
        let centre = [(); 2].map(|()| random.f32() * side as f32);
        let (grey, slope, grain) =
            (random.f32() * 255.0, (random.f32() - 0.5) * 80.0 / radius, random.f32().powi(3) * 50.0);
        let colour = [(); 3].map(|()| grey + (random.f32() - 0.5) * 90.0);
        let span = |middle: f32| (middle - radius) as u32..side.min((middle + radius) as u32);
        for (x, y) in span(centre[1]).flat_map(|y| span(centre[0]).map(move |x| (x, y))) {
            let (across, down) = (x as f32 - centre[0], y as f32 - centre[1]);
            if across * across + down * down < radius * radius {
                let shade = slope * (across + down) + grain * (random.f32() - 0.5);
                picture.put_pixel(x, y, colour.map(|level| (level + shade) as u8).into());
            }
        }
    }
    picture
}
