//! One head's attention for a tile of queries, a block of keys at a time, so that scores never leave the cache.

use super::Precision;
use super::buffer::{Scratch, Table};
use super::matrix::{Matrix, RowScale};
use super::softmax::{self, Mass};

/// Keys and their values, packed once for many queries.
pub(super) struct KeyBlock {
    keys: Matrix,
    values: Matrix,
}

impl KeyBlock {
    pub fn new(keys: Table, values: Table, precision: Precision) -> Self {
        Self { keys: Matrix::from_outputs(keys, precision), values: Matrix::from_inputs(values, precision) }
    }
}

pub(super) struct Attending<'a> {
    queries: Table<'a>,
    scale: f32,
    masses: Vec<Mass>,
    block_masses: Vec<Mass>,
    sums: Scratch<f32>,
}

impl<'a> Attending<'a> {
    /// It starts as if it had seen `zero_keys` keys and values that are all zeros.
    pub fn new(queries: Table<'a>, value_width: usize, zero_keys: usize) -> Self {
        let padding = if zero_keys == 0 { Mass::NONE } else { Mass { peak: 0.0, sum: zero_keys as f32 } };
        let mut sums = Scratch::new(queries.rows * value_width);
        sums.fill(0.0);
        let (masses, block_masses) = (vec![padding; queries.rows], vec![Mass::NONE; queries.rows]);
        Self { queries, scale: (queries.width as f32).sqrt().recip(), masses, block_masses, sums }
    }

    pub fn add(&mut self, block: &KeyBlock) {
        let mut scores = block.keys.multiply(self.queries, None, None);
        let block_sums = match &block.values {
            Matrix::Float(_) => {
                softmax::exponentiate(&mut scores, self.scale, &mut self.block_masses);
                block.values.multiply(Table::new(&scores, block.keys.outputs()), None, None)
            }
            Matrix::Integer(values) => {
                let (mut levels, mut scales) =
                    (Scratch::new(scores.len()), vec![RowScale::default(); self.queries.rows]);
                softmax::exponentiate_to_levels(
                    &mut scores,
                    self.scale,
                    &mut self.block_masses,
                    &mut levels,
                    &mut scales,
                );
                values.multiply(&levels, &scales, None)
            }
        };
        softmax::accumulate(&mut self.sums, &mut self.masses, &block_sums, &self.block_masses);
    }

    /// For a block that is not packed. `weigh` sums its values by each row of weights.
    pub fn add_scores(&mut self, scores: &mut [f32], weigh: impl FnOnce(&[f32], &mut [f32])) {
        let mut block_sums = Scratch::new(self.sums.len());
        softmax::exponentiate(scores, self.scale, &mut self.block_masses);
        weigh(scores, &mut block_sums);
        softmax::accumulate(&mut self.sums, &mut self.masses, &block_sums, &self.block_masses);
    }

    pub fn finish(mut self) -> Scratch<f32> {
        softmax::divide_by_mass(&mut self.sums, &self.masses);
        self.sums
    }
}
