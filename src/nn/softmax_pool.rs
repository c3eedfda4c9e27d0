//! Attention from a few queries to many tokens, split over the tokens.

use candle_core::{Device, Result, Tensor, bail};
use rten_gemm::GemmInputB;

use super::buffer::{Table, View};
use super::matrix::multiply_floats;
use super::softmax::{self, Mass};
use super::{Precision, pool};

const TILE_TOKENS: usize = 256;

/// For each column of `scores` (`[tokens, queries]`), the mean of the rows of `values`
/// (`[tokens, width]`) weighted by that column's softmax.
pub fn softmax_pool(scores: &Tensor, values: &Tensor, precision: Precision) -> Result<Tensor> {
    if precision.is_plain() {
        return softmax::plain(&scores.t()?, 1)?.matmul(values);
    }
    let (scores, values) = (View::of(scores)?, View::of(values)?);
    let (scores, values) = (scores.table()?, values.table()?);
    if scores.rows != values.rows {
        bail!("{} scores cannot weigh {} values", scores.rows, values.rows);
    }
    let queries = scores.width;
    let empty = || (vec![0.0; queries * values.width], vec![Mass::NONE; queries]);
    let parts = pool::map_tiles(scores.rows.div_ceil(TILE_TOKENS), |tile| {
        let first = tile * TILE_TOKENS;
        let count = TILE_TOKENS.min(scores.rows - first);
        let (mut sums, mut masses) = empty();
        let mut weights = scores.gather(first..first + count);
        softmax::exponentiate_columns(&mut weights, &mut masses);
        let values = GemmInputB::Unpacked(values.row_range(first, count).matrix());
        multiply_floats(Table::new(&weights, queries).matrix().transposed(), values, &mut sums);
        (sums, masses)
    })?;
    let (mut sums, mut masses) = empty();
    for (part_sums, part_masses) in &parts {
        softmax::accumulate(&mut sums, &mut masses, part_sums, part_masses);
    }
    softmax::divide_by_mass(&mut sums, &masses);
    Tensor::from_vec(sums, (queries, values.width), &Device::Cpu)
}
