//! Points and boxes as decoder tokens.

use std::f32::consts::TAU;

use candle_core::{Result, Tensor};

use super::grid::Grid;
use crate::nn::{Weights, device};

/// Coordinates are fractions of the picture's width and height.
#[derive(Clone, Default)]
pub struct Prompt {
    pub points: Vec<Point>,
    pub corners: Option<[[f32; 2]; 2]>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub at: [f32; 2],
    pub is_object: bool,
}

/// Random Fourier features of a position.
struct Frequencies(Vec<Vec<f32>>);

impl Frequencies {
    fn load(weights: &Weights, width: usize) -> Result<Self> {
        Ok(Self(weights.tensor("positional_embedding", &[2, width / 2])?.to_vec2()?))
    }

    fn encode(&self, [x, y]: [f32; 2]) -> impl Iterator<Item = f32> {
        let angles = self.0[0]
            .iter()
            .zip(&self.0[1])
            .map(move |(along_x, along_y)| TAU * ((2.0 * x - 1.0) * along_x + (2.0 * y - 1.0) * along_y));
        angles.clone().map(f32::sin).chain(angles.map(f32::cos))
    }
}

pub struct PromptEncoder {
    point_frequencies: Frequencies,
    image_frequencies: Frequencies,
    /// Background point, object point, top-left corner, bottom-right corner.
    kinds: Vec<Vec<f32>>,
    terminator: Vec<f32>,
}

impl PromptEncoder {
    pub fn load(root: &Weights, width: usize) -> Result<Self> {
        let weights = root.at("prompt_encoder");
        Ok(Self {
            point_frequencies: Frequencies::load(&weights.at("shared_embedding"), width)?,
            image_frequencies: Frequencies::load(&root.at("shared_image_embedding"), width)?,
            kinds: weights.tensor("point_embed.weight", &[4, width])?.to_vec2()?,
            terminator: weights.tensor("not_a_point_embed.weight", &[1, width])?.squeeze(0)?.to_vec1()?,
        })
    }

    pub fn tokens(&self, prompt: &Prompt, input_side: usize) -> Result<Tensor> {
        let points = prompt.points.iter().map(|point| (point.at, usize::from(point.is_object)));
        let corners = prompt.corners.into_iter().flatten().zip(2..);
        let half_pixel = 0.5 / input_side as f32;
        let values = points.chain(corners).flat_map(|(at, kind)| {
            let position = self.point_frequencies.encode(at.map(|fraction| fraction + half_pixel));
            position.zip(&self.kinds[kind]).map(|(position, kind)| position + kind)
        });
        // An empty prompt is one point that is not a point, and then the terminator.
        let terminators =
            self.terminator.repeat(if prompt.points.is_empty() && prompt.corners.is_none() { 2 } else { 1 });
        Tensor::from_iter(values.chain(terminators), device())?.reshape(((), self.terminator.len()))
    }

    /// The position of every token of a feature map.
    pub fn image_positions(&self, grid: Grid) -> Result<Tensor> {
        let centre = |index: usize| (index as f32 + 0.5) / grid.side as f32;
        let values = grid.raster_indices().into_iter().flat_map(|raster| {
            self.image_frequencies.encode([centre(raster as usize % grid.side), centre(raster as usize / grid.side)])
        });
        Tensor::from_iter(values, device())?.reshape((grid.tokens(), ()))
    }
}
