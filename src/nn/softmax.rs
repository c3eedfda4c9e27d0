//! The pieces of softmax that the attention layers share.

use candle_core::{Result, Tensor};
use rten_simd::SimdUnaryOp;
use rten_simd::functional::simd_map;
use rten_simd::ops::{BitOps, NumOps};
use rten_vecmath::Exp;

use super::matrix::RowScale;
use super::simd::{ROUNDING_BIAS, larger, maximum, simd_fn, sum_of};

pub(super) fn plain(scores: &Tensor, dimension: usize) -> Result<Tensor> {
    let weights = scores.broadcast_sub(&scores.max_keepdim(dimension)?)?.exp()?;
    weights.broadcast_div(&weights.sum_keepdim(dimension)?)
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
        let ops = isa.f32();
        let width = scores.len() / masses.len();
        for (row, mass) in scores.chunks_exact_mut(width).zip(masses) {
            let peak = maximum(isa, row) * scale;
            let (scale, offset) = (ops.splat(scale), ops.splat(-peak));
            simd_map(ops, &mut *row, #[inline(always)] |x| Exp::apply(isa, ops.mul_add(x, scale, offset)));
            *mass = Mass { peak, sum: sum_of(isa, row, #[inline(always)] |x| x) };
        }
    }
}

simd_fn! {
    /// Quantizes weights that peak at one. Each row keeps its sum, so weights too small for a
    /// level lose their place but not their mass.
    pub(super) fn quantize_weights<'a>(_, weights: &'a [f32], masses: &'a [Mass], top_level: f32, levels: &'a mut [u8], scales: &'a mut [RowScale]) {
        let width = weights.len() / masses.len();
        for (((row, levels), mass), scale) in weights.chunks_exact(width).zip(levels.chunks_exact_mut(width)).zip(masses).zip(scales) {
            let mut total = 0;
            for (level, weight) in levels.iter_mut().zip(row) {
                let rounded = (weight * top_level + ROUNDING_BIAS).to_bits() & 0xff;
                *level = rounded as u8;
                total += rounded;
            }
            *scale = RowScale { step: mass.sum / total as f32, zero: 0.0 };
        }
    }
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
    /// Reads each `span` of scores as `[choices, lanes]`, and exponentiates each lane against its
    /// own peak. `masses` has one entry for every lane of every span.
    pub(super) fn exponentiate_lanes<'a>(isa, scores: &'a mut [f32], span: usize, lanes: usize, masses: &'a mut [Mass]) {
        masses.fill(Mass::NONE);
        for (span, masses) in scores.chunks_exact_mut(span).zip(masses.chunks_exact_mut(lanes)) {
            for choice in span.chunks_exact(lanes) {
                for (mass, score) in masses.iter_mut().zip(choice) {
                    mass.peak = larger(mass.peak, *score);
                }
            }
            for choice in span.chunks_exact_mut(lanes) {
                for (mass, score) in masses.iter().zip(choice) {
                    *score -= mass.peak;
                }
            }
        }
        simd_map(isa.f32(), &mut *scores, #[inline(always)] |x| Exp::apply(isa, x));
        for (span, masses) in scores.chunks_exact(span).zip(masses.chunks_exact_mut(lanes)) {
            for choice in span.chunks_exact(lanes) {
                for (mass, weight) in masses.iter_mut().zip(choice) {
                    mass.sum += weight;
                }
            }
        }
    }
}

/// Softmax over the choices of rows laid out as `[choices, lanes]`.
pub(super) fn across_choices(rows: &mut [f32], width: usize, lanes: usize) {
    let mut masses = vec![Mass::NONE; rows.len() / width * lanes];
    exponentiate_lanes(rows, width, lanes, &mut masses);
    for (row, masses) in rows.chunks_exact_mut(width).zip(masses.chunks_exact(lanes)) {
        for choice in row.chunks_exact_mut(lanes) {
            for (weight, mass) in choice.iter_mut().zip(masses) {
                *weight /= mass.sum;
            }
        }
    }
}
