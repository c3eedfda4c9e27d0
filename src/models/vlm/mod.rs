//! SmolVLM (Marafioti et al., 2025): a SigLIP encoder whose tokens a Llama reads among the text.

mod llama;
mod siglip;

use std::path::Path;

use candle_core::{Result, Tensor};
use image::RgbImage;
use serde::Deserialize;

use self::llama::Llama;
pub use self::llama::{Input, Sequence, State};
use self::siglip::Siglip;
use crate::nn::{Checkpoint, Precision};

#[derive(Deserialize)]
struct Config {
    scale_factor: usize,
    text_config: llama::Config,
    vision_config: siglip::Config,
}

pub struct Vlm {
    vision: Siglip,
    text: Llama,
    pub tile_pixels: u32,
    pub tile_tokens: usize,
    pub context_tokens: usize,
}

impl Vlm {
    /// `sample` is a typical conversation to calibrate on, where `None` is the place of a picture.
    pub fn load(folder: &Path, precision: Precision, sample: &[Option<u32>]) -> Result<Self> {
        let config: Config = super::read_config(folder)?;
        let checkpoint = Checkpoint::open(&folder.join("model.safetensors"))?;
        let (root, tile_pixels) = (checkpoint.root(precision), config.vision_config.image_size as u32);
        let (vision, picture) = Siglip::load(
            &root.at("model"),
            &config.vision_config,
            config.scale_factor,
            config.text_config.hidden_size,
        )?;
        let picture = picture.to_vec2()?;
        let sample = sample.iter().flat_map(|token| {
            token.map_or_else(
                || picture.iter().map(|row| Input::Embedding(row)).collect(),
                |token| vec![Input::Token(token)],
            )
        });
        let text = Llama::load(&root, &config.text_config, &sample.collect::<Vec<_>>())?;
        checkpoint.finish(|_| false)?;
        Ok(Self {
            tile_pixels,
            tile_tokens: vision.output_tokens(),
            context_tokens: config.text_config.max_position_embeddings,
            vision,
            text,
        })
    }

    /// `[tile_tokens, width]` for a square of `tile_pixels`.
    pub fn encode(&self, tile: &RgbImage) -> Result<Tensor> {
        self.vision.forward(tile)
    }

    /// Advances every sequence in one pass over the weights. Returns the logits after each one's last input.
    pub fn step(&self, sequences: &mut [Sequence]) -> Result<Vec<Vec<f32>>> {
        self.text.step(sequences)
    }
}
