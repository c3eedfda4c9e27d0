//! Convolution of each channel with a filter of its own.

use candle_core::{Result, Tensor, bail};

use super::buffer::{Output, Scratch, Table, View};
use super::simd::simd_fn;
use super::{Patches, Precision, pool};

/// Convolves a square `[side * side, channels]` image with `[kernel * kernel, channels]`, keeping its size.
pub fn depthwise(image: &Tensor, filter: &Tensor, bias: &Tensor, precision: Precision) -> Result<Tensor> {
    let ((pixels, channels), taps) = (image.dims2()?, filter.dim(0)?);
    let (side, kernel) = (pixels.isqrt(), taps.isqrt());
    if side * side != pixels || filter.dim(1)? != channels || bias.dims() != [channels] {
        bail!("a depthwise filter does not fit its image");
    }
    #[cfg(feature = "cuda")]
    if precision == Precision::Half && super::cuda::serves(image) {
        return super::cuda::depthwise(image, filter, bias);
    }
    if precision.is_plain() {
        let padded =
            Patches { height: side, width: side, kernel, stride: 1, padding: kernel / 2, order: None }.padded(image)?;
        let add_tap = |sums: Tensor, tap| {
            padded
                .narrow(0, tap / kernel, side)?
                .narrow(1, tap % kernel, side)?
                .broadcast_mul(&filter.get(tap)?)?
                .broadcast_add(&sums)
        };
        return (0..taps).try_fold(bias.clone(), add_tap)?.flatten_to(1);
    }
    let (image, filter, bias) = (View::of(image)?, View::of(filter)?, bias.to_vec1()?);
    let (image, filter, output) = (image.table()?, filter.table()?, Output::new(pixels, channels));
    pool::for_each_tile(side, |y| {
        let mut line = Scratch::new(side * channels);
        convolve_line(image, filter, &bias, y, &mut line);
        // SAFETY: each tile has its own line.
        unsafe { output.write(y * side * channels, &line) };
    })?;
    // SAFETY: the tiles cover every line, and all have run.
    unsafe { output.finish() }
}

simd_fn! {
    fn convolve_line<'a>(_, image: Table<'a>, filter: Table<'a>, bias: &'a [f32], y: usize, line: &'a mut [f32]) {
        let (side, kernel) = (image.rows.isqrt(), filter.rows.isqrt());
        let reach = |centre: usize| centre.saturating_sub(kernel / 2)..side.min(centre + kernel / 2 + 1);
        for (x, sums) in line.chunks_exact_mut(image.width).enumerate() {
            sums.copy_from_slice(bias);
            for from_y in reach(y) {
                for from_x in reach(x) {
                    let weights = filter.row((from_y + kernel / 2 - y) * kernel + from_x + kernel / 2 - x);
                    for ((sum, value), weight) in sums.iter_mut().zip(image.row(from_y * side + from_x)).zip(weights) {
                        *sum += value * weight;
                    }
                }
            }
        }
    }
}
