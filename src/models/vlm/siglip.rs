//! The vision transformer, and the projection of each square of its patches to one text token.

use candle_core::{Result, Tensor};
use image::RgbImage;
use serde::Deserialize;

use crate::models::mlp::Mlp;
use crate::models::pixels::{Statistics, calibration_picture};
use crate::nn::{Activation, Attention, Linear, Norm, Patches, Rows, Weights, device};

const STATISTICS: Statistics = Statistics { mean: [0.5; 3], deviation: [0.5; 3] };

/// What is absent has `transformers`' default.
#[derive(Deserialize)]
#[serde(default)]
pub struct Config {
    pub image_size: usize,
    patch_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            image_size: 224,
            patch_size: 32,
            hidden_size: 1152,
            intermediate_size: 3072,
            num_attention_heads: 16,
            num_hidden_layers: 12,
            layer_norm_eps: 1e-6,
        }
    }
}

struct Layer {
    attention_norm: Norm,
    projection: Linear,
    attention: Attention,
    output: Linear,
    mlp_norm: Norm,
    mlp: Mlp,
}

pub struct Siglip {
    patch_size: usize,
    /// Square by square, so that joining a square's patches into one row moves nothing.
    patch_order: Vec<u32>,
    square_patches: usize,
    patch_embedding: Linear,
    positions: Tensor,
    layers: Vec<Layer>,
    norm: Norm,
    connector: Linear,
}

impl Layer {
    fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let width = config.hidden_size;
        let parts = ["q_proj", "k_proj", "v_proj"].map(|name| weights.at("self_attn").affine(name, &[width, width]));
        let (matrices, biases): (Vec<_>, Vec<_>) = parts.into_iter().collect::<Result<_>>()?;
        Ok(Self {
            attention_norm: weights.layer_norm("layer_norm1", width, config.layer_norm_eps)?,
            projection: weights.layer(&Tensor::cat(&matrices, 0)?, Some(&Tensor::cat(&biases, 0)?))?,
            attention: Attention { heads: config.num_attention_heads, precision: weights.precision },
            output: weights.linear("self_attn.out_proj", width, width)?,
            mlp_norm: weights.layer_norm("layer_norm2", width, config.layer_norm_eps)?,
            mlp: Mlp::load(
                &weights.at("mlp"),
                &["fc1", "fc2"],
                &[width, config.intermediate_size, width],
                Activation::GeluTanh,
            )?,
        })
    }

    fn forward(&self, tokens: &Tensor) -> Result<Tensor> {
        let parts =
            Rows::of(tokens).norm(&self.attention_norm).linear(&self.projection).rounded().run()?.chunk(3, 1)?;
        let attended = self.attention.global(&parts[0], &parts[1], &parts[2])?;
        let tokens = Rows::of(&attended).linear(&self.output).plus(tokens).run()?;
        self.mlp.after(Rows::of(&tokens).norm(&self.mlp_norm)).plus(&tokens).run()
    }
}

impl Siglip {
    /// Calibrates a layer at a time, and also returns the text tokens of the picture that it used.
    pub fn load(model: &Weights, config: &Config, square: usize, text_width: usize) -> Result<(Self, Tensor)> {
        let (weights, width, across) =
            (model.at("vision_model"), config.hidden_size, config.image_size / config.patch_size);
        let mut patch_order: Vec<u32> = (0..(across * across) as u32).collect();
        patch_order.sort_by_key(|patch| (*patch as usize / across / square, *patch as usize % across / square));
        let (filter, bias) =
            weights.affine("embeddings.patch_embedding", &[width, 3, config.patch_size, config.patch_size])?;
        let positions = weights.tensor("embeddings.position_embedding.weight", &[across * across, width])?;
        let connector =
            model.tensor("connector.modality_projection.proj.weight", &[text_width, width * square * square])?;
        let mut vision = Self {
            patch_size: config.patch_size,
            square_patches: square * square,
            patch_embedding: weights.float().layer(&Patches::filter_rows(&filter)?, Some(&bias))?,
            positions: positions.index_select(&Tensor::new(&patch_order[..], device())?, 0)?,
            patch_order,
            layers: Vec::new(),
            norm: weights.layer_norm("post_layernorm", width, config.layer_norm_eps)?,
            connector: model.float().layer(&connector, None)?,
        };
        let mut tokens = vision.embed(&calibration_picture(config.image_size as u32))?;
        for index in 0..config.num_hidden_layers {
            let layer = Layer::load(&weights.at(format_args!("encoder.layers.{index}")), config)?;
            weights.calibrate(|| layer.forward(&tokens).map(|next| tokens = next))?;
            vision.layers.push(layer);
        }
        let sample = vision.connect(&tokens)?;
        Ok((vision, sample))
    }

    pub fn output_tokens(&self) -> usize {
        self.patch_order.len() / self.square_patches
    }

    pub fn forward(&self, tile: &RgbImage) -> Result<Tensor> {
        self.connect(&self.layers.iter().try_fold(self.embed(tile)?, |tokens, layer| layer.forward(&tokens))?)
    }

    fn embed(&self, tile: &RgbImage) -> Result<Tensor> {
        let (side, kernel) = (tile.width() as usize, self.patch_size);
        let patches =
            Patches { height: side, width: side, kernel, stride: kernel, padding: 0, order: Some(&self.patch_order) };
        Rows::of_patches(&STATISTICS.standardize(tile)?, patches)
            .linear(&self.patch_embedding)
            .plus(&self.positions)
            .run()
    }

    fn connect(&self, tokens: &Tensor) -> Result<Tensor> {
        Rows::of(&tokens.reshape((self.output_tokens(), ()))?).norm(&self.norm).linear(&self.connector).run()
    }
}
