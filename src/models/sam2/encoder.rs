//! The image encoder: a Hiera backbone and the feature pyramid on top of it.

use std::ops::Range;

use candle_core::{Result, Tensor};
use image::RgbImage;

use super::config::Config;
use super::grid::Grid;
use super::hiera_block::Block;
use crate::models::pixels::IMAGENET;
use crate::nn::{Linear, Patches, Precision, Rows, Weights, Windows, device};

const PATCH_SIZE: usize = 7;
/// The first blocks' windows never cross a 32-pixel cell, so those blocks run on a band of the
/// picture at a time. Its activations stay in cache, where the whole picture's are 100 MB each.
const BAND_PIXELS: usize = 32 * 2048;

/// A picture's features, with one row per token of the stride-16 map. The finer maps hold each
/// token's 4 and 16 descendants side by side.
pub struct Features {
    pub coarse: Tensor,
    pub middle: Tensor,
    pub fine: Tensor,
}

pub struct Encoder {
    patch_embedding: Linear,
    background_positions: Tensor,
    window_positions: Tensor,
    blocks: Vec<Block>,
    banded_blocks: usize,
    /// Each stage's projection into the pyramid. The first two end in the decoder's widths.
    laterals: Vec<Linear>,
    precision: Precision,
}

/// What the encoder needs for one input size.
pub struct Layout {
    input_side: usize,
    patch_order: Vec<u32>,
    band_pixels: usize,
    positions: Tensor,
    /// For a banded block, just the first band's, which serve every band.
    windows: Vec<Option<Windows>>,
}

impl Encoder {
    /// `coarse_offset` is added to every token of the coarse map.
    pub fn load(root: &Weights, config: &Config, coarse_offset: &Tensor) -> Result<Self> {
        let backbone = &config.vision_config.backbone_config;
        let weights = root.at("vision_encoder.backbone");
        let mut blocks = Vec::new();
        for (stage, count) in backbone.blocks_per_stage.into_iter().enumerate() {
            for within in 0..count {
                let is_global = backbone.global_attention_blocks.contains(&blocks.len());
                let block = weights.at(format_args!("blocks.{}", blocks.len()));
                // Every later block magnifies the first two stages' errors, and they are a sixth of the work.
                let block = if stage < 2 { block.float() } else { block };
                blocks.push(Block::load(&block, backbone, stage, stage > 0 && within == 0, is_global)?);
            }
        }
        let precision = root.precision.float();
        let pyramid = config.vision_config.fpn_hidden_size;
        let laterals = backbone.embed_dim_per_stage.into_iter().enumerate().map(|(stage, width)| {
            let (weight, bias) =
                root.affine(&format!("vision_encoder.neck.convs.{}", 3 - stage), &[pyramid, width, 1, 1])?;
            let weight = weight.flatten_from(1)?;
            match stage {
                0 | 1 => {
                    // The decoder narrows these maps straight away, so both layers become one.
                    let (narrow, narrow_bias) =
                        root.affine(&format!("mask_decoder.conv_s{stage}"), &[pyramid / (8 >> stage), pyramid, 1, 1])?;
                    let narrow = narrow.flatten_from(1)?;
                    let bias = (narrow_bias + narrow.broadcast_mul(&bias)?.sum(1)?)?;
                    Linear::new(&narrow.matmul(&weight)?, Some(&bias), precision)
                }
                2 => Linear::new(&weight, Some(&(bias + coarse_offset)?), precision),
                _ => Linear::new(&weight, Some(&bias), precision),
            }
        });
        let width = backbone.embed_dim_per_stage[0];
        let (filter, bias) = weights.affine("patch_embed.projection", &[width, 3, PATCH_SIZE, PATCH_SIZE])?;
        let [rows, columns] = backbone.window_positional_embedding_background_size;
        let window = backbone.window_size_per_stage[0];
        Ok(Self {
            patch_embedding: Linear::new(&Patches::filter_rows(&filter)?, Some(&bias), precision)?,
            background_positions: weights.tensor("pos_embed", &[1, width, rows, columns])?.squeeze(0)?,
            window_positions: weights.tensor("pos_embed_window", &[1, width, window, window])?.squeeze(0)?,
            banded_blocks: blocks.iter().take_while(|block| block.stays_within_cells()).count(),
            blocks,
            laterals: laterals.collect::<Result<_>>()?,
            precision,
        })
    }

    pub fn layout(&self, input_side: usize) -> Result<Layout> {
        let grid = Grid::at_stage(input_side, 0);
        let patch_order = grid.raster_indices();
        let (_, rows, columns) = self.background_positions.dims3()?;
        let window = self.window_positions.dim(1)?;
        // A position is the background resampled bicubically, plus the window pattern tiled. Both
        // are linear in the learned tables, so one product over the two tables gives them all.
        let (down, across) = (bicubic_weights(rows, grid.side), bicubic_weights(columns, grid.side));
        let entries = rows * columns + window * window;
        let mut mixture = vec![0.0; patch_order.len() * entries];
        for (shares, raster) in mixture.chunks_exact_mut(entries).zip(&patch_order) {
            let (x, y) = (*raster as usize % grid.side, *raster as usize / grid.side);
            for (row, shares) in shares.chunks_exact_mut(columns).take(rows).enumerate() {
                shares.iter_mut().zip(&across[x]).for_each(|(share, weight)| *share = down[y][row] * weight);
            }
            shares[rows * columns + y % window * window + x % window] = 1.0;
        }
        let tables =
            Tensor::cat(&[self.background_positions.flatten_from(1)?, self.window_positions.flatten_from(1)?], 1)?;
        let mixture = Tensor::from_vec(mixture, (patch_order.len(), entries), device())?;
        let positions = Linear::new(&tables, None, self.precision)?.forward(&mixture)?;
        let mut windows: Vec<_> = self.blocks.iter().map(|block| block.windows(input_side)).collect();
        let band_pixels = if self.precision.is_plain() { input_side * input_side } else { BAND_PIXELS };
        for windows in windows[..self.banded_blocks].iter_mut().flatten() {
            windows.truncate(windows.len() * band_pixels / (input_side * input_side));
        }
        let windows =
            windows.into_iter().map(|windows| windows.map(Windows::new).transpose()).collect::<Result<_>>()?;
        Ok(Layout { input_side, patch_order, band_pixels, positions, windows })
    }

    pub fn forward(&self, picture: &RgbImage, layout: &Layout) -> Result<Features> {
        let side = layout.input_side;
        let pixels = IMAGENET.standardize(picture)?;
        let (mut maps, mut bands) = (<[Vec<Tensor>; 4]>::default(), Vec::new());
        let mut run = |mut tokens: Tensor, blocks: Range<usize>| {
            for index in blocks {
                let block = &self.blocks[index];
                tokens = block.forward(&tokens, layout.windows[index].as_ref())?;
                if self.blocks.get(index + 1).is_none_or(|next| next.stage != block.stage) {
                    maps[block.stage].push(self.laterals[block.stage].forward(&tokens)?);
                }
            }
            Result::Ok(tokens)
        };
        for (band, order) in layout.patch_order.chunks(layout.band_pixels / 16).enumerate() {
            let patches =
                Patches { height: side, width: side, kernel: PATCH_SIZE, stride: 4, padding: 3, order: Some(order) };
            let positions = layout.positions.narrow(0, band * order.len(), order.len())?;
            bands.push(run(
                Rows::of_patches(&pixels, patches).linear(&self.patch_embedding).plus(&positions).run()?,
                0..self.banded_blocks,
            )?);
        }
        run(Tensor::cat(&bands, 0)?, self.banded_blocks..self.blocks.len())?;
        let maps = maps.iter().map(|bands| Tensor::cat(bands, 0)).collect::<Result<Vec<_>>>()?;
        let count = Grid::at_stage(side, 2).tokens();
        let top_down = Tensor::cat(&[&maps[3]; 4], 1)?.reshape((count, ()))?;
        Ok(Features {
            coarse: Rows::of(&maps[2]).plus(&top_down).run()?,
            middle: maps[1].reshape((count, ()))?,
            fine: maps[0].reshape((count, ()))?,
        })
    }
}

/// For each of `outputs` samples, the weight of each of `inputs`, as PyTorch's bicubic gives them.
fn bicubic_weights(inputs: usize, outputs: usize) -> Vec<Vec<f32>> {
    const A: f32 = -0.75;
    let kernel = |distance: f32| {
        if distance <= 1.0 {
            ((A + 2.0) * distance - (A + 3.0)) * distance * distance + 1.0
        } else {
            A * (((distance - 5.0) * distance + 8.0) * distance - 4.0)
        }
    };
    (0..outputs)
        .map(|output| {
            let centre = (output as f32 + 0.5) * inputs as f32 / outputs as f32 - 0.5;
            let mut weights = vec![0.0; inputs];
            for tap in [-1.0, 0.0, 1.0, 2.0].map(|offset| centre.floor() + offset) {
                weights[tap.clamp(0.0, inputs as f32 - 1.0) as usize] += kernel((tap - centre).abs());
            }
            weights
        })
        .collect()
}
