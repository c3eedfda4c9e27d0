//! Layer and RMS normalization.

use candle_core::{Result, Tensor};
use candle_nn::ops::{layer_norm, rms_norm};

use super::simd::{simd_fn, spread, sum};

pub struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
    /// The same two, on the device, each at the start of its own memory.
    pub(super) tensors: [Tensor; 2],
    pub(super) epsilon: f32,
    pub(super) is_centred: bool,
}

impl Norm {
    pub fn layer(scale: &Tensor, shift: &Tensor, epsilon: f32) -> Result<Self> {
        Ok(Self {
            scale: scale.to_vec1()?,
            shift: shift.to_vec1()?,
            tensors: [scale.force_contiguous()?, shift.force_contiguous()?],
            epsilon,
            is_centred: true,
        })
    }

    pub fn root_mean_square(scale: &Tensor, epsilon: f32) -> Result<Self> {
        Ok(Self { is_centred: false, ..Self::layer(scale, &scale.zeros_like()?, epsilon)? })
    }

    pub(super) fn width(&self) -> usize {
        self.scale.len()
    }

    pub(super) fn apply_plain(&self, rows: &Tensor) -> Result<Tensor> {
        let (rows, [scale, shift]) = (rows.reshape(((), self.width()))?, &self.tensors);
        if self.is_centred {
            layer_norm(&rows, scale, shift, self.epsilon)
        } else {
            rms_norm(&rows, scale, self.epsilon)
        }
    }

    pub(super) fn apply(&self, tile: &mut [f32]) {
        normalize(tile, self);
    }
}

simd_fn! {
    fn normalize<'a>(isa, tile: &'a mut [f32], norm: &'a Norm) {
        const BATCH_ROWS: usize = 16;

        let per_value = (norm.width() as f32).recip();
        // Each stage runs over a batch of rows, so that narrow rows do not wait on their own sums.
        for batch in tile.chunks_mut(norm.width() * BATCH_ROWS) {
            let (mut means, mut gains) = ([0.0; BATCH_ROWS], [0.0; BATCH_ROWS]);
            for (row, mean) in batch.chunks_exact(norm.width()).zip(&mut means) {
                *mean = if norm.is_centred { sum(isa, row) * per_value } else { 0.0 };
            }
            for ((row, mean), gain) in batch.chunks_exact(norm.width()).zip(means).zip(&mut gains) {
                *gain = spread(isa, row, mean);
}
            for gain in &mut gains {
                *gain = (*gain * per_value + norm.epsilon).sqrt().recip();
            }
            for ((row, mean), gain) in batch.chunks_exact_mut(norm.width()).zip(means).zip(gains) {
                for ((value, scale), shift) in row.iter_mut().zip(&norm.scale).zip(&norm.shift) {
                    *value = (*value - mean) * gain * scale + shift;
                }
            }
        }
    }
}
