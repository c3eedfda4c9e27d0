//! DETR's encoder and decoder. Positions are added to queries and keys in every layer.

use candle_core::{Result, Tensor};

use super::Config;
use crate::models::mlp::Mlp;
use crate::models::placed_attention::{Placed, attend_placed};
use crate::models::positions::sine_grid;
use crate::nn::{Activation, Attention, Linear, Norm, Rows, Weights};

const NORM_EPSILON: f32 = 1e-5;

struct AttentionLayer {
    /// Query, key, value and output.
    projections: [Linear; 4],
    attention: Attention,
    norm: Norm,
}

impl AttentionLayer {
    fn load(weights: &Weights, name: &str, width: usize, heads: usize) -> Result<Self> {
        let projection = |projection| weights.at(name).linear(projection, width, width);
        Ok(Self {
            projections: [projection("q_proj")?, projection("k_proj")?, projection("v_proj")?, projection("out_proj")?],
            attention: Attention { heads, precision: weights.precision.float() },
            norm: weights.layer_norm(&format!("{name}_layer_norm"), width, NORM_EPSILON)?,
        })
    }

    fn forward(&self, tokens: Placed, context: Placed) -> Result<Tensor> {
        attend_placed(&self.attention, &self.projections, &self.norm, tokens, context)
    }
}

struct Layer {
    self_attention: AttentionLayer,
    /// Only in the decoder.
    image_attention: Option<AttentionLayer>,
    mlp: Mlp,
    norm: Norm,
}

impl Layer {
    fn load(weights: &Weights, width: usize, heads: usize, hidden: usize, reads_image: bool) -> Result<Self> {
        Ok(Self {
            self_attention: AttentionLayer::load(&weights.float(), "self_attn", width, heads)?,
            image_attention: reads_image
                .then(|| AttentionLayer::load(&weights.float(), "encoder_attn", width, heads))
                .transpose()?,
            mlp: Mlp::load(weights, &["fc1", "fc2"], &[width, hidden, width], Activation::Relu)?,
            norm: weights.layer_norm("final_layer_norm", width, NORM_EPSILON)?,
        })
    }

    fn forward(&self, tokens: Placed, image: Placed) -> Result<Tensor> {
        let mut attended = self.self_attention.forward(tokens, tokens)?;
        if let Some(image_attention) = &self.image_attention {
            attended = image_attention.forward((&attended, tokens.1), image)?;
        }
        self.mlp.after(Rows::of(&attended)).plus(&attended).norm(&self.norm).run()
    }
}

pub struct Transformer {
    encoder: Vec<Layer>,
    decoder: Vec<Layer>,
    query_positions: Tensor,
    norm: Norm,
}

impl Transformer {
    pub fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let width = config.d_model;
        let stack = |name: &str, count, heads, hidden| -> Result<Vec<Layer>> {
            (0..count)
                .map(|index| {
                    Layer::load(
                        &weights.at(format_args!("{name}.layers.{index}")),
                        width,
                        heads,
                        hidden,
                        name == "decoder",
                    )
                })
                .collect()
        };
        Ok(Self {
            encoder: stack("encoder", config.encoder_layers, config.encoder_attention_heads, config.encoder_ffn_dim)?,
            decoder: stack("decoder", config.decoder_layers, config.decoder_attention_heads, config.decoder_ffn_dim)?,
            query_positions: weights.tensor("query_position_embeddings.weight", &[config.num_queries, width])?,
            norm: weights.layer_norm("decoder.layernorm", width, NORM_EPSILON)?,
        })
    }

    /// One row per object query.
    pub fn forward(&self, image: &Tensor, height: usize, width: usize) -> Result<Tensor> {
        let positions = sine_grid(height, width, image.dim(1)?)?;
        let image = self
            .encoder
            .iter()
            .try_fold(image.clone(), |image, layer| layer.forward((&image, &positions), (&image, &positions)))?;
        let decode =
            |queries: Tensor, layer: &Layer| layer.forward((&queries, &self.query_positions), (&image, &positions));
        Rows::of(&self.decoder.iter().try_fold(self.query_positions.zeros_like()?, decode)?).norm(&self.norm).run()
    }
}
