//! A Hadamard rotation of a row. Rotating both sides of a product leaves it unchanged, but spreads
//! each outlier over several values, so that one step size suits them all.
//!
//! The row is cut into up to eight parts, and only values at the same place in each are mixed. That
//! needs no shuffles, and one pass.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};

use super::calibration::Conditioning;
use super::simd::{greatest_lane, magnitude};

/// The widest vector of any instruction set, so that all give the same result.
const VECTOR_VALUES: usize = 16;

/// Writes the conditioned and rotated `row` to `rotated`, and returns its greatest magnitude.
#[inline(always)]
pub(super) fn rotate<I: Isa>(isa: I, row: &[f32], conditioning: Option<&Conditioning>, rotated: &mut [f32]) -> f32 {
    match row.len().trailing_zeros().saturating_sub(VECTOR_VALUES.ilog2()) {
        0 => {
            rotated.copy_from_slice(row);
            if let Some(Conditioning { means, gains }) = conditioning {
                for ((value, mean), gain) in rotated.iter_mut().zip(means).zip(gains) {
                    *value = (*value - mean) * gain;
                }
            }
            magnitude(isa, rotated)
        }
        1 => mix::<I, 2>(isa, row, conditioning, rotated),
        2 => mix::<I, 4>(isa, row, conditioning, rotated),
        _ => mix::<I, 8>(isa, row, conditioning, rotated),
    }
}

#[inline(always)]
fn mix<I: Isa, const PARTS: usize>(
    isa: I,
    row: &[f32],
    conditioning: Option<&Conditioning>,
    rotated: &mut [f32],
) -> f32 {
    let (ops, part) = (isa.f32(), row.len() / PARTS);
    let (means, gains) = conditioning.map_or((row, row), |conditioning| (&conditioning.means, &conditioning.gains));
    assert!(part.is_multiple_of(ops.len()) && [means.len(), gains.len(), rotated.len()] == [row.len(); 3]);
    let (unit_gain, mut widest) = (ops.splat((PARTS as f32).sqrt().recip()), ops.zero());
    for first in (0..part).step_by(ops.len()) {
        let mut values = [ops.zero(); PARTS];
        for (index, value) in values.iter_mut().enumerate() {
            // SAFETY: the assertion shows that a whole vector from here lies inside each slice.
            unsafe {
                let at = index * part + first;
                *value = ops.load_ptr(row.as_ptr().add(at));
                if conditioning.is_some() {
                    *value = ops.mul(
                        ops.sub(*value, ops.load_ptr(means.as_ptr().add(at))),
                        ops.load_ptr(gains.as_ptr().add(at)),
                    );
                }
            }
        }
        for distance in [1, 2, 4] {
            for low in 0..PARTS {
                if distance < PARTS && low & distance == 0 {
                    let (a, b) = (values[low], values[low + distance]);
                    (values[low], values[low + distance]) = (ops.add(a, b), ops.sub(a, b));
                }
            }
        }
        for (index, value) in values.into_iter().enumerate() {
            let value = ops.mul(value, unit_gain);
            widest = ops.max(widest, ops.abs(value));
            // SAFETY: as above.
            unsafe { ops.store_ptr(value, rotated.as_mut_ptr().add(index * part + first)) };
        }
    }
    greatest_lane(widest)
}
