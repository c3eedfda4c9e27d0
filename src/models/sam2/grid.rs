//! The order of tokens in a square feature map.
//!
//! The coarsest map is in raster order, and each finer one replaces a token with its four
//! children. Pooling then reads four consecutive rows and upscaling writes four, so no feature map
//! is ever shuffled.

use crate::nn::Window;

#[derive(Clone, Copy)]
pub struct Grid {
    pub side: usize,
    /// How many times the coarsest map has been halved to reach this one.
    depth: u32,
}

impl Grid {
    /// The map after encoder stage 0 to 3, for an input of `input_side` pixels.
    pub fn at_stage(input_side: usize, stage: usize) -> Self {
        Self { side: (input_side / 4) >> stage, depth: 3 - stage as u32 }
    }

    pub fn tokens(self) -> usize {
        self.side * self.side
    }

    pub fn token(self, x: usize, y: usize) -> u32 {
        let root = (y >> self.depth) * (self.side >> self.depth) + (x >> self.depth);
        (0..self.depth).rev().fold(root, |parent, bit| parent * 4 + (y >> bit & 1) * 2 + (x >> bit & 1)) as u32
    }

    /// Each token's raster index.
    pub fn raster_indices(self) -> Vec<u32> {
        let mut indices = vec![0; self.tokens()];
        for raster in 0..self.tokens() {
            indices[self.token(raster % self.side, raster / self.side) as usize] = raster as u32;
        }
        indices
    }

    /// Square windows of `size` keys a side. `queries` is this map, or the next coarser one.
    pub fn windows(self, size: usize, queries: Grid) -> Vec<Window> {
        let across = self.side.div_ceil(size);
        let tokens = |grid: Grid, window: usize| -> Vec<u32> {
            let size = size * grid.side / self.side;
            let span = |index: usize| index * size..grid.side.min((index + 1) * size);
            span(window / across).flat_map(|y| span(window % across).map(move |x| grid.token(x, y))).collect()
        };
        (0..across * across)
            .map(|window| {
                let keys = tokens(self, window);
                Window { queries: tokens(queries, window), zero_keys: size * size - keys.len(), keys }
            })
            .collect()
    }
}
