//! SAM 2.1 (Ravi et al., 2024): encode a picture once, then turn prompts into masks.

mod config;
mod cross_attention;
mod decoder;
mod encoder;
mod grid;
mod hiera_block;
mod prompt;
mod two_way;

use std::path::Path;

use candle_core::{Result, Tensor};
use image::RgbImage;

use self::decoder::MaskDecoder;
use self::encoder::{Encoder, Features};
use self::grid::Grid;
use self::prompt::PromptEncoder;
pub use self::prompt::{Point, Prompt};
use super::mlp::Mlp;
use super::pixels::calibration_picture;
use crate::nn::{Activation, Checkpoint, Precision, Weights};

/// Tensors for video memory and mask prompts, which clicks do not use.
const SPARE_TENSORS: [&str; 9] = [
    "memory_",
    "no_memory_positional_encoding",
    "no_object_pointer",
    "object_pointer_proj.",
    "occlusion_spatial_embedding_parameter",
    "temporal_positional_encoding_projection_layer.",
    "mask_downsample.",
    "prompt_encoder.mask_embed.",
    "mask_decoder.pred_obj_score_head.",
];

/// The size that a picture is stretched to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resolution {
    Draft,
    Full,
}

impl Resolution {
    pub fn side_pixels(self) -> usize {
        match self {
            Self::Draft => 512,
            Self::Full => 1024,
        }
    }
}

pub struct Sam2 {
    encoder: Encoder,
    prompts: PromptEncoder,
    decoder: MaskDecoder,
    /// Indexed by `Resolution`.
    layouts: [Layout; 2],
}

struct Layout {
    encoder: encoder::Layout,
    image_positions: Tensor,
    /// The token of each mask pixel, column by column.
    mask_tokens: Vec<u32>,
}

pub struct Embedding {
    features: Features,
    resolution: Resolution,
}

impl Embedding {
    pub fn size_bytes(&self) -> usize {
        let Features { coarse, middle, fine } = &self.features;
        (coarse.elem_count() + middle.elem_count() + fine.elem_count()) * size_of::<f32>()
    }
}

/// A square of logits over the whole picture, column by column. The object is above zero.
pub struct Candidate {
    pub score: f32,
    pub side: usize,
    pub logits: Vec<f32>,
}

impl Sam2 {
    pub fn load(folder: &Path, precision: Precision) -> Result<Self> {
        let config: config::Config = super::read_json(folder, "config.json")?;
        let checkpoint = Checkpoint::open(&folder.join("model.safetensors"))?;
        let root = checkpoint.root(precision);
        let width = config.mask_decoder_config.hidden_size;
        let no_memory = root.tensor("no_memory_embedding", &[1, 1, width])?.flatten_all()?;
        let no_mask = root.tensor("prompt_encoder.no_mask_embed.weight", &[1, width])?.flatten_all()?;
        let encoder = Encoder::load(&root, &config, &(no_memory + no_mask)?)?;
        let prompts = PromptEncoder::load(&root, width)?;
        let decoder = MaskDecoder::load(&root.float().at("mask_decoder"), &config.mask_decoder_config)?;

        let layout = |resolution: Resolution| -> Result<Layout> {
            let side = resolution.side_pixels();
            let mask = Grid::at_stage(side, 0);
            Ok(Layout {
                encoder: encoder.layout(side)?,
                image_positions: prompts.image_positions(Grid::at_stage(side, 2))?,
                mask_tokens: (0..mask.tokens()).map(|at| mask.token(at / mask.side, at % mask.side)).collect(),
            })
        };
        let layouts = [layout(Resolution::Draft)?, layout(Resolution::Full)?];
        let model = Self { encoder, prompts, decoder, layouts };
        let sample_side = Resolution::Draft.side_pixels() as u32;
        checkpoint.calibrate(|| model.encode(&calibration_picture(sample_side), Resolution::Draft))?;
        checkpoint.finish(|name| SPARE_TENSORS.iter().any(|prefix| name.starts_with(prefix)))?;
        Ok(model)
    }

    /// `picture` must already be stretched to the resolution's square.
    pub fn encode(&self, picture: &RgbImage, resolution: Resolution) -> Result<Embedding> {
        let features = self.encoder.forward(picture, &self.layouts[resolution as usize].encoder)?;
        Ok(Embedding { features, resolution })
    }

    /// Up to `candidates` masks, best first.
    pub fn decode(&self, embedding: &Embedding, prompt: &Prompt, candidates: usize) -> Result<Vec<Candidate>> {
        let (layout, input_side) = (&self.layouts[embedding.resolution as usize], embedding.resolution.side_pixels());
        let tokens = self.prompts.tokens(prompt, input_side)?;
        let decoded = self.decoder.forward(&tokens, &embedding.features, &layout.image_positions, candidates)?;
        let (logits, count) = (decoded.logits.flatten_all()?.to_vec1::<f32>()?, decoded.scores.len());
        let candidates = decoded.scores.iter().enumerate().map(|(rank, score)| Candidate {
            score: *score,
            side: Grid::at_stage(input_side, 0).side,
            logits: layout.mask_tokens.iter().map(|token| logits[*token as usize * count + rank]).collect(),
        });
        Ok(candidates.collect())
    }
}

/// An MLP as these checkpoints name it: `proj_in`, numbered `layers`, then `proj_out`.
fn load_mlp(weights: &Weights, widths: &[usize], activation: Activation) -> Result<Mlp> {
    let middle = (0..widths.len() - 3).map(|index| format!("layers.{index}"));
    let names: Vec<_> = ["proj_in".to_owned()].into_iter().chain(middle).chain(["proj_out".to_owned()]).collect();
    Mlp::load(weights, &names, widths, activation)
}
