//! The mask decoder's transformer, in which prompt tokens and the image attend to each other.

use candle_core::{Result, Tensor};

use super::config::Decoder;
use super::cross_attention::{Cross, ReadImage, WriteImage};
use super::load_mlp;
use crate::models::mlp::Mlp;
use crate::nn::{Activation, Attention, Linear, Norm, Rows, Weights};

const NORM_EPSILON: f32 = 1e-5;

struct Layer {
    /// Query, key, value and output.
    projections: [Linear; 4],
    read_image: Cross<ReadImage>,
    mlp: Mlp,
    write_image: Cross<WriteImage>,
    norms: [Norm; 4],
}

pub struct TwoWayTransformer {
    layers: Vec<Layer>,
    self_attention: Attention,
    final_read: Cross<ReadImage>,
    final_norm: Norm,
}

impl TwoWayTransformer {
    pub fn load(weights: &Weights, config: &Decoder) -> Result<Self> {
        let width = config.hidden_size;
        let layers = (0..config.num_hidden_layers).map(|index| {
            let weights = weights.at(format_args!("layers.{index}"));
            let projection = |name| weights.at("self_attn").linear(name, width, width);
            let norm = |number| weights.layer_norm(&format!("layer_norm{number}"), width, NORM_EPSILON);
            Ok(Layer {
                projections: [
                    projection("q_proj")?,
                    projection("k_proj")?,
                    projection("v_proj")?,
                    projection("o_proj")?,
                ],
                read_image: Cross::load(&weights.at("cross_attn_token_to_image"), config, ReadImage::load)?,
                mlp: load_mlp(&weights.at("mlp"), &[width, config.mlp_dim, width], Activation::Relu)?,
                write_image: Cross::load(&weights.at("cross_attn_image_to_token"), config, WriteImage::load)?,
                norms: [norm(1)?, norm(2)?, norm(3)?, norm(4)?],
            })
        });
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            self_attention: Attention { heads: config.num_attention_heads, precision: weights.precision },
            final_read: Cross::load(&weights.at("final_attn_token_to_image"), config, ReadImage::load)?,
            final_norm: weights.layer_norm("layer_norm_final_attn", width, NORM_EPSILON)?,
        })
    }

    /// Returns the tokens and the image. The prompt serves as its own positional encoding.
    pub fn forward(&self, prompt: &Tensor, image: &Tensor, image_positions: &Tensor) -> Result<(Tensor, Tensor)> {
        let (mut tokens, mut image) = (prompt.clone(), image.clone());
        for (index, layer) in self.layers.iter().enumerate() {
            // The first layer replaces the tokens; later ones add to them.
            let [query, key, value, output] = &layer.projections;
            let placed = if index == 0 { tokens.clone() } else { Rows::of(&tokens).plus(prompt).run()? };
            let attended = self.self_attention.global(
                &Rows::of(&placed).linear(query).rounded().run()?,
                &Rows::of(&placed).linear(key).rounded().run()?,
                &Rows::of(&tokens).linear(value).rounded().run()?,
            )?;
            let attended = Rows::of(&attended).linear(output);
            tokens = if index == 0 { attended } else { attended.plus(&tokens) }.norm(&layer.norms[0]).run()?;

            tokens = layer.read_image.read((&tokens, prompt), (&image, image_positions), &layer.norms[1])?;
            tokens = layer.mlp.after(Rows::of(&tokens)).plus(&tokens).norm(&layer.norms[2]).run()?;
            image = layer.write_image.write((&tokens, prompt), (&image, image_positions), &layer.norms[3])?;
        }
        Ok((self.final_read.read((&tokens, prompt), (&image, image_positions), &self.final_norm)?, image))
    }
}
