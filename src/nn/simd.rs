//! Run-time choice of instruction set for element-wise loops.

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, Simd};

use super::buffer::Table;

/// Defines a function whose body is compiled once per instruction set and chosen at run time.
/// Plain loops in it are vectorized for that set; reductions need the explicit `isa`.
macro_rules! simd_fn {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident<$life:lifetime>($isa:tt, $($argument:ident: $type:ty),*) $body:block) => {
        $(#[$doc])*
        $visibility fn $name<$life>($($argument: $type),*) {
            struct Call<$life> { $($argument: $type),* }
            impl<$life> rten_simd::SimdOp for Call<$life> {
                type Output = ();
                #[inline(always)]
                fn eval<I: rten_simd::Isa>(self, $isa: I) {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            rten_simd::SimdOp::dispatch(Call { $($argument),* })
        }
    };
}
pub(super) use simd_fn;

/// Adding this to a small float leaves the nearest integer in the low bits of the sum.
pub(super) const ROUNDING_BIAS: f32 = 12_582_912.0;

/// Folds the lanes by halves, which compiles to a few shuffles rather than a serial chain.
#[inline(always)]
pub(super) fn greatest_lane<S: Simd<Elem = f32>>(vector: S) -> f32 {
    let (source, mut lanes) = (vector.to_array(), [0.0; 16]);
    let lanes = &mut lanes[..source.as_ref().len()];
    lanes.copy_from_slice(source.as_ref());
    for half in [8, 4, 2, 1] {
        if half < lanes.len() {
            for lane in 0..half {
                lanes[lane] = larger(lanes[lane], lanes[lane + half]);
            }
        }
    }
    lanes[0]
}

/// `f32::max` without its handling of NaN, so that it is one instruction.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Folds `values` into one vector, with `filler` in the lanes past their end. rten-simd's own
/// folds are not always inlined, which loses the instruction set.
#[inline(always)]
fn fold<I: Isa>(isa: I, values: &[f32], filler: f32, start: I::F32, step: impl Fn(I::F32, I::F32) -> I::F32) -> I::F32 {
    let ops = isa.f32();
    let (mut vectors, mut folded) = (values.chunks_exact(ops.len()), start);
    for vector in &mut vectors {
        folded = step(folded, ops.load(vector));
    }
    if !vectors.remainder().is_empty() {
        let (rest, is_real) = ops.load_pad(vectors.remainder());
        folded = step(folded, ops.select(rest, ops.splat(filler), is_real));
    }
    folded
}

#[inline(always)]
pub(super) fn maximum<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    let highest = fold(
        isa,
        values,
        f32::MIN,
        ops.splat(f32::MIN),
        #[inline(always)]
        |high, x| ops.max(high, x),
    );
    greatest_lane(highest)
}

/// The greatest distance of any value from zero.
#[inline(always)]
pub(super) fn magnitude<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    let highest = fold(
        isa,
        values,
        0.0,
        ops.zero(),
        #[inline(always)]
        |high, x| ops.max(high, ops.abs(x)),
    );
    greatest_lane(highest)
}

#[inline(always)]
pub(super) fn sum<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    ops.sum(fold(
        isa,
        values,
        0.0,
        ops.zero(),
        #[inline(always)]
        |sum, x| ops.add(sum, x),
    ))
}

/// The sum of squared distances from `centre`.
#[inline(always)]
pub(super) fn spread<I: Isa>(isa: I, values: &[f32], centre: f32) -> f32 {
    let ops = isa.f32();
    let squares = fold(
        isa,
        values,
        centre,
        ops.zero(),
        #[inline(always)]
        |sum, x| {
            let distance = ops.sub(x, ops.splat(centre));
            ops.mul_add(distance, distance, sum)
        },
    );
    ops.sum(squares)
}

simd_fn! {
    pub(super) fn add_rows<'a>(_, rows: &'a mut [f32], addend: Table<'a>) {
        for (index, row) in rows.chunks_exact_mut(addend.width).enumerate() {
            for (sum, value) in row.iter_mut().zip(addend.row(index)) {
                *sum += value;
            }
        }
    }
}

simd_fn! {
    /// Each row of `pooled` becomes the greatest of `group` consecutive rows of `rows`.
    pub(super) fn max_of_rows<'a>(_, rows: &'a [f32], width: usize, group: usize, pooled: &'a mut [f32]) {
        for (target, rows) in pooled.chunks_exact_mut(width).zip(rows.chunks_exact(width * group)) {
            target.fill(f32::MIN);
            for row in rows.chunks_exact(width) {
                for (high, value) in target.iter_mut().zip(row) {
                    *high = larger(*high, *value);
                }
            }
        }
    }
}

simd_fn! {
    /// Turns the two halves of each row by the cosines, then sines, in the same row of `rotations`.
    pub(super) fn turn_rows<'a>(_, rows: &'a mut [f32], rotations: Table<'a>) {
        for (index, row) in rows.chunks_exact_mut(rotations.width).enumerate() {
            let ((firsts, seconds), (cosines, sines)) = (row.split_at_mut(rotations.width / 2), rotations.row(index).split_at(rotations.width / 2));
            for (((first, second), cosine), sine) in firsts.iter_mut().zip(seconds).zip(cosines).zip(sines) {
                (*first, *second) = (*first * cosine - *second * sine, *second * cosine + *first * sine);
            }
        }
    }
}
