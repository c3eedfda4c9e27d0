//! Fuses a frame's features with an object's mask into a memory.

use candle_core::{Result, Tensor};

use super::config::Config;
use super::mask_convolutions::MaskConvolutions;
use crate::nn::{Activation, Linear, Norm, Precision, Rows, Weights, depthwise};

/// A ConvNeXt block.
struct Fuser {
    filter: Tensor,
    bias: Tensor,
    norm: Norm,
    widen: Linear,
    narrow: Linear,
}

pub struct MemoryEncoder {
    mask: MaskConvolutions,
    feature_projection: Linear,
    fusers: Vec<Fuser>,
    projection: Linear,
    precision: Precision,
}

impl MemoryEncoder {
    /// Features will come with `feature_offset` added, which this takes off again.
    pub fn load(weights: &Weights, config: &Config, feature_offset: &Tensor) -> Result<Self> {
        let (width, hidden, kernel) = (
            config.mask_decoder_config.hidden_size,
            config.memory_fuser_intermediate_dim,
            config.memory_fuser_kernel_size,
        );
        let fusers = (0..config.memory_fuser_num_layers).map(|index| {
            let weights = weights.at(format_args!("memory_fuser.layers.{index}"));
            let (filter, bias) = weights.affine("depthwise_conv", &[width, 1, kernel, kernel])?;
            let ((narrow, narrow_bias), scale) =
                (weights.affine("pointwise_conv2", &[width, hidden])?, weights.tensor("scale", &[width])?);
            Ok(Fuser {
                filter: filter.flatten_from(1)?.t()?.contiguous()?,
                bias,
                norm: weights.layer_norm("layer_norm", width, 1e-6)?,
                widen: weights.linear("pointwise_conv1", width, hidden)?,
                narrow: weights.layer(&narrow.broadcast_mul(&scale.unsqueeze(1)?)?, Some(&(narrow_bias * scale)?))?,
            })
        });
        let names: Vec<_> =
            (0..4).map(|stage| (format!("layers.{stage}.conv"), format!("layers.{stage}.layer_norm"))).collect();
        let (features, features_bias) = weights.affine("feature_projection", &[width, width, 1, 1])?;
        let features = features.flatten_from(1)?;
        let (projection, projection_bias) =
            weights.affine("projection", &[config.memory_encoder_output_channels, width, 1, 1])?;
        Ok(Self {
            mask: MaskConvolutions::load(&weights.at("mask_downsampler"), &names, 3, "final_conv", width)?,
            feature_projection: weights
                .float()
                .layer(&features, Some(&(features_bias - features.broadcast_mul(feature_offset)?.sum(1)?)?))?,
            fusers: fusers.collect::<Result<_>>()?,
            projection: weights.float().layer(&projection.flatten_from(1)?, Some(&projection_bias))?,
            precision: weights.precision,
        })
    }

    /// The part that is the same for every object.
    pub fn project(&self, features: &Tensor) -> Result<Tensor> {
        self.feature_projection.forward(features)
    }

    /// Both inputs and the result are in raster order.
    pub fn forward(&self, projected: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let mut fused = Rows::of(&self.mask.forward(mask)?).plus(projected).run()?;
        for fuser in &self.fusers {
            let spread = depthwise(&fused, &fuser.filter, &fuser.bias, self.precision)?;
            fused = Rows::of(&spread)
                .norm(&fuser.norm)
                .linear(&fuser.widen)
                .activate(Activation::Gelu)
                .linear(&fuser.narrow)
                .plus(&fused)
                .run()?;
        }
        self.projection.forward(&fused)
    }
}
