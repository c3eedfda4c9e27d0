//! SAM 2.1 (Ravi et al., 2024): encode a picture once, then turn prompts into masks, and follow
//! them through video.

mod config;
mod cross_attention;
mod decoder;
mod encoder;
mod grid;
mod hiera_block;
mod mask_convolutions;
mod memory_attention;
mod memory_bank;
mod memory_encoder;
mod prompt;
mod two_way;
mod video;

use std::path::Path;
use std::sync::OnceLock;

use candle_core::{Result, Tensor};
use image::RgbImage;

use self::decoder::{Decoded, MaskDecoder, Selection};
use self::encoder::{Encoder, Features};
use self::grid::Grid;
pub use self::memory_bank::MemoryBank;
use self::prompt::PromptEncoder;
pub use self::prompt::{Point, Prompt};
use self::video::VideoParts;
pub use self::video::{Frame, Sighting};
use super::mlp::Mlp;
use super::pixels::calibration_picture;
use crate::nn::{Activation, Checkpoint, Precision, Weights};

/// In the checkpoint, but read by no part of the model.
const SPARE_TENSOR: &str = "no_memory_positional_encoding";
/// The single answer is kept if moving its threshold by the margin changes its area by less than this.
const STABLE_SHARE: f32 = 0.98;
const STABILITY_MARGIN: f32 = 0.05;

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
    video: VideoParts,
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
        let config: config::Config = super::read_config(folder)?;
        let checkpoint = Checkpoint::open(&folder.join("model.safetensors"))?;
        let root = checkpoint.root(precision);
        let width = config.mask_decoder_config.hidden_size;
        let no_memory = root.tensor("no_memory_embedding", &[1, 1, width])?.flatten_all()?;
        let no_mask = root.tensor("prompt_encoder.no_mask_embed.weight", &[1, width])?.flatten_all()?;
        let encoder = Encoder::load(&root, &config, &(&no_memory + &no_mask)?)?;
        let video = VideoParts::load(&root, &config, no_memory, no_mask)?;
        let prompts = PromptEncoder::load(&root, width)?;
        let decoder = MaskDecoder::load(&root.at("mask_decoder"), &config.mask_decoder_config)?;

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
        let model = Self { encoder, prompts, decoder, video, layouts };
        let sample_side = Resolution::Draft.side_pixels() as u32;
        root.calibrate(|| {
            let embedding = model.encode(&calibration_picture(sample_side), Resolution::Draft)?;
            let (frame, prompt) =
                (model.frame(&embedding)?, Prompt { points: Vec::new(), corners: Some([[0.2, 0.3], [0.7, 0.8]]) });
            model.follow(&frame, &mut model.anchor(&frame, &model.sight(&frame, &prompt, None)?[0])?)
        })?;
        checkpoint.finish(|name| name == SPARE_TENSOR)?;
        Ok(model)
    }

    /// `picture` must already be stretched to the resolution's square.
    pub fn encode(&self, picture: &RgbImage, resolution: Resolution) -> Result<Embedding> {
        let features = self.encoder.forward(picture, &self.layouts[resolution as usize].encoder)?;
        Ok(Embedding { features, resolution })
    }

    /// Up to `candidates` masks, best first.
    pub fn decode(&self, embedding: &Embedding, prompt: &Prompt, candidates: usize) -> Result<Vec<Candidate>> {
        Ok(self.decode_features(&embedding.features, embedding.resolution, prompt, Selection::Best(candidates))?.1)
    }

    fn decode_features(
        &self,
        features: &Features,
        resolution: Resolution,
        prompt: &Prompt,
        selection: Selection,
    ) -> Result<(Decoded, Vec<Candidate>)> {
        let (layout, input_side) = (&self.layouts[resolution as usize], resolution.side_pixels());
        let tokens = self.prompts.tokens(prompt, input_side)?;
        let decoded = self.decoder.forward(&tokens, features, &layout.image_positions, selection)?;
        let (logits, count) = (decoded.logits.flatten_all()?.to_vec1::<f32>()?, decoded.scores.len());
        let candidates = decoded.scores.iter().enumerate().map(|(rank, score)| Candidate {
            score: *score,
            side: Grid::at_stage(input_side, 0).side,
            logits: layout.mask_tokens.iter().map(|token| logits[*token as usize * count + rank]).collect(),
        });
        let mut candidates: Vec<_> = candidates.collect();
        if selection == Selection::Single {
            let area_above = |threshold| candidates[0].logits.iter().filter(|logit| **logit > threshold).count() as f32;
            candidates
                .remove(usize::from(area_above(STABILITY_MARGIN) >= STABLE_SHARE * area_above(-STABILITY_MARGIN)));
        }
        Ok((decoded, candidates))
    }
}

/// The two samples that one of `pixels` lies between, and its share of the way from the first.
pub fn bilinear_taps(pixel: usize, pixels: usize, samples: usize) -> (usize, usize, f32) {
    let place = ((pixel as f32 + 0.5) * samples as f32 / pixels as f32 - 0.5).max(0.0);
    (place as usize, (place as usize + 1).min(samples - 1), place.fract())
}

/// `value`, made on first use.
fn cached<T>(value: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    value.get().map_or_else(|| make().map(|made| value.get_or_init(|| made)), Ok)
}

/// An MLP as these checkpoints name it: `proj_in`, numbered `layers`, then `proj_out`.
fn load_mlp(weights: &Weights, widths: &[usize], activation: Activation) -> Result<Mlp> {
    let middle = (0..widths.len() - 3).map(|index| format!("layers.{index}"));
    let names: Vec<_> = ["proj_in".to_owned()].into_iter().chain(middle).chain(["proj_out".to_owned()]).collect();
    Mlp::load(weights, &names, widths, activation)
}
