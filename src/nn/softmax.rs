//! The pieces of softmax that the attention layers share.

use std::f32::consts::LOG2_E;

use candle_core::{DType, Result, Tensor};
use rten_simd::SimdUnaryOp;
use rten_simd::functional::simd_map;

use rten_vecmath::Exp;

use super::matrix::RowScale;
use super::simd::{ROUNDING_BIAS, larger, maximum, simd_fn, sum};

/// How many softmaxes `Rows::softmax` takes side by side.
pub const SOFTMAX_LANES: usize = 8;
/// Scores further below their peak are raised to this, since denormal weights are slow to multiply.
const NEGLIGIBLE_SCORE: f32 = -60.0;

pub(super) fn plain(scores: &Tensor, dimension: usize) -> Result<Tensor> {
    let last = scores.rank() - 1;
    // candle sums `f16` in `f32` on a GPU, but in `f16` on a CPU, where a long row loses its small weights.
    let dtype = if scores.device().is_cpu() { DType::F32 } else { scores.dtype() };
    let rows = scores.transpose(dimension, last)?.to_dtype(dtype)?.contiguous()?;
    candle_nn::ops::softmax_last_dim(&rows)?.to_dtype(scores.dtype())?.transpose(dimension, last)
}

/// The part of a softmax's denominator that some scores make up: `sum * exp(peak)`.
#[derive(Clone, Copy)]
pub(super) struct Mass {
    pub peak: f32,
    pub sum: f32,
}

impl Mass {
    pub const NONE: Self = Self { peak: f32::MIN, sum: 0.0 };

    /// Adds `other`, and returns the factors that bring each side's weights to the new peak.
    #[inline(always)]
    pub fn absorb(&mut self, other: Self) -> (f32, f32) {
        let lower = (-(self.peak - other.peak).abs()).exp();
        let factors = if self.peak >= other.peak { (1.0, lower) } else { (lower, 1.0) };
        *self = Self { peak: larger(self.peak, other.peak), sum: self.sum * factors.0 + other.sum * factors.1 };
        factors
    }
}

simd_fn! {
    /// Replaces each row of scores with `exp(scale * score - peak)`.
    pub(super) fn exponentiate<'a>(isa, scores: &'a mut [f32], scale: f32, masses: &'a mut [Mass]) {
        let width = scores.len() / masses.len();
        for (row, mass) in scores.chunks_exact_mut(width).zip(&mut *masses) {
            mass.peak = maximum(isa, row) * scale;
            for score in row {
                *score = larger(*score * scale - mass.peak, NEGLIGIBLE_SCORE);
            }
        }
        simd_map(isa.f32(), &mut *scores, #[inline(always)] |x| Exp::apply(isa, x));
        for (row, mass) in scores.chunks_exact(width).zip(masses) {
            mass.sum = sum(isa, row);
        }
    }
}

simd_fn! {
    /// As `exponentiate`, into levels. Each row keeps its sum, so weights too small for a level
    /// lose their place but not their mass.
    pub(super) fn exponentiate_to_levels<'a>(isa, scores: &'a mut [f32], scale: f32, masses: &'a mut [Mass], levels: &'a mut [u8], scales: &'a mut [RowScale]) {
        let width = scores.len() / masses.len();
        for (row, mass) in scores.chunks_exact(width).zip(&mut *masses) {
            mass.peak = maximum(isa, row) * scale;
        }
        for (((row, levels), mass), row_scale) in scores.chunks_exact_mut(width).zip(levels.chunks_exact_mut(width)).zip(masses).zip(scales) {
            let (gain, offset, mut total) = (scale * LOG2_E, mass.peak * LOG2_E, 0);
            for (level, score) in levels.iter_mut().zip(&mut *row) {
                *score = rough_exp2(score.mul_add(gain, -offset));
                let rounded = score.mul_add(255.0, ROUNDING_BIAS).to_bits() & 0xff;
                *level = rounded as u8;
                total += rounded;
            }
            mass.sum = sum(isa, row);
            *row_scale = RowScale { step: mass.sum / total as f32, zero: 0.0 };
        }
    }
}

/// Within 0.02%, which is far finer than a level, at a third of `Exp`'s cost. For powers up to zero.
#[inline(always)]
fn rough_exp2(power: f32) -> f32 {
    let power = larger(power, -100.0);
    let rounded = power + ROUNDING_BIAS;
    let fraction = power - (rounded - ROUNDING_BIAS);
    let of_fraction =
        fraction.mul_add(0.055_171_6, 0.242_611_1).mul_add(fraction, 0.693_261).mul_add(fraction, 0.999_928);
    f32::from_bits(of_fraction.to_bits().wrapping_add(rounded.to_bits() << 23))
}

simd_fn! {
    /// Folds one block's weighted values into the running sums of a softmax taken block by block.
    pub(super) fn accumulate<'a>(_, sums: &'a mut [f32], masses: &'a mut [Mass], block_sums: &'a [f32], block_masses: &'a [Mass]) {
        let width = sums.len() / masses.len();
        let blocks = block_sums.chunks_exact(width).zip(block_masses);
        for ((row, mass), (block_row, block_mass)) in sums.chunks_exact_mut(width).zip(masses).zip(blocks) {
            let (kept, added) = mass.absorb(*block_mass);
            for (sum, value) in row.iter_mut().zip(block_row) {
                *sum = *sum * kept + value * added;
            }
        }
    }
}

simd_fn! {
    pub(super) fn divide_by_mass<'a>(_, sums: &'a mut [f32], masses: &'a [Mass]) {
        let width = sums.len() / masses.len();
        for (row, mass) in sums.chunks_exact_mut(width).zip(masses) {
            let share = mass.sum.recip();
            for value in row {
                *value *= share;
            }
        }
    }
}

simd_fn! {
    /// Exponentiates each column of scores against its own peak.
    pub(super) fn exponentiate_columns<'a>(isa, scores: &'a mut [f32], masses: &'a mut [Mass]) {
        let (mut peaks, mut sums) = (vec![f32::MIN; masses.len()], vec![0.0; masses.len()]);
        for row in scores.chunks_exact(masses.len()) {
            for (peak, score) in peaks.iter_mut().zip(row) {
                *peak = larger(*peak, *score);
            }
        }
        for row in scores.chunks_exact_mut(masses.len()) {
            for (peak, score) in peaks.iter().zip(row) {
                *score = larger(*score - peak, NEGLIGIBLE_SCORE);
            }
        }
        simd_map(isa.f32(), &mut *scores, #[inline(always)] |x| Exp::apply(isa, x));
        for row in scores.chunks_exact_mut(masses.len()) {
            for (sum, weight) in sums.iter_mut().zip(row) {
                *sum += *weight;
            }
        }
        for (mass, (peak, sum)) in masses.iter_mut().zip(peaks.into_iter().zip(sums)) {
            *mass = Mass { peak, sum };
        }
    }
}

simd_fn! {
    /// Softmax over the choices of rows laid out as `[choices, SOFTMAX_LANES]`.
    pub(super) fn across_choices<'a>(isa, rows: &'a mut [f32], width: usize) {
        for row in rows.chunks_exact_mut(width) {
            let (choices, mut peaks) = (row.as_chunks_mut::<SOFTMAX_LANES>().0, [f32::MIN; SOFTMAX_LANES]);
            for choice in &*choices {
                peaks = each_lane(peaks, *choice, larger);
            }
            for choice in choices {
                *choice = each_lane(*choice, peaks, |score, peak| larger(score - peak, NEGLIGIBLE_SCORE));
            }
        }
        simd_map(isa.f32(), &mut *rows, #[inline(always)] |x| Exp::apply(isa, x));
        for row in rows.chunks_exact_mut(width) {
            let (choices, mut sums) = (row.as_chunks_mut::<SOFTMAX_LANES>().0, [0.0; SOFTMAX_LANES]);
            for choice in &*choices {
                sums = each_lane(sums, *choice, |sum, weight| sum + weight);
            }
            for choice in choices {
                *choice = each_lane(*choice, sums, |weight, sum| weight / sum);
            }
        }
    }
}

#[inline(always)]
fn each_lane(
    mut a: [f32; SOFTMAX_LANES],
    b: [f32; SOFTMAX_LANES],
    combine: impl Fn(f32, f32) -> f32,
) -> [f32; SOFTMAX_LANES] {
    // Keeps the compiler from vectorizing across choices, which needs gathers.
    std::hint::black_box(());
    for lane in 0..SOFTMAX_LANES {
        a[lane] = combine(a[lane], b[lane]);
    }
    a
}
