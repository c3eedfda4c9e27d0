//! Pictures as network input.

use candle_core::{Device, Result, Tensor};
use image::RgbImage;

/// The per-channel statistics that a network's input is standardized with.
pub struct Statistics {
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

pub const IMAGENET: Statistics = Statistics { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] };

impl Statistics {
    /// The picture as `[pixels, 3]`.
    pub fn standardize(&self, picture: &RgbImage) -> Result<Tensor> {
        let gains = self.deviation.map(|deviation| 1.0 / (255.0 * deviation));
        let offsets = [0, 1, 2].map(|channel| -self.mean[channel] / self.deviation[channel]);
        let (pixels, _) = picture.as_raw().as_chunks::<3>();
        let values: Vec<[f32; 3]> = pixels
            .iter()
            .map(|pixel| std::array::from_fn(|channel| f32::from(pixel[channel]) * gains[channel] + offsets[channel]))
            .collect();
        Tensor::from_vec(values.into_flattened(), (pixels.len(), 3), &Device::Cpu)
    }
}
