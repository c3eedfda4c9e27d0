//! Following an object from frame to frame.

use std::sync::OnceLock;

use candle_core::{Result, Tensor};

use super::config::Config;
use super::decoder::{Decoded, Selection};
use super::encoder::Features;
use super::grid::Grid;
use super::mask_convolutions::MaskConvolutions;
use super::memory_attention::{MemoryAttention, Recalled, rotations};
use super::memory_bank::{Memory, MemoryBank, Places, Recall};
use super::memory_encoder::MemoryEncoder;
use super::{Candidate, Embedding, Prompt, Resolution, Sam2, cached, load_mlp};
use crate::models::mlp::Mlp;
use crate::models::positions::sine_grid;
use crate::nn::{Activation, Linear, Patches, Rows, Weights, device};

/// A mask goes into memory, or into a prompt, as logits of plus and minus this.
const CERTAIN_LOGIT: f32 = 10.0;

pub struct VideoParts {
    attention: MemoryAttention,
    encoder: MemoryEncoder,
    recall: Recall,
    pointer_head: Mlp,
    absent_pointer: Vec<f32>,
    absent_memory: Tensor,
    mask_prompt: MaskConvolutions,
    mask_shrink: Linear,
    no_memory: Tensor,
    no_mask: Tensor,
    rope_theta: f32,
    /// Indexed by `Resolution`, and made when first needed.
    layouts: [OnceLock<Layout>; 2],
}

struct Layout {
    /// Turns the encoder's tokens into the memory attention's.
    attention_offset: Tensor,
    query_rotations: Tensor,
    /// For the most frames that are remembered, and then for the most pointers, which do not turn.
    key_rotations: Tensor,
    memory_places: Places,
    /// The token at each raster place, and the reverse.
    to_raster: Tensor,
    from_raster: Tensor,
}

/// A frame, with the work that its objects share.
pub struct Frame<'a> {
    embedding: &'a Embedding,
    layout: &'a Layout,
    for_memory: Tensor,
    for_attention: OnceLock<Tensor>,
}

/// What the model makes of one object in one frame.
pub struct Sighting {
    /// `None` where the object is hidden or out of view.
    pub mask: Option<Candidate>,
    pointer: Vec<f32>,
}

impl VideoParts {
    pub(super) fn load(root: &Weights, config: &Config, no_memory: Tensor, no_mask: Tensor) -> Result<Self> {
        let (width, float) = (config.mask_decoder_config.hidden_size, root.float());
        let names = [1, 2].map(|stage| (format!("conv{stage}"), format!("layer_norm{stage}")));
        let (shrink, shrink_bias) = root.affine("mask_downsample", &[1, 1, 4, 4])?;
        Ok(Self {
            attention: MemoryAttention::load(&root.at("memory_attention"), config, &no_mask)?,
            encoder: MemoryEncoder::load(&root.at("memory_encoder"), config, &(&no_memory + &no_mask)?)?,
            recall: Recall::load(root, config)?,
            pointer_head: load_mlp(&float.at("object_pointer_proj"), &[width; 4], Activation::Relu)?,
            absent_pointer: root.tensor("no_object_pointer", &[1, width])?.squeeze(0)?.to_vec1()?,
            absent_memory: root
                .tensor("occlusion_spatial_embedding_parameter", &[1, config.memory_encoder_output_channels])?,
            mask_prompt: MaskConvolutions::load(&root.at("prompt_encoder.mask_embed"), &names, 2, "conv3", width)?,
            mask_shrink: float.layer(&shrink.flatten_from(1)?, Some(&shrink_bias))?,
            no_memory,
            no_mask,
            rope_theta: config.memory_attention_rope_theta,
            layouts: Default::default(),
        })
    }

    fn layout(&self, resolution: Resolution) -> Result<Layout> {
        let (grid, width, narrow) =
            (Grid::at_stage(resolution.side_pixels(), 2), self.no_mask.dim(0)?, self.absent_memory.dim(1)?);
        let (raster, side) = (grid.raster_indices(), grid.side);
        let from_raster = Tensor::new(&raster[..], device())?;
        let frames = (0..self.recall.max_frames()).flat_map(|_| 0..grid.tokens());
        let pointers = std::iter::repeat_n(0, self.recall.max_pointers() * width / narrow);
        Ok(Layout {
            attention_offset: (sine_grid(side, side, width)?.index_select(&from_raster, 0)? * 0.1)?
                .broadcast_sub(&(&self.no_memory + &self.no_mask)?)?,
            query_rotations: rotations(raster.iter().map(|at| *at as usize), side, width, self.rope_theta)?,
            key_rotations: rotations(frames.chain(pointers), side, width, self.rope_theta)?,
            memory_places: self.recall.places(&sine_grid(side, side, narrow)?)?,
            to_raster: Tensor::from_iter((0..grid.tokens()).map(|at| grid.token(at % side, at / side)), device())?,
            from_raster,
        })
    }
}

impl Sam2 {
    pub fn frame<'a>(&'a self, embedding: &'a Embedding) -> Result<Frame<'a>> {
        let layout =
            cached(&self.video.layouts[embedding.resolution as usize], || self.video.layout(embedding.resolution))?;
        let for_memory = self.video.encoder.project(&embedding.features.coarse.index_select(&layout.to_raster, 0)?)?;
        Ok(Frame { embedding, layout, for_memory, for_attention: OnceLock::new() })
    }

    /// The object that a prompt marks, or for one point the alternatives, best first. `earlier` is a
    /// mask to refine: a square of the frame's resolution, in raster order.
    pub fn sight(&self, frame: &Frame, prompt: &Prompt, earlier: Option<&[bool]>) -> Result<Vec<Sighting>> {
        let is_ambiguous = prompt.points.len() == 1 && prompt.corners.is_none() && earlier.is_none();
        let mut coarse = frame.embedding.features.coarse.clone();
        if let Some(mask) = earlier {
            let side = mask.len().isqrt();
            let centres = (0..side * side / 16)
                .map(|at| certain(mask[(at / (side / 4) * 4 + 2) * side + at % (side / 4) * 4 + 2]));
            coarse = self.with_mask_prompt(frame, &coarse, &Tensor::from_iter(centres, device())?.unsqueeze(1)?)?;
        }
        self.sightings(frame, coarse, prompt, if is_ambiguous { Selection::Best(3) } else { Selection::Single })
    }

    /// Starts a bank from the mask that a prompt gave.
    pub fn anchor(&self, frame: &Frame, sighting: &Sighting) -> Result<MemoryBank> {
        let mask = upsampled(sighting, frame)?.map(|logits| logits.gt(0.0)?.to_dtype(logits.dtype()));
        self.memorize(frame, mask.transpose()?, sighting.pointer.clone()).map(MemoryBank::new)
    }

    /// Starts a bank from a given mask: a square of the frame's resolution, in raster order.
    pub fn anchor_on_mask(&self, frame: &Frame, mask: &[bool]) -> Result<MemoryBank> {
        let (side, video) = (mask.len().isqrt(), &self.video);
        let mask = Tensor::from_iter(mask.iter().map(|is_inside| f32::from(*is_inside)), device())?.unsqueeze(1)?;
        let shrunk = Rows::of_patches(
            &mask,
            Patches { height: side, width: side, kernel: 4, stride: 4, padding: 0, order: None },
        )
        .linear(&video.mask_shrink)
        .run()?;
        let coarse =
            self.with_mask_prompt(frame, &frame.embedding.features.coarse.broadcast_sub(&video.no_memory)?, &shrunk)?;
        let pointer = self.sightings(frame, coarse, &Prompt::default(), Selection::Best(1))?.remove(0).pointer;
        self.memorize(frame, Some(mask), pointer).map(MemoryBank::new)
    }

    /// Finds the object in the frame next to the bank's newest, and remembers it.
    pub fn follow(&self, frame: &Frame, bank: &mut MemoryBank) -> Result<Sighting> {
        let (video, layout) = (&self.video, frame.layout);
        let begin = || {
            video.attention.begin(
                &Rows::of(&frame.embedding.features.coarse).plus(&layout.attention_offset).run()?,
                &layout.query_rotations,
            )
        };
        let tokens = video.recall.tokens(bank, &layout.memory_places)?;
        let unused_rows = (video.recall.max_frames() - tokens.frames) * layout.to_raster.dim(0)?;
        let rotations = layout.key_rotations.narrow(0, unused_rows, tokens.memories.dim(0)?)?;
        let recalled = Recalled { memories: &tokens.memories, placed: &tokens.placed, rotations: &rotations };
        let coarse =
            video.attention.finish(cached(&frame.for_attention, begin)?, &layout.query_rotations, &recalled)?;
        let sighting = self.sightings(frame, coarse, &Prompt::default(), Selection::Best(1))?.remove(0);
        let mask = upsampled(&sighting, frame)?.map(|logits| Rows::of(&logits).activate(Activation::Sigmoid).run());
        video.recall.add(bank, self.memorize(frame, mask.transpose()?, sighting.pointer.clone())?);
        Ok(sighting)
    }

    fn with_mask_prompt(&self, frame: &Frame, coarse: &Tensor, mask: &Tensor) -> Result<Tensor> {
        self.video
            .mask_prompt
            .forward(mask)?
            .index_select(&frame.layout.from_raster, 0)?
            .broadcast_sub(&self.video.no_mask)?
            + coarse
    }

    fn sightings(&self, frame: &Frame, coarse: Tensor, prompt: &Prompt, selection: Selection) -> Result<Vec<Sighting>> {
        let (features, resolution) = (&frame.embedding.features, frame.embedding.resolution);
        let features = Features { coarse, middle: features.middle.clone(), fine: features.fine.clone() };
        let (Decoded { tokens, presence, .. }, candidates) =
            self.decode_features(&features, resolution, prompt, selection)?;
        // Someone who marks an object says that it is there.
        let is_present =
            presence > 0.0 || prompt.corners.is_some() || prompt.points.iter().any(|point| point.is_object);
        let pointers = self.video.pointer_head.forward(&tokens)?.to_vec2()?;
        let sighting = |(mask, pointer)| {
            if is_present {
                Sighting { mask: Some(mask), pointer }
            } else {
                Sighting { mask: None, pointer: self.video.absent_pointer.clone() }
            }
        };
        Ok(candidates.into_iter().zip(pointers).map(sighting).collect())
    }

    /// `mask` runs from 0 to 1, at the frame's resolution.
    fn memorize(&self, frame: &Frame, mask: Option<Tensor>, pointer: Vec<f32>) -> Result<Memory> {
        let (video, pixels) = (&self.video, frame.embedding.resolution.side_pixels().pow(2));
        let features = match mask {
            Some(mask) => video.encoder.forward(
                &frame.for_memory,
                &mask.affine(f64::from(2.0 * CERTAIN_LOGIT), f64::from(-CERTAIN_LOGIT))?.reshape((pixels, 1))?,
            )?,
            None => video
                .encoder
                .forward(&frame.for_memory, &Tensor::full(-CERTAIN_LOGIT, (pixels, 1), device())?.contiguous()?)?
                .broadcast_add(&video.absent_memory)?,
        };
        Memory::new(&features, pointer)
    }
}

fn certain(is_inside: bool) -> f32 {
    if is_inside { CERTAIN_LOGIT } else { -CERTAIN_LOGIT }
}

/// A sighting's logits, resampled bilinearly to `[side, side]` of the frame's resolution.
fn upsampled(sighting: &Sighting, frame: &Frame) -> Result<Option<Tensor>> {
    let Some(Candidate { side: small, logits, .. }) = &sighting.mask else { return Ok(None) };
    let side = frame.embedding.resolution.side_pixels();
    if !device().is_cpu() {
        // A sixteenth of the bytes to send.
        let lines = Tensor::from_slice(logits, (1, 1, *small, *small), device())?.t()?.contiguous()?;
        return lines.upsample_bilinear2d(side, side, false)?.reshape((side, side)).map(Some);
    }
    let taps: Vec<_> = (0..side).map(|pixel| super::bilinear_taps(pixel, side, *small)).collect();
    let blend = |first: f32, second: f32, share: f32| first + (second - first) * share;
    let lines: Vec<Vec<f32>> = (0..*small)
        .map(|y| {
            taps.iter()
                .map(|(left, right, share)| blend(logits[left * small + y], logits[right * small + y], *share))
                .collect()
        })
        .collect();
    let mut values = Vec::with_capacity(side * side);
    for (above, below, share) in &taps {
        values.extend(lines[*above].iter().zip(&lines[*below]).map(|(above, below)| blend(*above, *below, *share)));
    }
    Tensor::from_vec(values, (side, side), device()).map(Some)
}
