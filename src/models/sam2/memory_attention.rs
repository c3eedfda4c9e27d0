//! Conditions a frame's features on an object's memories.

use candle_core::{Result, Tensor};

use super::config::Config;
use crate::models::mlp::Mlp;
use crate::nn::{Activation, Attention, Linear, Norm, Rows, Weights, device};

const NORM_EPSILON: f32 = 1e-5;

struct Layer {
    norms: [Norm; 3],
    /// Query, key, value and output.
    own: [Linear; 4],
    query: Linear,
    key: Linear,
    /// The value and output layers as one. Attention runs over the narrow memories themselves,
    /// which is a quarter of the work.
    output: Linear,
    mlp: Mlp,
}

pub struct MemoryAttention {
    layers: Vec<Layer>,
    attention: Attention,
    norm: Norm,
}

/// What an object remembers, with one row per token.
pub struct Recalled<'a> {
    pub memories: &'a Tensor,
    /// The memories plus their positions in space and time.
    pub placed: &'a Tensor,
    pub rotations: &'a Tensor,
}

/// Each token's cosines and sines: half of the pairs turn with its column, and half with its row.
pub fn rotations(raster_indices: impl Iterator<Item = usize>, side: usize, width: usize, theta: f32) -> Result<Tensor> {
    let frequencies: Vec<f32> =
        (0..width / 4).map(|pair| theta.powf(pair as f32 / (width / 4) as f32).recip()).collect();
    let along = |wave: fn(f32) -> f32| -> Vec<Vec<f32>> {
        (0..side).map(|place| frequencies.iter().map(|frequency| wave(place as f32 * frequency)).collect()).collect()
    };
    let (cosines, sines) = (along(f32::cos), along(f32::sin));
    let quarters: Vec<&[f32]> = raster_indices
        .flat_map(|at| [&cosines[at % side][..], &cosines[at / side], &sines[at % side], &sines[at / side]])
        .collect();
    Tensor::from_vec(quarters.concat(), (quarters.len() / 4, width), device())
}

impl MemoryAttention {
    /// `output_offset` is added to every token of the result.
    pub fn load(weights: &Weights, config: &Config, output_offset: &Tensor) -> Result<Self> {
        let (width, narrow) = (config.mask_decoder_config.hidden_size, config.memory_encoder_output_channels);
        // The checkpoint turns neighbouring values together, and `Rows::turn` turns the two halves.
        let halves = Tensor::from_iter((0..width as u32).step_by(2).chain((1..width as u32).step_by(2)), device())?;
        let layers = (0..config.memory_attention_num_layers).map(|index| {
            let weights = weights.at(format_args!("layers.{index}"));
            let (own, cross) = (weights.at("self_attn"), weights.at("cross_attn_image"));
            let turned = |weights: &Weights, name, inputs| {
                let (weight, bias) = weights.affine(name, &[width, inputs])?;
                weights.layer(&weight.index_select(&halves, 0)?, Some(&bias.index_select(&halves, 0)?))
            };
            let ((value, value_bias), (output, output_bias)) =
                (cross.affine("v_proj", &[width, narrow])?, cross.affine("o_proj", &[width, width])?);
            let norm = |number| weights.layer_norm(&format!("layer_norm{number}"), width, NORM_EPSILON);
            Ok(Layer {
                norms: [norm(1)?, norm(2)?, norm(3)?],
                own: [
                    turned(&own, "q_proj", width)?,
                    turned(&own, "k_proj", width)?,
                    own.linear("v_proj", width, width)?,
                    own.linear("o_proj", width, width)?,
                ],
                query: turned(&cross, "q_proj", width)?,
                key: turned(&cross.float(), "k_proj", narrow)?,
                output: weights.float().layer(
                    &output.matmul(&value)?,
                    Some(&(output_bias + output.broadcast_mul(&value_bias)?.sum(1)?)?),
                )?,
                mlp: Mlp::load(
                    &weights,
                    &["linear1", "linear2"],
                    &[width, config.memory_attention_feed_forward_hidden_size, width],
                    Activation::Relu,
                )?,
            })
        });
        let (scale, shift) = weights.affine("layer_norm", &[width])?;
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            attention: Attention { heads: 1, precision: weights.precision },
            norm: Norm::layer(&scale, &(shift + output_offset)?, NORM_EPSILON)?,
        })
    }

    /// The first self-attention, which is the same for every object.
    pub fn begin(&self, tokens: &Tensor, rotations: &Tensor) -> Result<Tensor> {
        self.layers.first().map_or(Ok(tokens.clone()), |first| self.attend_to_self(first, tokens, rotations))
    }

    pub fn finish(&self, begun: &Tensor, rotations: &Tensor, recalled: &Recalled) -> Result<Tensor> {
        let mut tokens = begun.clone();
        for (index, layer) in self.layers.iter().enumerate() {
            if index > 0 {
                tokens = self.attend_to_self(layer, &tokens, rotations)?;
            }
            let queries =
                Rows::of(&tokens).norm(&layer.norms[1]).linear(&layer.query).turn(rotations).rounded().run()?;
            let keys = Rows::of(recalled.placed).linear(&layer.key).turn(recalled.rotations).rounded().run()?;
            tokens = Rows::of(&self.attention.global(&queries, &keys, recalled.memories)?)
                .linear(&layer.output)
                .plus(&tokens)
                .run()?;
            tokens = layer.mlp.after(Rows::of(&tokens).norm(&layer.norms[2])).plus(&tokens).run()?;
        }
        Rows::of(&tokens).norm(&self.norm).run()
    }

    fn attend_to_self(&self, layer: &Layer, tokens: &Tensor, rotations: &Tensor) -> Result<Tensor> {
        let ([query, key, value, output], normed) = (&layer.own, Rows::of(tokens).norm(&layer.norms[0]).run()?);
        let turned = |projection| Rows::of(&normed).linear(projection).turn(rotations).rounded().run();
        let values = Rows::of(&normed).linear(value).rounded().run()?;
        let attended = self.attention.global(&turned(query)?, &turned(key)?, &values)?;
        Rows::of(&attended).linear(output).plus(tokens).run()
    }
}
