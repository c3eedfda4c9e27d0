//! The strided convolutions that turn a mask into one token per 16x16 pixels.

use candle_core::{Result, Tensor};

use crate::nn::{Activation, Linear, Norm, Patches, Rows, Weights};

pub struct MaskConvolutions {
    /// Each halves the side.
    stages: Vec<(Linear, Norm)>,
    kernel: usize,
    last: Linear,
}

impl MaskConvolutions {
    /// `names` has each stage's convolution and norm. Each stage has four times the channels of the last.
    pub fn load(
        weights: &Weights,
        names: &[(String, String)],
        kernel: usize,
        last: &str,
        width: usize,
    ) -> Result<Self> {
        let weights = weights.float();
        let stages = names.iter().enumerate().map(|(stage, (convolution, norm))| {
            let inputs = 1 << (2 * stage);
            let (filter, bias) = weights.affine(convolution, &[4 * inputs, inputs, kernel, kernel])?;
            Ok((
                weights.layer(&Patches::filter_rows(&filter)?, Some(&bias))?,
                weights.layer_norm(norm, 4 * inputs, 1e-6)?,
            ))
        });
        let (filter, bias) = weights.affine(last, &[width, 1 << (2 * names.len()), 1, 1])?;
        Ok(Self {
            stages: stages.collect::<Result<_>>()?,
            kernel,
            last: weights.layer(&filter.flatten_from(1)?, Some(&bias))?,
        })
    }

    /// `mask` is a square of `[pixels, 1]` in raster order, as is the result.
    pub fn forward(&self, mask: &Tensor) -> Result<Tensor> {
        let halve = |map: Tensor, (convolution, norm): &(Linear, Norm)| {
            let side = map.dim(0)?.isqrt();
            let patches = Patches {
                height: side,
                width: side,
                kernel: self.kernel,
                stride: 2,
                padding: (self.kernel - 1) / 2,
                order: None,
            };
            Rows::of_patches(&map, patches).linear(convolution).norm(norm).activate(Activation::Gelu).run()
        };
        self.last.forward(&self.stages.iter().try_fold(mask.clone(), halve)?)
    }
}
