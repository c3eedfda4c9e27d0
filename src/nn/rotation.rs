//! A Hadamard rotation of each row. Rotating both sides of a product leaves it unchanged, but
//! spreads each outlier over several values, so that one step size suits them all.
//!
//! Only values a whole number of vectors apart are mixed, which needs no shuffles.

use std::f32::consts::FRAC_1_SQRT_2;

use rten_simd::ops::{BitOps, NumOps};

use super::buffer::{Scratch, Table};
use super::calibration::Conditioning;
use super::simd::simd_fn;

/// The widest vector of any instruction set, so that all give the same result.
const VECTOR_VALUES: usize = 16;
const MAX_ROUNDS: u32 = 3;

pub(super) fn rotated(rows: Table, conditioning: Option<&Conditioning>) -> Scratch<f32> {
    let mut rotated = Scratch::new(rows.rows * rows.width);
    rotate(rows, conditioning, &mut rotated);
    rotated
}

simd_fn! {
    fn rotate<'a>(isa, rows: Table<'a>, conditioning: Option<&'a Conditioning>, rotated: &'a mut [f32]) {

        let ops = isa.f32();
        let rounds = rows.width.trailing_zeros().saturating_sub(VECTOR_VALUES.ilog2()).min(MAX_ROUNDS);
        let gain = ops.splat(FRAC_1_SQRT_2);
        for (index, row) in rotated.chunks_exact_mut(rows.width).enumerate() {
            match conditioning {
                Some(Conditioning { means, gains }) => {
                    for (((target, value), mean), gain) in row.iter_mut().zip(rows.row(index)).zip(means).zip(gains) {
                        *target = (value - mean) * gain;
                    }
                }
                None => row.copy_from_slice(rows.row(index)),
            }
            for round in 0..rounds {
                for span in row.chunks_exact_mut(rows.width >> round) {
                    let (left, right) = span.split_at_mut(span.len() / 2);
                    for (left, right) in left.chunks_exact_mut(ops.len()).zip(right.chunks_exact_mut(ops.len())) {
                        let (a, b) = (ops.mul(ops.load(left), gain), ops.mul(ops.load(right), gain));
                        ops.store(ops.add(a, b), left);
                        ops.store(ops.sub(a, b), right);
                    }
                }
            }
        }
    }
}
