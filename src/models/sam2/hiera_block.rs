//! One block of the Hiera backbone (Ryali et al., 2023).

use candle_core::{Result, Tensor};

use super::config::Backbone;
use super::grid::Grid;
use super::load_mlp;
use crate::models::mlp::Mlp;
use crate::nn::{Activation, Attention, Linear, Norm, Rows, Weights, Window, Windows};

pub struct Block {
    pub stage: usize,
    /// `None` for global attention.
    window_size: Option<usize>,
    attention_norm: Norm,
    /// Keys and values, then queries unless the block pools them.
    projection: Linear,
    /// In a stage's first block: the queries and the residual, which are both pooled.
    pooled_projection: Option<Linear>,
    attention: Attention,
    output: Linear,
    mlp_norm: Norm,
    mlp: Mlp,
    width: usize,
}

impl Block {
    pub fn load(weights: &Weights, config: &Backbone, stage: usize, pools: bool, is_global: bool) -> Result<Self> {
        let input_stage = stage - usize::from(pools);
        let (inputs, width) = (config.embed_dim_per_stage[input_stage], config.embed_dim_per_stage[stage]);

        // The keys' bias cancels in the softmax, and the values' bias passes through it unchanged
        // into the output layer. Without them, the padding of a window has zero keys and values.
        let (qkv_weight, qkv_bias) = weights.affine("attn.qkv", &[3 * width, inputs])?;
        let (query_weight, query_bias) = (qkv_weight.narrow(0, 0, width)?, qkv_bias.narrow(0, 0, width)?);
        let key_value_weight = qkv_weight.narrow(0, width, 2 * width)?;
        let (output_weight, output_bias) = weights.affine("attn.proj", &[width, width])?;
        let output_bias =
            (output_bias + output_weight.broadcast_mul(&qkv_bias.narrow(0, 2 * width, width)?)?.sum(1)?)?;

        let (projection, pooled_projection) = if pools {
            let (skip_weight, skip_bias) = weights.affine("proj", &[width, inputs])?;
            let pooled = weights.layer(
                &Tensor::cat(&[query_weight, skip_weight], 0)?,
                Some(&Tensor::cat(&[query_bias, skip_bias], 0)?),
            )?;
            (weights.layer(&key_value_weight, None)?, Some(pooled))
        } else {
            let weight = Tensor::cat(&[key_value_weight, query_weight], 0)?;
            (weights.layer(&weight, Some(&query_bias.pad_with_zeros(0, 2 * width, 0)?))?, None)
        };
        let hidden = (width as f32 * config.mlp_ratio) as usize;
        Ok(Self {
            stage,
            window_size: (!is_global).then_some(config.window_size_per_stage[input_stage]),
            attention_norm: weights.layer_norm("layer_norm1", inputs, config.layer_norm_eps)?,
            projection,
            pooled_projection,
            attention: Attention {
                heads: config.num_attention_heads_per_stage[stage],
                precision: if is_global { weights.precision } else { weights.precision.float() },
            },
            output: weights.layer(&output_weight, Some(&output_bias))?,
            mlp_norm: weights.layer_norm("layer_norm2", width, config.layer_norm_eps)?,
            mlp: load_mlp(&weights.at("mlp"), &[width, hidden, width], Activation::Gelu)?,
            width,
        })
    }

    /// Whether each window lies inside one token of the coarsest map.
    pub fn stays_within_cells(&self) -> bool {
        self.window_size.is_some_and(|size| (8_usize >> self.input_stage()).is_multiple_of(size))
    }

    fn input_stage(&self) -> usize {
        self.stage - usize::from(self.pooled_projection.is_some())
    }

    /// This block's windows for an input of `input_side` pixels, or `None` if it is global.
    pub fn windows(&self, input_side: usize) -> Option<Vec<Window>> {
        let keys = Grid::at_stage(input_side, self.input_stage());
        self.window_size.map(|size| keys.windows(size, Grid::at_stage(input_side, self.stage)))
    }

    pub fn forward(&self, tokens: &Tensor, windows: Option<&Windows>) -> Result<Tensor> {
        let part = |tensor: &Tensor, index: usize| tensor.narrow(1, index * self.width, self.width);
        let normed = || Rows::of(tokens).norm(&self.attention_norm);
        let projected = normed().linear(&self.projection).rounded().run()?;
        let (keys, values) = (part(&projected, 0)?, part(&projected, 1)?);
        let (queries, residual) = match &self.pooled_projection {
            Some(projection) => {
                let pooled = normed().linear(projection).max_pool(4).run()?;
                (part(&pooled, 0)?, part(&pooled, 1)?)
            }
            None => (part(&projected, 2)?, tokens.clone()),
        };
        let attended = match windows {
            Some(windows) => self.attention.windowed(&queries, &keys, &values, windows)?,
            None => self.attention.global(&queries, &keys, &values)?,
        };
        let tokens = Rows::of(&attended).linear(&self.output).plus(&residual).run()?;
        self.mlp.after(Rows::of(&tokens).norm(&self.mlp_norm)).plus(&tokens).run()
    }
}
